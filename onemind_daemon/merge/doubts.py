"""A save whose base could not be told, as a person meets it."""

from msgspec import Struct

from onemind_daemon.merge.records import Record


class Line(Struct, frozen=True):
    text: str
    record: Record
    """The save that wrote it."""


class OpenDoubt(Struct, frozen=True):
    """Its id is that of the save. A verdict that names the id as its `conflict` closes it."""

    save: Record
    kept: list[Line] = []
    """The save lacks them, and they stay."""
    dropped: list[Line] = []
    """The save lacks them, and they went. For a whole file, each is all of a version's text."""
    ignored: list[Line] = []
    """Another save had deleted or moved them. This one has them as they were before, and that was not applied."""
    applied: list[Line] = []
    """The same, and it was applied."""

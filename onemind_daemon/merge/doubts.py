"""A save whose base could not be told, as a person meets it."""

from msgspec import Struct

from onemind_daemon.merge.records import Doubt, Record

FATES = ("kept", "dropped", "ignored", "applied")


class Line(Struct, frozen=True):
    text: str
    record: Record
    """The save that wrote it."""


class OpenDoubt(Struct, frozen=True):
    """Its id is that of the save. A verdict that names the id as its `conflict` closes it."""

    save: Record
    doubt: Doubt
    kept: list[Line] = []
    """The save lacks them, and they stay."""
    dropped: list[Line] = []
    """The save lacks them, and they went. For a whole file, each is all of a version's text."""
    ignored: list[Line] = []
    """Another save had deleted or moved them. This one has them as they were before, and that was not applied."""
    applied: list[Line] = []
    """The same, and it was applied."""

    @property
    def lines(self) -> list[Line]:
        return [line for fate in FATES for line in getattr(self, fate)]

    def joined(self, other: "OpenDoubt") -> "OpenDoubt":
        """Another machine has found the same save, and may have doubted other lines of it."""

        def lines(fate: str) -> list[Line]:
            return list({line.text: line for line in (*getattr(self, fate), *getattr(other, fate))}.values())

        slots = {fate: (*getattr(self.doubt, fate), *getattr(other.doubt, fate)) for fate in FATES}
        return OpenDoubt(self.save, Doubt(self.doubt.newest, **slots), *map(lines, FATES))

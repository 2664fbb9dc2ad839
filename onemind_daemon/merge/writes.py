"""A save as it is handed to a document, with all that is known of where it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from onemind_daemon.merge.records import Stamp, Version

MOST_CANDIDATES = 48
"""A replica remembers no more versions than this, so a list that long has gaps."""


class Source(Enum):
    LOCAL = auto()
    """Made here, on top of one of the candidates."""
    UNKNOWN = auto()
    """Made anywhere, on top of any state that a plain file ever had."""
    COPY = auto()
    """A sync client's conflict copy. It can add and reword, and what it merely lacks stays."""


@dataclass(frozen=True)
class Candidate:
    """A version that a writer may have started from."""

    version: Version
    opened: bool = True
    """False if nothing opened the replica while it held this version, or if it never held it."""


@dataclass(frozen=True)
class Write:
    data: bytes
    candidates: Sequence[Candidate] = ()
    """Oldest first. A named base is the only one. Without any, the file is added to what is there."""
    source: Source = Source.LOCAL
    agent: str = ""
    stamp: Stamp | None = None
    mtime_ns: int = 0
    is_first: bool = False
    """The replica has only ever received the file, so its writer may not know that there is one."""
    may_predate: bool = False
    """It may have been made from something older than all the candidates, or from nothing."""
    is_young: bool = False
    """The file was begun only a short while ago, so two writers may each have begun it."""
    base_key: str | None = None
    """The manifest's key, if that settled the base. Empty for a manifest that has none."""
    only_adds: bool = False
    reason: str = ""
    accepts: tuple[str, ...] = ()
    """The hold in which it has waited."""
    undoes: tuple[str, ...] = ()
    """The saves that it takes back."""

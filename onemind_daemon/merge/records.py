"""The records of the journal. This is a stored format: see docs/format.md before changing it."""

import hashlib
from collections import deque
from collections.abc import Callable
from enum import IntEnum, StrEnum

from msgspec import Struct

TOP = ""
"""The place before a file's first line."""

ERASED = "[erased]"
"""Stands in history for text that has expired, or was forgotten."""

FORGOTTEN = "[forgotten]"
"""Stands in a file where forgotten text stood."""

REWRITTEN_MTIME_S = 600
"""A sync client that sets a file's time to its arrival mostly moves it by less than this."""


_WORTH_REMEMBERING = range(1024, 4 * 1024 * 1024)
_recent_digests: deque[tuple[bytes, str]] = deque(maxlen=3)
"""One look at a file asks for the same few digests dozens of times, and comparing is far quicker than hashing."""


def digest_of(data: bytes) -> str:
    if len(data) not in _WORTH_REMEMBERING:
        return hashlib.sha256(data).hexdigest()[:32]
    if not (digest := next((digest for known, digest in tuple(_recent_digests) if known == data), "")):
        _recent_digests.append((data, digest := hashlib.sha256(data).hexdigest()[:32]))
    return digest


def short_id(*parts: object) -> str:
    return digest_of("\0".join(map(str, parts)).encode(errors="surrogatepass"))[:14]


class Kind(StrEnum):
    EDIT = "edit"
    """A write made on this machine."""
    SEEN = "seen"
    """A write found in the plain file, which may be another machine's, ahead of its journal."""
    REMOVE = "remove"
    MODE = "mode"
    READERS = "readers"
    """Which other users of a machine may not read the file."""
    PUT = "put"
    """The merge of its parents is about to be written to the plain file."""
    FIX = "fix"
    """What later evidence says about `seen` records, or about saves that were made apart."""
    CLAIM = "claim"
    HOLD = "hold"
    """A doubtful write, which waits for a person. If it names a write in `replaces`, that write stands meanwhile."""
    VERDICT = "verdict"
    """Closes a conflict, or an item of `review`. Any other record but a hold does so too if it names one."""
    FORGET = "forget"
    ALLOW = "allow"
    """A person wants to use forgotten text again."""


class Reason(StrEnum):
    OWNER = "owner"
    RESET = "reset"


class Rank(IntEnum):
    """Orders the runs that follow one line. The last three occur only in a file's first write.

    A heading's rank is higher by one for each level above the sixth, so that a section's own parts come first.
    """

    REPLACEMENT = -1
    INSERTION = 0
    SECTION = 1
    """It begins with a heading, and ends the file. What others append meanwhile does not belong under that."""
    FRONTMATTER = 1
    BODY = 2
    HEADING = 4


class Stamp(Struct, frozen=True, array_like=True):
    """Identifies one state of a plain file as it travels through the sync client."""

    digest: str
    mtime_ns: int

    def matches(self, other: "Stamp", leeway_s: float | None = None) -> bool:
        """By default it allows for clients and file systems that round times to one or two seconds."""
        if leeway_s is None:
            leeway_s = 0 if self.mtime_ns % 10**9 and other.mtime_ns % 10**9 else 2
        return self.digest == other.digest and abs(self.mtime_ns - other.mtime_ns) < max(leeway_s, 0.001) * 10**9


class Version(Struct, frozen=True, array_like=True):
    """The merge of `heads` and their ancestors or, if `written`, the file just as that one record found it."""

    heads: tuple[str, ...] = ()
    written: bool = False


class Run(Struct, frozen=True, omit_defaults=True):
    """Consecutive new lines. Their ids come from the run's id, so text can be erased without changing any."""

    id: str
    lines: tuple[str, ...]
    after: str = TOP
    rank: int = 0

    def slot(self, index: int) -> str:
        return f"{self.id}.{index}"

    def slots(self) -> list[str]:
        return [f"{self.id}.{index}" for index in range(len(self.lines))]


class Difference(Struct, frozen=True, omit_defaults=True):
    """A whole file's content, told from that of the record `base`."""

    base: str
    parts: tuple[str | tuple[int, int], ...]
    """In order: new text, or the start and end of some bytes of the base."""
    codec: str = "utf-8"
    """How the file spells the new text."""


class Doubt(Struct, frozen=True, omit_defaults=True):
    """The save's base could not be told. Each list names lines or, for a whole file, records: see `OpenDoubt`."""

    newest: Version
    """The latest version that the writer may have had."""
    kept: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    applied: tuple[str, ...] = ()
    earlier: tuple[str, ...] = ()
    """Former wordings of the kept lines. They are not listed, but what others have made of them is."""


class Rivals(Struct, frozen=True):
    """Two saves that were made apart disagree on a passage."""

    conflict: str
    saves: tuple[str, str]
    sides: tuple[tuple[str, ...], tuple[str, ...]]
    """The lines that each save has for the passage."""
    hidden: tuple[str, ...]
    """Those of the second that are not shown until a verdict keeps them."""
    passage: tuple[str, ...]


class Span(Struct, frozen=True, array_like=True):
    """Where forgotten text stood in a line or in a record's content, in bytes of UTF-8."""

    name: str
    start: int
    end: int
    key: str
    """Random. It names that text, and tells nothing of it."""


class Dismissal(Struct, frozen=True, omit_defaults=True):
    """A person has seen that these lines repeat or rival one another, and wants them all."""

    lines: tuple[tuple[str, str], ...]
    """The file and the id of each."""
    is_undone: bool = False


class Record(Struct, omit_defaults=True, kw_only=True):
    """One change to one file. Unknown kinds and fields are carried along and have no effect."""

    id: str = ""
    kind: str
    path: str = ""
    parents: tuple[str, ...] = ()
    clock: int = 0
    machine: str = ""
    agent: str = ""
    time: float = 0
    """Seconds since 1970, for display and never for order."""
    base: Version = Version()
    stamp: Stamp | None = None
    base_key: str = ""
    """The key by which a save of the manifest named its base."""
    doubt: Doubt | None = None
    undoes: tuple[str, ...] = ()
    """The saves that this one takes back."""
    act: str = ""
    """Shared by the records of one undo, or of one answer in `review`, in however many files."""
    chat: str = ""
    """`channel/chat`, if it came from one that is not known to be the user's."""
    is_brought: bool = False
    """Its agent had this when it was adopted, and may have written it years before."""
    is_inherited: bool = False
    """Found in a workspace that had shared notes from another history, so its agent may not be its author."""
    is_command: bool = False
    """A change to the manifest that was asked for by name, and may therefore share more."""
    format: int = 1
    """That of the program which wrote it."""
    moved_from: str = ""
    """On a file's first write: the path that it had before."""
    moved_to: str = ""
    """On a removal: the path that the file has now."""

    runs: tuple[Run, ...] = ()
    deleted: dict[str, str] = {}
    """Each deleted line with its replacement, or "". Those of a `seen` record wait for a `fix`."""
    displaced: tuple[str, ...] = ()
    """The deleted lines whose replacement only has their place, and is about something else."""
    reworded: tuple[str, ...] = ()
    """The deletions of a `seen` record that need not wait, since it has those lines in new words."""
    kept: tuple[str, ...] = ()
    """Lines of the base that the write lacks, and that stay because its writer never had them."""
    moved: dict[str, str] = {}
    joined: dict[str, str] = {}
    """Pairs of slots that are one line, as are those in `moved`."""
    confirmed: dict[str, tuple[str, ...]] = {}
    spared: dict[str, tuple[str, ...]] = {}
    """For each `seen` record, the deletions that are taken back, even if another fix has `confirmed` them."""
    rivals: Rivals | None = None
    additive: bool = False
    """What the write merely lacks is no deletion: it is a conflict copy, or a file that was cut short."""

    digest: str = ""
    text: str | None = None
    """A whole file's content. Without it or a difference, the content is the blob named by `digest`."""
    difference: Difference | None = None
    replaces: tuple[str, ...] = ()

    executable: bool = False
    closed: int = 0
    """Read permissions, as in a file's mode."""

    owner: str = ""
    reason: str = ""
    """Why a write is held, or is to be flagged unless another machine's journal explains it."""
    conflict: str = ""
    dismissal: Dismissal | None = None
    erased: tuple[str, ...] = ()
    """The lines, and the records of whole content, whose text every machine is to erase."""
    spans: tuple[Span, ...] = ()
    allows: tuple[str, ...] = ()
    """The keys of some spans."""
    is_erased: bool = False

    @property
    def order(self) -> tuple[int, str]:
        return self.clock, self.id

    @property
    def seniority(self) -> tuple[bool, bool, int, str]:
        """Of several records of one write, the least is its writer's own. The others only found it in the store."""
        return self.is_anonymous, self.additive, *self.order

    @property
    def version(self) -> Version:
        """The file as this record found it or, for a put, announced it."""
        return Version(self.parents) if self.kind == Kind.PUT else Version((self.id,), written=True)

    @property
    def is_write(self) -> bool:
        return self.kind in (Kind.EDIT, Kind.SEEN)

    @property
    def is_anonymous(self) -> bool:
        """Found in the store, so another machine's journal may yet explain it."""
        return self.kind == Kind.SEEN and not self.agent


Pen = Callable[[Record], None]
"""Gives a new record its id, machine and time, and keeps it."""

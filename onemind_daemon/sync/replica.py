"""One place where a shared file appears on this machine, and what one look at it found."""

from copy import copy
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from msgspec import Struct

from onemind_daemon.adapters.base import Adapter, LastGiven, Stock, View
from onemind_daemon.disk.reading import Found, Link, Signature
from onemind_daemon.errors import Problem
from onemind_daemon.store import layout
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.store.settings import Attach
from onemind_daemon.sync.excerpt import Excerpt
from onemind_daemon.text.encoding import SAVE_AS_UTF8, NotText


class Role(Enum):
    PLAIN = auto()
    """The file in the store."""
    WORKSPACE = auto()
    SHARE = auto()
    """Placed by the manifest's `shares`. What was there before is never read in, and deleting it deletes nothing."""
    WITHDRAWN = auto()
    """No longer meant for this agent: captured, then removed."""
    RELEASED = auto()
    """No longer shared: left as a file of the agent's own."""


class Replica(Struct, frozen=True):
    path: str
    location: Path
    root: Path
    role: Role
    attach: Attach = Attach.MIRROR
    agent: str = ""
    adapter: Adapter | None = None
    view: View | None = None
    anchor: Path | None = None
    """Unless this exists, the replica's absence is no deletion of the shared file."""
    keeps_own_part: bool = False
    """As it is withdrawn, what its agent wrote stays."""

    @property
    def top_name(self) -> str:
        """Such as SOUL.md, also for an agent's own version. Empty for any other file."""
        name = self.path.split("/", 2)[-1] if self.path.startswith("agents/") else self.path
        return name if name in layout.TOP_FILES else ""

    @property
    def relative(self) -> str:
        return self.location.relative_to(self.root).as_posix()

    @property
    def shown_as(self) -> str:
        return self.path if self.role is Role.PLAIN else str(self.location)

    @property
    def is_private(self) -> bool:
        return bool(self.view and self.view.is_private)

    @property
    def is_partial(self) -> bool:
        return bool(self.view and self.view.is_partial)

    @property
    def is_leaving(self) -> bool:
        return self.role in (Role.WITHDRAWN, Role.RELEASED)

    @property
    def has_many_writers(self) -> bool:
        return self.role is Role.PLAIN or self.attach is not Attach.MIRROR

    @property
    def can_delete(self) -> bool:
        """Whether deleting it deletes the shared file."""
        is_whole = not (self.is_partial or self.is_private)
        return is_whole and self.role in (Role.PLAIN, Role.WORKSPACE) and self.path != layout.MANIFEST

    def is_template(self, data: bytes) -> bool:
        """Nobody wrote it, so it is not shared, and shared text may replace it."""
        return bool(self.adapter and self.adapter.stock(self.top_name, data) is Stock.TEMPLATE)


@dataclass
class Snapshot:
    replica: Replica
    state: ReplicaState
    found: Found | Link | None = None
    signature: Signature | None = None
    blocked: bool = False
    """Its content is not in the journal, so it must be left alone."""
    linked: bool = False
    """It is the plain file, by a symlink or a hard link."""
    forgotten: bool = False
    """It is of no further concern, and its state is dropped."""
    name_is_taken: bool = False
    """By a file whose name this file system cannot tell from ours."""
    target_of_renamed_link: Found | None = None
    wanted: bytes | None = None
    """The merged file, with this replica's line ends. None if it holds that, or needs no content."""
    previous: bytes | None = None
    """The shared file that it was last in step with. Loaded only for a view, and before a removal."""
    remainder: bytes | None = None
    """What is to stay in it once the shared text has gone."""
    closed: int = 0
    """The read permissions that it must lack."""
    excerpt: Excerpt | None = None
    """One of the replica's views, if its framework loads only so much of the file."""

    @property
    def data(self) -> bytes | None:
        return self.found.data if isinstance(self.found, Found) else None

    @property
    def own_data(self) -> bytes | None:
        return None if self.linked or self.data is None or self.replica.is_template(self.data) else self.data

    @property
    def is_refused_hard_link(self) -> bool:
        """It has another name somewhere, and its framework loads no such file."""
        has_another_name = isinstance(self.found, Found) and self.found.status.st_nlink > 1
        return has_another_name and bool(self.replica.adapter and self.replica.adapter.objection(Attach.HARDLINK))

    def note_part(self, *texts: bytes) -> None:
        """Notes that a partial replica, which has been in step, now holds one of these."""
        if (view := self.replica.view) and view.is_partial and LastGiven(None, self.state.view).is_of(view):
            self.state.view = view.key_for(*texts)

    def follow(self, plain: "Snapshot") -> None:
        """Notes that it is a link to the plain file."""
        state, theirs = self.state, plain.state
        self.linked = state.linked = True
        state.digest, state.version, state.executable = theirs.digest, theirs.version, theirs.executable
        state.mode_settled, state.trail = theirs.mode_settled, [copy(held) for held in theirs.trail]


def not_text(replica: Replica, flaw: NotText) -> Problem:
    return Problem(
        replica.shown_as, f"{replica.location.name}, {flaw}. It is left alone, and not shared.", SAVE_AS_UTF8
    )

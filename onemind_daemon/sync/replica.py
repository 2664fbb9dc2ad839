"""One place where a shared file appears, and what is remembered about it."""

import os
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

import msgspec
from msgspec import Struct

from onemind_daemon.adapters.base import Adapter, View
from onemind_daemon.disk.reading import ABSENT, Found, Link, Signature
from onemind_daemon.merge.document import Candidate
from onemind_daemon.merge.records import Version
from onemind_daemon.store import layout
from onemind_daemon.store.database import Database, below
from onemind_daemon.store.settings import Attach

_LONGEST_TRAIL = 48
_PUT = """INSERT INTO replicas VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET (path, signature, state) = (?2, ?3, ?4)
          WHERE (path, signature, state) IS NOT (?2, ?3, ?4)"""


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

    @property
    def top_name(self) -> str:
        """Such as SOUL.md, also for an agent's own version. Empty for any other file."""
        name = self.path.split("/", 2)[-1] if self.path.startswith("agents/") else self.path
        return name if name in layout.TOP_FILES else ""

    @property
    def is_partial(self) -> bool:
        return bool(self.view and self.view.is_partial)

    @property
    def has_many_writers(self) -> bool:
        return self.role is Role.PLAIN or self.attach is not Attach.MIRROR


class Given(Struct, array_like=True):
    version: Version
    at: float
    read: bool = True
    shown: bool = True


class Pending(Struct, array_like=True):
    """What is about to be put in place. After a crash, it tells our file from someone's write."""

    digest: str
    version: Version
    view: str = ""


class ReplicaState(Struct, omit_defaults=True):
    agent: str = ""
    digest: str = ""
    """Of the bytes last found or put there; empty if there was no file."""
    version: Version = Version()
    trail: list[Given] = []
    """The versions that a writer may have in hand: its last own write, and all since."""
    recent_digests: list[str] = []
    linked: bool = False
    """It was the plain file itself when last seen."""
    executable: bool = False
    mode_settled: bool = False
    """The shared executable bit that was last applied, whether or not the file system kept it."""
    view: str = ""
    withholding: bool = False
    refused: bool = False
    """It holds a write that was not admitted, and is to be written anew."""
    pending: Pending | None = None

    def received(self, version: Version, now: float) -> None:
        self.version = version
        self.offer(version, now)

    def offer(self, version: Version, now: float, shown: bool = True) -> None:
        """Not `shown`: a writer may have this version from elsewhere, though the replica never held it."""
        if not shown and any(given.version == version for given in self.trail):
            return
        self.trail = [*(given for given in self.trail if given.version != version), Given(version, now, shown, shown)]
        if len(self.trail) > _LONGEST_TRAIL:
            older = range(1, _LONGEST_TRAIL * 2 // 3)
            del self.trail[min(older, key=lambda i: (self.trail[i].read, self.trail[i + 1].at - self.trail[i - 1].at))]

    def note_digest(self) -> None:
        self.recent_digests = [*self.recent_digests[-15:], self.digest]

    def note_read(self, read: bool) -> None:
        for given in self.trail:
            if given.version == self.version:
                given.read = read

    def wrote(self, version: Version, now: float, overlap_s: float) -> None:
        """With several writers, another may still hold what the file was `overlap_s` ago."""
        ends = [*(given.at for given in self.trail[1:]), now]
        self.trail = [given for given, end in zip(self.trail, ends, strict=False) if abs(now - end) < overlap_s]
        self.received(version, now)

    def candidates(self, held: Version, unread_since: float = float("inf")) -> list[Candidate]:
        """`held`, which the file is known to have been, comes last."""
        trail = sorted(self.trail, key=lambda given: given.version == held)
        found = [Candidate(given.version, given.read and given.at < unread_since, given.shown) for given in trail]
        return [*found, Candidate(held)] if held.heads and all(given.version != held for given in trail) else found


@dataclass
class Sighting:
    """A replica as one visit found it."""

    replica: Replica
    state: ReplicaState
    found: Found | Link | None = None
    signature: Signature | None = None
    blocked: bool = False
    """Its content is not in the journal, so it must be left alone."""
    linked: bool = False
    """It is the plain file, by a symlink or a hard link."""
    forgotten: bool = False
    name_is_taken: bool = False
    """By a file whose name this file system cannot tell from ours."""

    @property
    def data(self) -> bytes | None:
        return self.found.data if isinstance(self.found, Found) else None


class ReplicaStates:
    _state = msgspec.json.Decoder(ReplicaState)
    _signature = msgspec.json.Decoder(Signature | None)

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, path: str) -> dict[Path, ReplicaState]:
        rows = self._database.execute("SELECT location, state FROM replicas WHERE path = ?", path)
        return {Path(location): self._state.decode(state) for location, state in rows}

    def at(self, location: Path) -> tuple[str, ReplicaState] | None:
        row = self._database.execute(
            "SELECT path, state FROM replicas WHERE location = ?", location.as_posix()
        ).fetchone()
        return (row[0], self._state.decode(row[1])) if row else None

    def signatures(self, location: Path) -> dict[str, tuple[str, Signature | None]]:
        """The path and last signature of each replica at or below `location`."""
        query = "SELECT location, path, signature FROM replicas WHERE location = ? OR (location > ? AND location < ?)"
        rows = self._database.execute(query, location.as_posix(), *below(location.as_posix()))
        return {found: (path, self._signature.decode(signature)) for found, path, signature in rows}

    def paths_below(self, folder: str) -> list[str]:
        return self._database.column("SELECT path FROM replicas WHERE location > ? AND location < ?", *below(folder))

    def lost_entirely(self, folder: Path, at_least: int = 2) -> list[str]:
        """The paths of its replicas, if it had that many and not one of them is left."""
        known = {at: path for at, (path, signature) in self.signatures(folder).items() if signature != ABSENT}
        return list(known.values()) if len(known) >= at_least and not any(map(os.path.lexists, known)) else []

    def unsettled_below(self, folder: Path) -> list[str]:
        """The paths of replicas that the last visit could not vouch for."""
        query = "SELECT path FROM replicas WHERE location > ? AND location < ? AND signature = ?"
        return self._database.column(query, *below(folder.as_posix()), msgspec.json.encode(None))

    def digests(self, folder: Path) -> dict[Path, tuple[str, str]]:
        """The path and digest of each replica below `folder` that was there when last seen."""
        query = "SELECT location, path, state FROM replicas WHERE location > ? AND location < ?"
        rows = self._database.execute(query, *below(folder.as_posix()))
        found = {Path(location): (path, self._state.decode(state).digest) for location, path, state in rows}
        return {location: (path, digest) for location, (path, digest) in found.items() if digest}

    def save(self, sighting: Sighting) -> None:
        self.put(sighting.replica.location, sighting.replica.path, sighting.signature, sighting.state)

    def put(self, at: Path, path: str, signature: Signature | None, state: ReplicaState) -> None:
        self._database.execute(_PUT, at.as_posix(), path, msgspec.json.encode(signature), msgspec.json.encode(state))

    def doubt_all(self) -> None:
        """Makes the next full pass visit every file."""
        self._database.execute("UPDATE files SET settled = 0")
        self._database.execute("UPDATE replicas SET signature = ?", msgspec.json.encode(None))

    def forget(self, location: Path) -> None:
        self._database.execute("DELETE FROM replicas WHERE location = ?", location.as_posix())

    def forget_missing(self, folder: Path) -> None:
        """Files that are missing below `folder` will be placed again, instead of being taken as deleted."""
        for location, (path, _) in self.signatures(folder).items():
            if not Path(location).exists() and not Path(location).is_symlink():
                self.forget(Path(location))
                self._database.execute("UPDATE files SET settled = 0 WHERE path = ?", path)

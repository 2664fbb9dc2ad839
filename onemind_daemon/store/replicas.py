"""What is remembered of each replica: what it held when last seen, and which versions its writer may have."""

from pathlib import Path

import msgspec
from msgspec import Struct

from onemind_daemon.disk import cloud
from onemind_daemon.disk.reading import ABSENT, Signature
from onemind_daemon.merge.records import Version
from onemind_daemon.merge.writes import MOST_CANDIDATES
from onemind_daemon.store.database import Database, below

UNREAD = "?"
"""The digest of a file that is there, and has yet to be read."""
_PARKED = "parked "
_PUT = """INSERT INTO replicas VALUES (?1, ?2, ?3, ?4) ON CONFLICT (location)
          DO UPDATE SET (path, signature, state) = (?2, ?3, ?4) WHERE (path, signature, state) IS NOT (?2, ?3, ?4)"""


class HeldVersion(Struct, array_like=True):
    version: Version
    at: float
    opened: bool = True
    """False if nothing opened the replica while it held this version, or if it never held it."""


class Pending(Struct, array_like=True):
    """What is about to be put in place. After a crash, it tells our file from someone's write."""

    digest: str
    version: Version
    view: str = ""


class Cut(Struct, array_like=True):
    """A version of which only some lines were left in a file."""

    version: Version
    lines: list[str]
    """Their digests."""


class Shown(Struct, array_like=True, frozen=True):
    """How much of a version a file held."""

    version: Version
    hidden: tuple[tuple[int, int], ...] = ()
    """The ranges of lines that it left out."""
    is_save: bool = False
    """Its agent wrote it so."""

    @classmethod
    def of(cls, version: Version, lines: set[int], is_save: bool) -> "Shown":
        starts, stops = (at for at in lines if at - 1 not in lines), (at + 1 for at in lines if at + 1 not in lines)
        return cls(version, tuple(zip(sorted(starts), sorted(stops), strict=True)), is_save)

    @property
    def lines(self) -> set[int]:
        return {at for start, stop in self.hidden for at in range(start, stop)}


class ReplicaState(Struct, omit_defaults=True):
    agent: str = ""
    digest: str = ""
    """Of the bytes last found or put there; empty if there was no file."""
    version: Version = Version()
    trail: list[HeldVersion] = []
    """The versions that a writer may have in hand: its last own write, and all since."""
    has_written: bool = False
    recent_digests: list[str] = []
    named_digests: list[str] = []
    """Of the saves of the manifest that were found here, and named their base."""
    linked: bool = False
    """It was the plain file itself when last seen."""
    executable: bool = False
    mode_settled: bool = False
    """The shared executable bit that was last applied, whether or not the file system kept it."""
    closed: int = 0
    closed_settled: int = 0
    """The same two, for the read permissions that it lacks."""
    view: str = ""
    respelt: str = ""
    """The digest of bytes that stood for their version although their blank lines or line ends were others."""
    withholding: bool = False
    """It holds text that stays on this machine."""
    refused: bool = False
    """It holds a write that was not admitted, and is to be written anew."""
    missed: str = ""
    """The `seen` record of a plain file that went missing and was put back, though that may have been a deletion."""
    pending: Pending | None = None
    had_gap: bool = False
    """A swap left no file there for a moment. Whoever appended just then has made one that lacks all the old text."""
    cut: Cut | None = None
    """Until the file has been made whole again."""
    shown: list[Shown] = []
    """The texts that it has lately held, oldest first. Empty unless one of them was an excerpt."""
    folders: list[str] = []
    """The identities of its folder and of those around that, up to its workspace, when it was last in step."""
    latest_ns: int = 0
    """Its modification time then, or its folder's if that was later."""

    @property
    def is_excerpt(self) -> bool:
        return bool(self.shown and self.shown[-1].hidden)

    @property
    def is_overtaken(self) -> bool:
        """A version that it never held has come after its own, and would pass for the newest base."""
        return bool(self.trail) and self.trail[-1].version != self.version

    def received(self, version: Version, now: float) -> None:
        self.version = version
        self.offer(version, now)

    def offer(self, version: Version, now: float, shown: bool = True) -> None:
        if not shown and any(held.version == version for held in self.trail):
            return
        self.trail = [
            *(held for held in self.trail if held.version != version),
            HeldVersion(version, now, opened=shown),
        ]
        if len(self.trail) > MOST_CANDIDATES:
            older = range(1, MOST_CANDIDATES * 2 // 3)
            del self.trail[
                min(older, key=lambda i: (self.trail[i].opened, self.trail[i + 1].at - self.trail[i - 1].at))
            ]

    def note_digest(self) -> None:
        self.recent_digests = [*self.recent_digests[-15:], self.digest]

    def note_read(self, read: bool, version: Version | None = None) -> None:
        for held in self.trail:
            if held.version == (version or self.version):
                held.opened = read

    def wrote(self, version: Version, now: float, overlap_s: float) -> None:
        """With several writers, another may still hold what the file was `overlap_s` ago."""
        self.has_written = True
        ends = [*(held.at for held in self.trail[1:]), now]
        self.trail = [held for held, end in zip(self.trail, ends, strict=False) if abs(now - end) < overlap_s]
        self.received(version, now)


class Parked(Struct, array_like=True):
    """A file that is no replica for now."""

    path: str
    state: ReplicaState
    copy: str = ""
    """Where it is kept, if it had to go."""


class ReplicaStates:
    _state = msgspec.json.Decoder(ReplicaState)
    _signature = msgspec.json.Decoder(Signature | None)

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, path: str) -> dict[Path, ReplicaState]:
        rows = self._database.execute("SELECT location, state FROM replicas WHERE path = ?", path)
        return {Path(location): self._state.decode(state) for location, state in rows}

    def at(self, location: Path) -> tuple[str, ReplicaState] | None:
        try:
            query = "SELECT path, state FROM replicas WHERE location = ?"
            row = self._database.execute(query, location.as_posix()).fetchone()
        except UnicodeEncodeError:  # a file whose name is not UTF-8 is no replica
            return None
        return (row[0], self._state.decode(row[1])) if row else None

    def signatures(self, location: Path) -> dict[str, tuple[str, Signature | None]]:
        """The path and last signature of each replica at or below `location`."""
        query = "SELECT location, path, signature FROM replicas WHERE location = ? OR (location > ? AND location < ?)"
        rows = self._database.execute(query, location.as_posix(), *below(location.as_posix()))
        return {found: (path, self._signature.decode(signature)) for found, path, signature in rows}

    def was_there(self, location: Path) -> bool:
        """When it was last seen, and with no change of ours under way."""
        known = self.at(location)
        return bool(known and known[1].digest and not known[1].pending)

    def count_below(self, folder: Path) -> int:
        query = "SELECT count(*) FROM replicas WHERE location > ? AND location < ? AND signature != ?"
        return int(self._database.column(query, *below(folder.as_posix()), msgspec.json.encode(ABSENT))[0])

    def present_below(self, folder: Path) -> list[str]:
        query = "SELECT path FROM replicas WHERE location > ? AND location < ? AND signature != ?"
        return self._database.column(query, *below(folder.as_posix()), msgspec.json.encode(ABSENT))

    def paths_below(self, folder: str) -> list[str]:
        return self._database.column("SELECT path FROM replicas WHERE location > ? AND location < ?", *below(folder))

    def lost_entirely(self, folder: Path, at_least: int = 2) -> list[str]:
        """The paths of its replicas, if it had that many and not one of them is left."""
        known = {at: path for at, (path, signature) in self.signatures(folder).items() if signature != ABSENT}
        return list(known.values()) if len(known) >= at_least and not any(map(cloud.exists, known)) else []

    def unsettled_below(self, folder: Path) -> list[str]:
        """The paths of replicas that may have changed unseen."""
        query = "SELECT path FROM replicas WHERE location > ? AND location < ? AND signature = ?"
        return self._database.column(query, *below(folder.as_posix()), msgspec.json.encode(None))

    def digests(self, folder: Path) -> dict[Path, tuple[str, str]]:
        """The path and digest of each replica below `folder` that was there when last seen."""
        query = "SELECT location, path, state FROM replicas WHERE location > ? AND location < ?"
        rows = self._database.execute(query, *below(folder.as_posix()))
        found = {Path(location): (path, self._state.decode(state).digest) for location, path, state in rows}
        return {location: (path, digest) for location, (path, digest) in found.items() if digest}

    def put(self, at: Path, path: str, signature: Signature | None, state: ReplicaState) -> None:
        self._database.execute(_PUT, at.as_posix(), path, msgspec.json.encode(signature), msgspec.json.encode(state))

    def park(self, location: Path, parked: Parked) -> None:
        self._database.note(_PARKED + location.as_posix(), parked)

    def unpark(self, location: Path) -> Parked | None:
        found = self._database.column("SELECT value FROM facts WHERE key = ?", key := _PARKED + location.as_posix())
        if found:
            self._database.forget(key)
        return msgspec.json.decode(found[0], type=Parked) if found else None

    def parked_copies(self, folder: Path) -> dict[Path, Parked]:
        """Those below the folder that had to go."""
        has_copy = "json_extract(CAST(value AS TEXT), '$[2]') != ''"
        query = f"SELECT key, value FROM facts WHERE key > ? AND key < ? AND {has_copy}"
        rows = self._database.execute(query, *below(_PARKED + folder.as_posix()))
        return {Path(key.removeprefix(_PARKED)): msgspec.json.decode(value, type=Parked) for key, value in rows}

    def hand_over(self, agent: str, to: str) -> None:
        change = "UPDATE replicas SET state = CAST(json_set(CAST(state AS TEXT), '$.agent', ?) AS BLOB)"
        self._database.execute(f"{change} WHERE json_extract(CAST(state AS TEXT), '$.agent') = ?", to, agent)

    def doubt_all(self) -> None:
        """Makes the next full pass look at every file."""
        self._database.execute("UPDATE files SET settled = 0")
        self._database.execute("UPDATE replicas SET signature = ?", msgspec.json.encode(None))

    def forget(self, location: Path) -> None:
        self._database.execute("DELETE FROM replicas WHERE location = ?", location.as_posix())

    def forget_below(self, folder: Path) -> None:
        self._database.execute("DELETE FROM replicas WHERE location > ? AND location < ?", *below(folder.as_posix()))
        self._database.execute("DELETE FROM facts WHERE key > ? AND key < ?", *below(_PARKED + folder.as_posix()))

    def forget_missing(self, folder: Path) -> None:
        """Files that are missing below `folder` will be placed again, instead of being taken as deleted."""
        for location, (path, _) in self.signatures(folder).items():
            if not cloud.exists(location):
                self.forget(Path(location))
                self._database.execute("UPDATE files SET settled = 0 WHERE path = ?", path)

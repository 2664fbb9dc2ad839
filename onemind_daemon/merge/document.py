"""One shared file, as its records describe it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, permutations

from msgspec.structs import replace

from onemind_daemon.merge.differences import Blobs, Contents, codec_of
from onemind_daemon.merge.disputes import Conflict, Disputes, Side
from onemind_daemon.merge.doubts import OpenDoubt
from onemind_daemon.merge.graph import Graph
from onemind_daemon.merge.records import Kind, Pen, Record, Stamp, Version
from onemind_daemon.merge.writes import Candidate, Write


class ContentMissing(Exception):
    """A record is here, but its content cannot be had: a blob has not arrived, or a difference is damaged."""


class Document(ABC):
    def __init__(self, path: str, pen: Pen, blobs: Blobs) -> None:
        self.path = path
        self.history = Graph()
        self.disputes = Disputes(path, self.history)
        self.forgets: list[Record] = []
        self._doubted: list[Record] = []
        self.contents = Contents(self.history.records, blobs)
        self.stamped: list[Record] = []
        self._stamped_by_digest: dict[str, list[Record]] = {}
        self.pen = pen
        self._mode: Record | None = None
        self._readers: Record | None = None

    def add(self, record: Record) -> None:
        for admitted in self.history.add(record):
            if admitted.stamp:
                self.stamped.append(admitted)
                self._stamped_by_digest.setdefault(admitted.stamp.digest, []).append(admitted)
            if admitted.kind == Kind.MODE and (not self._mode or admitted.order > self._mode.order):
                self._mode = admitted
            if admitted.kind == Kind.READERS and (not self._readers or admitted.order > self._readers.order):
                self._readers = admitted
            if admitted.kind == Kind.FORGET:
                self.forgets.append(admitted)
            if admitted.doubt or admitted.kind == Kind.SEEN:
                self._doubted.append(admitted)
            self.disputes.add(admitted)
            self._apply(admitted)

    def append(self, record: Record) -> Record:
        """Makes `record` this machine's next one."""
        record.path, record.parents = self.path, self.history.heads
        record.clock = 1 + max((self.history.records[head].clock for head in record.parents), default=0)
        self.pen(record)
        self.add(record)
        return record

    @contextmanager
    def marking(self, **fields: object) -> Iterator[None]:
        """Sets these fields in the writes, removals and claims that are recorded meanwhile."""
        pen = self.pen

        def marked(record: Record) -> None:
            for name, value in fields.items() if record.is_write or record.kind in (Kind.REMOVE, Kind.CLAIM) else ():
                setattr(record, name, value)
            pen(record)

        self.pen = marked
        try:
            yield
        finally:
            self.pen = pen

    @property
    def merged(self) -> Version:
        return Version(self.history.heads)

    @property
    def executable(self) -> bool:
        return bool(self._mode and self._mode.executable)

    @property
    def forgotten(self) -> set[str]:
        """The ids of the lines and records that `forget` has named."""
        return {name for forget in self.forgets for name in forget.erased}

    @property
    def is_new(self) -> bool:
        return len(self.history.records) <= 1

    def set_executable(self, executable: bool, agent: str) -> None:
        if executable != self.executable:
            self.append(Record(kind=Kind.MODE, executable=executable, agent=agent))

    @property
    def closed(self) -> int:
        return self._readers.closed & 0o044 if self._readers else 0

    def close_to(self, closed: int) -> None:
        if closed != self.closed:
            self.append(Record(kind=Kind.READERS, closed=closed))

    def announce(self, stamp: Stamp) -> None:
        """Lets other machines recognise the plain file that is about to be written."""
        self.append(Record(kind=Kind.PUT, stamp=stamp))

    def stamped_as(
        self, stamp: Stamp, leeway_s: float | None = None, saved_on: Version | None = None
    ) -> Version | None:
        """If we know the save's base, `saved_on`, another machine's `seen` record counts only if it guessed that."""
        for record in reversed(self._stamped_by_digest.get(stamp.digest, ())):
            if record.stamp and record.stamp.matches(stamp, leeway_s):  # noqa: SIM102
                if not (saved_on and record.is_anonymous) or self.same(record.base, saved_on):
                    return record.version
        return None

    def is_in_transit(self, digest: str) -> bool:
        """Whether some machine's latest plain file has this content, so that the sync client may still bring it."""
        return any(
            not any(self.history.knows(later, record) for later in self.stamped[-8:] if later is not record)
            for record in self._stamped_by_digest.get(digest, [])[-8:]
        )

    def recent_versions(self) -> list[Version]:
        return [Version((record,)) for record in islice(reversed(self.history.records), 49)]

    def all_lines(self) -> Iterator[str]:
        """Deleted ones too."""
        return (line for record in self.history.records.values() for run in record.runs for line in run.lines)

    def with_content(self, record: Record, data: bytes | None) -> Record:
        if data is not None:
            self.contents.store(record, data, self._difference_bases())
        return record

    def _difference_bases(self) -> list[Record]:
        """Of a file that merges by lines, only a hold is stored whole. The next one is mostly much like it."""
        records = reversed(self.history.records.values())
        return list(islice((record for record in records if record.digest and not record.is_erased), 1))

    def saved(self, record: Record) -> bytes | None:
        """The content of a hold, or of a whole file's write. None for a deletion."""
        if not record.digest:
            return None
        if (data := self.contents.read(record)) is None:
            raise ContentMissing(record.digest)
        return data

    def overwrite(self, data: bytes | None, agent: str = "") -> None:
        """A change that a command makes to the merged file, with nothing to guess."""
        if self.holds(data, self.merged):
            return
        if data is None:
            self.remove(self.merged, agent)
        else:
            self.capture(Write(data, [Candidate(self.merged)] if self.history.records else [], agent=agent))

    def claim(self, owner: str, agent: str = "") -> None:
        replaces = tuple(claim.id for claim in self.disputes.claims())
        self.append(Record(kind=Kind.CLAIM, owner=owner, agent=agent, replaces=replaces))

    def conflicts(self) -> list[Conflict]:
        found = [*self._merge_conflicts(), *self.disputes.conflicts()]
        still_open = sorted((c for c in found if not self.disputes.is_closed(c.id, c.causes)), key=lambda c: c.id)
        return [replace(conflict, sides=list(map(self._with_text, conflict.sides))) for conflict in still_open]

    def doubts(self) -> list[OpenDoubt]:
        """Those that neither a person, a later save nor another machine's journal has settled."""
        # Several machines may each have found one save in the store.
        closed = {save.stamp or save.id for save in self._doubted if self.disputes.is_closed(save.id, [save])}
        found: dict[Stamp | str, OpenDoubt] = {}
        for save in sorted(self._doubted, key=lambda save: save.order):
            if (key := save.stamp or save.id) not in closed and (doubt := self._what_is_left_of_doubt(save)):
                found[key] = found[key].joined(doubt) if key in found else doubt
        return list(found.values())

    def _what_is_left_of_doubt(self, save: Record) -> OpenDoubt | None:
        return None

    def _with_text(self, side: Side) -> Side:
        data = self.contents.read(side.record) if side.record.difference else None
        return replace(side, text=data.decode(codec_of(data), "replace")) if data else side

    def has_beaten_removal(self, since: float) -> bool:
        """Whether the file outlived a recent deletion: through a concurrent edit, or a concurrent verdict."""
        if self.holds(None, self.merged):
            return False
        if any(cause.time > since for c in self.conflicts() if c.kind == "delete" for cause in c.causes):
            return True
        verdicts = [record for record in self.history.records.values() if record.conflict and record.time > since]
        return any(
            removal.kind == Kind.REMOVE and write.is_write and self.history.concurrent(removal, write)
            for removal, write in permutations(verdicts, 2)
        )

    @abstractmethod
    def base_of(self, write: Write) -> Version:
        """The version that `capture` would take the write to be based on."""

    @abstractmethod
    def _apply(self, record: Record) -> None: ...

    @abstractmethod
    def content(self, version: Version, like: bytes = b"") -> bytes | None:
        """The file's bytes, spelt in the style of `like`; None if it does not exist."""

    @abstractmethod
    def holds(self, data: bytes | None, version: Version) -> bool:
        """Whether `data` is that version, however it is spelt."""

    @abstractmethod
    def accounts_for(self, data: bytes, version: Version) -> bool:
        """Whether history can give `data` back as that version, but for what `forget` erased on purpose."""

    @abstractmethod
    def has_expired(self, version: Version) -> bool:
        """Whether retention, and not `forget`, has erased some of that version's text."""

    @abstractmethod
    def capture(self, write: Write) -> Version:
        """Records a write, and returns the version that it is."""

    def capture_copy(self, write: Write) -> Version:
        """Records a conflict copy, unless the journal explains it. Returns the version that it is or repeats."""
        known = self.stamped_as(write.stamp) if write.stamp else None
        return known or self.capture(write)

    @abstractmethod
    def same(self, one: Version, other: Version) -> bool:
        """Whether a write on top of one would mean the same on top of the other."""

    def remove(self, base: Version, agent: str, reason: str = "") -> Version:
        """Records that the file was deleted by someone who had `base`."""
        removal = Record(kind=Kind.REMOVE, base=base, agent=agent, reason=reason, replaces=self._replaceable(base))
        return self.append(removal).version

    def _replaceable(self, version: Version) -> tuple[str, ...]:
        """The records of a whole file that someone who has `version` can see, and may therefore replace."""
        return ()

    @abstractmethod
    def _merge_conflicts(self) -> list[Conflict]: ...

    def undecided(self) -> list[Record]:
        """The `seen` records whose deletions are only proposed."""
        return []

    def review(self, due: Sequence[Record] = ()) -> None:  # noqa: B027
        """Corrects earlier guesses in the light of new records, and decides the deletions of `due`."""

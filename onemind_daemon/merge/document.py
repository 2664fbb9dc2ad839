"""One shared file, as its records describe it."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, permutations

from msgspec.structs import replace

from onemind_daemon.merge.checkpoint import Checkpoint
from onemind_daemon.merge.differences import Blobs, as_text
from onemind_daemon.merge.disputes import Conflict, Disputes, Side
from onemind_daemon.merge.doubts import FATES, Line, OpenDoubt
from onemind_daemon.merge.records import Kind, Pen, Record, Stamp, Version
from onemind_daemon.merge.saved_content import ContentMissing, SavedContent
from onemind_daemon.merge.writes import Candidate, Write


class Document(SavedContent, ABC):
    def __init__(self, path: str, pen: Pen, blobs: Blobs) -> None:
        self.path, self.pen = path, pen
        super().__init__(blobs)

    def _begin(self, checkpoint: Checkpoint | None) -> None:
        super()._begin(checkpoint)
        self.disputes = Disputes(self.path, self._history)
        self.forgets: list[Record] = []
        self._doubted: list[Record] = []
        self._binaries: set[str] = set()
        """The digests of sides of conflicts that need not be read again."""
        self._stamped: list[Record] = []
        self._stamped_by_digest: dict[str, list[Record]] = {}
        self._mode: Record | None = None
        self._readers: Record | None = None
        for record in checkpoint.records if checkpoint else ():
            self._note(record)

    @property
    def stamped(self) -> list[Record]:
        self.load_all()
        return self._stamped

    @property
    def was_ever_stamped(self) -> bool:
        return bool(self._stamped or self.older)

    def stamped_with(self, digest: str) -> Sequence[Record]:
        self.reach_content(digest)
        return self._stamped_by_digest.get(digest, ())

    def _note(self, record: Record) -> None:
        if record.stamp:
            self._stamped.append(record)
            self._stamped_by_digest.setdefault(record.stamp.digest, []).append(record)
        if record.kind == Kind.MODE and (not self._mode or record.order > self._mode.order):
            self._mode = record
        if record.kind == Kind.READERS and (not self._readers or record.order > self._readers.order):
            self._readers = record
        if record.kind == Kind.FORGET:
            self.forgets.append(record)
        if record.doubt or record.kind == Kind.SEEN:
            self._doubted.append(record)
        self.disputes.add(record)

    def append(self, record: Record) -> Record:
        """Makes `record` this machine's next one."""
        record.path, record.parents = self.path, self._history.heads
        record.clock = 1 + max((self._history.records[head].clock for head in record.parents), default=0)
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
    def executable(self) -> bool:
        return bool(self._mode and self._mode.executable)

    @property
    def forgotten(self) -> set[str]:
        """The ids of the lines and records that `forget` has named."""
        return {name for forget in self.forgets for name in forget.erased}

    @property
    def is_new(self) -> bool:
        return len(self._history.records) <= 1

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
        for record in reversed(self.stamped_with(stamp.digest)):
            if record.stamp and record.stamp.matches(stamp, leeway_s):  # noqa: SIM102
                if not (saved_on and record.is_anonymous) or self.same(record.base, saved_on):
                    return record.version
        return None

    def is_in_transit(self, digest: str) -> bool:
        """Whether some machine's latest plain file has this content, so that the sync client may still bring it."""
        return any(
            not any(self._history.knows(later, record) for later in self._stamped[-8:] if later is not record)
            for record in self.stamped_with(digest)[-8:]
        )

    def recent_versions(self) -> list[Version]:
        return [Version((record,)) for record in islice(reversed(self._history.records), 49)]

    def all_lines(self) -> Iterator[str]:
        """Deleted ones too."""
        return (line for record in self.history.records.values() for run in record.runs for line in run.lines)

    def past_content(self, version: Version, like: bytes = b"") -> bytes | None:
        """As `content`, but a replaced version that is not here is None. It may have left the store for good."""
        try:
            return self.content(version, like)
        except ContentMissing:
            if self.same(version, self.merged):
                raise
            return None

    def in_dispute(self) -> list[Record]:
        """The records that are in a conflict, or may soon be."""
        return [*(cause for conflict in self.conflicts() for cause in conflict.causes), *self.disputes.unflagged()]

    def latest_in_dispute(self) -> list[Record]:
        """Each writer's. Only these have a place in the store, since a writer may go on for ever."""
        records = sorted(self.in_dispute(), key=lambda record: record.order)
        return list({(record.machine, record.agent, record.kind): record for record in records}.values())

    def unfinished(self) -> list[Record]:
        """A checkpoint must leave these whole, and all that came after them."""
        return [*self.in_dispute(), *self.undecided()]

    def disputed_blobs(self, present: Container[str]) -> list[list[str]]:
        """As `present_blobs`, for each version that some machine may need in order to settle those."""
        if not self.in_dispute():
            return []
        self.load_all()
        disputed = self.latest_in_dispute()
        bases = (base for record in disputed for base in self.records_showing(record.base)[:1])
        needed = {record.id: record for record in (*disputed, *bases, *self._forks(disputed))}
        return [blobs for record in needed.values() if (blobs := self._contents.sources(record, present))]

    def _forks(self, disputed: list[Record]) -> list[Record]:
        """The versions from which the rivals among them parted, if they may yet be combined."""
        return []

    def overwrite(self, data: bytes | None, agent: str = "") -> None:
        """A change that a command makes to the merged file, with nothing to guess."""
        if self.holds(data, self.merged):
            return
        if data is None:
            self.remove(self.merged, agent)
        else:
            self.capture(Write(data, [Candidate(self.merged)] if self._history.records else [], agent=agent))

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
        return [*(self._checkpoint.open_doubts(self.shows) if self._checkpoint else ()), *found.values()]

    @abstractmethod
    def shows(self, line: Line) -> bool:
        """Whether the merged file has it."""

    @abstractmethod
    def may_be_cut_at(self, record: Record) -> bool: ...

    @abstractmethod
    def kept_at(self, cut: Record) -> Checkpoint:
        """What this kind of file needs in order to go on from there."""

    def all_doubts_until(self, cut: Record) -> list[OpenDoubt]:
        """About lines, as far as they are loaded and unanswered. Also those that later saves have settled."""
        return []

    def present_state(self) -> object:
        """All that a checkpoint must leave as it is."""
        doubts = {(d.save.id, fate, line.text) for d in self.doubts() for fate in FATES for line in getattr(d, fate)}
        return [c.id for c in self.conflicts()], doubts, self.disputes.owners(), self.executable, self.closed

    def _what_is_left_of_doubt(self, save: Record) -> OpenDoubt | None:
        return None

    def _with_text(self, side: Side) -> Side:
        record = side.record
        may_be_text = record.digest and record.text is None and record.digest not in self._binaries
        if not may_be_text or not (data := self._contents.read(record)):
            return side
        if (text := as_text(data)) is None:
            self._binaries.add(record.digest)
        return replace(side, text=text or side.text)

    def has_beaten_removal(self, since: float) -> bool:
        """Whether the file outlived a recent deletion: through a concurrent edit, or a concurrent verdict."""
        if self.holds(None, self.merged):
            return False
        if any(cause.time > since for c in self.conflicts() if c.kind == "delete" for cause in c.causes):
            return True
        verdicts = [record for record in self.history.records.values() if record.conflict and record.time > since]
        return any(
            removal.kind == Kind.REMOVE and write.is_write and self._history.concurrent(removal, write)
            for removal, write in permutations(verdicts, 2)
        )

    @abstractmethod
    def base_of(self, write: Write) -> Version:
        """The version that `capture` would take the write to be based on."""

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
        self._reach(base)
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

    def review(self, due: Sequence[Record] = ()) -> None:
        """Corrects earlier guesses in the light of new records, and decides the deletions of `due`."""

"""Files that are not merged: scripts, settings, binaries. Rival versions are a conflict."""

from collections import defaultdict

from onemind_daemon.merge.disputes import Conflict, Side
from onemind_daemon.merge.document import Blobs, Document, Source, Write
from onemind_daemon.merge.history import Horizon
from onemind_daemon.merge.records import Kind, Pen, Record, Version, digest_of, short_id


class WholeDocument(Document):
    def __init__(self, path: str, pen: Pen, blobs: Blobs) -> None:
        super().__init__(path, pen, blobs)
        self._changes: list[Record] = []
        self._writes: dict[str, list[Record]] = defaultdict(list)

    def _apply(self, record: Record) -> None:
        if record.is_write or record.kind == Kind.REMOVE:
            self._changes.append(record)
        if record.is_write:
            self._writes[record.digest].append(record)

    def _standing(self, version: Version) -> list[Record]:
        """The changes that nothing has replaced, the one to show first."""
        if version.written:
            return [self.history.records[head] for head in version.heads if head in self.history.records]
        horizon = self.history.horizon(version.heads)
        changes = [change for change in self._changes if self.history.within(horizon, change)]
        echoes = {seen.id: origins for seen in changes if (origins := self._origins(seen, horizon))}
        copies = [copy for copy in changes if copy.additive and copy.id in echoes]
        changes = [change for change in changes if change.id not in echoes]
        replaces = {change.id: self._replaced_by(change, copies, echoes) for change in changes}
        # Two machines that flip a file between two texts can each seem to have replaced the other's write.
        replaced = {old for new, olds in replaces.items() for old in olds if new not in replaces.get(old, ())}
        standing = [change for change in changes if change.id not in replaced]
        return sorted(standing, key=lambda c: (c.is_write, bool(c.replaces), c.order), reverse=True)

    def _origins(self, seen: Record, horizon: Horizon) -> list[str]:
        """The writes that a record only repeats, since it met a file in the store ahead of the journal.

        That is a write on its way, an older one that a machine which was behind wrote out again, or a conflict copy.
        """
        if not seen.is_anonymous:
            return []
        history = self.history
        puts = (r for r in self.stamped_with(seen.digest) if r.kind == Kind.PUT and history.within(horizon, r))
        written_out = history.horizon(put.id for put in puts if history.concurrent(put, seen))
        return [
            write.id
            for write in self._writes[seen.digest]
            if history.within(horizon, write)
            and write.seniority < seen.seniority
            and (
                seen.additive
                or write.stamp == seen.stamp
                or history.concurrent(write, seen)
                or history.within(written_out, write)
            )
        ]

    def _replaced_by(self, change: Record, copies: list[Record], echoes: dict[str, list[str]]) -> set[str]:
        """What a sighting replaces is a guess, which a conflict copy of that text proves wrong."""
        replaced = {write for old in change.replaces for write in echoes.get(old, [old])}
        rescues = (copy for copy in copies if change.is_anonymous and not self.history.knows(change, copy))
        return replaced.difference(*(echoes[copy.id] for copy in rescues))

    def _digest(self, version: Version) -> str:
        return next((change.digest for change in self._standing(version)), "")

    def _shown(self, version: Version) -> tuple[str, ...]:
        """The records that someone who has `version` can see, and may therefore replace."""
        standing = self._standing(version)
        return tuple(c.id for c in standing if c.digest == standing[0].digest or not c.is_write)

    def content(self, version: Version, like: bytes = b"") -> bytes | None:
        shown = next(iter(self._standing(version)), None)
        if not shown or not shown.is_write:
            return None
        return self.saved(shown)

    def holds(self, data: bytes | None, version: Version) -> bool:
        return self._digest(version) == ("" if data is None else digest_of(data))

    def base_of(self, write: Write) -> Version:
        if not write.candidates and not self._digest(self.merged):
            return self.merged
        known = [candidate for candidate in write.candidates if candidate.read and candidate.shown] or write.candidates
        return known[-1].version if known and write.source is not Source.COPY else Version()

    def capture(self, write: Write) -> Version:
        record = Record(kind=Kind.EDIT if write.source is Source.LOCAL else Kind.SEEN, base=self.base_of(write))
        record.agent, record.stamp, record.reason = write.agent, write.stamp, write.reason
        record.replaces, record.additive = self._shown(record.base), write.source is Source.COPY
        return Version((self.append(self.with_content(record, write.data)).id,), written=True)

    def capture_copy(self, write: Write) -> None:
        """The copy is a rival, unless its content still stands or someone replaced it knowingly."""
        settled = {old for change in self._changes if not change.is_anonymous for old in change.replaces}
        settled.update(change.id for change in self._standing(self.merged))
        if digest_of(write.data) not in {change.digest for change in self._changes if change.id in settled}:
            self.capture(write)

    def same(self, one: Version, other: Version) -> bool:
        return self._shown(one) == self._shown(other)

    def remove(self, base: Version, agent: str, reason: str = "") -> Version:
        record = self.append(
            Record(kind=Kind.REMOVE, base=base, agent=agent, reason=reason, replaces=self._shown(base))
        )
        return Version((record.id,), written=True)

    def _merge_conflicts(self) -> list[Conflict]:
        standing = self._standing(self.merged)
        # Several machines may each record one deletion; it is a rival only if no later write built on it.
        answered = {old for c in self._changes if not c.is_write and c not in standing for old in c.replaces}
        rivals = [c for c in standing if c.is_write or not answered.issuperset(c.replaces)]
        if len({change.digest for change in rivals}) < 2 or all(change.conflict for change in rivals):
            return []  # of two opposite verdicts one is shown, and the other is in history
        kind = "binary" if all(change.is_write for change in rivals) else "delete"
        sides = [Side(change, change.text) for change in rivals]
        return [Conflict(short_id(self.path, *sorted({change.digest for change in rivals})), kind, sides, standing)]

"""Files that are not merged: scripts, settings, binaries. Rival versions are a conflict."""

from onemind_daemon.merge.disputes import Conflict, Side
from onemind_daemon.merge.document import Blobs, Document, Source, Write
from onemind_daemon.merge.records import Kind, Pen, Record, Version, digest_of, short_id


class WholeDocument(Document):
    def __init__(self, path: str, pen: Pen, blobs: Blobs) -> None:
        super().__init__(path, pen, blobs)
        self._changes: list[Record] = []

    def _apply(self, record: Record) -> None:
        if record.is_write or record.kind == Kind.REMOVE:
            self._changes.append(record)

    def _standing(self, version: Version) -> list[Record]:
        """The changes that nothing has replaced, the one to show first."""
        if version.written:
            return [self.history.records[head] for head in version.heads if head in self.history.records]
        horizon = self.history.horizon(version.heads)
        changes = [change for change in self._changes if self.history.within(horizon, change)]
        originals = {seen.id: origin for seen in changes if (origin := self._origin(seen, changes))}
        changes = [change for change in changes if change.id not in originals]
        replaced = {originals.get(old, old) for change in changes for old in change.replaces}
        standing = [change for change in changes if change.id not in replaced]
        return sorted(standing, key=lambda c: (c.is_write, bool(c.replaces), c.order), reverse=True)

    def _origin(self, seen: Record, changes: list[Record]) -> str | None:
        """The record of the same write that a `seen` record met ahead of its journal."""
        if seen.kind != Kind.SEEN:
            return None
        same = [c for c in changes if c.digest == seen.digest and self.history.concurrent(c, seen)]
        first = min([seen, *same], key=lambda c: (c.kind == Kind.SEEN, c.order))
        return None if first is seen else first.id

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
        record = Record(kind=Kind.SEEN if write.source is Source.UNKNOWN else Kind.EDIT, base=self.base_of(write))
        record.agent, record.stamp, record.reason = write.agent, write.stamp, write.reason
        record.replaces = self._shown(record.base)
        return Version((self.append(self.with_content(record, write.data)).id,), written=True)

    def capture_copy(self, write: Write) -> None:
        """The copy is a rival, unless its content still stands or someone replaced it knowingly."""
        settled = {old for change in self._changes if change.kind != Kind.SEEN for old in change.replaces}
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

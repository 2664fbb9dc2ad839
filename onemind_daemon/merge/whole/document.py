"""Files that are not merged: scripts, settings, binaries. Rival versions are a conflict."""

from onemind_daemon.merge.differences import Blobs
from onemind_daemon.merge.disputes import Conflict, Side
from onemind_daemon.merge.document import ContentMissing, Document
from onemind_daemon.merge.records import Kind, Pen, Record, Version, digest_of, short_id
from onemind_daemon.merge.whole.winners import Winners
from onemind_daemon.merge.writes import Source, Write


class WholeDocument(Document):
    def __init__(self, path: str, pen: Pen, blobs: Blobs) -> None:
        super().__init__(path, pen, blobs)
        self._winners = Winners(self.history)

    def _apply(self, record: Record) -> None:
        self._winners.add(record)

    def winner_ids(self) -> set[str]:
        return {change.id for change in self._winners.at(self.merged)}

    def superseded_by(self, records: list[Record]) -> set[str]:
        """The writes that had lost their place once `records` were made, and have not won it back."""
        winners = [*self._winners.at(Version(tuple(r.id for r in records))), *self._winners.at(self.merged)]
        named = {old for record in records if record.kind not in (Kind.HOLD, Kind.CLAIM) for old in record.replaces}
        # Where several machines recorded one save, its successor names only one of those records.
        unnamed = {r.id for r in records if r.is_write and all(r.digest != winner.digest for winner in winners)}
        return (named | unnamed) - {winner.id for winner in winners}

    def _difference_bases(self) -> list[Record]:
        """Only winners, since a replaced write may be about to expire."""
        return [change for change in self._winners.at(self.merged) if change.is_write]

    def _digest(self, version: Version) -> str:
        return next((change.digest for change in self._winners.at(version)), "")

    def _replaceable(self, version: Version) -> tuple[str, ...]:
        winners = self._winners.at(version)
        return tuple(c.id for c in winners if c.digest == winners[0].digest or not c.is_write)

    def content(self, version: Version, like: bytes = b"") -> bytes | None:
        shown = next(iter(self._winners.at(version)), None)
        if not shown or not shown.is_write:
            return None
        return self.saved(shown)

    def holds(self, data: bytes | None, version: Version) -> bool:
        return self._digest(version) == ("" if data is None else digest_of(data))

    def accounts_for(self, data: bytes, version: Version) -> bool:
        if not self.holds(data, version):
            return False
        try:
            return self._is_forgotten(self._digest(version)) or self.content(version) == data
        except ContentMissing:
            return False

    def has_expired(self, version: Version) -> bool:
        shown = self._winners.at(version)[:1]
        return any(write.is_erased and not self._is_forgotten(write.digest) for write in shown)

    def _is_forgotten(self, digest: str) -> bool:
        records = self.history.records
        return any(records[name].digest == digest for name in self.forgotten if name in records)

    def base_of(self, write: Write) -> Version:
        if not write.candidates and not self._digest(self.merged):
            return self.merged
        known = [candidate for candidate in write.candidates if candidate.opened] or write.candidates[:1]
        return known[-1].version if known and write.source is not Source.COPY else Version()

    def capture(self, write: Write) -> Version:
        record = Record(kind=Kind.EDIT if write.source is Source.LOCAL else Kind.SEEN, base=self.base_of(write))
        record.agent, record.stamp, record.reason = write.agent, write.stamp, write.reason
        record.undoes = write.undoes
        record.replaces, record.additive = self._replaceable(record.base), write.source is Source.COPY
        return self.append(self.with_content(record, write.data)).version

    def capture_copy(self, write: Write) -> Version:
        """The copy is a rival, unless a winner has its content or someone replaced it knowingly."""
        settled = {old for change in self._winners.changes if not change.is_anonymous for old in change.replaces}
        settled |= self.winner_ids()
        digest = digest_of(write.data)
        if repeated := [c for c in self._winners.changes if c.id in settled and c.digest == digest]:
            return max(repeated, key=lambda change: (not change.is_erased, change.order)).version
        return self.capture(write)

    def same(self, one: Version, other: Version) -> bool:
        return self._replaceable(one) == self._replaceable(other)

    def _merge_conflicts(self) -> list[Conflict]:
        if len(winners := self._winners.at(self.merged)) < 2:
            return []
        rivals = self._without_repeated_deletions(winners)
        first_of = {change.digest: change for change in reversed(rivals)}
        if len(first_of) < 2 or all(change.conflict for change in rivals):
            return []  # of two opposite verdicts one is shown, and the other is in history
        kind = "binary" if all(change.is_write for change in rivals) else "delete"
        sides = [Side(change, change.text) for change in rivals if first_of[change.digest] is change]
        return [Conflict(short_id(self.path, *sorted(first_of)), kind, sides, winners)]

    def _without_repeated_deletions(self, winners: list[Record]) -> list[Record]:
        """Two machines record one deletion, and a new file replaces one of the records. The other is no rival."""
        answered = {old for c in self._winners.changes if not c.is_write and c not in winners for old in c.replaces}
        return [c for c in winners if c.is_write or not answered.issuperset(c.replaces)]

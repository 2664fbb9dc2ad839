"""Second thoughts about `seen` records, as the journals that explain them arrive.

Any machine may write a fix. Fixes only ever add joins, confirmations and reprieves, and a reprieve
beats a confirmation, so machines that judge differently still come to rest.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from onemind_daemon.merge.align import common_lines
from onemind_daemon.merge.document import version_of
from onemind_daemon.merge.grammar import Grammar
from onemind_daemon.merge.guess import Base, guess_base
from onemind_daemon.merge.records import Kind, Record, Version
from onemind_daemon.merge.twins import find_twins
from onemind_daemon.merge.versions import Versions
from onemind_daemon.merge.weave import Slot, Weave

_RECENT_STAMPS = 24


class Reviewer:
    def __init__(self, weave: Weave, versions: Versions, grammar: Grammar, stamped: list[Record]) -> None:
        self._weave, self._history = weave, weave.history
        self._versions, self._grammar, self._stamped = versions, grammar, stamped
        self._guesses: list[Record] = []
        self._proposing: dict[str, Record] = {}
        self._doubted: dict[str, Record] = {}

    def notice(self, record: Record) -> None:
        if len(self._history.heads) > 1 and (record.runs or record.stamp):
            self._doubted.update({g.id: g for g in self._guesses if not self._history.knows(record, g)})
        if record.kind == Kind.SEEN or (record.kind == Kind.EDIT and not record.base.heads):
            self._guesses.append(record)
            if record.kind == Kind.SEEN or len(self._history.heads) > 1:
                self._doubted[record.id] = record
        if record.kind == Kind.SEEN and record.deleted:
            self._proposing[record.id] = record
        for decided in [*record.confirmed, *record.spared]:
            self._proposing.pop(decided, None)

    def undecided(self) -> list[Record]:
        return list(self._proposing.values())

    def born(self, slot: str) -> int:
        return min(self._weave.slots[member].record.clock for member in self._weave.line(slot))

    def stamped_before(self, mtime_ns: int) -> list[Version]:
        """The latest states that plain files had by then, and ever fewer of the older ones."""
        earlier = sorted((r.stamp.mtime_ns, r.id, r) for r in self._stamped if r.stamp and r.stamp.mtime_ns <= mtime_ns)
        ages = {*range(_RECENT_STAMPS), *(int(_RECENT_STAMPS * 1.5**step) for step in range(24)), len(earlier) - 1}
        return [version_of(earlier[-1 - age][2]) for age in sorted(ages, reverse=True) if 0 <= age < len(earlier)]

    def fixes(self, due: Sequence[Record]) -> Iterator[Record]:
        """The caller appends each fix before the next is worked out."""
        deciding = {record.id: record for record in due}
        records, self._doubted = sorted((self._doubted | deciding).values(), key=lambda r: r.order), {}
        for record in records:
            if len(self._weave.writes) > 1:
                yield from self._review(record, record.id in deciding)

    def _review(self, record: Record, due: bool) -> Iterator[Record]:
        written = self._versions.get(Version((record.id,), written=True))
        origin = self._origin(record)
        base, deleted = self._versions.get(record.base), dict(record.deleted)
        if origin:
            base, deleted = self._versions.get(version_of(origin)), {}
        elif record.stamp and record.kind == Kind.SEEN and self._has_late_bases(record):
            base, deleted = self._guess_again(record, written, record.stamp.mtime_ns)
        if base.version != record.base and (joined := self._lines_of_base(record, written, base)):
            yield Record(kind=Kind.FIX, joined=joined)

        fix = Record(kind=Kind.FIX, joined=self._twins(record, written, base))
        in_force = self._weave.deletions(record)
        lines = {member for slot in deleted for member in self._weave.line(slot)}
        if spared := tuple(slot for slot in in_force if slot not in lines):
            fix.spared[record.id] = spared
        if record.id in self._proposing and (due or origin):
            fix.confirmed[record.id] = deleted
        elif record.id not in self._proposing and record.kind == Kind.SEEN:
            settled = self._weave.spared.get(record.id, set()) | self._weave.resolve().dead if deleted else set()
            if further := {slot: new for slot, new in deleted.items() if slot not in settled}:
                fix.confirmed[record.id] = further
        if record.kind == Kind.EDIT:
            fix.spared, fix.confirmed = {}, {}
        if fix.joined or fix.spared or fix.confirmed:
            yield fix

    def _origin(self, seen: Record) -> Record | None:
        """The record of the machine that made this very file."""
        if seen.kind != Kind.SEEN or not seen.stamp:
            return None
        for record in self._stamped:
            if record.kind != Kind.SEEN and record.stamp and record.stamp.digest == seen.stamp.digest:  # noqa: SIM102
                if record.stamp.matches(seen.stamp) or self._history.concurrent(record, seen):
                    return record
        return None

    def _has_late_bases(self, seen: Record) -> bool:
        return any(
            record.stamp and seen.stamp and record.stamp.mtime_ns <= seen.stamp.mtime_ns
            for record in self._stamped
            if self._history.concurrent(record, seen)
        )

    def _guess_again(self, seen: Record, written: Base, mtime_ns: int) -> tuple[Base, dict[str, str]]:
        records = self._history.records
        versions = [
            version
            for version in self.stamped_before(mtime_ns)
            if version != seen.base and not any(self._history.knows(records[head], seen) for head in version.heads)
        ]
        bases = [replace(self._versions.get(version), read=False) for version in versions]
        bases = [base for base in bases if base.lines != written.lines or not self._is_seen(base.version)]
        bases = [base for base in bases if not self._weave.resolve().was_removed(base.slots)]
        bases.append(replace(self._versions.get(seen.base), read=False))
        guess = guess_base(written.lines, bases, self._grammar, self.born)
        slots, alignment = guess.base.slots, guess.alignment
        if guess.base.version == seen.base:
            doubtful = {slots[i] for i in guess.kept}
            return guess.base, {slot: new for slot, new in seen.deleted.items() if slot not in doubtful}
        deleted = dict.fromkeys(alignment.dropped, "") | {i: written.slots[j] for j, i in alignment.replaced.items()}
        doubtful = {member for slot in seen.kept for member in self._weave.line(slot)}
        certain = {slots[i]: new for i, new in deleted.items() if i not in guess.kept and slots[i] not in doubtful}
        return guess.base, {} if seen.additive else certain

    def _is_seen(self, version: Version) -> bool:
        return version.written and self._history.records[version.heads[0]].kind == Kind.SEEN

    def _lines_of_base(self, record: Record, written: Base, base: Base) -> dict[str, str]:
        """Lines that were recorded as new, and that the better base already had."""
        own = {slot for run in record.runs for slot in run.slots()} - record.moved.keys()
        present = {member for slot in written.slots for member in self._weave.line(slot)}
        pairs = ((written.slots[j], base.slots[i]) for j, i in common_lines(base.lines, written.lines).items())
        return {ours: theirs for ours, theirs in pairs if ours in own and theirs not in present}

    def _twins(self, record: Record, written: Base, base: Base) -> dict[str, str]:
        history, weave = self._history, self._weave
        past = history.horizon(base.version.heads)
        present, dead = {*written.slots, *base.slots}, weave.resolve().dead

        def eligible(slot: Slot) -> bool:
            """The writer may have had it, though the base does not."""
            if history.knows(slot.record, record) or not present.isdisjoint(weave.line(slot.id)):
                return False
            if record.kind == Kind.EDIT:
                return slot.id not in dead and history.concurrent(slot.record, record)
            return slot.id not in dead or not self._deleted_for(slot, base.version, past)

        return find_twins(weave, record, eligible, new_file=not record.base.heads)

    def _deleted_for(self, slot: Slot, version: Version, past: dict[int, int]) -> bool:
        """Whether the line had come and gone in that version, so that writing it again brings it back."""
        history, weave = self._history, self._weave
        chain = []
        while version.written and (record := history.records.get(version.heads[0])) and record not in chain:
            chain.append(record)
            version = record.base
        line = weave.line(slot.id)
        if any(record.kind == Kind.REMOVE or not record.deleted.keys().isdisjoint(line) for record in chain):
            return True
        horizon = history.horizon(version.heads) if chain else past
        return any(history.within(horizon, weave.slots[member].record) for member in line)

"""The states that a file has had in any machine's store. A save that is found there may stand on any of them."""

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.likeness import is_distinctive
from onemind_daemon.merge.lines.versions import Base, Versions
from onemind_daemon.merge.records import Record

_RECENT_STAMPS = 24
_FEW = 5


class PlainStates:
    def __init__(self, versions: Versions, stamped: list[Record]) -> None:
        self._versions, self._stamped = versions, stamped
        self._weave, self._history = versions.weave, versions.weave.history

    def among(self, own: list[Base], lines: Lines, mtime_ns: int, unaware_of: Record | None = None) -> list[Base]:
        """Those that `lines` may be based on, together with this machine's `own`, oldest first."""
        versions = {base.version for base in own}
        states = [state for state in self._before(lines, mtime_ns, unaware_of) if state.version not in versions]
        return sorted([*states, *own], key=self._age)

    def _age(self, base: Base) -> int:
        records = self._history.records
        return max((records[head].clock for head in base.version.heads if head in records), default=0)

    def written_after(self, slot: str, mtime_ns: int) -> bool:
        """A file cannot delete a line that first appeared in a later one."""
        stamps = [self._weave.slots[member].record.stamp for member in self._weave.line(slot)]
        return all(stamp and stamp.mtime_ns > mtime_ns for stamp in stamps)

    def _before(self, lines: Lines, mtime_ns: int, unaware_of: Record | None) -> list[Base]:
        """The latest states that plain files had by then, and ever fewer older ones."""
        same = [r for r in self._stamped if r.stamp == unaware_of.stamp] if unaware_of else []  # one stamp, one save
        stamped = [r for r in self._stamped if not any(self._history.knows(r, save) for save in same)]
        stamped.sort(key=lambda record: record.order)
        # Whatever an earlier state builds on is earlier too, whatever its machine's clock said.
        past = self._history.horizon(r.id for r in stamped if r.stamp and r.stamp.mtime_ns <= mtime_ns)
        earlier = [record for record in stamped if self._history.within(past, record)] or stamped[:1]
        states = list(map(self._state, self._thinned_out(earlier, self._newest_among(lines))))
        # A later time may be a wrong clock. Such a state is safe to build on if the write only adds to it.
        later, present = [record for record in stamped if not self._history.within(past, record)], set(lines)
        return states + [state for state in map(self._state, later[-_RECENT_STAMPS:]) if set(state.lines) < present]

    def _thinned_out(self, records: list[Record], newest: int) -> list[Record]:
        """An old state costs a replay of history, and cannot be the base of a write that has far newer lines."""
        ages = {*(int(_RECENT_STAMPS * 1.5**step) for step in range(24)), len(records) - 1}
        older = [records[-1 - age] for age in sorted(ages, reverse=True) if _RECENT_STAMPS <= age < len(records)]
        too_old = sum(record.clock < newest for record in older)
        return older[max(too_old - 1, 0) :] + records[-_RECENT_STAMPS:]  # one that is too old stays, to raise doubts

    def _newest_among(self, lines: Lines) -> int:
        """The logical time by which all but a few of its telling lines had been written."""
        by_text, slots = self._weave.by_text, self._weave.slots
        known = (by_text[line] for line in set(lines) if by_text.get(line) and is_distinctive(line))
        births = sorted(min(slots[slot].record.clock for slot in places) for places in known)
        return births[-_FEW] if len(births) >= _FEW else 0

    def _state(self, stamped: Record) -> Base:
        return self._versions.get(stamped.version)

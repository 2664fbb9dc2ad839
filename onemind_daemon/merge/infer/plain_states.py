"""The states that a file has had in any machine's store. A save that is found there may stand on any of them."""

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.infer.gaps import oldest_with
from onemind_daemon.merge.infer.reading import Reading
from onemind_daemon.merge.lines.versions import Base, Versions
from onemind_daemon.merge.records import Record, Version

_RECENT_STAMPS = 24


class PlainStates:
    def __init__(self, versions: Versions, stamped: list[Record]) -> None:
        self._versions, self._stamped = versions, stamped
        self._weave, self._history = versions.weave, versions.weave.history

    def among(self, own: list[Base], lines: Lines, unaware_of: Record | None = None) -> list[Base]:
        """Those that `lines` may be based on, together with this machine's `own`, oldest first."""
        unopened = [base.slots for base in own if not base.opened]
        others = (state for state in self._latest(lines, unaware_of) if state.slots not in unopened)
        states = {base.version: base for base in (*others, *own)}
        return sorted(states.values(), key=lambda base: (self._versions.age(base), not base.version.written))

    def _latest(self, lines: Lines, unaware_of: Record | None) -> list[Base]:
        """The latest states, and the oldest that can have given the save its lines."""
        same = [r for r in self._stamped if r.stamp == unaware_of.stamp] if unaware_of else []  # one stamp, one save
        stamped = [r for r in self._stamped if not any(self._history.knows(r, save) for save in same)]
        stamped.sort(key=lambda record: record.order)
        recent = stamped[-_RECENT_STAMPS:]
        states = [self._versions.get(record.version) for record in recent]
        # Any machine may have written the merge of rival states by now, and its record may come after the file.
        rivals = [r.id for n, r in enumerate(recent, 1) if not any(self._history.knows(s, r) for s in recent[n:])]
        if len(rivals) > 1:
            states.append(self._versions.get(Version(tuple(sorted(rivals)))))
        if len(stamped) > _RECENT_STAMPS:
            oldest = oldest_with(self._versions, lines, self._history.horizon(record.id for record in stamped))
            states.insert(0, oldest or self._versions.get(stamped[0].version))
        return states

    def newer_than(self, reading: Reading, mtime_ns: int) -> set[int]:
        """The lines that the save lacks, and that by the clocks no plain file had when it was made."""
        weave, slots = self._weave, reading.base.slots
        # Whatever an earlier state builds on is earlier too, whatever its machine's clock said.
        past = self._history.horizon(r.id for r in self._stamped if r.stamp and r.stamp.mtime_ns <= mtime_ns)

        def is_newer(slot: str) -> bool:
            return not any(self._history.within(past, weave.slots[member].record) for member in weave.line(slot))

        return {i for i in reading.alignment.missing if is_newer(slots[i])} if self._stamped else set()

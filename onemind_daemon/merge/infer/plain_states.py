"""The states that a file has had in any machine's store. A save that is found there may stand on any of them."""

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.likeness import is_distinctive
from onemind_daemon.merge.graph import Horizon
from onemind_daemon.merge.infer.base import Reading
from onemind_daemon.merge.infer.gaps import oldest_with
from onemind_daemon.merge.lines.versions import Base, Versions
from onemind_daemon.merge.records import Record

_RECENT_STAMPS = 24


class PlainStates:
    def __init__(self, versions: Versions, stamped: list[Record]) -> None:
        self._versions, self._stamped = versions, stamped
        self._weave, self._history = versions.weave, versions.weave.history

    def among(self, own: list[Base], lines: Lines, mtime_ns: int, unaware_of: Record | None = None) -> list[Base]:
        """Those that `lines` may be based on, together with this machine's `own`, oldest first."""
        states = {base.version: base for base in (*self._before(lines, mtime_ns, unaware_of), *own)}
        return sorted(states.values(), key=lambda base: (self._versions.age(base), not base.version.written))

    def newer_than(self, reading: Reading, mtime_ns: int) -> set[int]:
        """The lines that the save lacks, and that by the clocks no plain file had when it was made."""
        weave, slots, past = self._weave, reading.base.slots, self._past(self._stamped, mtime_ns)

        def is_newer(slot: str) -> bool:
            return not any(self._history.within(past, weave.slots[member].record) for member in weave.line(slot))

        return {i for i in reading.alignment.missing if is_newer(slots[i])} if self._stamped else set()

    def _past(self, stamped: list[Record], mtime_ns: int) -> Horizon:
        """Whatever an earlier state builds on is earlier too, whatever its machine's clock said."""
        return self._history.horizon(r.id for r in stamped if r.stamp and r.stamp.mtime_ns <= mtime_ns)

    def _before(self, lines: Lines, mtime_ns: int, unaware_of: Record | None) -> list[Base]:
        """The latest states that plain files had by then, and the oldest that can have given it its lines."""
        same = [r for r in self._stamped if r.stamp == unaware_of.stamp] if unaware_of else []  # one stamp, one save
        stamped = [r for r in self._stamped if not any(self._history.knows(r, save) for save in same)]
        stamped.sort(key=lambda record: record.order)
        past = self._past(stamped, mtime_ns)
        earlier = [record for record in stamped if self._history.within(past, record)] or stamped[:1]
        states = list(map(self._state, earlier[-_RECENT_STAMPS:]))
        if len(earlier) > _RECENT_STAMPS:
            states.insert(0, oldest_with(self._versions, lines, past) or self._state(earlier[0]))
        # A later time may be a wrong clock. Such a state counts if it is the first to have one of the lines.
        later = [record for record in stamped if not self._history.within(past, record)][-_RECENT_STAMPS:]
        unexplained = set(lines).difference(*(state.lines for state in states)) if later else set()
        for state in map(self._state, later):
            if set(state.lines) < set(lines) or any(map(is_distinctive, unexplained.intersection(state.lines))):
                states.append(state)
                unexplained -= set(state.lines)
        return states

    def _state(self, stamped: Record) -> Base:
        return self._versions.get(stamped.version)

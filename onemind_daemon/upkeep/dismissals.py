"""Whether a person has said already that some lines are all to stay.

A dismissal names its lines by their ids, and holds nothing of their text. Once such a line has left its place, history
still tells its wording, by which it is known wherever it stands now.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import ERASED, Record
from onemind_daemon.store import layout
from onemind_daemon.store.history import History
from onemind_daemon.upkeep.wording import Words, wording_of

_MOVE_TAKES_S = 600


@dataclass(frozen=True)
class Place:
    """A fact's line in history."""

    path: str
    home: str
    """The line's first slot, which stays when it is moved or restyled within its file."""
    wording: Words
    arrived: float
    """When that slot was written."""

    def marks(self) -> set[Hashable]:
        return {(self.path, self.home), self.wording, _moment(self.arrived)}


class Dismissals:
    def __init__(self, history: History) -> None:
        self._history = history
        self._by_mark: dict[Hashable, set[tuple[int, int]]] = defaultdict(set)
        """The number of each dismissal that has a line with this mark, and the number of that line."""
        latest = {record.conflict: record.dismissal for record in sorted(history.dismissals(), key=lambda r: r.order)}
        for number, dismissal in enumerate(latest.values()):
            for index, (path, slot) in enumerate(dismissal.lines if dismissal and not dismissal.is_undone else ()):
                for mark in self._marks_of(path, slot):
                    self._by_mark[mark].add((number, index))

    def cover(self, sides: Sequence[Sequence[Place]]) -> bool:
        """Whether one dismissal has a line of each side, and has no fewer of these lines than there are sides."""
        named = [{line for p in side for mark in p.marks() for line in self._by_mark.get(mark, ())} for side in sides]
        with_each_side = set.intersection(*({number for number, _ in lines} for lines in named))
        lines = set().union(*named)
        return any(sum(number == wanted for number, _ in lines) >= len(sides) for wanted in with_each_side)

    def _marks_of(self, path: str, slot: str) -> Iterator[Hashable]:
        document = self._history.document(path) if layout.is_shared(path) else None
        if not isinstance(document, LineDocument) or slot not in document.weave.slots:
            return
        weave, resolution = document.weave, document.weave.resolve()
        queue, passed = [slot], set()
        while queue:
            if (slot := resolution.home(queue.pop())) in passed:
                continue
            passed.add(slot)
            if slot not in resolution.dead:
                yield path, slot
            elif (text := weave.slots[slot].text) != ERASED:
                yield wording_of(text)
            else:  # it has expired, so whatever took its place stands for it
                for record, new in _endings(document, slot):
                    if new in weave.slots:
                        queue.append(new)
                    else:  # it may have gone to another file
                        times = (each.time for each in self._with_later_moves(record))
                        yield from (_moment(time) + step for time in times for step in (-1, 0, 1))

    def _with_later_moves(self, record: Record) -> list[Record]:
        """A note that was renamed may have been renamed again."""
        found, paths = [record], set()
        for each in found:
            if layout.is_shared(each.moved_to) and each.moved_to not in paths:
                paths.add(each.moved_to)
                found += self._history.document(each.moved_to).disputes.moves
        return found


def _endings(document: LineDocument, slot: str) -> list[tuple[Record, str]]:
    """The records that took the line out of its file, each with what it put in its place."""
    weave, records = document.weave, document.weave.deleters.values()
    edits = [(record, record.deleted[old]) for record in records for old in weave.line(slot) if old in record.deleted]
    later = (r for r in weave.removals if document.history.knows(r, weave.slots[slot].record))
    return edits or [(removal, "") for removal in later]


def _moment(time: float) -> float:
    return time // _MOVE_TAKES_S

"""Text that one save both removed and inserted.

A false move is costly: the line is gone from its old place, and a deletion there takes it from the new one too.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

from onemind_daemon.merge.likeness import is_distinctive


def find_moves(old: Sequence[str], new: Sequence[str], same: dict[int, int]) -> dict[int, int]:
    """From new index to old. An old line may be one that `same` has paired otherwise."""
    if len(same) in (len(old), len(new)):
        return {}
    moves = _Moves(old, new, same)
    in_old, in_new = Counter(old), Counter(new)
    inserted = [j for j in range(len(new)) if j not in same]
    leaders = set(_leaders(new, inserted, in_old))
    for j in inserted:
        if j in leaders and in_old[new[j]] == 1 == in_new[new[j]]:
            moves.claim(j)
        else:  # a diff lends a moved section's fences and blank lines to any similar section
            moves.follow(j, j - 1, taking_back=True)
    for j in sorted(leaders):
        moves.claim(j)
    for step in (1, -1):
        for j in inserted[::step]:
            moves.follow(j, j - step)
    for j in inserted if moves.found and in_old == in_new else ():
        moves.claim(j)
    return moves.found


def _leaders(new: Sequence[str], inserted: list[int], known: Counter[str]) -> Iterator[int]:
    """The lines that can move on their own. Blank ones cannot, nor short ones amid fresh text: they were typed."""
    for _, places in groupby(enumerate(inserted), lambda place: place[1] - place[0]):
        stretch = [j for _, j in places if new[j].strip()]
        is_all_known = all(new[j] in known for j in stretch)
        yield from (j for j in stretch if new[j] in known and (is_all_known or is_distinctive(new[j])))


class _Moves:
    def __init__(self, old: Sequence[str], new: Sequence[str], same: dict[int, int]) -> None:
        self.found: dict[int, int] = {}
        self._old, self._new = old, new
        self._staying, self._sources = set(same.values()), set[int]()
        self._removed: dict[str, list[int]] = defaultdict(list)
        for i in reversed(range(len(old))):
            if i not in self._staying:
                self._removed[old[i]].append(i)

    def claim(self, j: int) -> None:
        """Pairs it with the first removed line of the same text."""
        places = self._removed[self._new[j]]
        while j not in self.found and places:
            self._pair(j, places.pop())

    def follow(self, j: int, neighbour: int, taking_back: bool = False) -> None:
        """Moves it along with its neighbour, if they were neighbours before."""
        if j not in self.found and neighbour in self.found:
            i = self.found[neighbour] + j - neighbour
            if 0 <= i < len(self._old) and self._old[i] == self._new[j] and (taking_back or i not in self._staying):
                self._pair(j, i)

    def _pair(self, j: int, i: int) -> None:
        if i not in self._sources:
            self._sources.add(i)
            self.found[j] = i

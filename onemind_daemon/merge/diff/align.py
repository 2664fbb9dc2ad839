"""Which lines of an old text are which lines of a new one."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby

from msgspec import Struct

from onemind_daemon.merge.diff.moves import Pairs, all_moves, moved_blocks
from onemind_daemon.text.ordering import in_order

Lines = Sequence[str]

_MOST_COMPARISONS = 250_000


class Alignment(Struct, frozen=True):
    same: Pairs
    moved: Pairs
    replaced: Pairs
    dropped: list[int]
    """Old lines that are in none of the pairs."""

    @property
    def missing(self) -> set[int]:
        """The old lines whose text is gone: dropped, or replaced."""
        return {*self.dropped, *self.replaced.values()}


def common_lines(old: Lines, new: Lines) -> Pairs:
    """A patience diff: lines that occur once on each side anchor the rest."""
    same: Pairs = {}
    gaps = [(0, len(old), 0, len(new))]
    while gaps:
        a, a_end, b, b_end = gaps.pop()
        while a < a_end and b < b_end and old[a] == new[b]:
            same[b] = a
            a, b = a + 1, b + 1
        while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
            a_end, b_end = a_end - 1, b_end - 1
            same[b_end] = a_end
        if a == a_end or b == b_end:
            continue
        if anchors := _anchors(old, range(a, a_end), new, range(b, b_end)):
            for i, j in anchors:
                same[j] = i
                gaps.append((a, i, b, j))
                a, b = i + 1, j + 1
            gaps.append((a, a_end, b, b_end))
        elif (a_end - a) * (b_end - b) <= _MOST_COMPARISONS:
            same.update({b + j: a + i for j, i in common_blocks(old[a:a_end], new[b:b_end]).items()})
    return _slid_down(old, new, same)


def common_blocks(old: Lines, new: Lines) -> Pairs:
    """The longest stretches first, so that a section keeps its own fences and blank lines."""
    if len(old) * len(new) > _MOST_COMPARISONS:
        return common_lines(old, new)
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    same = {j + k: i + k for i, j, size in blocks for k in range(size)}
    return _slid_down(old, new, same, blocks[0].a, blocks[0].b)


def is_subsequence(lines: Lines, whole: Lines) -> bool:
    rest = iter(whole)
    return all(line in rest for line in lines)


def stretches(pairs: Pairs) -> Iterator[list[tuple[int, int]]]:
    """Groups the pairs that are neighbours on both sides."""
    for _, group in groupby(enumerate(pairs.items()), lambda item: (item[1][0] - item[0], item[1][1] - item[0])):
        yield [pair for _, pair in group]


def _slid_down(old: Lines, new: Lines, same: Pairs, a: int = 0, b: int = 0) -> Pairs:
    """Among repeated lines a change can be placed in several ways. Always taking the last gives it one identity."""
    slid: Pairs = {}
    for j, i in sorted(same.items()):
        j, i = b if new[b] == new[j] else j, a if old[a] == old[i] else i
        slid[j] = i
        a, b = i + 1, j + 1
    return slid


def _anchors(old: Lines, olds: range, new: Lines, news: range) -> list[tuple[int, int]]:
    """The longest ordered sequence of lines that are unique on both sides."""
    in_old, in_new = Counter(old[i] for i in olds), Counter(new[j] for j in news)
    where = {old[i]: i for i in olds if in_old[old[i]] == 1 == in_new[old[i]] and old[i].strip()}
    return in_order([(where[new[j]], j) for j in news if new[j] in where])


def align(old: Lines, new: Lines, replaces: Callable[[str, str, bool], bool]) -> Alignment:
    """`replaces(old_line, new_line, alone)` says whether one is a rewrite of the other."""
    if list(new[: len(old)]) == list(old):  # most saves only append
        return Alignment({i: i for i in range(len(old))}, {}, {}, [])
    same = common_lines(old, new)
    blocks: Pairs = {}
    while (found := moved_blocks(old, new, same)).keys() - blocks.keys():
        blocks |= found
        same = _common_besides(old, new, blocks)
    moved = all_moves(old, new, same, blocks)
    sources = set(moved.values())
    replaced: Pairs = {}
    dropped: list[int] = []
    for old_gap, new_gap in _hunks(same, len(old), len(new)):
        olds = [i for i in old_gap if i not in sources]
        news = [j for j in new_gap if j not in moved]
        alone = len(olds) == len(news) == 1
        affordable = len(olds) * len(news) * 10 <= _MOST_COMPARISONS
        start = 0
        for i in olds:
            rest = range(start, len(news) if affordable else 0)
            match = next((k for k in rest if replaces(old[i], new[news[k]], alone)), None)
            if match is None:
                dropped.append(i)
            else:
                replaced[news[match]], start = i, match + 1
    return Alignment(same, moved, replaced, dropped)


def _common_besides(old: Lines, new: Lines, taken: Pairs) -> Pairs:
    olds, news = sorted(set(range(len(old))).difference(taken.values())), [j for j in range(len(new)) if j not in taken]
    return {news[j]: olds[i] for j, i in common_lines([old[i] for i in olds], [new[j] for j in news]).items()}


def _hunks(same: Pairs, old_length: int, new_length: int) -> Iterator[tuple[range, range]]:
    a = b = 0
    for j, i in [*same.items(), (new_length, old_length)]:
        if i > a or j > b:
            yield range(a, i), range(b, j)
        a, b = i + 1, j + 1

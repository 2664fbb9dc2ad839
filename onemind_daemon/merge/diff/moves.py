"""Text that one save both removed and inserted.

A false move is costly: the line is gone from its old place, and a deletion there takes it from the new one too.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from itertools import groupby

from onemind_daemon.merge.diff.likeness import is_distinctive, words

Pairs = dict[int, int]
"""From an index in the new text to an index in the old one."""


def moved_blocks(old: Sequence[str], new: Sequence[str], same: Pairs) -> Pairs:
    """Moved lines that occur once, each with the lines after it, or a section would leave its fences behind."""
    if len(same) in (len(old), len(new)):
        return {}
    in_old, in_new, staying = Counter(old), Counter(new), set(same.values())
    once = {line: i for i, line in enumerate(old) if in_old[line] == 1 == in_new[line]}
    moved: Pairs = {}
    for j in _leaders(old, new, same):
        if j not in moved and (i := once.get(new[j])) is not None and i not in staying:
            block = [(j, i)]
            while (j := j + 1) < len(new) and (i := i + 1) < len(old) and new[j] == old[i]:
                block.append((j, i))
            while block[-1][0] in same:  # the blank line after a moved one may just as well have been there
                block.pop()
            moved.update(block)
    return moved


def all_moves(old: Sequence[str], new: Sequence[str], same: Pairs, blocks: Pairs) -> Pairs:
    """`blocks`, and the repeated lines that moved."""
    free = set(range(len(old))).difference(same.values(), blocks.values())
    inserted = [j for j in range(len(new)) if j not in same and j not in blocks] if free else []
    moved, places = dict(blocks), defaultdict(list)
    for i in sorted(free, reverse=True):
        places[old[i]].append(i)

    def claim(j: int) -> None:
        while j not in moved and places[new[j]]:
            if (i := places[new[j]].pop()) in free:
                free.remove(i)
                moved[j] = i

    for j in _leaders(old, new, same) if inserted else ():
        claim(j)
    for step in (1, -1):
        for j in inserted[::step]:
            if j not in moved and j - step in moved and (i := moved[j - step] + step) in free and old[i] == new[j]:
                free.remove(i)
                moved[j] = i
    if moved and Counter(old) == Counter(new):
        for j in inserted:
            claim(j)
    return moved


def _leaders(old: Sequence[str], new: Sequence[str], same: Pairs) -> Iterator[int]:
    """The inserted lines that can move on their own. A short one amid both deleted and fresh text was typed anew."""
    in_old, in_new = set(old), set(new)
    removed = _gaps(old, set(same.values()))
    lifted = {old[i] for gap in removed if all(old[i] in in_new for i in gap) for i in gap if words(old[i])}
    for gap in _gaps(new, same):
        known = [j for j in gap if new[j] in in_old]
        yield from (j for j in known if known == gap or new[j] in lifted or is_distinctive(new[j]))


def _gaps(lines: Sequence[str], paired: Container[int]) -> Iterator[list[int]]:
    """Each stretch between paired lines, without its blank ones."""
    for is_paired, indexes in groupby(range(len(lines)), paired.__contains__):
        if not is_paired:
            yield [index for index in indexes if lines[index].strip()]

"""When text moves past a blank line or a rule, a diff deletes that separator and adds another.

Two saves that both did so would each add one, and so would a save whose deletions do not apply.
"""

from onemind_daemon.merge.diff.align import Alignment, Lines
from onemind_daemon.merge.diff.fences import FENCE
from onemind_daemon.merge.diff.form import is_heading, is_separator


def with_moved_separators(alignment: Alignment, old: Lines, new: Lines) -> Alignment:
    """A separator that ends the same passage before and after the save is the same line."""
    if not (free := {i for i in alignment.dropped if is_separator(old[i])}):
        return alignment
    pairs, moved = alignment.same | alignment.moved | alignment.replaced, dict(alignment.moved)
    ends = {above: i for i in free for above in _passage_above(old, i)}
    for j in (j for j, line in enumerate(new) if j not in pairs and is_separator(line)):
        olds = (ends.get(pairs[above]) for above in _passage_above(new, j) if above in pairs)
        if (i := next((i for i in olds if i in free and old[i] == new[j]), None)) is not None:
            free.remove(i)
            pairs[j] = moved[j] = i
    taken = set(moved.values())
    return Alignment(alignment.same, moved, alignment.replaced, [i for i in alignment.dropped if i not in taken])


def _passage_above(lines: Lines, end: int) -> range:
    """Back to a heading, a fence or a separator. Of two separators in a row, the first is the second's passage."""
    start = max(end - 1, 0)
    while start and not (
        is_heading(lines[start]) or FENCE.match(lines[start]) or any(map(is_separator, lines[start - 1 : start + 1]))
    ):
        start -= 1
    return range(start, end)

"""All code blocks have the same fences, so a diff readily gives one block's fences to another."""

import re
from collections.abc import Iterator

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.align import Alignment, Lines

FENCE = re.compile(r"\s*(```|~~~)")


def with_own_fences(alignment: Alignment, old: Lines, new: Lines) -> Alignment:
    """A block that is all new keeps nothing of an old one. That one may yet stay, and must then be whole."""
    same, replaced, foreign = alignment.same, alignment.replaced, set[int]()
    for opener, closer in code_blocks(new) if alignment.missing else ():
        above = next((j for j in range(opener - 1, -1, -1) if new[j].strip()), opener)
        inside = [j for j in range(opener + 1, closer) if likeness.words(new[j])]
        is_known = any(j in same or j in alignment.moved for j in (above, *inside))
        if not is_known and not any(j in replaced and likeness.corrects(old[replaced[j]], new[j]) for j in inside):
            below = closer + (closer + 1 < len(new) and not new[closer + 1].strip())
            foreign.update(range(above, below + 1))
    if not foreign:
        return alignment
    dropped = sorted([*alignment.dropped, *(pairs[j] for pairs in (same, replaced) for j in foreign & pairs.keys())])
    same, replaced = ({j: i for j, i in pairs.items() if j not in foreign} for pairs in (same, replaced))
    return Alignment(same, alignment.moved, replaced, dropped)


def code_blocks(lines: Lines) -> Iterator[tuple[int, int]]:
    fences = (j for j, line in enumerate(lines) if ("```" in line or "~~~" in line) and FENCE.match(line))
    return zip(fences, fences, strict=False)

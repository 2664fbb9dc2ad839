"""A section that takes the place of another."""

from itertools import pairwise

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.align import Alignment, Lines
from onemind_daemon.merge.diff.form import is_heading


def with_own_sections(alignment: Alignment, old: Lines, new: Lines) -> Alignment:
    """Ann replaces "Kitchen" and all its lines with "Garden". She has not renamed it, so Bob's new line stays out."""
    heirs = {i: j for j, i in alignment.replaced.items()}
    if not any(is_heading(old[i]) for i in heirs):
        return alignment
    staying, foreign = {*alignment.same.values(), *alignment.moved.values()}, set[int]()
    for start, end in pairwise([*(i for i, line in enumerate(old) if is_heading(line)), len(old)]):
        body = [i for i in range(start + 1, end) if likeness.words(old[i])]
        is_title = old[start].startswith("# ")  # however it is rewritten, the note stays the same
        if start in heirs and body and not is_title and staying.isdisjoint(body):
            is_renamed = not set(likeness.words(old[start])).isdisjoint(likeness.words(new[heirs[start]]))
            if not (is_renamed or any(likeness.corrects(old[i], new[heirs[i]]) for i in body if i in heirs)):
                foreign.update(heirs.keys() & range(start, end))
    replaced = {j: i for j, i in alignment.replaced.items() if i not in foreign}
    return Alignment(alignment.same, alignment.moved, replaced, sorted({*alignment.dropped, *foreign}))

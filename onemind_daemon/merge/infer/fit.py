"""How a save differs from one version that it may have been made from."""

from collections import Counter, defaultdict
from functools import cached_property

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.form import essence, is_heading, is_same_field, last_changed
from onemind_daemon.merge.diff.grammar import Grammar, aligned
from onemind_daemon.merge.diff.outline import contexts
from onemind_daemon.merge.infer.reading import Reading
from onemind_daemon.merge.lines.versions import Base
from onemind_daemon.merge.records import ERASED

MANY_LINES = 3
"""Two writers do not come up with this many of the same lines, or of their names."""


def tells(line: str) -> bool:
    """Two writers often come up with the same heading, or today's date. Any other line shows its source."""
    return bool(likeness.words(line)) and line != ERASED and not is_heading(line) and not last_changed(line)


class Save:
    """What is worked out once, for all the versions that it is compared with."""

    def __init__(self, lines: Lines, grammar: Grammar) -> None:
        self.lines, self.grammar, self.counts = lines, grammar, Counter(lines)

    @cached_property
    def contexts(self) -> list[tuple[str, ...]]:
        return contexts(self.lines)


class Fit:
    """How the save differs from one version, form and order aside."""

    def __init__(self, base: Base, save: Save) -> None:
        self.base, self.save = base, save
        ours, theirs = save.counts, Counter(base.lines)
        changed = {line for line, _ in ours.items() ^ theirs.items()}
        self.lacks, self.adds = Counter[str](), Counter[str]()
        for line in changed:
            self.lacks[essence(line)] += theirs[line] - ours[line]
        self.lacks, self.adds = +self.lacks, -self.lacks
        self.exactly_adds = {line for line in changed if ours[line] > theirs[line]}
        self.is_held_whole = all(theirs[line] <= ours[line] for line in changed)

    @cached_property
    def as_written(self) -> Reading:
        return Reading(self.base, aligned(self.base.lines, self.save.lines, self.save.grammar))

    @cached_property
    def moves(self) -> set[str]:
        return {essence(self.save.lines[j]) for j in self.as_written.alignment.moved if self.save.lines[j].strip()}

    @cached_property
    def changed_fields(self) -> set[str]:
        """The slots of its fields to which the save gives another value. Under another heading it is another field."""
        old, new = self.base.lines, self.save.lines
        pairs = [(i, j) for j, i in self.as_written.alignment.replaced.items() if is_same_field(old[i], new[j])]
        return {self.base.slots[i] for i, j in pairs if self.contexts[i][-2:-1] == self.save.contexts[j][-2:-1]}

    @cached_property
    def contexts(self) -> list[tuple[str, ...]]:
        """Of its own lines."""
        return contexts(self.base.lines)

    @cached_property
    def indexes(self) -> dict[str, int]:
        return {slot: i for i, slot in enumerate(self.base.slots)}

    @cached_property
    def gaps(self) -> tuple[list[int], dict[int, list[str]]]:
        """Which of its lines the save has left in place, and the save's other lines by how many of those precede."""
        same, anchors, added = self.as_written.alignment.same, list[int](), defaultdict(list)
        for j, line in enumerate(self.save.lines):
            if likeness.words(line) and j in same:
                anchors.append(same[j])
            elif likeness.words(line):
                added[len(anchors)].append(line)
        return anchors, added

    def slots_of(self, texts: Counter[str], besides: "Fit | None" = None) -> dict[str, str]:
        """Its lines that read like that, by their slots. Of equal lines it takes the last."""
        found, left, skipped = {}, texts.copy(), set(besides.base.slots if besides else ())
        for slot, line in zip(self.base.slots[::-1], self.base.lines[::-1], strict=True) if texts else ():
            if slot not in skipped and left[essence(line)] > 0:
                left[essence(line)] -= 1
                found[slot] = line
        return dict(reversed(found.items()))

"""Which versions a save can have been made from, by the lines that it holds and by what was opened."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from functools import cached_property
from typing import Protocol

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.form import essence, is_heading, is_same_field, last_changed, moment_of
from onemind_daemon.merge.diff.grammar import MARKDOWN, Grammar, aligned
from onemind_daemon.merge.diff.outline import contexts
from onemind_daemon.merge.infer.commonplace import commonplace
from onemind_daemon.merge.infer.reading import Reading
from onemind_daemon.merge.lines.versions import Base
from onemind_daemon.merge.records import ERASED, Version

MANY_LINES = 3
"""Two writers do not come up with this many of the same lines, or of their names."""


class Past(Protocol):
    def born(self, slot: str) -> int:
        """The logical time of the save that wrote a line."""

    def has_had(self, version: Version, slot: str) -> bool:
        """Whether a line was written before that version, be it still there or not."""


class Fit:
    """How the save differs from one version, form and order aside."""

    def __init__(self, base: Base, lines: Lines, save: Counter[str], grammar: Grammar) -> None:
        self.base, self._lines, self._grammar = base, lines, grammar
        theirs = Counter(base.lines)
        changed = {line for line, _ in save.items() ^ theirs.items()}
        self.lacks, self.adds = Counter[str](), Counter[str]()
        for line in changed:
            self.lacks[essence(line)] += theirs[line] - save[line]
        self.lacks, self.adds = +self.lacks, -self.lacks
        self.exactly_adds = {line for line in changed if save[line] > theirs[line]}
        self.is_held_whole = all(theirs[line] <= save[line] for line in changed)

    @cached_property
    def as_written(self) -> Reading:
        return Reading(self.base, aligned(self.base.lines, self._lines, self._grammar))

    @cached_property
    def moves(self) -> set[str]:
        return {essence(self._lines[j]) for j in self.as_written.alignment.moved if self._lines[j].strip()}

    @cached_property
    def changed_fields(self) -> set[str]:
        """The slots of its fields to which the save gives another value. Under another heading it is another field."""
        old, new = self.base.lines, self._lines
        pairs = [(i, j) for j, i in self.as_written.alignment.replaced.items() if is_same_field(old[i], new[j])]
        return {self.base.slots[i] for i, j in pairs if self.contexts[i][-2:-1] == self._saved_contexts[j][-2:-1]}

    @cached_property
    def contexts(self) -> list[tuple[str, ...]]:
        """Of its own lines."""
        return contexts(self.base.lines)

    @cached_property
    def _saved_contexts(self) -> list[tuple[str, ...]]:
        return contexts(self._lines)

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {slot: i for i, slot in enumerate(self.base.slots)}

    @cached_property
    def insertions(self) -> list[list[str]]:
        """The passages that the save has put in, where it has taken out little or nothing."""
        (anchors, added), alignment = self._gaps, self.as_written.alignment
        taken_out = Counter(bisect(anchors, i) for i in alignment.missing if tells(self.base.lines[i]))
        rewritten = {self._lines[j] for j in alignment.replaced}
        passages = (lines for gap, lines in added.items() if taken_out[gap] < MANY_LINES)
        return [[line for line in lines if line not in rewritten] for lines in passages]

    def out_of_place(self, came: list[str], earlier: "Fit") -> set[str]:
        """The lines that `came` with this version, if the save has none of them in its place and lacks many others."""
        if sum(map(tells, self.lacks - earlier.lacks)) < max(MANY_LINES, len(came)):
            return set()
        in_place = {essence(self._lines[j]) for j in self.as_written.alignment.same}
        return set(came) if in_place.isdisjoint(came) else set()

    def shared_by_chance(self, came: list[str], earlier: "Fit") -> set[str]:
        """Of the lines that `came` with this version, those that its new section and one of the save's both have.

        Two reports follow one pattern. A save that has much of the section, and on no other day, has renamed it.
        """
        lacked = self.lacks - earlier.lacks
        if not (any(map(is_heading, lacked)) and any(map(is_heading, self.adds))):
            return set()
        theirs = dict(zip(map(essence, self.base.lines), self.contexts, strict=True))
        ours = dict(zip(map(essence, self._lines), self._saved_contexts, strict=True))

        def is_below(context: tuple[str, ...], headings: Container[str]) -> bool:
            return any(is_heading(above) and above in headings for above in context)

        inserted = {essence(line) for passage in earlier.insertions for line in passage}
        own = inserted & self.adds.keys()
        shared = {x for x in inserted.intersection(came) if is_below(theirs[x], lacked) and is_below(ours[x], own)}
        if MANY_LINES > len(shared) <= sum(tells(line) and is_below(theirs[line], lacked) for line in lacked):
            return shared
        return {line for line in shared if _are_other_moments(_moment(theirs[line]), _moment(ours[line]))}

    def twins_held(self, newer: "Fit") -> set[int]:
        """The lines that `newer` took out and the save still has, while the save took out their like elsewhere.

        Bob ticks a task under "Kitchen", and Ann one in the same words under "Thesis". By count, they agree.
        """
        twins = {line for line in self.lacks.keys() - newer.adds.keys() if tells(line)}
        if twins.isdisjoint(map(essence, self._lines) if twins else ()):
            return set()
        held = set(self._saved_contexts).difference(newer.contexts)
        return {i for i, context in enumerate(self.contexts) if context and context in held and context[-1] in twins}

    def of_other_moments(self, slots: Iterable[str]) -> set[str]:
        """The lines that the save has in a log, under another day or hour than any of these."""
        if not all(moments := {_moment(self.contexts[self._indexes[slot]]) for slot in slots}):
            return set()
        new = (
            (line, _moment(self._saved_contexts[j])) for j, line in enumerate(self._lines) if line in self.exactly_adds
        )
        return {line for line, ours in new if all(_are_other_moments(ours, theirs) for theirs in moments)}

    def passages_away_from(self, slot: str) -> set[str]:
        """The lines that the save has put in, many together, anywhere but in the place of this one."""
        anchors, added = self._gaps
        here = bisect(anchors, self._indexes[slot])
        return {line for gap, lines in added.items() if gap != here and len(lines) >= MANY_LINES for line in lines}

    @cached_property
    def _gaps(self) -> tuple[list[int], dict[int, list[str]]]:
        """Which of its lines the save has left in place, and the save's other lines by how many of those precede."""
        same, anchors, added = self.as_written.alignment.same, list[int](), defaultdict(list)
        for j, line in enumerate(self._lines):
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


def _moment(context: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(number for line in context for number in moment_of(line))


def _are_other_moments(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """A day is not another moment than one of its hours, and a line with none may be of any."""
    return one[: len(other)] != other[: len(one)]


def _ages(fits: list[Fit], lines: Lines, grammar: Grammar) -> dict[str, int]:
    """The save's lines that show where they came from, each with the number of the first version that had it."""
    repeated = {essence(line) for line, count in Counter(lines).items() if count > 1}
    telling = {line for fit in fits for line in fit.adds if tells(line)} - repeated
    came_with = {line: next((n for n, fit in enumerate(fits) if line not in fit.adds), None) for line in telling}
    ages = {line: age for line, age in came_with.items() if age is not None}
    if grammar is not MARKDOWN:
        return ages
    weak: set[str] = set()
    for newer in set(ages.values()) - {0}:
        came = [line for line, age in ages.items() if age == newer]
        fit, earlier, lacked = fits[newer], fits[newer - 1], {line for older in fits[:newer] for line in older.lacks}
        if len(common := commonplace(lines, came, lacked, fit.base.lines)) < MANY_LINES:
            weak |= common
        weak |= fit.out_of_place(came, earlier) | fit.shared_by_chance(came, earlier)
    return {line: age for line, age in ages.items() if line not in weak}


def possible_fits(fits: list[Fit], lines: Lines, grammar: Grammar, past: Past) -> list[Fit]:
    """The versions that lines and opening leave, oldest first."""
    ages = _ages(fits, lines, grammar)

    def unexplained(fit: Fit) -> list[int]:
        """The ages of the known lines that this base would turn into additions, the newest first."""
        return sorted((ages[line] for line in fit.adds if line in ages), reverse=True)

    def is_unseen(age: int, fit: Fit) -> bool:
        """Nothing opened it, and the save still has what it took out."""
        return not fit.base.opened and any(older < age for older in unexplained(fit))

    first = min((n for n, fit in enumerate(fits) if not is_unseen(n, fit)), key=lambda n: unexplained(fits[n]))
    oldest, possible = fits[first], [fits[first]]
    for fit in fits[first + 1 :]:
        held = oldest.slots_of(fit.adds - oldest.adds)
        is_refuted = any(tells(line) and not past.has_had(fit.base.version, slot) for slot, line in held.items())
        changes_nothing = fit.is_held_whole and fit.moves <= oldest.moves and all(fit.adds <= p.adds for p in possible)
        if not is_refuted and (fit.base.opened or changes_nothing):
            possible.append(fit)
    return possible


def tells(line: str) -> bool:
    """Two writers often come up with the same heading, or today's date. Any other line shows its source."""
    return bool(likeness.words(line)) and line != ERASED and not is_heading(line) and not last_changed(line)


def never_had(fit: Fit, reading: Reading, past: Past) -> set[int]:
    """Which of the lines that the save lacks in this reading had not reached that version."""
    slots, missing = reading.base.slots, reading.alignment.missing
    present = set(fit.base.slots if missing else ())
    return {i for i in missing if slots[i] not in present and not past.has_had(fit.base.version, slots[i])}


def is_sibling(fit: Fit, other: Fit, past: Past) -> bool:
    """Whether it grew beside the other, on another machine, and not out of it."""
    return any(likeness.words(other.base.lines[i]) for i in never_had(fit, other.as_written, past))

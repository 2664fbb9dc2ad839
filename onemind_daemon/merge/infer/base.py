"""Which version a save was made from. One pure function goes from the evidence to a base, or to a doubt.

The evidence, strongest first: the writer named the base; nothing opened a version; the save holds a line that first
came with a version; it holds words that did. docs/merging.md has examples.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from operator import or_
from typing import Protocol

from msgspec.structs import replace as replace_in_struct

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.align import Alignment, Lines
from onemind_daemon.merge.diff.form import essence, is_heading, key_of, last_changed
from onemind_daemon.merge.diff.grammar import MARKDOWN, Grammar, aligned
from onemind_daemon.merge.infer.commonplace import commonplace
from onemind_daemon.merge.infer.wording import Fresh, Sources, Trace, phrases_in, reworded, terms, words_in
from onemind_daemon.merge.lines.versions import Base
from onemind_daemon.merge.records import ERASED, Doubt, Version

_MANY_LINES = 3
"""A save that has the words of this many lines of a version was made from it, whatever else it lacks."""


class Past(Protocol):
    def born(self, slot: str) -> int:
        """The logical time of the save that wrote a line."""

    def has_had(self, version: Version, slot: str) -> bool:
        """Whether a line was written before that version, be it still there or not."""


@dataclass(frozen=True)
class Reading:
    """What a save is taken to mean."""

    base: Base
    alignment: Alignment
    kept: set[int] = field(default_factory=set)
    """Lines of the base that the save lacks, and that stay because its writer never had them."""
    superseded: tuple[str, ...] = ()
    """Lines that are not in the base, and that go because the save has them in other words."""
    doubt: Doubt | None = None
    gone_already: set[int] = field(default_factory=set)
    """Lines that a newer version took out too. No line counts as their heir, or a doubt would also be a conflict."""

    def reworded(self, new: Lines) -> set[int]:
        """The lines of the base that the save lacks, and that live on in its `new` ones."""
        old, missing = self.base.lines, self.alignment.missing
        staying = (line for i, line in enumerate(old) if i not in missing)
        return set(map(int, reworded({str(i): old[i] for i in missing}, new, staying)))

    def keeping(self, unsure: set[int]) -> "Reading":
        """These lines of the base stay too, and are listed."""
        slots, unsure = self.base.slots, unsure - self.kept
        if not any(likeness.words(self.base.lines[i]) for i in unsure):
            return self
        doubt, staying = self.doubt or Doubt(self.base.version), tuple(slots[i] for i in sorted(unsure))
        dropped = tuple(slot for slot in doubt.dropped if slot not in staying)
        doubt = replace_in_struct(doubt, kept=(*doubt.kept, *staying), dropped=dropped)
        return replace(self, kept=self.kept | unsure, doubt=doubt)


def choose_base(lines: Lines, bases: Sequence[Base], grammar: Grammar, past: Past) -> Reading:
    """`bases` are the versions that the writer may have had, oldest first. A named base is the only one."""
    if len(bases) == 1:
        return Reading(bases[0], aligned(bases[0].lines, lines, grammar))
    save = Counter(lines)
    fits = [_Fit(base, lines, save, grammar) for base in bases]
    lacked = {line for fit in fits for line in fit.lacks}
    weak = commonplace(lines, fits[0].adds.keys() - fits[-1].adds.keys(), lacked) if grammar is MARKDOWN else set()
    oldest, *others = _possible(fits, save, past, weak)
    foreign = {fit: _never_had(fit, oldest, past) for fit in others}
    newer = [fit for fit in others if not any(likeness.words(oldest.base.lines[i]) for i in foreign[fit])]
    known = {line for fit in fits for line in fit.base.lines} if others else set()
    fresh = Fresh([line for line in lines if line not in known], oldest.base.lines)
    steps = [_Step(oldest, newer[:count], fresh, grammar) for count in range(len(newer), 0, -1)]
    if not (proven := next((step for step in steps if step.is_proven), None)):
        reading = steps[0].in_doubt(past) if steps else oldest.as_written
    elif later := newer[len(proven.newer) :]:
        reading = _Step(proven.newest, later, fresh, grammar).in_doubt(past)
    else:
        reading = proven.newest.as_written
    if unsure := {oldest.base.slots[i] for lacked in foreign.values() for i in lacked}:
        gone = {i for i in reading.alignment.missing if reading.base.slots[i] in unsure}
        reading = reading.keeping(gone - reading.reworded(fresh.lines))
    if reading.doubt:
        reading = _with_siblings(reading, reading.doubt, oldest, others, fresh, past)
    if reading.base.opened:
        return reading
    opened, (slots, old) = [base for base in bases if base.opened], (reading.base.slots, reading.base.lines)
    had, texts = {slot for base in opened for slot in base.slots}, {line for base in opened for line in base.lines}
    had.update(map(essence, filter(tells, texts)))
    unseen = {i for i in reading.alignment.missing if had.isdisjoint((slots[i], essence(old[i])))}
    return replace(reading, kept=reading.kept | unseen)


def _with_siblings(
    reading: Reading, doubt: Doubt, oldest: "_Fit", others: list["_Fit"], fresh: Fresh, past: Past
) -> Reading:
    """A doubt also covers the lines that only another machine's version had."""
    lacked = (item for fit in others for item in fit.slots_of(fit.lacks - oldest.lacks, besides=oldest).items())
    extra = {slot: line for slot, line in dict(lacked).items() if tells(line) and not past.has_had(doubt.newest, slot)}
    dropped = sorted(reworded(extra, fresh.lines, oldest.base.lines))
    kept = (*doubt.kept, *(slot for slot in extra if slot not in dropped))
    doubt = replace_in_struct(doubt, kept=kept, dropped=(*doubt.dropped, *dropped))
    return replace(reading, superseded=(*reading.superseded, *dropped), doubt=doubt)


def _never_had(fit: "_Fit", oldest: "_Fit", past: Past) -> set[int]:
    """Of the oldest version's lines that the save lacks. Versions from several machines do not follow one another."""
    slots, missing = oldest.base.slots, oldest.as_written.alignment.missing
    present = set(fit.base.slots if missing else ())
    return {i for i in missing if slots[i] not in present and not past.has_had(fit.base.version, slots[i])}


class _Fit:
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

    def slots_of(self, texts: Counter[str], besides: "_Fit | None" = None) -> dict[str, str]:
        """Its lines that read like that, by their slots. Of equal lines it takes the last."""
        found, left, skipped = {}, texts.copy(), set(besides.base.slots if besides else ())
        for slot, line in zip(self.base.slots[::-1], self.base.lines[::-1], strict=True) if texts else ():
            if slot not in skipped and left[essence(line)] > 0:
                left[essence(line)] -= 1
                found[slot] = line
        return dict(reversed(found.items()))


def _possible(fits: list[_Fit], save: Counter[str], past: Past, commonplace: set[str]) -> list[_Fit]:
    """The versions that lines and opening leave, oldest first."""
    repeated = {essence(line) for line, count in save.items() if count > 1}
    telling = {line for fit in fits for line in fit.adds if tells(line)} - repeated
    came_with = {line: next((n for n, fit in enumerate(fits) if line not in fit.adds), None) for line in telling}
    ages = {line: age for line, age in came_with.items() if age is not None}
    weak = Counter(age for line, age in ages.items() if age and line in commonplace)
    ages = {line: age for line, age in ages.items() if not (line in commonplace and 0 < weak[age] < _MANY_LINES)}

    def unexplained(fit: _Fit) -> list[int]:
        """The ages of the known lines that this base would turn into additions, the newest first."""
        return sorted((ages[line] for line in fit.adds if line in ages), reverse=True)

    def is_unseen(age: int, fit: _Fit) -> bool:
        """Nothing opened it, and the save still has what it took out."""
        return not fit.base.opened and any(older < age for older in unexplained(fit))

    first = min((n for n, fit in enumerate(fits) if not is_unseen(n, fit)), key=lambda n: unexplained(fits[n]))
    oldest, possible = fits[first], [fits[first]]
    for fit in fits[first + 1 :]:
        held = oldest.slots_of(fit.adds - oldest.adds)
        is_sibling = any(tells(line) and not past.has_had(fit.base.version, slot) for slot, line in held.items())
        if not is_sibling and (fit.base.opened or (fit.is_held_whole and not held and fit.moves <= oldest.moves)):
            possible.append(fit)
    return possible


def tells(line: str) -> bool:
    """Two writers often come up with the same heading, or today's date. Any other line shows its source."""
    return bool(likeness.words(line)) and line != ERASED and not is_heading(line) and not last_changed(line)


class _Step:
    """What the save has of all that happened between the oldest possible version and a newer one."""

    def __init__(self, oldest: _Fit, newer: list[_Fit], fresh: Fresh, grammar: Grammar) -> None:
        self._oldest, self.newer, self.newest, self._fresh, self._grammar = oldest, newer, newer[-1], fresh, grammar
        lacked = self.newest.slots_of(self.newest.lacks - oldest.lacks, besides=oldest)
        is_redated = any(map(last_changed, self.newest.adds))
        self._lacked = {
            s: line for s, line in lacked.items() if line.strip() and not (is_redated and last_changed(line))
        }
        """The lines that have come since, and that the save lacks."""
        held = oldest.slots_of(self.newest.adds - oldest.adds)
        self._held = [slot for slot, line in held.items() if likeness.words(line)]
        """The lines that have gone since, and that the save still has."""

    @cached_property
    def _between(self) -> Alignment:
        return aligned(self._oldest.base.lines, self.newest.base.lines, self._grammar)

    @cached_property
    def _moved_back(self) -> list[str]:
        """The lines that have moved since, and that the save has in their old places."""
        newest, oldest = self.newest.moves, self._oldest.moves
        is_older_order = len(newest) > len(oldest) and self._between.moved
        return list(self.newest.slots_of(Counter(newest - oldest))) if is_older_order else []

    @cached_property
    def _known(self) -> list[set[str]]:
        """For each newer version, the words of those before it."""
        return list(accumulate((words_in(fit.base.lines) for fit in (self._oldest, *self.newer[:-1])), or_))

    @cached_property
    def _traces(self) -> dict[str, Trace]:
        if self._grammar is not MARKDOWN or not self._lacked:
            return dict.fromkeys(self._lacked, Trace.NONE)
        traces: dict[str, Trace] = {}
        for fit, known in zip(self.newer, self._known, strict=True):
            came = {slot: self._lacked[slot] for slot in fit.base.slots if slot in self._lacked and slot not in traces}
            traces |= {slot: self._fresh.trace_of(line, known) for slot, line in came.items()}
            # A writer who has much of what one version brought has also had the rest of it.
            touched = [line for line in came.values() if (terms(line).words - known) & self._fresh.words]
            is_sure = sum(traces[slot] is Trace.SURE for slot in came) >= _MANY_LINES
            if is_sure or (2 * len(touched) >= len(came) and self._fresh.is_beyond_chance(touched, known)):
                traces |= dict.fromkeys(came, Trace.SURE)
        return traces

    @cached_property
    def _rewrites(self) -> dict[str, bool]:
        """The lacked lines that stand for older ones which the save has changed too, each with whether it is alike."""
        old, new = self._oldest.base, self.newest.base
        gone = self._between.missing & self._oldest.as_written.alignment.missing
        pairs = ((new.slots[j], old.lines[i]) for j, i in self._between.replaced.items() if i in gone)
        found = {slot: self._is_alike(line, self._lacked[slot]) for slot, line in pairs if slot in self._lacked}
        if gone and self._grammar is MARKDOWN:
            staying = (line for i, line in enumerate(old.lines) if i not in gone)
            sources = Sources({old.slots[i]: old.lines[i] for i in gone}, staying)
            found |= {slot: True for slot, line in self._lacked.items() if sources.of(line)}
        return found

    def _is_alike(self, old: str, new: str) -> bool:
        return self._grammar is not MARKDOWN or key_of(old) == key_of(new) != "" or likeness.corrects(old, new)

    @property
    def is_proven(self) -> bool:
        """Whether the save was made from the newest of these, or means the same as if it were."""
        if self._held:
            return False
        unsure = {s for s, line in self._lacked.items() if self._traces[s] < Trace.SURE and likeness.words(line)}
        if not unsure:
            return Trace.SURE in self._traces.values() or not self._moved_back
        if self._grammar is not MARKDOWN or not unsure <= self._rewrites.keys():
            return False
        # These lines go either way. A new word from them, amid its neighbours, shows that the writer had them.
        before = phrases_in(line for fit in (self._oldest, *self.newer[:-1]) for line in fit.base.lines)
        old = [self._oldest.base.lines[i] for i in self._between.missing]
        carried = self._fresh.turns_of_phrase(list(self._lacked.values()), old) - before
        return len(carried) >= (2 if all(map(self._rewrites.get, unsure)) else _MANY_LINES)

    def in_doubt(self, past: Past) -> Reading:
        """New facts stay, unless the save has them in other words. What else it changed applies."""
        newest, lacked, undone = self.newest, self._lacked, (*self._held, *self._moved_back)
        dropped = tuple(slot for slot in lacked if self._traces[slot] > Trace.NONE or self._rewrites.get(slot))
        kept = tuple(slot for slot in lacked if slot not in dropped and likeness.words(lacked[slot]))
        if not (kept or undone) or self._is_meant(past):
            doubt = Doubt(newest.base.version, dropped=tuple(lacked), applied=undone)
            return Reading(newest.base, newest.as_written.alignment, doubt=doubt)
        doubt = Doubt(newest.base.version, kept, dropped, ignored=undone)
        return replace(self._oldest.as_written, superseded=dropped, doubt=doubt, gone_already=self._between.missing)

    def _is_meant(self, past: Past) -> bool:
        """Whether the save only takes back some of the last one, or changes the one line that this had rewritten."""
        newest, before = self.newest, [self._oldest, *self.newer][-2]
        if newest.lacks.total() == len(self._lacked) == 1 >= newest.adds.total() and self._rewrites:
            return True
        lacks_older_lines = any(line.strip() for line in newest.lacks & before.lacks)
        moves_lines = before.moves & (newest.moves | newest.adds.keys())
        has_own_change = lacks_older_lines or newest.exactly_adds & before.exactly_adds or moves_lines
        return not has_own_change and len(set(map(past.born, self._lacked))) <= 1

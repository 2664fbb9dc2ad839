"""Whether a save that lacks the lines of a newer version was made from it all the same, and what stays if unsure."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, chain
from operator import or_

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.align import Alignment
from onemind_daemon.merge.diff.form import is_heading, is_same_field, last_changed
from onemind_daemon.merge.diff.grammar import MARKDOWN, Grammar, aligned
from onemind_daemon.merge.infer import passages
from onemind_daemon.merge.infer.company import weighed_together
from onemind_daemon.merge.infer.fit import MANY_LINES, Fit
from onemind_daemon.merge.infer.possible_bases import Past
from onemind_daemon.merge.infer.reading import Reading
from onemind_daemon.merge.infer.wording import Fresh, Sources, Trace, phrases_in, words_in
from onemind_daemon.merge.records import Doubt


class Step:
    """What the save has of all that happened between the oldest possible version and a newer one."""

    def __init__(
        self, oldest: Fit, newer: list[Fit], siblings: list[Fit], fresh: Fresh, grammar: Grammar, past: Past
    ) -> None:
        self._siblings, self._past = siblings, past
        self._oldest, self.newer, self.newest, self._fresh, self._grammar = oldest, newer, newer[-1], fresh, grammar
        lacked = self.newest.slots_of(self.newest.lacks - oldest.lacks, besides=oldest)
        # Each section may have a date of its own, and a new value stands for only one of them.
        dates_added, dates_lacked = (
            sum(bool(last_changed(x)) for x in c) for c in (self.newest.adds, self.newest.lacks)
        )
        is_redated = dates_added >= dates_lacked
        self._lacked = {
            s: line for s, line in lacked.items() if line.strip() and not (is_redated and last_changed(line))
        }
        """The lines that have come since, and that the save lacks."""
        earlier = (oldest, *newer[:-1])
        held = dict(item for fit in earlier[::-1] for item in fit.slots_of(self.newest.adds - fit.adds).items())
        self._held = [slot for slot, line in held.items() if likeness.words(line)]
        """The lines that have gone since, and that the save still has."""
        if grammar is MARKDOWN and (twins := passages.twins_held(oldest, self.newest)):
            self._held += (oldest.base.slots[i] for i in sorted(twins))
            heirs = (j for j, i in self._between.replaced.items() if i in twins)
            self._lacked |= {self.newest.base.slots[j]: self.newest.base.lines[j] for j in heirs}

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
        for fit, earlier in zip(self.newer, self._known, strict=True):
            came = {slot: self._lacked[slot] for slot in fit.base.slots if slot in self._lacked and slot not in traces}
            # The save may as well have a word from another machine's version.
            apart = (s for s in self._siblings if not all(self._past.has_had(s.base.version, slot) for slot in came))
            known = earlier.union(*(words_in(sibling.base.lines) for sibling in apart))
            fresh = self._bearing_on(came, fit, known)
            alone = {slot: self._trace_of(slot, fit, fresh, known) for slot in came}
            if 0 < len(came) < MANY_LINES:  # a long passage elsewhere may well have all the words of a line or two
                fresh = fresh.without(set.intersection(*(passages.away_from(fit, slot) for slot in came)))
            traces |= weighed_together(came, alone, fresh, known)
        return traces

    def _bearing_on(self, came: dict[str, str], fit: Fit, known: set[str]) -> Fresh:
        """The save's new lines, without those that cannot be a rewording of the lines that `came`.

        Two passages about one project share many names. In a rewording, they make up half of either.
        """
        if not came:
            return self._fresh
        theirs, inserted = words_in(came.values()) - known, passages.insertions(self._oldest)
        unrelated = passages.of_other_moments(fit, came).intersection(chain(*inserted))
        is_passage = len(came) >= MANY_LINES or any(map(is_heading, came.values()))
        for passage in (passage for passage in inserted if is_passage or any(map(is_heading, passage))):
            ours = (words_in(passage) - known) & self._fresh.words
            if 2 * len(ours & theirs) < min(len(ours), len(theirs)):
                unrelated.update(passage)
        return self._fresh.without(unrelated)

    def _trace_of(self, slot: str, fit: Fit, fresh: Fresh, known: set[str]) -> Trace:
        line, has_new_value = self._lacked[slot], slot in fit.changed_fields
        trace = fresh.trace_of(line, known, has_new_value)
        # A new passage elsewhere often mentions the line's names, and does not stand for the line. It counts for less.
        if trace > Trace.NONE and (elsewhere := passages.away_from(fit, slot)):
            return max(Trace(trace - 1), min(trace, fresh.without(elsewhere).trace_of(line, known, has_new_value)))
        return trace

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
        return self._grammar is not MARKDOWN or is_same_field(old, new) or likeness.corrects(old, new)

    @property
    def is_proven(self) -> bool:
        """Whether the save was made from the newest of these, or means the same as if it were."""
        if self._held:
            return False
        unsure = {s for s, line in self._lacked.items() if self._traces[s] < Trace.SURE and likeness.words(line)}
        # Both have changed a heading, which is no fact.
        unsure -= {slot for slot in unsure if is_heading(self._lacked[slot]) and slot in self._rewrites}
        if not unsure:
            return Trace.SURE in self._traces.values() or not self._moved_back
        if self._grammar is not MARKDOWN or not unsure <= self._rewrites.keys():
            return False
        # These lines go either way. A new word from them, amid its neighbours, shows that the writer had them.
        before = phrases_in(line for fit in (self._oldest, *self.newer[:-1]) for line in fit.base.lines)
        old = [self._oldest.base.lines[i] for i in self._between.missing]
        carried = self._fresh.turns_of_phrase(list(self._lacked.values()), old) - before
        if carried and phrases_in(self._lacked.values()) <= phrases_in(self._fresh.lines):
            return True  # it has only added to them
        return len(carried) >= (2 if all(map(self._rewrites.get, unsure)) else MANY_LINES)

    def in_doubt(self) -> Reading:
        """New facts stay, unless the save has them in other words. What else it changed applies."""
        newest, lacked, undone = self.newest, self._lacked, (*self._held, *self._moved_back)
        dropped = tuple(slot for slot in lacked if self._traces[slot] > Trace.NONE or self._rewrites.get(slot))
        kept = tuple(slot for slot in lacked if slot not in dropped and likeness.words(lacked[slot]))
        if not (kept or undone) or self._is_meant():
            doubt = Doubt(newest.base.version, dropped=tuple(lacked), applied=undone)
            return Reading(newest.base, newest.as_written.alignment, doubt=doubt)
        doubt = Doubt(newest.base.version, kept, dropped, ignored=undone)
        slots, old, left = self._oldest.base.slots, self._oldest.base.lines, set(newest.base.slots)
        # Both new values of a last-changed date must count as rewrites of the old one, so that the later wins.
        absent = (i for i in self._between.missing if slots[i] not in left and not last_changed(old[i]))
        gone = {i for i in absent if self._past.has_had(newest.base.version, slots[i])}
        return replace(self._oldest.as_written, superseded=dropped, doubt=doubt, gone_already=gone)

    def _is_meant(self) -> bool:
        """Whether the save only takes back some of the last one, or changes the one line that this had rewritten."""
        newest, before = self.newest, [self._oldest, *self.newer][-2]
        if newest.lacks.total() == len(self._lacked) == 1 >= newest.adds.total() and self._rewrites:
            return True
        if self._held and self._lacked and (before.lacks or before.adds):
            return False  # it has gone back further, or has changes of its own
        lacks_older_lines = any(line.strip() for line in newest.lacks & before.lacks)
        moves_lines = before.moves & (newest.moves | newest.adds.keys()) or newest.moves & before.adds.keys()
        has_own_change = lacks_older_lines or newest.exactly_adds & before.exactly_adds or moves_lines
        return not has_own_change and len(set(map(self._past.born, self._lacked))) <= 1

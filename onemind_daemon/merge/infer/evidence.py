"""Gathers what is known about one save of a file that merges by lines, for `choose_base` to weigh."""

import re
from dataclasses import replace

from msgspec.structs import replace as replace_in_struct

from onemind_daemon.merge.diff.align import Lines, align
from onemind_daemon.merge.diff.form import essence
from onemind_daemon.merge.diff.grammar import MARKDOWN, Grammar, aligned
from onemind_daemon.merge.diff.likeness import is_distinctive
from onemind_daemon.merge.infer.base import choose_base
from onemind_daemon.merge.infer.fit import tells
from onemind_daemon.merge.infer.gaps import oldest_with
from onemind_daemon.merge.infer.overwrites import listing_overwritten
from onemind_daemon.merge.infer.plain_states import PlainStates
from onemind_daemon.merge.infer.reading import Reading
from onemind_daemon.merge.infer.truncation import begun_apart
from onemind_daemon.merge.infer.wording import TWO_NAMES, Sources
from onemind_daemon.merge.lines.versions import Base, Versions
from onemind_daemon.merge.records import Doubt, Kind, Version
from onemind_daemon.merge.writes import MOST_CANDIDATES, Candidate, Source, Write

_DATED_NAME = re.compile(r"\d{4}-\d\d-\d\d[^/]*$")
_RECENT_WRITES = 16
_NOTHING = Base(Version(), (), ())


class Evidence:
    def __init__(self, path: str, versions: Versions, grammar: Grammar, plain_states: PlainStates) -> None:
        self._path, self._versions, self._grammar, self._plain_states = path, versions, grammar, plain_states
        self._weave, self._history = versions.weave, versions.weave.history

    def bases(self, write: Write, lines: Lines) -> list[Base]:
        """The versions that the writer may have had, oldest first."""
        weave, candidates = self._weave, self._after_repeated_save(list(write.candidates), lines)
        if weave.removals and not candidates and not weave.resolve().exists:
            candidates = [Candidate(Version(self._history.heads))]
        if is_plain_addition := candidates and self.only_adds_new_text(write, lines, candidates[-1].version):
            del candidates[:-1]  # no other version can explain it better
        bases = [replace(self._versions.get(c.version), opened=c.opened) for c in candidates]
        if len(bases) >= MOST_CANDIDATES:
            bases = self._with_gap_filled(bases, lines)
        if write.source is not Source.LOCAL and not is_plain_addition and write.base_key is None:
            bases = self._plain_states.among(bases, lines)
        current = [base for base in bases if not self._is_of_a_former_file(base, lines)] or bases
        # Whoever had only the former file has seen nothing of this one.
        may_be_unaware = len(current) < len(bases) and current[0].lines and self._grammar is MARKDOWN
        bases = [_NOTHING, *current] if may_be_unaware else current
        return [replace(base, opened=True) for base in bases[:1]] + bases[1:]  # it was made from something

    def _is_of_a_former_file(self, base: Base, lines: Lines) -> bool:
        """The file was deleted since. A save that still has its lines is an edit all the same, and beats that."""
        if not self._weave.resolve().was_removed(base.slots):
            return False
        common = set(map(essence, base.lines)).intersection(map(essence, lines))
        return self._grammar is not MARKDOWN or not any(is_distinctive(line) and tells(line) for line in common)

    def _with_gap_filled(self, bases: list[Base], lines: Lines) -> list[Base]:
        age = self._versions.age
        oldest = oldest_with(self._versions, lines, self._history.horizon(bases[-1].version.heads))
        if not oldest or age(oldest) <= age(bases[0]):
            return bases
        at = next((n for n, base in enumerate(bases) if age(base) >= age(oldest)), len(bases))
        is_there = any(base.slots == oldest.slots for base in bases[at : at + 1])
        return bases if is_there else [*bases[:at], oldest, *bases[at:]]

    def _after_repeated_save(self, candidates: list[Candidate], lines: Lines) -> list[Candidate]:
        """Ann's save left a doubt. She makes the very same save again, so she means it.

        That answers only for the lines that the doubt was about, and not for any that have come since.
        """
        for age, candidate in enumerate(candidates[:-1]):
            save = next(self._history.saves_in(candidate.version), None)
            if save and save.doubt and list((saved := self._versions.get(candidate.version)).lines) == list(lines):
                answered = {*saved.slots, *save.doubt.kept, *self._versions.get(save.doubt.newest).slots}
                if answered.issuperset(self._versions.get(after := candidates[age + 1].version).slots):
                    return [Candidate(after), *candidates[age + 2 :]]
        return candidates

    def only_adds_new_text(self, write: Write, lines: Lines, version: Version) -> bool:
        base = self._versions.get(version)
        if write.source is not Source.LOCAL and not (base.lines and write.data.endswith(b"\n")):
            return False  # it may have been cut short, or begun on another device
        alignment = align(base.lines, lines, self._grammar.replaces)
        added = (line for j, line in enumerate(lines) if j not in alignment.same and line.strip())
        is_new = not any(map(self._weave.like, added))
        return len(alignment.same) == len(base.lines) and not alignment.moved and is_new

    def read(self, write: Write, lines: Lines, bases: list[Base], additive: bool) -> Reading | None:
        """None if there is nothing that it could have been made from."""
        if not bases:
            return None
        reading = choose_base(lines, bases, self._grammar, self._weave)
        if self._is_begun_apart(write, lines, reading):
            is_sure = additive or not any(candidate.opened for candidate in write.candidates)
            newest, saved = bases[-1], set(lines)
            lacked = tuple(slot for slot, line in zip(newest.slots, newest.lines, strict=True) if line not in saved)
            doubt = None if is_sure else Doubt(newest.version, kept=lacked)
            return Reading(_NOTHING, aligned((), lines, self._grammar), doubt=doubt)
        if additive:
            return Reading(reading.base, reading.alignment, reading.alignment.missing)
        if len(write.candidates) > 1 and self._grammar is MARKDOWN:
            deletions = self._deletions_since(write.candidates[0].version)
            superseded = (*reading.superseded, *self._deleted_meanwhile(deletions, lines, reading))
            reading = self._listing_what_returns(lines, replace(reading, superseded=superseded))
            reading = self._noting_earlier_words(deletions, reading)
        if not reading.alignment.missing:
            return reading
        return self._listing_overwritten(write, lines, self._without_unseen(write, lines, reading))

    def _listing_overwritten(self, write: Write, lines: Lines, reading: Reading) -> Reading:
        if not write.may_predate or self._grammar is not MARKDOWN:
            return reading
        is_shown, saves = self._history.shown_by(write.candidates[0].version), reversed(self._weave.writes)
        last_own = None if write.is_first else next((s for s in saves if s.agent == write.agent and is_shown(s)), None)
        return listing_overwritten(reading, lines, self._weave, write.agent, last_own)

    def _deletions_since(self, version: Version) -> list[tuple[str, str]]:
        """The lines that recent saves took out, each with its heir if it has one."""
        weave, was_known = self._weave, self._history.shown_by(version)
        recent = (record for record in weave.writes[-_RECENT_WRITES:] if not was_known(record))
        return [item for record in recent for item in weave.deletions(record).items() if item[0] in weave.slots]

    def _deleted_meanwhile(self, deletions: list[tuple[str, str]], lines: Lines, reading: Reading) -> list[str]:
        """Ann corrects a line that Bob has just deleted. Hers is a new line, but it still stands for that one."""
        weave = self._weave
        if not (gone := {slot: weave.slots[slot].text for slot, heir in deletions if not heir}):
            return []
        sources, new = Sources(gone, reading.base.lines), (line for line in lines if not weave.like(line))
        found = {slot for line in new for slot, weight in sources.of(line).items() if weight >= TWO_NAMES}
        return sorted(found.difference(reading.base.slots))

    def _noting_earlier_words(self, deletions: list[tuple[str, str]], reading: Reading) -> Reading:
        """Bob adds a line and rewords it, and a doubt keeps his new words. Ann may as well have had his first ones.

        So the doubt covers those too, and will show what a third agent has made of them on another machine.
        """
        if not (doubt := reading.doubt) or not doubt.kept:
            return reading
        weave, kept, resolution = self._weave, self._weave.places(doubt.kept), self._weave.resolve()
        passed = (slot for slot, heir in deletions if heir and not weave.has_had(reading.base.version, slot))
        earlier = tuple(slot for slot in passed if not kept.isdisjoint(resolution.heirs(resolution.home(slot))))
        return replace(reading, doubt=replace_in_struct(doubt, earlier=earlier))

    def _listing_what_returns(self, lines: Lines, reading: Reading) -> Reading:
        """Ann's save has a line of the newest version, perhaps by chance. It stands, though Bob has just deleted it."""
        if not (doubt := reading.doubt):
            return reading
        newest, dead = self._versions.get(doubt.newest), self._weave.resolve().dead
        added = set(map(essence, lines)).difference(map(essence, reading.base.lines))
        back = (s for s, line in zip(newest.slots, newest.lines, strict=True) if s in dead and essence(line) in added)
        return replace(reading, doubt=replace_in_struct(doubt, applied=(*doubt.applied, *back)))

    def _is_begun_apart(self, write: Write, lines: Lines, reading: Reading) -> bool:
        """Bob begins today's note. Ann has not looked, and begins it too."""
        is_unopened = not any(candidate.opened for candidate in write.candidates)
        is_daily = bool(_DATED_NAME.search(self._path))
        may_be = write.source is not Source.LOCAL or (write.is_first and (is_unopened or write.is_young or is_daily))
        return may_be and self._grammar is MARKDOWN and begun_apart(lines, reading, is_daily and not write.stamp)

    def _without_unseen(self, write: Write, lines: Lines, reading: Reading) -> Reading:
        """The text says what the base was. The journal knows more about which lines the writer cannot have had."""
        weave, slots, missing = self._weave, reading.base.slots, reading.alignment.missing
        # The base may show one line twice, from before a fix joined the two. Dropping one deletes nothing.
        staying = {slot for i, slot in enumerate(slots) if i not in missing}
        kept = reading.kept | {i for i in missing if not staying.isdisjoint(weave.line(slots[i]))}
        reading, new = replace(reading, kept=kept), list(set(lines).difference(reading.base.lines))
        # A newer version lacks these too, yet nobody is known to have deleted them: a conflict hides them, for one.
        if hidden := {i for i in missing & reading.gone_already if not self._is_surely_deleted(slots[i])}:
            reading = reading.doubting(hidden, new)
        if write.source is Source.LOCAL or write.agent or write.base_key is not None:
            return reading
        unsure = missing if write.source is Source.COPY else self._plain_states.newer_than(reading, write.mtime_ns)
        return reading.doubting(unsure | self._seen_together(reading, lines), new if self._grammar is MARKDOWN else ())

    def _is_surely_deleted(self, slot: str) -> bool:
        """What a file in the store seemed to delete comes back if a late journal explains that file otherwise."""
        weave = self._weave
        if slot not in weave.resolve().dead:
            return False
        deleters = [
            each for each in weave.deleters.values() if not set(weave.line(slot)).isdisjoint(weave.deletions(each))
        ]
        return not deleters or not all(each.is_anonymous for each in deleters)

    def _seen_together(self, reading: Reading, lines: Lines) -> set[int]:
        """One `seen` record may hold several saves. A device that adds to the first never had the others' lines."""
        alignment, base, born = reading.alignment, reading.base, self._weave.born
        corrected = {i for j, i in alignment.replaced.items() if self._grammar.corrects(base.lines[i], lines[j], ())}
        present = [*alignment.same.values(), *alignment.moved.values(), *corrected]
        if len(present) == len(lines):
            return set()
        newest, slots = max((born(base.slots[i]) for i in present), default=0), base.slots
        lacked = (i for i in alignment.missing - corrected if born(slots[i]) == newest)
        writes = ((i, self._weave.slots[slots[i]].record) for i in lacked)
        return {i for i, write in writes if write.kind == Kind.SEEN and write.base.heads}

"""Which version a save was made from. One pure function goes from the evidence to a base, or to a doubt.

The evidence, strongest first: the writer named the base; nothing opened a version; the save holds a line that first
came with a version; it holds words that did. docs/merging.md has examples.
"""

from collections.abc import Sequence
from dataclasses import replace

from msgspec.structs import replace as replace_in_struct

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.form import essence
from onemind_daemon.merge.diff.grammar import Grammar, aligned
from onemind_daemon.merge.infer.fit import Fit, Save, tells
from onemind_daemon.merge.infer.possible_bases import Past, is_sibling, never_had, possible_fits
from onemind_daemon.merge.infer.reading import Reading
from onemind_daemon.merge.infer.steps import Step
from onemind_daemon.merge.infer.wording import Fresh, reworded
from onemind_daemon.merge.lines.versions import Base
from onemind_daemon.merge.records import Doubt


def choose_base(lines: Lines, bases: Sequence[Base], grammar: Grammar, past: Past) -> Reading:
    """`bases` are the versions that the writer may have had, oldest first. A named base is the only one."""
    if len(bases) == 1:
        return Reading(bases[0], aligned(bases[0].lines, lines, grammar))
    save = Save(lines, grammar)
    fits = [Fit(base, save) for base in bases]
    (oldest, *others), near_miss = possible_fits(fits, save, past)
    known = {line for fit in fits for line in fit.base.lines} if others or near_miss else set()
    fresh = Fresh([line for line in lines if line not in known], oldest.base.lines)
    # Another machine's version may be no later one, but a sibling: it never had some lines of the oldest.
    siblings = [fit for fit in others if is_sibling(fit, oldest, past)]
    newer = [fit for fit in others if fit not in siblings]
    reading = _by_words(oldest, newer, siblings, fresh, grammar, past)
    later = [fit for fit in others if fit in siblings or fits.index(fit) > bases.index(reading.base)]
    reading = reading.doubting({i for fit in later for i in never_had(fit, reading, past)}, fresh.lines)
    reading = _with_lines_of_siblings(reading, oldest, others, fresh, past)
    if not reading.base.opened:
        return _without_unopened(reading, [base for base in bases if base.opened])
    if near_miss and not Step(near_miss, [oldest], [], fresh, grammar, past).is_proven:
        return _listing_unseen(reading, near_miss, oldest, past)
    return reading


def _listing_unseen(reading: Reading, near_miss: Fit, oldest: Fit, past: Past) -> Reading:
    """The lines that came between the `near_miss` and the `oldest` possible version, and that the save takes out."""
    slots, old = reading.base.slots, reading.base.lines
    unseen = sorted(never_had(near_miss, reading, past) - reading.kept)
    going = [slots[i] for i in unseen if tells(old[i]) and slots[i] in oldest.indexes]
    return reading.listing(going) if going else reading


def _by_words(
    oldest: Fit, newer: list[Fit], siblings: list[Fit], fresh: Fresh, grammar: Grammar, past: Past
) -> Reading:
    """The newest version that the save's words prove. Any that came after that are a doubt."""
    steps = (Step(oldest, newer[:count], siblings, fresh, grammar, past) for count in range(len(newer), 0, -1))
    proven = next((step.newer for step in steps if step.is_proven), [])
    base, later = [oldest, *proven][-1], newer[len(proven) :]
    return Step(base, later, siblings, fresh, grammar, past).in_doubt() if later else base.as_written


def _with_lines_of_siblings(reading: Reading, oldest: Fit, others: list[Fit], fresh: Fresh, past: Past) -> Reading:
    """A doubt also covers the lines that only another machine's version had. Rewording one of them raises one."""
    doubt = reading.doubt or Doubt(reading.base.version)
    lacked = (item for fit in others for item in fit.slots_of(fit.lacks - oldest.lacks, besides=oldest).items())
    extra = {slot: line for slot, line in dict(lacked).items() if tells(line) and not past.has_had(doubt.newest, slot)}
    dropped = sorted(reworded(extra, fresh.lines, oldest.base.lines))
    if not (reading.doubt or dropped):
        return reading
    kept = (*doubt.kept, *(slot for slot in extra if slot not in dropped))
    doubt = replace_in_struct(doubt, kept=kept, dropped=(*doubt.dropped, *dropped))
    return replace(reading, superseded=(*reading.superseded, *dropped), doubt=doubt)


def _without_unopened(reading: Reading, opened: list[Base]) -> Reading:
    """The save has a line of a version that nothing opened. That is chance, so it deletes none of the others."""
    slots, old = reading.base.slots, reading.base.lines
    had, texts = {slot for base in opened for slot in base.slots}, {line for base in opened for line in base.lines}
    had.update(map(essence, filter(tells, texts)))
    unseen = {i for i in reading.alignment.missing if had.isdisjoint((slots[i], essence(old[i])))}
    return replace(reading, kept=reading.kept | unseen)

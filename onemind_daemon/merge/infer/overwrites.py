"""Saves that may be older than any version that their replica remembers. They stand, and what they drop is listed.

Ann writes `memory/car.md` without looking whether there is one. Or you keep her file open in an editor while she saves
it, and overwrite it later. Either save looks just like a deliberate rewrite, which is far more common.
"""

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.form import essence
from onemind_daemon.merge.infer.commonplace import may_be_of_a_template
from onemind_daemon.merge.infer.fit import tells
from onemind_daemon.merge.infer.reading import Reading
from onemind_daemon.merge.infer.wording import Fresh, Trace, words_in
from onemind_daemon.merge.lines.weave import Weave
from onemind_daemon.merge.records import Record


def listing_overwritten(reading: Reading, lines: Lines, weave: Weave, agent: str, last_own: Record | None) -> Reading:
    """`last_own` is the save before this one in that replica, if there was any."""
    base, missing = reading.base, reading.alignment.missing
    facts = {i: weave.slots[slot].record for i, slot in enumerate(base.slots) if _is_fact(base.lines[i])}
    newest_held = max((record.clock for i, record in facts.items() if i not in missing), default=-1)
    if newest_held >= (last_own.clock if last_own else 0):
        return reading
    lacked = {i: record for i, record in facts.items() if record.clock > newest_held and i not in reading.kept}
    of_others = [base.slots[i] for i, record in lacked.items() if record.agent != agent]
    new = [line for line in lines if tells(line) and not weave.like(line)]
    if not (of_others and new) or (last_own and _follows(last_own, reading, lines, new, weave)):
        return reading
    staying = [line for i, line in enumerate(base.lines) if i not in lacked]
    fresh, known, gone = Fresh(new, staying), words_in(staying), [base.lines[i] for i in lacked]
    if fresh.is_beyond_chance(gone, known) or any(fresh.trace_of(line, known) is Trace.SURE for line in gone):
        return reading
    return reading.listing(of_others)


def _is_fact(line: str) -> bool:
    return tells(line) and not may_be_of_a_template(line)


def _follows(last_own: Record, reading: Reading, lines: Lines, new: Lines, weave: Weave) -> bool:
    """Whether it has a line of that save, perhaps in other words, or lacks one that it took out."""
    slots, saved = reading.base.slots, set(map(essence, lines))
    own = {i for i, slot in enumerate(slots) if weave.slots[slot].record is last_own and tells(reading.base.lines[i])}
    deleted = (weave.slots[slot].text for slot in last_own.deleted if slot in weave.slots)
    if own - reading.alignment.missing or any(tells(line) and essence(line) not in saved for line in deleted):
        return True
    return not own.isdisjoint(reading.reworded(new))

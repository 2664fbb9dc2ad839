"""Finds lines that two records each took for new, and that are one line."""

from collections.abc import Callable
from itertools import dropwhile

from onemind_daemon.merge.diff.align import Lines, common_blocks, stretches
from onemind_daemon.merge.diff.form import essence, is_heading
from onemind_daemon.merge.diff.likeness import is_distinctive
from onemind_daemon.merge.diff.outline import contexts
from onemind_daemon.merge.lines.slots import Slot
from onemind_daemon.merge.lines.versions import Base
from onemind_daemon.merge.lines.weave import Weave
from onemind_daemon.merge.records import ERASED, Kind, Record, Run

_MOST_RIVALS = 50
_Pairs = list[tuple[int, int]]
"""Equal lines, by their index in our run and in the rival one."""


def find_duplicates(weave: Weave, record: Record, eligible: Callable[[Slot], bool], new_file: bool) -> dict[str, str]:
    """Pairs lines of `record` with `eligible` lines of other records."""
    own = {slot for run in record.runs for slot in run.slots()}
    joined: dict[str, str] = {}
    claimed: set[str] = set()

    def free(slot: str) -> bool:
        if weave.slots[slot].text == ERASED:
            return False  # all erased lines read alike
        # Two lines that stand side by side in one write are two lines, whatever they say.
        return slot not in claimed and own.isdisjoint(weave.line(slot)) and eligible(weave.slots[slot])

    def same_place(one: str, other: str) -> bool:
        return weave.same_line(joined.get(one, one), other) or weave.same_line(one, other)

    for run in record.runs:
        for rival in _rivals(weave, run, free):
            wanted = [i for i, slot in enumerate(run.slots()) if slot not in joined and slot not in record.moved]
            offered = [i for i, slot in enumerate(rival.slots()) if slot in weave.slots and free(slot)]
            common = common_blocks([essence(rival.lines[i]) for i in offered], [essence(run.lines[i]) for i in wanted])
            pairs = [(wanted[ours], offered[theirs]) for ours, theirs in common.items()]
            for ours, theirs in _credible(run, rival, pairs, same_place, new_file) if pairs else ():
                joined[run.slot(ours)] = rival.slot(theirs)
                claimed.update(weave.line(rival.slot(theirs)))
    return joined


def within_sections(joined: dict[str, str], record: Record, merged: Base, weave: Weave) -> dict[str, str]:
    """`- Status: open` below Ann's new heading is not the one below Bob's. Nothing of such a run is joined."""
    context = dict(zip(merged.slots, contexts(merged.lines), strict=True))
    saved = (pair for pair in joined.items() if weave.slots[pair[1]].record.kind == Kind.EDIT)
    shown = ((ours, theirs) for ours, theirs in saved if {ours, theirs} <= context.keys())
    elsewhere = {ours for ours, theirs in shown if _lie_apart(context[ours], context[theirs])}
    parted = {slot for run in record.runs if not elsewhere.isdisjoint(run.slots()) for slot in run.slots()}
    return {ours: theirs for ours, theirs in joined.items() if ours not in parted}


def _lie_apart(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """A line that only has one more heading above it has not left its section: someone has put that heading in."""
    return one[-1:] != other[-1:] or any(ours != theirs for ours, theirs in zip(one[:-1], other[:-1], strict=False))


def without_foreign_ending(block: _Pairs, lines: Lines) -> _Pairs:
    """Drops the fences and blank lines that begin a common stretch: they may end two different sections."""
    return list(dropwhile(lambda pair: not (is_distinctive(lines[pair[0]]) or is_heading(lines[pair[0]])), block))


def _rivals(weave: Weave, run: Run, free: Callable[[str], bool]) -> list[Run]:
    """Runs that have a line in common with this one, oldest first."""
    texts = [line for line in dict.fromkeys(run.lines) if line.strip()] or run.lines[:1]
    slots = [weave.slots[slot] for text in texts for slot in weave.like(text)[-_MOST_RIVALS:] if free(slot)]
    slots.sort(key=lambda slot: (slot.record.order, slot.id))
    return list({slot.run.id: slot.run for slot in slots}.values())


def _credible(run: Run, rival: Run, pairs: _Pairs, same_place: Callable[[str, str], bool], new_file: bool) -> _Pairs:
    """Which equal lines are one line: all if one run contains the other, and else only those that are telling."""

    def follow_one_line(ours: int, theirs: int) -> bool:
        return same_place(run.slot(ours - 1) if ours else run.after, rival.slot(theirs - 1) if theirs else rival.after)

    def is_telling(line: str) -> bool:
        return new_file if is_heading(line) else is_distinctive(line)

    together = follow_one_line(*pairs[0]) or (new_file and same_place(run.after, rival.after))
    contained = len(pairs) in (len(run.lines), len(rival.lines))
    if contained and (together or any(is_distinctive(run.lines[ours]) for ours, _ in pairs)):
        return pairs
    telling = [pair for pair in pairs if is_telling(run.lines[pair[0]])]
    for block in stretches(dict(pairs)):
        telling += _telling_stretch(run, rival, block, follow_one_line(*block[0]))
    if new_file and (together or telling):
        return [pair for pair in pairs if pair in telling or run.lines[pair[0]].lstrip()[:2] in ("- ", "* ")]
    return telling


def _telling_stretch(run: Run, rival: Run, block: _Pairs, follows_one_line: bool) -> _Pairs:
    """Short lines count too, amid several distinctive ones or where they finish the rival's run."""
    is_the_rest = follows_one_line and block[-1][1] == len(rival.lines) - 1
    distinctive = sum(is_distinctive(run.lines[ours]) for ours, _ in block)
    if distinctive > 1 or (is_the_rest and (distinctive or block[0][1] > 0)):
        return block if 0 in block[0] or follows_one_line else without_foreign_ending(block, run.lines)
    return []

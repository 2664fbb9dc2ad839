"""What a checkpoint keeps of a weave: the living lines, and enough of the dead to give every later line its place."""

from collections.abc import Iterable

from msgspec.structs import replace

from onemind_daemon.merge.lines.resolution import ResolvedWeave
from onemind_daemon.merge.lines.slots import Slot
from onemind_daemon.merge.lines.weave import Remnant
from onemind_daemon.merge.records import Run

_FIRST_RANK = 100
"""Above all real ranks."""


def remnant_of(weave: ResolvedWeave, missed: Iterable[str]) -> Remnant:
    """`missed` are the texts that some doubt lists whenever the file lacks them."""
    resolution, slots = weave.resolve(), weave.slots
    living = slots.keys() - resolution.dead - resolution.hidden
    kept = _with_runs_and_moves(weave, living)
    runs: dict[str, tuple[str, Run]] = {}
    tops: dict[str, Slot] = {}
    """For each slot that goes, the highest above it that goes too."""
    order, parents = resolution.tree()
    for rank, slot in enumerate(map(slots.__getitem__, order), _FIRST_RANK):
        top = tops.get(parents.get(slot.id, slot.after))
        if slot.id not in kept:
            tops[slot.id] = top or slot
        elif slot.id == slot.run.slot(0):
            run = replace(slot.run, after=slot.after)
            if top:  # that one dead line stays in place of all between, with what follows it in the same order
                runs[top.id] = top.record.id, replace(top.run, lines=top.run.lines[:1], after=top.after)
                run = replace(run, after=top.id, rank=rank)
            runs[slot.id] = slot.record.id, run
    writers = {slot: agents for slot in living if len(agents := weave.writers(slot)) > 1}
    groups = list({id(group): group for slot in kept if (group := weave.members.get(slot))}.values())
    earlier = weave.start.once_disputed if weave.start else ()
    disputed = resolution.ends_of_rivals().union(earlier, *map(weave.like, missed))
    return Remnant(list(runs.values()), groups, weave.moves & kept, living, writers, weave.places(disputed) & living)


def _with_runs_and_moves(weave: ResolvedWeave, slots: set[str]) -> set[str]:
    """A run's ids go by its length, and a line's other places decide where its neighbours stand."""
    found, queue = set[str](), list(slots)
    while queue:
        if (slot := queue.pop()) not in found:
            found.update(run := weave.slots[slot].run.slots())
            queue += weave.places(run) - found
    return found

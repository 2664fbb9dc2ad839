"""The places of lines, and the order in which they stand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from onemind_daemon.merge.records import TOP, Rank, Record, Run

_CONTINUATION = 3
"""The rank of a run's next line: whatever was put after a line comes before the rest of its run."""


@dataclass(slots=True)
class Slot:
    id: str
    text: str
    after: str
    rank: int
    record: Record
    run: Run

    def sibling_key(self, parent: str) -> tuple[int, int, str]:
        rank = Rank.INSERTION if self.rank == _CONTINUATION and parent != self.after else self.rank
        return rank, self.record.clock if rank >= Rank.HEADING else -self.record.clock, self.id


def slots_of(record: Record) -> Iterator[Slot]:
    return slots_in(record.runs, record)


def slots_in(runs: Iterable[Run], record: Record) -> Iterator[Slot]:
    for run in runs:
        after, rank = run.after, run.rank
        for slot, text in zip(run.slots(), run.lines, strict=True):
            yield Slot(slot, text, after, rank, record, run)
            after, rank = slot, _CONTINUATION


def depth_first(slots: Iterable[Slot], parents: dict[str, str], roots: Iterable[str] = (TOP,)) -> list[str]:
    """The roots and all that follows them. `parents` overrides a slot's own place."""
    children: dict[str, list[Slot]] = defaultdict(list)
    for slot in slots:
        children[parents.get(slot.id, slot.after)].append(slot)
    order, stack = [], list(roots)[::-1]
    while stack:
        parent = stack.pop()
        order.append(parent)
        if below := children.pop(parent, None):
            if len(below) > 1:
                below.sort(key=lambda slot: slot.sibling_key(parent), reverse=True)
            stack += [slot.id for slot in below]
    return order

"""Finds lines that were doubled because `forget` rewrote them before they were known to be one.

Bob's laptop finds Ann's line in the store, ahead of her journal, so it is recorded twice. Such lines are joined by
their text. Here that text is erased, and each record's line has a replacement of its own.
"""

from collections import defaultdict
from itertools import combinations, product

from onemind_daemon.merge.lines.resolution import ResolvedWeave
from onemind_daemon.merge.lines.slots import Slot
from onemind_daemon.merge.records import FORGOTTEN, Rank


def scrubbed_twins(weave: ResolvedWeave) -> dict[str, str]:
    by_text: dict[str, list[Slot]] = defaultdict(list)
    for slot in map(weave.slots.__getitem__, weave.resolve().lines):
        if FORGOTTEN in slot.text:
            by_text[slot.text].append(slot)
    joined: dict[str, str] = {}
    for same in by_text.values():
        for one, other in combinations(sorted(same, key=lambda slot: slot.id), 2):
            if {one.id, other.id}.isdisjoint({*joined, *joined.values()}) and _are_one(weave, one, other):
                joined[other.id] = one.id
    return joined


def _are_one(weave: ResolvedWeave, one: Slot, other: Slot) -> bool:
    ours, theirs = _originals(weave, one), _originals(weave, other)
    if not ours.isdisjoint(theirs):
        return True
    pairs = [(weave.slots[a].record, weave.slots[b].record) for a, b in product(ours, theirs)]
    if any(a is b for a, b in pairs):
        return False  # they stand side by side in one write
    return any((a.is_anonymous or b.is_anonymous) and weave.history.concurrent(a, b) for a, b in pairs)


def _originals(weave: ResolvedWeave, slot: Slot) -> set[str]:
    """The forgotten line that it replaces, or else itself."""
    places = [weave.slots[place] for place in weave.line(slot.id)]
    replaced = weave.places(place.after for place in places if place.rank == Rank.REPLACEMENT)
    return set(weave.line(slot.id)) if weave.forgotten.isdisjoint(replaced) else replaced & weave.slots.keys()

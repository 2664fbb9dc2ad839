"""Which save wrote each line of a note."""

import math
from collections.abc import Sequence

from onemind_daemon.history import renames
from onemind_daemon.history.draft import copy_of
from onemind_daemon.merge.diff.align import align
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Record, Version
from onemind_daemon.store.history import Documents


def writes_of(
    history: Documents, document: LineDocument, slots: Sequence[str], until: float = math.inf
) -> list[Record]:
    """A line is still its writer's when an undo has brought it back, or its note was renamed.

    It goes by what is loaded, so an undo of a deletion from before a checkpoint counts as a write of its own.
    """
    has_moved = any(record.moved_from for record in document.loaded_history.records.values())
    weave = document.weave if has_moved else document.loaded.weave
    home = weave.resolve().home
    originals = {copy_of(slot): slot for slot in weave.resolve().dead & weave.slots.keys()}
    firsts = []
    for slot in map(home, slots):
        while slot in originals:
            slot = home(originals.pop(slot))
        firsts.append(weave.slots[slot])
    earlier: dict[str, Record] = {}
    arrivals = renames.arrivals(document).values() if has_moved else ()
    for arrival in (record for record in arrivals if record.time < until):
        old, version = renames.before_the_move(history, arrival) or (None, Version())
        if isinstance(old, LineDocument):
            before, after = old.versions.get(version), document.versions.get(arrival.version)
            writes = writes_of(history, old, before.slots, until=arrival.time)
            pairs = align(before.lines, after.lines, document.grammar.replaces)
            earlier |= {after.slots[j]: writes[i] for j, i in (pairs.same | pairs.moved).items()}
    return [earlier.get(slot.id, slot.record) for slot in firsts]

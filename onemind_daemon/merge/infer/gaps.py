"""Only so many versions are weighed as a save's base. The one that its writer read may have fallen between two."""

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.likeness import words
from onemind_daemon.merge.graph import Horizon
from onemind_daemon.merge.lines.versions import Base, Versions
from onemind_daemon.merge.records import Record, Version


def oldest_with(versions: Versions, lines: Lines, past: Horizon) -> Base | None:
    """The oldest version by which all of these lines that are in `past` had been written."""
    weave, history = versions.weave, versions.weave.history
    writers: dict[str, Record] = {}
    for line in filter(words, set(lines)):
        records = (weave.slots[slot].record for slot in weave.like(line))
        if first := min((r for r in records if history.within(past, r)), key=lambda r: r.order, default=None):
            writers[first.id] = first
    heads: list[Record] = []
    for record in sorted(writers.values(), key=lambda record: record.order, reverse=True):
        if not any(history.knows(head, record) for head in heads):
            heads.append(record)
    return versions.get(history.or_the_cut(Version(tuple(sorted(head.id for head in heads))))) if heads else None

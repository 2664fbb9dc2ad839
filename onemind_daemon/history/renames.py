"""A note's history under the names that it had before."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Kind, Record, Version
from onemind_daemon.store.history import Documents


def with_origins(records: Iterable[Record]) -> list[Record]:
    """A note that came before its old file went gets its old name from a later fix. Here its first write has it."""
    found = {record.id: record for record in records}
    fixes = defaultdict(list)
    for fix in (record for record in found.values() if record.moved_from and not record.is_write):
        fixes[fix.path].append(fix)
    first_writes: dict[str, Record] = {}
    for record in sorted((r for r in found.values() if r.path in fixes), key=lambda record: record.order):
        if record.kind == Kind.REMOVE:
            first_writes.pop(record.path, None)
        elif record.is_write:
            first_writes.setdefault(record.path, record)
        elif record.moved_from and (first := first_writes.get(record.path)):
            found[first.id] = replace(first, moved_from=record.moved_from)
    return list(found.values())


def arrivals(document: Document) -> dict[str, Record]:
    """The first writes under its present name, by their ids."""
    return {r.id: r for r in with_origins(document.history.records.values()) if r.moved_from and r.is_write}


def _departures(history: Documents, arrival: Record) -> list[Record]:
    records = history.document(arrival.moved_from).history.records.values() if arrival.moved_from else ()
    return [record for record in records if record.moved_to == arrival.path]


def departure(history: Documents, arrival: Record) -> Record | None:
    """The removal of the old name that goes with the first write under the new one."""
    return min(_departures(history, arrival), key=lambda r: (abs(r.time - arrival.time), r.order), default=None)


def before_the_move(history: Documents, arrival: Record) -> tuple[Document, Version] | None:
    removal = departure(history, arrival)
    return (history.document(removal.path), removal.base) if removal else None


def with_earlier_names(history: Documents, records: Iterable[Record]) -> list[Record]:
    """Another note may have taken an old name since. Its records are left out."""
    found = {record.id: record for record in records}
    moves = [record for record in found.values() if record.moved_from]
    while moves:
        if last := max(_departures(history, moves.pop()), key=lambda removal: removal.order, default=None):
            graph = history.document(last.path).history
            earlier = [r for r in graph.records.values() if r is last or not graph.knows(r, last)]
            moves += [record for record in earlier if record.moved_from and record.id not in found]
            found |= {record.id: record for record in earlier}
    return with_origins(found.values())


def document_at(history: Documents, document: Document, at: Record | float) -> Document:
    """The file that held this note at that moment."""
    records = with_earlier_names(history, document.history.records.values())
    if isinstance(at, Record) and any(record.id == at.id for record in records):
        return history.document(at.path)
    path, time = document.path, at.time if isinstance(at, Record) else at
    for arrival in sorted((r for r in records if r.moved_from and r.is_write and r.time > time), key=lambda r: -r.time):
        path = arrival.moved_from if arrival.path == path else path
    return history.document(path)

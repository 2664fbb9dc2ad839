"""A note's history under the names that it had before."""

from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Record, Version
from onemind_daemon.store.history import History


def departure(history: History, arrival: Record) -> Record | None:
    """The removal of the old name that goes with the first write under the new one."""
    records = history.document(arrival.moved_from).history.records.values() if arrival.moved_from else ()
    removals = (record for record in records if record.moved_to == arrival.path)
    return min(removals, key=lambda removal: (abs(removal.time - arrival.time), removal.order), default=None)


def before_the_move(history: History, arrival: Record) -> tuple[Document, Version] | None:
    removal = departure(history, arrival)
    return (history.document(removal.path), Version(removal.parents)) if removal else None


def with_earlier_names(history: History, records: list[Record]) -> list[Record]:
    """Another note may have taken an old name since. Its records are left out."""
    found = {record.id: record for record in records}
    arrivals = [record for record in records if record.moved_from]
    while arrivals:
        if removal := departure(history, arrivals.pop()):
            graph = history.document(removal.path).history
            earlier = [r for r in graph.records.values() if r is removal or not graph.knows(r, removal)]
            arrivals += [record for record in earlier if record.moved_from and record.id not in found]
            found |= {record.id: record for record in earlier}
    return list(found.values())


def document_at(history: History, document: Document, at: Record | float) -> Document:
    """The file that held this note at that moment."""
    records = with_earlier_names(history, list(document.history.records.values()))
    if isinstance(at, Record) and any(record.id == at.id for record in records):
        return history.document(at.path)
    path, time = document.path, at.time if isinstance(at, Record) else at
    for arrival in sorted((r for r in records if r.moved_from and r.time > time), key=lambda r: -r.time):
        path = arrival.moved_from if arrival.path == path else path
    return history.document(path)

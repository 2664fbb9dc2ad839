"""Finding forgotten text in the journal, and writing the records that take it out on every machine."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache, partial

from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.errors import NewerFormat
from onemind_daemon.merge.differences import as_text
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Kind, Record, Span
from onemind_daemon.merge.whole.document import WholeDocument
from onemind_daemon.store import layout, record_index
from onemind_daemon.store.database import Database
from onemind_daemon.store.erasure import erase_forgotten
from onemind_daemon.store.journal import Journal
from onemind_daemon.store.manifest import parse_manifest
from onemind_daemon.store.phrases import Hit, Phrases
from onemind_daemon.store.scrubbing import scrubbed, searchable
from onemind_daemon.text.lenient_json import Unparsable

_CHECKED = "checked for forgotten text"


class _Checked(Struct, frozen=True):
    keys: frozenset[str] = frozenset()
    row: int = 0
    """No record up to here holds those phrases, but for the `unread`."""
    unread: dict[str, set[str]] = {}
    """By path, the records whose parents or content have yet to arrive."""


@dataclass
class Traces:
    """Of forgotten text, in one file's history."""

    hits: dict[str, list[Hit]] = field(default_factory=dict)
    """By the line, or the record of whole content, that is to be erased."""
    standing: dict[str, tuple[Record, bytes]] = field(default_factory=dict)
    """The whole versions that are in the file or in a conflict, each with what is to take its place."""
    unread: set[str] = field(default_factory=set)
    keepers: set[str] = field(default_factory=set)
    """The machines that keep old versions which cannot be read here."""
    must_wait: bool = False
    """A version that stands cannot be read yet, and may rest on one that is to go."""


def scrubbed_shared(phrases: Phrases, path: str, data: bytes) -> bytes:
    """The manifest's rules never change by this: to erase a word from `ignore`, say, would share what it hides."""
    result = scrubbed(phrases, path, data)
    try:
        is_harmless = path != layout.MANIFEST or result == data or parse_manifest(result) == parse_manifest(data)
    except (Unparsable, NewerFormat):
        return data
    return result if is_harmless else data


def all_traces(journal: Journal, database: Database, phrases: Phrases) -> Iterator[tuple[str, Traces]]:
    """By path. It changes nothing."""
    for path, ids in _suspects(database, phrases, 0)[0].items():
        yield path, _traces_in(journal.document(path), phrases, ids)


def _suspects(database: Database, phrases: Phrases, row: int) -> tuple[dict[str, set[str]], int]:
    """By path, the records after that row which may hold a phrase. And the last row."""
    suspects: dict[str, set[str]] = {}
    for number, record in record_index.records_after(database, row):
        row = number
        if _may_hold(phrases, record):
            suspects.setdefault(record.path, set()).add(record.id)
    return suspects, row


def _may_hold(phrases: Phrases, record: Record) -> bool:
    if record.digest and record.text is None:
        return True
    return bool(phrases.find("\n".join([record.text or "", *(t for run in record.runs for t in run.lines)]).encode()))


def _traces_in(document: Document, phrases: Phrases, ids: Collection[str]) -> Traces:
    """Among these records, and not yet named by a `forget`."""
    if document.older and _are_recent_and_clean(document, phrases, ids):
        return Traces()
    records, named = document.history.records, document.forgotten
    traces = Traces(unread={id for id in ids if id not in records})
    chosen = [record for record in records.values() if record.id in ids]
    for run in (run for record in chosen for run in record.runs):
        for slot, line in zip(run.slots(), run.lines, strict=True):
            if slot not in named and (hits := phrases.find(line.encode())):
                traces.hits[slot] = hits
    whole = [record for record in chosen if record.digest and not record.is_erased and record.id not in named]
    standing = _standing(document) if whole else []
    away = cache(partial(_kept_elsewhere, document))
    for record, data in document.contents.read_all(whole):  # in full, since a difference may hold half a phrase
        if data is None:
            if keeper := away().get(record.id):
                traces.keepers.add(keeper)
            else:
                traces.unread.add(record.id)
            parts = record.difference.parts if record.difference else ()
            if any(isinstance(part, str) and phrases.find(part.encode()) for part in parts):
                traces.hits[record.id] = []
        elif hits := phrases.find(searchable(data)):
            if as_text(data) is None and any(record.digest == each.digest for each in standing):
                continue  # a binary file is never altered, so history goes on holding it
            traces.hits[record.id] = hits
            if record in standing:
                traces.standing[record.id] = record, scrubbed_shared(phrases, document.path, data)
    traces.must_wait = bool(traces.hits) and any(
        record.is_write and document.contents.read(record) is None and record.id not in away() for record in standing
    )
    return Traces() if traces.hits and _is_in_a_rule(document, phrases) else traces


def _are_recent_and_clean(document: Document, phrases: Phrases, ids: Collection[str]) -> bool:
    """Each append to a log is a suspect, and must not cost the loading of its whole history."""
    history = document.loaded_history
    if not all(id in history.records and history.number_of(id) > history.cut for id in ids):
        return False
    contents = document.loaded_contents.read_all([record for record in history.records.values() if record.id in ids])
    return all(record.digest and data is not None and not phrases.find(searchable(data)) for record, data in contents)


def _kept_elsewhere(document: Document) -> dict[str, str]:
    """The records that another machine keeps, and is not about to put back. Each has that machine's name."""
    needed = {record.id for record in (*document.records_showing(document.merged)[:1], *document.latest_in_dispute())}
    return {id: keeper for id, keeper in document.contents.kept_elsewhere().items() if id not in needed}


def _is_in_a_rule(document: Document, phrases: Phrases) -> bool:
    data = document.content(document.merged) if document.path == layout.MANIFEST else None
    return bool(data and phrases.find(scrubbed_shared(phrases, document.path, data)))


def _standing(document: Document) -> list[Record]:
    ids = document.winner_ids() if isinstance(document, WholeDocument) else set()
    held = (conflict.sides[-1].record for conflict in document.conflicts())
    ids |= {record.id for record in held if record.kind == Kind.HOLD}
    return [record for id in sorted(ids) if (record := document.history.records[id]).digest]


def take_out_forgotten(journal: Journal, database: Database, retry: bool) -> set[str]:
    """From the records that are new since the last call, or from all if a phrase is. Returns the changed files."""
    if not (phrases := journal.forgotten.phrases):
        return set()
    checked = database.fact(_CHECKED, _Checked, _Checked())
    checked = checked if phrases.keys <= checked.keys else _Checked()
    suspects, last = _suspects(database, phrases, checked.row)
    unread, changed = dict(checked.unread), set()
    for path in checked.unread if retry else ():
        suspects[path] = suspects.get(path, set()) | unread.pop(path)
    for path, ids in sorted(suspects.items()):
        document = journal.document(path)
        traces = _traces_in(document, phrases, ids)
        if waiting := ids if traces.must_wait else traces.unread:
            unread[path] = unread.get(path, set()) | waiting
        if traces.hits and not traces.must_wait:
            _take_out(document, phrases, traces)
            changed.add(path)
            if not ids.isdisjoint(record_index.unpublished(database, path)):
                erase_forgotten(journal, document)  # it must not reach the store first
    database.note(_CHECKED, _Checked(frozenset(phrases.keys), last, unread))
    return changed


def _take_out(document: Document, phrases: Phrases, traces: Traces) -> None:
    """Only the phrase goes from what stands, so that neither side of a conflict loses anything else."""
    same = defaultdict(list)
    for old, data in traces.standing.values():
        if old.kind == Kind.HOLD:
            hold = replace(old, text=None, difference=None, act="")
            document.append(document.with_content(hold, data))
        else:
            same[data].append(old)
    for data, writes in same.items():
        edit = Record(kind=Kind.EDIT, base=writes[0].version, replaces=tuple(write.id for write in writes))
        document.append(document.with_content(edit, data))
    if document.path == layout.MANIFEST and (merged := document.content(document.merged)):
        document.overwrite(scrubbed_shared(phrases, document.path, merged))
    elif isinstance(document, LineDocument):
        document.review()  # a line that a guess has deleted may be due to come back
        document.reword(lambda line: scrubbed(phrases, document.path, line.encode()).decode())
    spans = (
        Span(name, hit.start, hit.end, hit.key)
        for name, hits in traces.hits.items()
        for hit in {hit.key: hit for hit in hits}.values()
    )
    document.append(Record(kind=Kind.FORGET, erased=tuple(traces.hits), spans=tuple(spans)))

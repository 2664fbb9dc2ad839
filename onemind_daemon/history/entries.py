"""The log: one entry for each save, and the file at each of them."""

import math
from dataclasses import dataclass
from itertools import islice

from onemind_daemon.errors import Refusal, UnknownId
from onemind_daemon.history import renames, wording
from onemind_daemon.history.paths import EVERYTHING
from onemind_daemon.history.saves import Save, require_known, saves_in
from onemind_daemon.history.writers import writes_of
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Kind, Record, Version
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.store.clock import TIME_HELP, parse_time
from onemind_daemon.sync.engine import Engine
from onemind_daemon.text.diffs import unified

_ACTIONS: dict[str, str] = {
    Kind.EDIT: "edit",
    Kind.SEEN: "edit",
    Kind.REMOVE: "delete",
    Kind.MODE: "mode",
    Kind.HOLD: "hold",
    Kind.CLAIM: "claim",
    Kind.VERDICT: "resolve",
    Kind.FORGET: "forget",
}
_RECORDS_PER_ENTRY, _USUAL_ENTRIES = 4, 20
"""Guesses at how much of the journal to read first."""


@dataclass(frozen=True)
class Entry:
    id: str
    path: str
    machine: str
    agent: str
    time: float
    action: str
    added: int
    deleted: int
    summary: str
    doubt: bool
    """Its base could not be told."""
    undone: bool
    chat: str


def log(engine: Engine, path: str, limit: int | None = None, agent: str = "", since: float = -math.inf) -> list[Entry]:
    """Newest first. Within one file a change never comes before one that it knew of, whatever the clocks said."""
    scope, names = None if path == EVERYTHING else path, engine.manifest.names_of(agent)
    count = _RECORDS_PER_ENTRY * (limit or _USUAL_ENTRIES) if limit or since > -math.inf else None
    while True:
        records, after = engine.history.latest_records(scope, count)
        saves = saves_in(records := renames.with_earlier_names(engine.history, records))
        sure = (save for save in saves if save.time > after and save.record.time >= since)
        wanted = list(islice((save for save in sure if not agent or save.record.agent in names), limit))
        if not count or len(wanted) == limit or after == -math.inf or (after < since and (wanted or not agent)):
            break
        count *= 8
    if agent and not wanted:
        require_known(agent, saves, engine.manifest)
    texts = {slot: line for r in records for run in r.runs for slot, line in zip(run.slots(), run.lines, strict=True)}
    return [_entry(save, texts) for save in wanted]


def _entry(save: Save, texts: dict[str, str]) -> Entry:
    record, action = save.record, _action(save)
    added = sum(len(run.lines) for run in record.runs) - len(record.moved)
    about = wording.summary(record, texts), bool(record.doubt), save.is_undone, record.chat
    return Entry(
        record.id, record.path, record.machine, record.agent, record.time, action, added, len(record.deleted), *about
    )


def _action(save: Save) -> str:
    if (record := save.record).undoes:
        return "undo"
    if record.moved_from or record.moved_to:
        return "move"
    if record.kind != Kind.HOLD and any(each.conflict for each in save.records):
        return "resolve"
    return _ACTIONS[record.kind]


def keepers_of(engine: Engine, entries: list[Entry]) -> dict[str, str]:
    """By id, for those whose version has left the store and is not here: the machine that keeps it."""
    paths = {entry.path for entry in entries} & engine.files_with_versions_away()
    return {id: name for path in paths for id, name in engine.history.document(path).contents.kept_elsewhere().items()}


def moment(engine: Engine, when: str) -> Record | float:
    """An id from the log, the beginning of one, or a time."""
    if len(when) >= 4 and (found := engine.history.record_beginning(when)):
        return found
    try:
        return parse_time(when)
    except Refusal:
        remedy = f"Give an id from `onemind log`, or a time. {TIME_HELP}"
        raise UnknownId(when, f"{when} is neither one entry of the log nor a time.", remedy) from None


def note_at(engine: Engine, document: Document, at: Record | float) -> bytes | None:
    """The same as `content_at`, under whatever name the file had then."""
    return content_at(renames.document_at(engine.history, document, at), at)


def content_at(document: Document, at: Record | float) -> bytes | None:
    """None if the file did not exist then. Raises ContentMissing."""
    records = document.history.records
    if isinstance(at, Record) and at.id in records:
        return _content_after(document, at)
    time = at.time if isinstance(at, Record) else at
    earlier = {record.id for record in records.values() if record.time <= time}
    # The deletions of a write in the store are confirmed some seconds after it, and belong to its moment.
    earlier |= {r.id for r in records.values() if r.confirmed and earlier.issuperset([*r.confirmed, *r.parents])}
    return document.content(Version(tuple(sorted(earlier))))


def diff(engine: Engine, document: Document, start: str | None, end: str | None) -> str:
    """Between two moments, as `moment` takes them. With neither, it is the file's latest change."""
    entries = log(engine, document.path)
    latest = next((entry for entry in entries if entry.added or entry.deleted), entries[0])
    to = math.inf if start and not end else moment(engine, end or latest.id)
    if start:
        before = note_at(engine, document, moment(engine, start))
    elif (
        isinstance(to, Record) and to.id in (then := renames.document_at(engine.history, document, to)).history.records
    ):
        before = _content_before(engine, then, to)
    else:
        raise Refusal(f"{end} is no entry of {document.path}.", "Add --from, to compare two moments.")
    return unified(document.path, before, note_at(engine, document, to))


def diff_of(engine: Engine, entry: Entry) -> str:
    """What one save changed. It loads no more of a long history than it must."""
    document, record = engine.history.document(entry.path), engine.history.record_beginning(entry.id)
    if not record or entry.action == "move":
        return ""
    try:
        before = document.content(record.base if record.kind in (Kind.SEEN, Kind.HOLD) else Version(record.parents))
        return unified(entry.path, before, _content_after(document, record), around=1)
    except ContentMissing as missing:
        return f"{missing.reason.capitalize()}.\n"


def _content_after(document: Document, record: Record) -> bytes | None:
    if record.kind == Kind.HOLD:
        return document.saved(record)
    as_written = record.kind == Kind.SEEN or (record.is_write and not isinstance(document, LineDocument))
    return document.content(Version((record.id,), written=as_written))


def _content_before(engine: Engine, document: Document, record: Record) -> bytes | None:
    if moved := renames.before_the_move(engine.history, renames.arrivals(document).get(record.id, record)):
        return moved[0].content(moved[1])
    return document.content(record.base if record.kind in (Kind.SEEN, Kind.HOLD) else Version(record.parents))


@dataclass(frozen=True)
class BlamedLine:
    line: int
    text: str
    id: str
    machine: str
    agent: str
    time: float
    chat: str


def blame(engine: Engine, document: Document) -> list[BlamedLine]:
    if not isinstance(document, LineDocument) or not document.path.lower().endswith((".md", ".markdown")):
        raise Refusal(
            f"History knows who wrote each line only in Markdown, and not in {document.path}.",
            f"See `onemind log {document.path}`.",
        )
    slots = document.versions.get(document.merged).slots
    return [
        BlamedLine(
            number, document.weave.slots[slot].text, write.id, write.machine, write.agent, write.time, write.chat
        )
        for number, (slot, write) in enumerate(zip(slots, writes_of(engine.history, document, slots), strict=True), 1)
    ]

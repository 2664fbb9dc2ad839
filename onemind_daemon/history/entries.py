"""The log: the records that mean something to a person, and the file at each of them."""

from dataclasses import dataclass
from datetime import datetime
from difflib import unified_diff

from onemind_daemon.errors import Refusal
from onemind_daemon.history.paths import EVERYTHING
from onemind_daemon.merge.document import ContentMissing, Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Kind, Record, Version
from onemind_daemon.sync.engine import Engine
from onemind_daemon.text.encoding import decode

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


def log(engine: Engine, path: str, limit: int | None) -> list[Entry]:
    """Newest first. Within one file a change never comes before one that it knew of, whatever the clocks said."""
    times: dict[str, float] = {}
    records = sorted(engine.history.records_at(None if path == EVERYTHING else path), key=lambda record: record.order)
    for record in records:
        times[record.id] = max([record.time, *(times.get(parent, 0) for parent in record.parents)])
    shown = sorted((r for r in records if r.kind in _ACTIONS), key=lambda r: (times[r.id], r.order), reverse=True)
    return [_entry(record) for record in shown[:limit]]


def _entry(record: Record) -> Entry:
    action = "resolve" if record.conflict and record.kind != Kind.HOLD else _ACTIONS[record.kind]
    added = sum(len(run.lines) for run in record.runs) - len(record.moved)
    return Entry(record.id, record.path, record.machine, record.agent, record.time, action, added, len(record.deleted))


def moment(engine: Engine, when: str) -> Record | float:
    """An id from the log, the beginning of one, or a time."""
    if len(when) >= 4 and (found := engine.history.record_beginning(when)):
        return found
    try:
        return datetime.fromisoformat(when).timestamp()
    except (ValueError, OverflowError, OSError):
        remedy = "Give an id from `onemind log`, or a time such as 2026-01-02T15:04."
        raise Refusal(f"{when} is neither one entry of the log nor a time.", remedy) from None


def content_at(document: Document, at: Record | float) -> bytes | None:
    """None if the file did not exist then."""
    records = document.history.records
    try:
        if isinstance(at, Record) and at.id in records:
            if at.kind == Kind.HOLD:
                return document.saved(at)
            as_written = at.kind == Kind.SEEN or (at.is_write and not isinstance(document, LineDocument))
            return document.content(Version((at.id,), written=as_written))
        time = at.time if isinstance(at, Record) else at
        earlier = {record.id for record in records.values() if record.time <= time}
        # The deletions of a write in the store are confirmed some seconds after it, and belong to its moment.
        earlier |= {r.id for r in records.values() if r.confirmed and earlier.issuperset([*r.confirmed, *r.parents])}
        return document.content(Version(tuple(sorted(earlier))))
    except ContentMissing:
        raise Refusal(f"That version of {document.path} has not arrived yet.", "Wait for the sync client.") from None


def diff(engine: Engine, document: Document, start: str | None, end: str | None) -> str:
    """Between two moments, as `moment` takes them. With neither, it is the file's latest change."""
    entries = log(engine, document.path, None)
    latest = next((entry for entry in entries if entry.added or entry.deleted), entries[0])
    to = float("inf") if start and not end else moment(engine, end or latest.id)
    if start:
        before = content_at(document, moment(engine, start))
    elif isinstance(to, Record) and to.path == document.path:
        before = _content_before(document, to)
    else:
        raise Refusal(f"{end} is no entry of {document.path}.", "Add --from, to compare two moments.")
    old, new = (decode(data or b"")[0].splitlines() for data in (before, content_at(document, to)))
    text = "".join(
        f"{line}\n" for line in unified_diff(old, new, f"a/{document.path}", f"b/{document.path}", lineterm="")
    )
    return f"Binary versions of {document.path} differ.\n" if "\0" in text else text


def _content_before(document: Document, record: Record) -> bytes | None:
    return document.content(record.base if record.kind in (Kind.SEEN, Kind.HOLD) else Version(record.parents))


@dataclass(frozen=True)
class BlamedLine:
    line: int
    text: str
    id: str
    machine: str
    agent: str
    time: float


def blame(document: Document) -> list[BlamedLine]:
    if not isinstance(document, LineDocument) or not document.path.lower().endswith((".md", ".markdown")):
        raise Refusal(f"{document.path} is not merged by lines.", f"See `onemind log {document.path}`.")
    weave = document.weave
    origins = (weave.slots[weave.resolve().home(slot)] for slot in document.versions.get(document.merged).slots)
    return [
        BlamedLine(number, slot.text, slot.record.id, slot.record.machine, slot.record.agent, slot.record.time)
        for number, slot in enumerate(origins, 1)
    ]

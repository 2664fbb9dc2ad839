"""Taking text out of history. Ids stay, so every machine merges as before, however long it was away."""

from functools import partial
from typing import Any

from onemind_daemon.merge.document import Document
from onemind_daemon.merge.lines import LineDocument
from onemind_daemon.merge.records import ERASED, Kind, Record
from onemind_daemon.store.journal import Journal

RETENTION_DAYS = 180


def erase_forgotten(journal: Journal, document: Document) -> None:
    names = {name for forget in document.forgets for name in forget.erased}
    if isinstance(document, LineDocument):
        names = {member for name in names for member in document.weave.line(name)}
    _erase(journal, document, list(document.history.records.values()), names)


def erase_expired(journal: Journal, document: Document, own: set[str], now: float) -> None:
    """Erases from this machine's own records what was deleted or replaced for good, long ago."""
    records = document.history.records
    old = [r for r in records.values() if r.time < now - RETENTION_DAYS * 86_400 and r.kind in (Kind.EDIT, Kind.REMOVE)]
    if isinstance(document, LineDocument):
        names = {member for record in old for slot in record.deleted for member in document.weave.line(slot)}
    else:
        names = {replaced for record in old for replaced in record.replaces}
    _erase(journal, document, [record for record in records.values() if record.id in own], names)


def _erase(journal: Journal, document: Document, records: list[Record], names: set[str]) -> None:
    for record in records:
        lines = [
            (number, index)
            for number, run in enumerate(record.runs)
            for index, text in enumerate(run.lines)
            if run.slot(index) in names and text != ERASED
        ]
        content = record.id in names and bool(record.digest) and not record.is_erased
        if lines or content:
            journal.rewrite(document.path, record.id, partial(_blank, lines, content))
            journal.scrub()
        if content and record.text is None:
            journal.drop_blob(record.digest)


def _blank(lines: list[tuple[int, int]], content: bool, fields: dict[str, Any]) -> None:
    for run, index in lines:
        fields["runs"][run]["lines"][index] = ERASED
    if content:
        fields |= {"text": f"{ERASED}\n", "is_erased": True}

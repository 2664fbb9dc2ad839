"""Taking text out of history. Ids stay, so every machine merges as before, however long it was away."""

from functools import partial
from typing import Any

from msgspec import Struct

from onemind_daemon.merge.differences import is_big_text
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import ERASED, Kind, Record
from onemind_daemon.merge.whole.document import WholeDocument
from onemind_daemon.store import layout, search_index
from onemind_daemon.store.journal import Journal

RETENTION_DAYS = 180


class Cutoffs(Struct, frozen=True):
    """The times before which deletions have expired."""

    final: float = 0
    revocable: float = 0
    """For those that a record which is still on its way could take back, such as an edit to a deleted file."""


def erase_forgotten(journal: Journal, document: Document) -> None:
    names = document.forgotten
    if isinstance(document, LineDocument):
        names = document.weave.places(names)
    elif isinstance(document, WholeDocument):
        names |= _unheard_of_copies(document, names)
    _cut_chains(journal, document, names)  # where this machine cannot, the difference's writer will
    if _erase(journal, document, list(document.history.records.values()), names) and layout.skill_of(document.path):
        search_index.discard(journal.home)


def _unheard_of_copies(document: WholeDocument, names: set[str]) -> set[str]:
    """Bob found Ann's save in the store and recorded it too. She ran `forget` before that record reached her."""
    records = document.history.records
    digests = {records[name].digest for name in names if name in records}
    return {r.id for r in records.values() if r.is_anonymous and r.digest in digests} - document.winner_ids()


def erase_expired(journal: Journal, document: Document, own: set[str], cutoffs: Cutoffs) -> bool:
    """Erases what was deleted or replaced for good, long ago. Returns False if some of it has to wait."""
    records = document.history.records
    final = [r for r in records.values() if r.time < cutoffs.final and r.kind in (Kind.EDIT, Kind.REMOVE)]
    settled = [record for record in records.values() if record.time < cutoffs.revocable]
    names = _holds_closed_by(settled, document)
    if isinstance(document, LineDocument):
        lines = [*(slot for record in final for slot in record.deleted), *_lines_deleted_by(settled, document)]
        names |= document.weave.places(lines)
    elif isinstance(document, WholeDocument):
        names |= _writes_replaced_by(final, settled, document)
    # Any machine may hold a blob of another's big text, and lets go of it along with its copy of the record.
    own = own | {r.id for r in records.values() if r.digest and _may_have_blob(r)}
    needed = _cut_chains(journal, document, names)
    _erase(journal, document, [record for record in records.values() if record.id in own], names - needed)
    return not needed


def _may_have_blob(record: Record) -> bool:
    return record.text is None or record.is_erased or is_big_text(record.text.encode())


def _writes_replaced_by(final: list[Record], settled: list[Record], document: WholeDocument) -> set[str]:
    """A machine that is away may have stored a difference from a big text, so that waits until all are heard from."""
    records, for_good = document.history.records, document.superseded_by(settled)
    replaced = {old for record in final for old in record.replaces if old in records} - document.winner_ids()
    return for_good | {old for old in replaced - for_good if not document.contents.may_be_base(records[old])}


def _cut_chains(journal: Journal, document: Document, names: set[str]) -> set[str]:
    """Gives a full copy to each version that stays and is a difference from one that goes.

    Returns the records that are still needed, by a version that cannot be read here yet.
    """
    records, needed = document.history.records, set[str]()
    going = {name for name in names if name in records and not records[name].is_erased}
    for record in records.values() if going else ():
        if record.difference and record.difference.base in going and record.id not in going:
            if (data := document.contents.read(record)) is not None:
                journal.secure_blob(data)
            else:
                needed.update(link.id for link in document.contents.chain(record))
    return needed


def _lines_deleted_by(records: list[Record], document: LineDocument) -> list[str]:
    weave, history = document.weave, document.history
    removals = (r for r in records if r.kind == Kind.REMOVE and r.id not in weave.resolve().overruled)
    removed = history.horizon(head for removal in removals for head in removal.base.heads)
    lines = [slot.id for slot in weave.slots.values() if history.within(removed, slot.record)]
    return lines + [slot for record in records if record.id in weave.deleters for slot in weave.deletions(record)]


def _holds_closed_by(records: list[Record], document: Document) -> set[str]:
    history = document.history
    verdicts = [record for record in records if record.conflict and record.kind != Kind.HOLD]
    holds = (record for record in history.records.values() if record.kind == Kind.HOLD)
    return {hold.id for hold in holds if any(v.conflict == hold.conflict and history.knows(v, hold) for v in verdicts)}


def _erase(journal: Journal, document: Document, records: list[Record], names: set[str]) -> bool:
    """Returns whether there was anything left to erase."""
    erased, digests = False, set()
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
            erased = True
        if record.id in names and record.digest:  # after a lost database it is read as erased, and its blob is here
            digests.add(record.digest)
    for digest in digests and digests & journal.blobs.digests():
        journal.drop_blob(digest)
    return erased


def _blank(lines: list[tuple[int, int]], content: bool, fields: dict[str, Any]) -> None:
    for run, index in lines:
        fields["runs"][run]["lines"][index] = ERASED
    if content:
        fields |= {"text": f"{ERASED}\n", "is_erased": True}
        fields.pop("difference", None)

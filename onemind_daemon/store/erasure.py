"""Taking text out of history. Ids stay, so every machine merges as before."""

from functools import partial
from typing import Any

from onemind_daemon.merge.differences import is_big_text
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import ERASED, Kind, Record
from onemind_daemon.merge.whole.document import WholeDocument
from onemind_daemon.store import search_index
from onemind_daemon.store.journal import Journal

RETENTION_DAYS = 180


def erase_forgotten(journal: Journal, document: Document) -> None:
    if document.older:
        return  # done before its checkpoint was made, and no record that fits one can bring such text back
    journal.forgotten.learn(document)
    names = document.forgotten
    if isinstance(document, LineDocument):
        names = document.weave.places(names)
    elif isinstance(document, WholeDocument):
        names |= _unheard_of_copies(document, names)
    _cut_chains(journal, document, names)  # where this machine cannot, the difference's writer will
    erased = _erase(journal, document, list(document.history.records.values()), names)
    if erased and not journal.is_idle:
        search_index.discard(journal.home)


def _unheard_of_copies(document: WholeDocument, names: set[str]) -> set[str]:
    """Bob found Ann's save in the store and recorded it too. She ran `forget` before that record reached her."""
    records = document.history.records
    digests = {records[name].digest for name in names if name in records}
    return {r.id for r in records.values() if r.is_anonymous and r.digest in digests} - document.winner_ids()


def erase_expired(journal: Journal, document: Document, own: set[str], final: list[Record]) -> bool:
    """Erases what the `final` records deleted or replaced. Returns False if some of it has to wait."""
    records = document.history.records
    names, undecided = _ended_by(final, document), _awaiting_a_person(document)
    # Any machine may hold a blob of another's big text, and lets go of it along with its copy of the record.
    own = own | {r.id for r in records.values() if r.digest and _may_have_blob(r)}
    needed = (names & undecided) | _cut_chains(journal, document, names - undecided)
    _erase(journal, document, [record for record in records.values() if record.id in own], names - needed)
    return not needed


def outlive_bases(journal: Journal, document: Document, old: list[Record]) -> None:
    """Bob's laptop was retired, so the others erased what the `old` records replaced. He may have built on that."""
    _cut_chains(journal, document, _ended_by(old, document))


def _ended_by(records: list[Record], document: Document) -> set[str]:
    names = _holds_closed_by(records, document)
    if isinstance(document, LineDocument):
        return names | document.weave.places(_lines_deleted_by(records, document))
    return names | document.superseded_by(records) if isinstance(document, WholeDocument) else names


def _may_have_blob(record: Record) -> bool:
    return record.text is None or record.is_erased or is_big_text(record.text.encode())


def _awaiting_a_person(document: Document) -> set[str]:
    """What an open doubt names, and the lines that a held save was made from: accepting it compares the two."""
    doubts = (doubt.doubt for doubt in document.doubts())
    names = {name for doubt in doubts for name in (*doubt.kept, *doubt.dropped, *doubt.ignored, *doubt.applied)}
    if not isinstance(document, LineDocument):
        return names
    holds = (cause for conflict in document.conflicts() for cause in conflict.causes if cause.kind == Kind.HOLD)
    return document.weave.places(names.union(*(document.versions.get(hold.base).slots for hold in holds)))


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
                journal.drop_checkpoint(document.path)  # its chain may leave this link out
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

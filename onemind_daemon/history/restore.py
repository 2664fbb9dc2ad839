"""Going back. A restore is one more change, so it can itself be undone."""

from collections.abc import Callable
from functools import partial

from onemind_daemon.errors import Refusal
from onemind_daemon.history import renames
from onemind_daemon.history.entries import content_at
from onemind_daemon.history.paths import files_at
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import ERASED, Kind, Record, Version
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.store import layout
from onemind_daemon.sync.engine import Engine
from onemind_daemon.text.encoding import decode, flaw_in

_TOGETHER_S = 60
"""Files that were deleted within this time of one another come back together."""


def restore(engine: Engine, path: str, to: Record | float | None) -> tuple[list[str], dict[str, str]]:
    """Returns the files that changed, and those that could not, each with the reason.

    Without `to`, or with a deletion as `to`, it brings back what was deleted.
    """
    journal, paths = engine.history, files_at(engine, path)
    documents = [journal.document(each) for each in paths]
    if to is None or (isinstance(to, Record) and to.kind == Kind.REMOVE):
        wanted = _before_deletion(documents, to)
    elif isinstance(to, Record) and paths != [path]:
        wanted = {each: partial(_near, _as_named_then(engine, each, to, paths), to) for each in documents}
    else:
        then = {document: _as_named_then(engine, document, to, paths) for document in documents}
        if isinstance(to, Record) and to.id not in then[documents[0]].history.records:
            raise Refusal(f"{to.id} is an entry of {to.path}, not of {path}.", f"See `onemind log {path}`.")
        wanted = {document: partial(content_at, then[document], to) for document in documents}
    changed, left = [], {}
    with journal.one_act():
        for document, read in wanted.items():
            try:
                data = read()
            except ContentMissing as missing:
                left[document.path] = f"{missing.reason}. {missing.remedy}"
                continue
            if data is not None and not _is_usable(document, data):
                left[document.path] = "that version was erased, or is not UTF-8 text."
            elif not document.holds(data, document.merged) and (data is not None or document.path != layout.MANIFEST):
                document.overwrite(data)
                changed.append(document.path)
    engine.spread(changed)
    return changed, left


def _as_named_then(engine: Engine, document: Document, at: Record | float, paths: list[str]) -> Document:
    """A renamed note gets its old text under its new name, unless its old name is being restored too."""
    then = renames.document_at(engine.history, document, at)
    return document if then.path in paths else then


def _is_usable(document: Document, data: bytes) -> bool:
    is_text = not (layout.is_markdown(document.path) and flaw_in(decode(data)[0]))
    return is_text and ERASED.encode() not in data.splitlines()


def _near(document: Document, entry: Record) -> bytes | None:
    """A folder's files are recorded one by one, so some that came with the entry bear a slightly later time."""
    if (data := content_at(document, entry)) is not None:
        return data
    first = next(iter(document.history.records.values()), None)
    return content_at(document, first) if first and 0 <= first.time - entry.time < 0.1 else None


def _before_deletion(documents: list[Document], entry: Record | None) -> dict[Document, Callable[[], bytes | None]]:
    removals = [
        (record, document)
        for document in documents
        if entry or document.holds(None, document.merged)
        for record in document.history.records.values()
        if record.kind == Kind.REMOVE
    ]
    if not removals:
        raise Refusal("Nothing there was deleted.", "Say how far to go back with --to; `onemind log` lists the ids.")
    time = entry.time if entry else max(record.time for record, _ in removals)
    return {
        document: partial(document.content, Version(record.parents))
        for record, document in removals
        if abs(record.time - time) < _TOGETHER_S and not document.holds(None, Version(record.parents))
    }

"""Going back. A restore is one more change, so it can itself be undone."""

import contextlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from onemind_daemon.errors import Refusal
from onemind_daemon.history import renames
from onemind_daemon.history.entries import content_at
from onemind_daemon.history.paths import files_at
from onemind_daemon.history.reversal import Left, Why
from onemind_daemon.history.undo import Change, Outcome
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import ERASED, Kind, Record, Version
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.store import layout
from onemind_daemon.sync.engine import Engine
from onemind_daemon.text.encoding import decode, flaw_in

_TOGETHER_S = 60
"""Files that were deleted within this time of one another come back together."""


@dataclass(frozen=True)
class Restoration:
    """What going back comes to. Nothing changes until `carry_out`."""

    contents: dict[str, bytes | None]
    outcome: Outcome

    def carry_out(self, engine: Engine) -> str | None:
        """Returns the id under which the log shows it, if anything was to be done."""
        with engine.history.one_act() as records:
            for path, data in self.contents.items():
                engine.history.document(path).overwrite(data)
        engine.spread(self.contents)
        return records[0].id if records else None


def restoration(engine: Engine, path: str, to: Record | float | None) -> Restoration:
    """Without `to`, or with a deletion as `to`, it brings back what was deleted."""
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
    contents: dict[Document, bytes | None] = {}
    left, was_there = [], False
    for document, read in wanted.items():
        try:
            data = read()
        except ContentMissing as missing:
            left.append(Left(document.path, f"{missing.reason}. {missing.remedy}".removesuffix(".")))
            continue
        was_there |= data is not None
        if data is not None and not _is_usable(document, data):
            left.append(Left(document.path, "that version was erased, or is not UTF-8 text"))
        elif not document.holds(data, document.merged) and (data is not None or document.path != layout.MANIFEST):
            if engine.manifest.ignores(document.path):
                left.append(Left(document.path, Why.IGNORED))
            else:
                contents[document] = data
    if contents and not (was_there or left):
        cause = "Nothing of that existed then, so going back would delete it all. Nothing was changed."
        raise Refusal(cause, f"Choose an entry of `onemind log {path}`.")
    changes = [_change(document, data) for document, data in contents.items()]
    outcome = Outcome(list(map(_latest_save, contents)), changes, left)
    return Restoration({document.path: data for document, data in contents.items()}, outcome)


def _latest_save(document: Document) -> str:
    """As it has arrived here. If there is another by the time of the yes, the preview is out of date."""
    return next((record.id for record in reversed(document.history.records.values()) if record.is_write), "")


def _change(document: Document, data: bytes | None) -> Change:
    present = None
    with contextlib.suppress(ContentMissing):
        present = document.content(document.merged)
    split = document.grammar.split if isinstance(document, LineDocument) else str.splitlines
    old, new = (Counter(split(decode(each)[0]) if each and b"\0" not in each else ()) for each in (present, data))
    action = "delete" if data is None else "restore" if document.holds(None, document.merged) else "edit"
    return Change(document.path, action, list((old - new).elements()), list((new - old).elements()), [])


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

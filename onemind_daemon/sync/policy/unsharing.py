"""Takes a file that was shared before it was ignored out of the store, and out of history. Workspaces keep theirs."""

from collections.abc import Iterator
from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.disk.door import Overtaken
from onemind_daemon.errors import Refusal
from onemind_daemon.merge import verdicts
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import ERASED, Kind, Record, Version
from onemind_daemon.sync.context import Context


def texts_in(document: Document) -> Iterator[str]:
    """The ids of the lines and the whole versions that history still has."""
    named = document.forgotten
    for record in document.history.records.values():
        if record.digest and not record.is_erased and record.id not in named:
            yield record.id
        lines = (pair for run in record.runs for pair in zip(run.slots(), run.lines, strict=True))
        yield from (slot for slot, text in lines if text.strip() not in ("", ERASED) and slot not in named)


def erase(context: Context, document: Document, store: Path) -> None:
    """Its last text goes to the rescue folder, since no workspace may have it."""
    location, door = store / document.path, context.door
    found = None if reading.leaves(store, location) else reading.look(location)
    if isinstance(found, reading.Unreadable):
        raise Refusal(f"{location} cannot be read: {found.reason}. It was not erased.", "Mend that, and try again.")
    try:
        if (last := document.content(document.merged)) is not None:
            context.rescue.keep(location, last)
        if isinstance(found, reading.Found):
            door.remove(location, found, context.rescue.keep)
            door.prune(location.parent, store / document.path.partition("/")[0])
    except (OSError, Overtaken) as error:
        reason = reading.reason_of(error) if isinstance(error, OSError) else "it is being saved"
        raise Refusal(f"{location} was not erased: {reason}.", "Mend that, and try again.") from None
    for conflict in document.conflicts():
        verdicts.settle_as_it_is(document, conflict)
    document.overwrite(None)
    document.append(Record(kind=Kind.FORGET, base=document.merged, erased=tuple(texts_in(document))))


def was_erased(document: Document, version: Version) -> bool:
    """Then a file that still holds that version is new to history, should it be shared again."""
    return any(
        forget.base.heads and not document.history.shown_by(version)(forget) for forget in list(document.forgets)
    )

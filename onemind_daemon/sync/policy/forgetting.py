"""Keeps forgotten text out of the journal and the replicas."""

import contextlib
from dataclasses import replace
from pathlib import Path

from onemind_daemon.disk.reading import Found
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import ERASED
from onemind_daemon.merge.writes import Source, Write
from onemind_daemon.store import layout
from onemind_daemon.store.forget_notices import ForgetNotices
from onemind_daemon.store.forgetting import scrubbed_shared, take_out_forgotten
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.replica import Snapshot


def without_forgotten(context: Context, document: Document, write: Write) -> Write:
    """The save as it is to be recorded."""
    forgotten, data = context.journal.forgotten, write.data
    if document.forgets and layout.is_markdown(document.path) and (erased := forgotten.with_lines_erased(data)) != data:
        # A writer who missed the `forget` would, with the marker in that line, seem to have read all up to it.
        base = document.content(document.base_of(replace(write, data=erased))) or b""
        data = forgotten.with_lines_erased(data, most=max(_count_erased(base) - _count_erased(data), 0))
    # Another machine's record of a delivered save must get the same ids as ours. `check_records` takes the text out.
    if not (write.source is not Source.LOCAL and context.others):
        data = scrubbed_shared(forgotten.phrases, document.path, data)
    if data == write.data:
        return write
    note_taken_out(context, document.path)
    return replace(write, data=data)


def _count_erased(data: bytes) -> int:
    return data.splitlines().count(ERASED.encode())


def check_records(context: Context, retry: bool = False) -> set[str]:
    """Those that arrived, or were written, since the last check. Returns the files that now need a look."""
    changed = take_out_forgotten(context.journal, context.database, retry)
    for path in changed:
        note_taken_out(context, path)
    return changed


def scrub_replica(context: Context, snapshot: Snapshot) -> None:
    """For one that is in step. It may have lines that stay with its writer, and that no merge would touch."""
    phrases, replica, view = context.journal.forgotten.phrases, snapshot.replica, snapshot.replica.view
    if not phrases or replica.has_many_writers or not isinstance(found := snapshot.found, Found):
        return
    if view and phrases.find(view.key.encode()):
        return  # it is a placeholder's value, and the marker would take the placeholder's place in the template
    lock = view.lock_file(replica.location) if view else None
    if scrub_file(context, replica.location, found, lock):
        context.timers.wake(replica.path, 0)


def scrub_file(context: Context, location: Path, found: Found, lock: Path | None = None) -> bool:
    """For a user's file. Returns whether it was changed."""
    door, rescue = context.door, context.rescue
    data = context.journal.forgotten.scrubbed(location.name, found.data)
    if data == found.data or found.in_flux or door.is_idle:
        return False
    try:
        with door.locked(lock) if lock else contextlib.nullcontext():
            door.recover(location, rescue.keep)
            door.edit(location, found, data, rescue.keep_unless_forgotten(found))
    except OSError:
        return False
    note_taken_out(context, str(location))
    return True


def note_taken_out(context: Context, file: str) -> None:
    ForgetNotices(context.database).note_taken_out(file, context.clock.now())
    context.log("took out forgotten text", path=file)

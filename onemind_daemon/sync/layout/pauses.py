"""A project is not shared for a while, and the user deletes one of its notes. That counts once it is shared again.

But the note is also missing if its folder was wiped, or restored from a backup. So it takes another note that has lain
there untouched all the while to show that the folder is still the same.
"""

import os
from pathlib import Path

from msgspec import Struct

from onemind_daemon.disk.reading import Found, Signature, look, signature_of
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store.replicas import Parked
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout import parking


class Pause(Struct):
    """A memory folder, as it was when its project stopped being shared. Both tables go by location."""

    project: str
    notes: dict[str, Parked] = {}
    witnesses: dict[str, Signature] = {}
    """The notes that were still as last seen."""
    may_delete: bool = True
    """False once notes may be missing for another reason than a deletion that is to travel."""


def begin(context: Context, folder: Path, project: str) -> Pause:
    pause = Pause(project)
    for location, (path, digest) in context.states.digests(folder).items():
        pause.notes[str(location)] = Parked(path, context.states.of(path)[location])
        if isinstance(found := look(location), Found) and digest_of(found.data) == digest:
            pause.witnesses[str(location)] = signature_of(found.status)
    return pause


def end(context: Context, folder: Path, pause: Pause) -> None:
    """All notes become replicas again before any is looked at, so that the guards weigh them together."""
    is_whole = all(map(os.path.lexists, pause.notes))
    if pause.may_delete and (is_whole or any(_is_untouched(*witness) for witness in pause.witnesses.items())):
        for at, as_it_began in pause.notes.items():
            note = context.states.unpark(Path(at)) or as_it_began
            if note.state.version.heads and parking.has_base(context.journal.document(note.path), note.state):
                context.states.put(Path(at), note.path, None, note.state)
    elif not is_whole:
        context.states.forget_below(folder)  # so what it holds can only add


def _is_untouched(location: str, signature: Signature) -> bool:
    try:
        return signature_of(os.lstat(location)) == signature
    except OSError:
        return False

"""Which workspaces have been given the shared notes, so that lowering access finds every one of them.

Most are known replicas. But a file is let go once it is ignored or its agent is detached, and the database can be lost.
"""

from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from onemind_daemon.disk import reading
from onemind_daemon.errors import Problem
from onemind_daemon.store import layout
from onemind_daemon.store.limits import Limits, given_with
from onemind_daemon.store.replicas import UNREAD, ReplicaState
from onemind_daemon.store.rescue import RESCUED
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Workspace


def find_notes_to_take_back(context: Context, spaces: Collection[Workspace]) -> None:
    """Before a full pass, which then meets them as replicas that are no longer meant for their agents."""
    for space in (each for each in spaces if each.reachable):
        for area, place in space.adapter.places:
            if area == layout.SKILLS or space.gets(area):
                continue
            if not (context.limits and context.limits.has_given(space.folder, area)):
                continue
            for relative, _ in reading.walk(space.folder, place, layout.is_content, lambda *_: None):
                location, path = space.folder / relative, space.adapter.path_at(relative) or ""
                if not layout.is_shared(path) or context.states.at(location):
                    continue
                if context.journal.count_records(path):
                    context.states.put(location, path, None, ReplicaState(space.name, UNREAD))
                elif area in layout.MIND_FOLDERS and space.manifest.ignores(path):
                    _rescue_if_older(context, context.limits, location)


def _rescue_if_older(context: Context, limits: Limits, location: Path) -> None:
    """An ignored note from the time of an earlier store. This store's history cannot say who wrote it."""
    found = reading.look(location)
    if not (isinstance(found, reading.Found) and limits.is_from_an_earlier_store(found.mtime_ns)):
        return
    try:
        context.door.edit(location, found, None, context.rescue.keep)
    except OSError as error:
        message = f"It may hold others' notes, and could not be taken out: {reading.reason_of(error)}."
        context.tell(Problem(str(location), message, "Move it out of the workspace."))
    else:
        message = "An earlier store may have given it this note, so it was taken out."
        context.tell(Problem(str(location), message, RESCUED))


def note_who_has_notes(context: Context, spaces: Collection[Workspace]) -> None:
    """After a full pass."""
    if context.limits and context.online:
        parts = [(space, area) for space in spaces for area in layout.MIND_FOLDERS]
        given = {given_with(space.folder, area) for space, area in parts if space.gets(area)}
        cleared = {given_with(space.folder, area) for space, area in parts if space.reachable} - given
        context.keep_limits(replace(context.limits, given_notes=(context.limits.given_notes | given) - cleared))

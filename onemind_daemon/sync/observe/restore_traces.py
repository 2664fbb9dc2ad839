"""Whether a workspace, or its notes, came back from a backup as a whole.

Deleting or saving a file leaves it in the same folder, and makes that folder's time the present. A restore puts another
folder in its place, or sets the folder's time back. One file that shows this speaks for its whole workspace. The sign
is noted as an incident, since looking at that file, or writing beside it, wipes the sign out.
"""

import contextlib
import os
from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import ABSENT, Found, Signature, signature_of
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.policy import incidents
from onemind_daemon.sync.replica import Replica, Role


def note_folders(replica: Replica, state: ReplicaState) -> None:
    """For a replica that is in step."""
    if _is_watched(replica):
        location = replica.location
        state.folders = _identities(location, len(location.parts) - len(replica.root.parts))
        state.latest_ns = max(_modified(location), _modified(location.parent))


def notice(context: Context, location: Path, state: ReplicaState, before: Signature | None = None) -> None:
    """For a file that has vanished, gone back to an old version, or been written anew since its signature `before`.

    A deleted file that returns shows nothing, since it may only have been moved back.
    """
    if state.digest and state.folders and (_was_replaced(location, state) or _was_set_back(location, state, before)):
        incidents.note_restore(context, location.parents[len(state.folders) - 1])


def notice_before_change(context: Context, replica: Replica) -> None:
    """Our own change is about to make its folder's time the present."""
    if not _is_watched(replica) or not reading.set_back_at(folder := reading.folder_around(replica.location)):
        return
    if folder in context.round.set_back or incidents.is_being_restored(context, replica.root):
        return
    context.round.set_back.add(folder)
    for name, (_, before) in context.states.signatures(folder).items():
        known = before != _signature(name) and context.states.at(location := Path(name))
        if known and not known[1].pending and _was_set_back(location, known[1], before):
            notice(context, location, known[1], before)


def _is_watched(replica: Replica) -> bool:
    """Not the store, where sync clients leave both signs every day, nor a skill, where installers do."""
    return replica.role is Role.WORKSPACE and not layout.skill_of(replica.path)


def _was_replaced(location: Path, state: ReplicaState) -> bool:
    """Its top-level folder, or else its workspace. Not if its own folder was moved over into the new one."""
    pairs = list(zip(state.folders, _identities(location, len(state.folders)), strict=True))
    outer = [then != now for then, now in pairs[-2:] if then and now]
    return pairs[0][0] != pairs[0][1] and any(outer[:1])


def _was_set_back(location: Path, state: ReplicaState, before: Signature | None) -> bool:
    """After `chmod` or a rename, a folder's times look the same. But what was done before that has a later time."""
    if not reading.was_copied_over(location):
        return False
    if (found := reading.look(location)) is None:
        return _modified(reading.folder_around(location)) <= state.latest_ns
    if not isinstance(found, Found):
        return False
    if digest_of(found.data) == state.digest:
        return before is not None and before[:3] != signature_of(found.status)[:3]
    return found.mtime_ns <= state.latest_ns


def _identities(location: Path, depth: int) -> list[str]:
    return list(map(reading.identity_of, location.parents[:depth]))


def _signature(path: Path | str) -> Signature:
    with contextlib.suppress(OSError):
        return signature_of(os.lstat(path))
    return ABSENT


def _modified(path: Path) -> int:
    return _signature(path)[2]

"""Takes one planned change through the door. What it displaces stays open, in case a write was on its way."""

import os
from dataclasses import dataclass
from functools import cached_property

from onemind_daemon.disk import reading
from onemind_daemon.disk.door import Keep, NewFile, NewLink, Overtaken, mode_for
from onemind_daemon.disk.reading import ABSENT, Found, OpenFile, signature_of
from onemind_daemon.merge.records import Version, digest_of
from onemind_daemon.store.replicas import Pending
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.plan import Action, CopyLinkTarget, LinkFile, RemoveFile, SetMode, WriteFile
from onemind_daemon.sync.replica import Role, Snapshot


@dataclass(frozen=True)
class Intent:
    """A change that is committed before it is made, so that a crash cannot pass it off as someone's save."""

    snapshot: Snapshot
    action: Action
    version: Version
    mtime_ns: int
    keep: Keep

    @cached_property
    def pending(self) -> Pending | None:
        view = self.snapshot.replica.view
        if isinstance(self.action, SetMode | CopyLinkTarget):
            return None
        if isinstance(self.action, WriteFile):
            return Pending(digest_of(self.action.data), self.version, view.key_for(self.action.data) if view else "")
        return Pending("", self.version)


def apply(context: Context, intent: Intent, plain: Snapshot) -> bool:
    """Returns whether the replica is in step now. Raises what the door does."""
    snapshot, action = intent.snapshot, intent.action
    replica, found = snapshot.replica, snapshot.found
    if isinstance(action, SetMode):
        mode = action.executable, snapshot.closed
        if not (isinstance(found, Found) and context.door.set_mode(replica.location, found, *mode)):
            return False
        _note_mode(snapshot, Found(found.data, os.lstat(replica.location), in_flux=False), action.executable)
        snapshot.signature = None
        return True
    lock = replica.view.lock_file(replica.location) if replica.view else None
    if not (swapped := context.door.swap(replica.location, found, _new(intent, plain), intent.keep, lock)):
        return False
    if found:
        _watch_displaced(context, snapshot)
    if intent.pending:
        _note_change(context, intent, intent.pending, swapped.opened)
        return True
    if swapped.opened:
        swapped.opened.close()
    context.timers.wake(replica.path, 0)
    return False


def _note_mode(snapshot: Snapshot, now: Found, executable: bool) -> None:
    state = snapshot.state
    state.executable, state.mode_settled = now.executable, executable
    state.closed, state.closed_settled = now.closed, snapshot.closed


def _new(intent: Intent, plain: Snapshot) -> NewFile | NewLink | None:
    action, found = intent.action, intent.snapshot.found
    if isinstance(action, WriteFile):
        mode = mode_for(found.status if isinstance(found, Found) else None, action.executable, intent.snapshot.closed)
        return NewFile(action.data, mode, intent.mtime_ns)
    if isinstance(action, LinkFile) and action.hard:
        if not isinstance(plain.found, Found):
            raise Overtaken
        return NewLink(plain.replica.location, plain.found.status)
    return NewLink(plain.replica.location, None) if isinstance(action, LinkFile) else None


def _watch_displaced(context: Context, snapshot: Snapshot) -> None:
    replica, state, aside = snapshot.replica, snapshot.state, context.door.aside(snapshot.replica.location)
    if observed := context.open_files.take(replica.location):
        state.note_read(not observed.never_opened())
        context.open_files.linger(replica.path, replica.location, observed, state)
    if not (observed and observed.is_at(aside)) and isinstance(displaced := reading.open_file(aside), OpenFile):
        context.open_files.linger(replica.path, replica.location, displaced, state)


def _note_change(context: Context, intent: Intent, placed: Pending, opened: OpenFile | None) -> None:
    snapshot, action = intent.snapshot, intent.action
    replica, state = snapshot.replica, snapshot.state
    state.digest, state.view, state.pending = placed.digest, placed.view, None
    state.linked, state.refused, state.had_gap, state.cut = False, False, False, None
    state.received(intent.version, min(context.clock.now(), intent.mtime_ns / 1e9))
    snapshot.found, snapshot.linked = None, False
    snapshot.signature = ABSENT if isinstance(action, RemoveFile) else None
    state.shown = state.shown if isinstance(action, WriteFile) else []
    if isinstance(action, WriteFile):
        if replica.role is Role.PLAIN:
            state.note_digest()
        snapshot.found = Found(action.data, opened.status() if opened else os.lstat(replica.location), in_flux=False)
        _note_mode(snapshot, snapshot.found, action.executable)
        # We chose this mtime, so any later write shows, even within one tick of the file system's clock.
        if (snapshot.found.mtime_ns, snapshot.found.status.st_size) == (intent.mtime_ns, len(action.data)):
            snapshot.signature = signature_of(snapshot.found.status)
        if opened:
            context.open_files.keep(replica.location, opened)

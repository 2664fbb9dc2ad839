"""Carrying out one planned action. Whatever it displaces is pinned, for the observer to inspect."""

import os
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

from onemind_daemon.disk import reading, system, writing
from onemind_daemon.disk.reading import ABSENT, Found, Link, Pin, signature_of
from onemind_daemon.disk.writing import Swap
from onemind_daemon.merge.records import Version, digest_of
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.plan import Action, LinkFile, RemoveFile, SetMode, WriteFile
from onemind_daemon.sync.replica import Pending, Role, Sighting


class Overtaken(Exception):
    """The replica changed after it was observed, so the plan no longer holds."""


@dataclass(frozen=True)
class Change:
    sighting: Sighting
    action: Action
    version: Version
    mtime_ns: int
    swap: Swap

    @cached_property
    def intent(self) -> Pending | None:
        view = self.sighting.replica.view
        if isinstance(self.action, WriteFile):
            return Pending(digest_of(self.action.data), self.version, view.key if view else "")
        return None if isinstance(self.action, SetMode) else Pending("", self.version)


def apply(context: Context, change: Change, plain: Sighting) -> None:
    sighting, action = change.sighting, change.action
    replica, state, found = sighting.replica, sighting.state, sighting.found
    if isinstance(action, SetMode):
        _check_unchanged(sighting)
        writing.set_executable(replica.location, action.executable)
        state.executable, state.mode_settled = _is_executable(sighting), action.executable
        sighting.signature = None
        return
    swap, staged = change.swap, _stage(change, plain)
    try:
        with replica.view.lock(replica.location) if replica.view else nullcontext():
            _check_unchanged(sighting)
            if isinstance(action, RemoveFile):
                swap.remove()
            elif found:
                swap.replace()
            else:
                swap.create()
    except BaseException as error:
        if staged:
            staged.close()
        if isinstance(error, FileExistsError | FileNotFoundError) and not replica.location.is_dir():
            raise Overtaken from None
        raise
    if found:
        _pin_displaced(context, sighting, swap)
    _record(context, change, staged)


def _stage(change: Change, plain: Sighting) -> Pin | None:
    swap, action, found = change.swap, change.action, change.sighting.found
    if isinstance(action, LinkFile):
        try:
            swap.stage_link(plain.replica.location, action.hard)
        except FileNotFoundError:
            raise Overtaken from None
        if action.hard and not (
            isinstance(plain.found, Found) and os.path.samestat(os.lstat(swap.staged), plain.found.status)
        ):
            raise Overtaken
    elif isinstance(action, WriteFile):
        existing = found.status if isinstance(found, Found) else None
        swap.stage_file(action.data, writing.mode_for(existing, action.executable), change.mtime_ns, bool(existing))
        return Pin(swap.staged) if Pin.LASTS else None
    return None


def _check_unchanged(sighting: Sighting) -> None:
    location, found = sighting.replica.location, sighting.found
    if isinstance(found, Link) and system.link_target(location) != found.target:
        raise Overtaken
    if isinstance(found, Found):
        try:
            now = os.lstat(location)
        except FileNotFoundError:
            raise Overtaken from None
        if not reading.same_content(now, found.status):
            raise Overtaken


def _is_executable(sighting: Sighting) -> bool:
    return bool(os.lstat(sighting.replica.location).st_mode & 0o100)


def _pin_displaced(context: Context, sighting: Sighting, swap: Swap) -> None:
    replica, state = sighting.replica, sighting.state
    observed = context.pins.take(replica.location)
    if observed:
        state.note_read(not observed.never_opened())
        context.pins.linger(replica.path, replica.location, observed, state)
    if not (observed and observed.is_at(swap.aside)) and isinstance(displaced := reading.pin(swap.aside), Pin):
        context.pins.linger(replica.path, replica.location, displaced, state)


def _record(context: Context, change: Change, staged: Pin | None) -> None:
    sighting, action = change.sighting, change.action
    replica, state = sighting.replica, sighting.state
    intent, state.pending = change.intent or Pending("", change.version), None
    state.digest, state.view, state.linked = intent.digest, intent.view, False
    state.refused = False
    state.received(change.version, min(context.clock.now(), change.mtime_ns / 1e9))
    sighting.found, sighting.signature, sighting.linked = None, None, False
    if isinstance(action, RemoveFile):
        sighting.signature = ABSENT
    elif isinstance(action, WriteFile):
        state.mode_settled = action.executable
        if replica.role is Role.PLAIN:
            state.note_digest()
        status = staged.status() if staged else os.lstat(replica.location)
        state.executable = bool(status.st_mode & 0o100)
        sighting.found = Found(action.data, status, in_flux=False)
        # We chose this mtime, so any later write shows, even within one tick of the file system's clock.
        if (status.st_mtime_ns, status.st_size) == (change.mtime_ns, len(action.data)):
            sighting.signature = signature_of(status)
        if staged:
            context.pins.keep(replica.location, staged)

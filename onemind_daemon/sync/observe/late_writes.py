"""Writes that land in a file after it was displaced, or that a crash left aside."""

import os
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found, Unreadable
from onemind_daemon.merge.records import Version, digest_of
from onemind_daemon.store.replicas import UNREAD
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.observe.identify import Identifier, Previous
from onemind_daemon.sync.proof import rescue
from onemind_daemon.sync.replica import Role, Snapshot
from onemind_daemon.text.lenient_json import Unparsable


def may_be_unfinished(context: Context, snapshot: Snapshot, found: Found) -> bool:
    """A file that is open for writing, or empty, gets some time before it is believed."""
    path, location = snapshot.replica.path, snapshot.replica.location
    if found.is_remote and snapshot.replica.role is Role.PLAIN:
        # Another host may be writing it, or have replaced it behind the mount's cache. So it must read the same twice.
        digest = digest_of(found.data)
        is_known = context.journal.document(path).stamped_with(digest)
        if not (is_known or context.timers.over(path, (location, digest), timers.REMOTE)):
            return True
    if found.data and not found.in_flux:
        return False
    delay = timers.SAVE_IN_PROGRESS if found.in_flux else timers.EMPTIED
    return not context.timers.over(path, (location, delay), delay)


def _as_when_displaced(snapshot: Snapshot, had: Version) -> Snapshot:
    """Whoever writes into a displaced file has not read the versions that took its place."""
    state = copy(snapshot.state)
    end = next((count for count, held in enumerate(state.trail, 1) if held.version == had), 0)
    state.trail = state.trail[:end]
    return replace(snapshot, state=state)


class LateWrites:
    """For one look at one file."""

    def __init__(self, context: Context, path: str, identifier: Identifier) -> None:
        self._context, self._path, self._identifier = context, path, identifier
        self.unread: set[Path] = set()
        """The replicas beside which something lies aside that is out of reach."""

    def read_displaced(self, snapshot: Snapshot) -> None:
        context = self._context
        for old in context.open_files.displaced(self._path, snapshot.replica.location):
            if not isinstance(found := old.file.read(), Found):
                continue
            if found.in_flux:
                context.open_files.extend(old)
            if not found.data:
                continue
            if digest_of(found.data) == old.digest:
                old.signature = found.signature
            elif not may_be_unfinished(context, snapshot, found):
                snapshot.state.note_read(not old.file.never_opened(), old.version)  # a hard link still leads to it
                old.version = self._take(snapshot, found, Previous(old.version, old.view))
                old.digest = digest_of(found.data)
            elif context.timers.hurry:
                context.open_files.extend(old)

    def _take(self, snapshot: Snapshot, found: Found, previous: Previous) -> Version:
        try:
            outcome = self._identifier.identify(
                _as_when_displaced(snapshot, previous.version), found, previous, in_place=True
            )
        except Unparsable:
            outcome = None
        if outcome is None or outcome.withholding:
            self._context.door.let_go(snapshot.replica.location, found.data, partial(rescue, self._context))
        if outcome and outcome.is_write:
            snapshot.state.offer(outcome.version, self._context.clock.now())
        return outcome.version if outcome else previous.version

    def recover(self, snapshot: Snapshot) -> Unreadable | None:
        """After a crash in the middle of a swap, what was displaced may still lie aside. Returns why that must wait."""
        state = snapshot.state
        if not state.pending:
            return None
        pending, location, now = state.pending, snapshot.replica.location, self._context.clock.now()
        aside = self._context.door.aside(location)
        if reading.is_out_of_reach(found := reading.look(aside)):
            self.unread.add(location)
            return found
        digest = digest_of(found.data) if isinstance(found, Found) else None
        if isinstance(found, Found) and found.data and digest not in (state.digest, pending.digest):
            self._take(snapshot, found, Previous(state.version, state.view))
        is_there = os.path.lexists(location)
        state.had_gap |= self._context.door.has_left_gap(location)  # an earlier look may have cleared its traces
        is_deleted = bool(state.digest and pending.digest) and not (is_there or state.had_gap)
        if is_deleted:
            state.pending = None  # a swap does not do that, so it counts as any other deletion
        is_replaced = is_there and digest and not (state.had_gap or os.path.samestat(os.lstat(aside), location.lstat()))
        if digest == state.digest and (is_deleted or is_replaced):
            state.digest, state.view = pending.digest or UNREAD, pending.view  # the swap did take place
            state.received(pending.version, now)
        elif pending.digest:
            state.offer(pending.version, now, shown=False)
        return None

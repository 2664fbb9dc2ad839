"""Writes that land in a file after it was displaced, or that a crash left aside."""

import os

from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.disk.writing import Swap
from onemind_daemon.merge.records import Version, digest_of
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.observe.identify import Capturer, Held
from onemind_daemon.sync.replica import Sighting
from onemind_daemon.text.lenient_json import Unparsable

_UNKNOWN = "?"
"""The digest of a file that is there, and has yet to be read."""


def may_be_unfinished(context: Context, sighting: Sighting, found: Found) -> bool:
    """A file that is open for writing, or empty, gets some time before it is believed."""
    if found.data and not found.in_flux:
        return False
    delay = timers.SAVE_IN_PROGRESS if found.in_flux else timers.EMPTIED
    return not context.waits.over(sighting.replica.path, (sighting.replica.location, delay), delay)


class LateWrites:
    """For one visit of one file."""

    def __init__(self, context: Context, path: str, capturer: Capturer) -> None:
        self._context, self._path, self._capturer = context, path, capturer

    def read_displaced(self, sighting: Sighting) -> None:
        context = self._context
        for old in context.pins.displaced(self._path, sighting.replica.location):
            if not isinstance(found := old.pin.read(), Found):
                continue
            if found.in_flux:
                context.pins.extend(old)
            if not found.data:
                continue
            if digest_of(found.data) == old.digest:
                old.signature = found.signature
            elif not may_be_unfinished(context, sighting, found):
                old.version = self._take(sighting, found, Held(old.version, old.view))
                old.digest = digest_of(found.data)
            elif context.waits.hurry:
                context.pins.extend(old)

    def _take(self, sighting: Sighting, found: Found, held: Held) -> Version:
        replica, state = sighting.replica, sighting.state
        try:
            outcome = self._capturer.identify(sighting, found, held, in_place=True)
        except Unparsable:
            outcome = None
        if outcome is None or outcome.withholding:
            rescued = self._context.originals.rescue(replica.location, found.data)
            self._context.log("rescued", path=self._path, copy=str(rescued))
        if outcome and outcome.is_write:
            state.offer(outcome.version, self._context.clock.now())
        return outcome.version if outcome else held.version

    def recover(self, sighting: Sighting) -> None:
        """After a crash in the middle of a swap, what was displaced may still lie aside."""
        state = sighting.state
        if not state.pending:
            return
        pending, location, now = state.pending, sighting.replica.location, self._context.clock.now()
        aside = Swap(location, self._context.tag).aside
        found = reading.look(aside)
        digest = digest_of(found.data) if isinstance(found, Found) else None
        if isinstance(found, Found) and found.data and digest not in (state.digest, pending.digest):
            self._take(sighting, found, Held(state.version, state.view))
        if (
            digest == state.digest
            and os.path.lexists(location)
            and not os.path.samestat(os.lstat(aside), location.lstat())
        ):
            state.digest, state.view = pending.digest or _UNKNOWN, pending.view  # the swap did take place
            state.received(pending.version, now)
        elif pending.digest:
            state.offer(pending.version, now, shown=False)

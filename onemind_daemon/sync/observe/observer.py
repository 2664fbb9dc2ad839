"""Looking at a file's replicas. Afterwards each one's content is in the journal, or it is marked as blocked."""

import contextlib
import os
from copy import copy
from pathlib import Path

from onemind_daemon.adapters.base import LastGiven
from onemind_daemon.disk import reading, writing
from onemind_daemon.disk.reading import ABSENT, Found, Link, Pin, Unreadable, signature_of
from onemind_daemon.merge.document import ContentMissing, Document
from onemind_daemon.merge.records import Version, digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.settings import Attach
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.observe.identify import LINK_OVERLAP_S, Capturer, Held
from onemind_daemon.sync.observe.late_writes import LateWrites, may_be_unfinished
from onemind_daemon.sync.policy.guards import is_template, is_workspace_wiped
from onemind_daemon.sync.replica import Role, Sighting
from onemind_daemon.text.lenient_json import Unparsable

LARGEST_MARKDOWN = 10 * 1024 * 1024
"""Merging takes memory and time for each line."""
_DELETION_TRAVELS_S = 86_400


class Observer:
    """For one visit of one file. The plain file is observed first, since links lead to it."""

    def __init__(
        self, context: Context, document: Document, plain: Sighting, others: list[Sighting], manifest: Manifest
    ) -> None:
        self._context, self._document, self._plain = context, document, plain
        self._path = document.path
        self.has_copies = False
        self._name_clashes = bool(context.journal.namesakes(self._path))
        self._links = [other for other in others if other.replica.attach is Attach.HARDLINK]
        self.capturer = Capturer(context, document, manifest)
        self.late_writes = LateWrites(context, self._path, self.capturer)

    def observe(self, sighting: Sighting) -> None:
        replica = sighting.replica
        try:
            if reading.leaves(replica.root, replica.location):
                sighting.forgotten = replica.role is Role.RELEASED
                self._block(sighting, "lies in a folder that is a link", "Replace the link with a real folder.")
                return
            if self._name_clashes and reading.is_spelt_otherwise(replica.root, replica.location):
                sighting.name_is_taken = True
                self._found_nothing(sighting)
            else:
                self.late_writes.recover(sighting)
                self.late_writes.read_displaced(sighting)
                self._read_in_place(sighting)
        except Unparsable as error:
            remedy = "Correct it. Until then the last good manifest is in force."
            self._context.report(self._path, replica.path, f"{replica.path}, {error}.", remedy)
            sighting.blocked = True
        except ContentMissing:
            sighting.blocked = True
        if sighting.blocked:
            sighting.signature = None

    def _block(self, sighting: Sighting, fault: str, remedy: str) -> None:
        sighting.blocked = True
        replica = sighting.replica
        if replica.role is not Role.RELEASED:
            where = replica.path if replica.role is Role.PLAIN else replica.location
            self._context.report(self._path, where, f"{replica.location.name} {fault}, and is left alone.", remedy)

    def _read_in_place(self, sighting: Sighting) -> None:
        replica, state, pins = sighting.replica, sighting.state, self._context.pins
        pin = pins.take(replica.location)
        state.note_read(not (pin and pin.never_opened()))
        if pin and not pin.is_at(replica.location):
            if isinstance(last := pin.read(), Found) and not last.in_flux and last.data:
                self._take(sighting, last, in_place=True)
            pins.linger(self._path, replica.location, pin, state)
            pin = None
        opened = pin or reading.pin(replica.location)
        found = opened.read() if isinstance(opened, Pin) else opened
        if isinstance(found, Found) and len(found.data) > LARGEST_MARKDOWN and layout.is_markdown(self._path):
            self._block(sighting, f"is larger than {LARGEST_MARKDOWN >> 20} MB", "Split it into several files.")
        elif isinstance(found, Unreadable):
            self._block(sighting, f"cannot be read ({found.reason})", "Make it a readable file, kept on this device.")
        elif isinstance(found, Link):
            self._found_link(sighting, found)
        elif found:
            self._found_file(sighting, found, in_place=bool(pin) or self._still_hard_linked(sighting, found))
        else:
            self._found_nothing(sighting)
        if isinstance(opened, Pin):
            # A pin vouches that any change in it was made in place, so it must hold something known.
            trusted = (pin or not sighting.blocked) and not sighting.linked
            pins.keep(replica.location, opened) if trusted else opened.close()
        if not sighting.blocked:
            state.pending = None

    def _still_hard_linked(self, sighting: Sighting, found: Found) -> bool:
        """A hard link vouches for the plain file as a pin does, and also across a restart."""
        for link in self._links if sighting is self._plain else ():
            with contextlib.suppress(OSError):
                if link.state.linked and os.path.samestat(link.replica.location.lstat(), found.status):
                    return True
        return False

    def _found_link(self, sighting: Sighting, link: Link) -> None:
        if sighting is not self._plain and self._follow_renamed_link(sighting, link):
            return
        if sighting is self._plain or link.target != self._plain.replica.location:
            sighting.forgotten = sighting.replica.role is Role.RELEASED
            self._block(sighting, "is a link to somewhere else", "Replace the link with the file itself.")
            return
        sighting.found, sighting.signature = link, signature_of(os.lstat(sighting.replica.location))
        self.follow_plain(sighting)

    def _follow_renamed_link(self, sighting: Sighting, link: Link) -> bool:
        """An agent that renames one of our symlinks means the file. It becomes one, to be captured as new."""
        context, replica, store = self._context, sighting.replica, self._plain.replica.root
        if replica.attach is not Attach.SYMLINK or store not in link.target.parents or context.dry_run:
            return False
        source = link.target.relative_to(store).as_posix()
        if source == self._path or source.split("/")[0] not in (*layout.TOP_FILES, *layout.MIND_FOLDERS):
            return False
        document = context.journal.document(source)
        found = reading.look(link.target)
        if not isinstance(found, Found) or not context.journal.has(source):
            return False
        writing.write_own(replica.location, found.data, writing.mode_for(None, document.executable))
        sighting.blocked = True
        context.waits.wake(self._path, 0)
        return True

    def follow_plain(self, sighting: Sighting) -> None:
        state, plain = sighting.state, self._plain.state
        sighting.linked = state.linked = True
        state.digest, state.version, state.executable = plain.digest, plain.version, plain.executable
        state.mode_settled, state.trail = plain.mode_settled, [copy(given) for given in plain.trail]

    def _found_file(self, sighting: Sighting, found: Found, in_place: bool) -> None:
        replica, state, plain = sighting.replica, sighting.state, self._plain
        sighting.found, sighting.signature = found, found.signature
        if sighting is not plain and isinstance(plain.found, Found) and found.same_file(plain.found):
            sighting.blocked = plain.blocked or found.data != plain.found.data
            if sighting.blocked:
                self._context.waits.wake(self._path, 0.005 if not plain.blocked else timers.EMPTIED.seconds)
            else:
                if state.digest not in ("", plain.state.digest) and not self._context.dry_run:
                    writing.announce_change(plain.replica.location)
                self.follow_plain(sighting)
            return
        if digest_of(found.data) != state.digest and may_be_unfinished(self._context, sighting, found):
            sighting.blocked = True
        elif replica.role is Role.SHARE and not state.version.heads and not state.pending:
            self._found_before_share(sighting, found)
        elif replica.role is Role.SHARE and state.withholding and not replica.view:
            self._block(sighting, "holds text that stays on this machine", "Move that text elsewhere, then delete it.")
        elif replica.role is not Role.RELEASED:
            self._take(sighting, found, in_place)

    def _found_before_share(self, sighting: Sighting, found: Found) -> None:
        """Reading it in would let the manifest pull any file of the user's into the store."""
        document, view, state = self._document, sighting.replica.view, sighting.state
        for version in (document.merged, *document.recent_versions()):
            if (shared := document.content(version, found.data)) is not None:  # noqa: SIM102
                if found.data == (view.to_local(shared, None, LastGiven(None)) if view else shared):
                    state.digest, state.view = digest_of(found.data), view.key if view else ""
                    state.executable = state.mode_settled = found.executable
                    state.received(version, self._context.clock.now())
                    return
        remedy = f"Move it away, and it will be made from {self._path}."
        self._block(sighting, "was there before its share in the manifest", remedy)

    def _take(self, sighting: Sighting, found: Found, in_place: bool) -> None:
        state, now = sighting.state, self._context.clock.now()
        digest, is_new, is_write = digest_of(found.data), not state.digest, False
        if sighting.replica.role is Role.RELEASED:
            return
        changed = digest != state.digest
        if state.pending and digest == state.pending.digest:
            state.view = state.pending.view
            state.received(state.pending.version, now)
        elif changed or state.withholding:  # what was withheld may be shared under today's rules
            outcome = self.capturer.identify(sighting, found, Held(state.version, state.view), in_place)
            is_write, state.withholding, state.refused = outcome.is_write, outcome.withholding, outcome.refused
            if is_template(sighting.replica, found.data) and not outcome.version.heads:
                state.version, state.trail = Version(), []
            elif outcome.version.heads and not outcome.refused:
                self._note_version(sighting, outcome.version, is_write, min(now, found.mtime_ns / 1e9))
        if changed:
            state.digest, state.linked = digest, False
            if sighting is self._plain:
                state.note_digest()
        self._take_mode(sighting, found, is_new, deliberate=is_write or not (changed or state.pending))

    def _note_version(self, sighting: Sighting, version: Version, is_write: bool, at: float) -> None:
        state = sighting.state
        if not is_write:
            state.received(version, at)
        elif sighting is self._plain:
            state.wrote(version, at, 0 if self._context.waits.hurry else LINK_OVERLAP_S)
        else:
            state.wrote(version, at, 0)
        if sighting is not self._plain and sighting.replica.has_many_writers:
            self._plain.state.offer(version, at, shown=False)  # the writer may save it again once it is relinked

    def _take_mode(self, sighting: Sighting, found: Found, is_new: bool, deliberate: bool) -> None:
        state, replica = sighting.state, sighting.replica
        if is_new:
            # Some file systems call every file executable, so a note's first mode means nothing.
            shared = found.executable and not layout.is_markdown(self._path) and self._document.is_new
        else:
            shared = deliberate and found.executable != state.executable
        if shared and not (replica.view and replica.view.is_private) and self.capturer.gate.may_write(replica):
            self._document.set_executable(found.executable, replica.agent)
            self.capturer.wrote_here = True
        if is_new or found.executable != state.executable:
            state.executable = state.mode_settled = found.executable

    def _found_nothing(self, sighting: Sighting) -> None:
        replica, state, document = sighting.replica, sighting.state, self._document
        now = self._context.clock.now()
        sighting.signature = ABSENT
        counts = replica.role in (Role.PLAIN, Role.WORKSPACE) and self._path != layout.MANIFEST
        counts &= not (sighting is self._plain and state.digest and self._sync_client_may_have_removed())
        counts &= not state.pending and not replica.is_partial and not (replica.view and replica.view.is_private)
        if counts and state.digest and not document.holds(None, state.version):
            if document.holds(None, document.merged):
                state.received(document.merged, now)
            elif self._deletion_is_doubtful(sighting):
                sighting.blocked = True
                return
            elif deleted := self.capturer.deletion(sighting):
                state.wrote(deleted, now, 0)
        elif state.digest or state.pending:
            state.version, state.trail = Version(), []
        elif replica.role is Role.WORKSPACE and replica.anchor and self._has_gone(replica.anchor):
            # A new file would bring back the folder of a deleted skill. Only a lock delays letting go of that.
            sighting.blocked = not self._context.waits.over(self._path, replica.anchor, timers.LOCK_HELD)
        state.digest, state.withholding = "", False

    def _has_gone(self, location: Path) -> bool:
        known = None if os.path.lexists(location) else self._context.states.at(location)
        return bool(known and known[1].digest and not known[1].pending)

    def _sync_client_may_have_removed(self) -> bool:
        """One client renames both sides of a conflict. And a deletion that an edit has beaten is still on its way."""
        lately = self._context.clock.now() - _DELETION_TRAVELS_S
        return self.has_copies or bool(self._context.others and self._document.has_beaten_removal(since=lately))

    def _deletion_is_doubtful(self, sighting: Sighting) -> bool:
        replica = sighting.replica
        delay = timers.JOURNAL_LAG if replica.role is Role.PLAIN and self._context.others else timers.MISSING
        waited = self._context.waits.over(self._path, (replica.location, "missing"), delay)
        if replica.top_name:
            is_workspace_wiped(self._context, replica)
        return not waited or bool(replica.anchor and not replica.anchor.exists())

    def conflict_copy(self, location: Path) -> Found | None:
        """Merges the copy in, and returns it if it may now be removed."""
        found = reading.look(location)
        if not isinstance(found, Found) or reading.leaves(self._plain.replica.root, location):
            return None
        if found.in_flux and not self._context.waits.over(self._path, location, timers.SAVE_IN_PROGRESS):
            return None
        is_shown = not layout.is_markdown(self._path) and self._document.holds(found.data, self._document.merged)
        if is_shown and not self._context.waits.over(self._path, (location, "rival"), timers.JOURNAL_LAG):
            return None  # the file that beat it may still be on its way
        try:
            self.capturer.take_conflict_copy(found)
        except Unparsable as error:
            remedy = f"Copy what you need from it into {self._path}, then delete it."
            self._context.report(self._path, location.name, f"{location.name}, {error}.", remedy)
            return None
        return found

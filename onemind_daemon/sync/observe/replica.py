"""Reading one replica, and noting in its state what it holds."""

import contextlib
import os
from pathlib import Path

from onemind_daemon.adapters.base import LastGiven, ViewObstacle
from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import (
    ABSENT,
    BEING_SAVED,
    HELD_OPEN,
    ONLINE_ONLY,
    Found,
    Link,
    OpenFile,
    Unreadable,
    signature_of,
)
from onemind_daemon.errors import Problem
from onemind_daemon.merge.diff.form import is_heading
from onemind_daemon.merge.diff.likeness import is_distinctive
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.infer.truncation import STRAY_BYTES
from onemind_daemon.merge.records import Stamp, Version, digest_of
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.merge.writes import Candidate, Write
from onemind_daemon.store import layout
from onemind_daemon.store.machine_files import is_open_database
from onemind_daemon.store.settings import Attach
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.observe import echoes, file_times
from onemind_daemon.sync.observe.held_back import choose_view
from onemind_daemon.sync.observe.identify import LINK_OVERLAP_S, Identifier, Outcome, Previous
from onemind_daemon.sync.observe.late_writes import LateWrites, may_be_unfinished
from onemind_daemon.sync.observe.manifest_base import note_if_named
from onemind_daemon.sync.observe.old_copies import OldCopies, Wait
from onemind_daemon.sync.policy.guards import is_cut_short, is_workspace_wiped
from onemind_daemon.sync.policy.moves import is_moving_back, may_move
from onemind_daemon.sync.replica import Role, Snapshot, not_text
from onemind_daemon.text.encoding import NotText, decode, flaw_in
from onemind_daemon.text.lenient_json import Unparsable

"""Merging takes memory and time for each line."""


class ReplicaObserver:
    """For one look at one file. The plain file is observed first, since links lead to it."""

    def __init__(
        self,
        context: Context,
        document: Document,
        snapshots: list[Snapshot],
        identifier: Identifier,
        may_be_renamed: bool,
    ) -> None:
        self._context, self._document, self._path, self._identifier = context, document, document.path, identifier
        self._plain, self._may_be_renamed = snapshots[0], may_be_renamed
        self._hard_links = [other for other in snapshots if other.replica.attach is Attach.HARDLINK]
        self.name_clashes = bool(context.journal.namesakes(self._path))
        self._old_copies = OldCopies(context, document, identifier)
        self.late_writes = LateWrites(context, self._path, identifier)

    def observe(self, snapshot: Snapshot) -> None:
        replica = snapshot.replica
        try:
            if reading.leaves(replica.root, replica.location):
                snapshot.forgotten = replica.role is Role.RELEASED
                self._leave(snapshot, "lies in a folder that is a link", "Replace the link with a real folder.")
                return
            if self.name_clashes and reading.is_spelt_otherwise(replica.root, replica.location):
                snapshot.name_is_taken = True
                self._found_nothing(snapshot)
            elif unread := self.late_writes.recover(snapshot):
                self._found(snapshot, unread, was_open=False)
            else:
                self.late_writes.read_displaced(snapshot)
                self._read(snapshot)
        except NotText as flaw:
            self._block(snapshot, not_text(replica, flaw))
        except Unparsable as error:
            remedy = "Correct it. Until then the last good manifest is in force."
            self._block(snapshot, Problem(replica.path, f"{replica.path}, {error}.", remedy))
        except ContentMissing:
            snapshot.blocked = True
        if snapshot.blocked:
            snapshot.signature = None

    def _leave(self, snapshot: Snapshot, fault: str, remedy: str) -> None:
        replica = snapshot.replica
        self._block(snapshot, Problem(replica.shown_as, f"{replica.location.name} {fault}, and is left alone.", remedy))

    def _block(self, snapshot: Snapshot, problem: Problem) -> None:
        snapshot.blocked = True
        if snapshot.replica.role is not Role.RELEASED:
            self._context.report(self._path, problem.path, problem.message, problem.remedy)

    def _read(self, snapshot: Snapshot) -> None:
        location, kept_open = snapshot.replica.location, self._still_open(snapshot)
        opened = kept_open or reading.open_file(location)
        try:
            self._found(snapshot, opened.read() if isinstance(opened, OpenFile) else opened, bool(kept_open))
        except (Unparsable, ContentMissing):
            snapshot.blocked = True
            raise
        finally:
            if isinstance(opened, OpenFile):
                # Any change in a file that we keep open was made in place, so it must hold something known.
                trusted = (kept_open or not snapshot.blocked) and not snapshot.linked
                self._context.open_files.keep(location, opened) if trusted else opened.close()
        if not snapshot.blocked:
            snapshot.state.pending = None

    def _still_open(self, snapshot: Snapshot) -> OpenFile | None:
        """The file that we last had open here, unless someone has replaced it. Then its last content is taken."""
        location, state, open_files = snapshot.replica.location, snapshot.state, self._context.open_files
        opened = open_files.take(location)
        state.note_read(not (opened and opened.never_opened()))
        if not opened or opened.is_at(location):
            return opened
        can_be_renamed = may_move(self._path) or layout.skill_of(self._path)
        if can_be_renamed and opened.status().st_nlink and not os.path.lexists(location):
            opened.close()  # it has been renamed, and what is written to it belongs to its new name
            return None
        if isinstance(last := opened.read(), Found) and not last.in_flux and last.data:
            with contextlib.suppress(Unparsable):  # its writer has saved a correction over it
                self._take(snapshot, last, in_place=True)
        open_files.linger(self._path, location, opened, state)
        return None

    def _found(self, snapshot: Snapshot, found: Found | Link | Unreadable | None, was_open: bool) -> None:
        if found is HELD_OPEN:
            snapshot.blocked, self._context.held_open[snapshot.replica.location] = True, self._path
        elif found is BEING_SAVED:
            snapshot.blocked = True
            self._context.timers.wake(self._path, 0.02)
        elif found is ONLINE_ONLY:
            snapshot.blocked = True  # it is being fetched, and one report covers all such files
        elif isinstance(found, Unreadable):
            self._leave(snapshot, f"cannot be read ({found.reason})", "Make it a readable file.")
        elif isinstance(found, Link):
            self._found_link(snapshot, found)
        elif not found:
            self._found_nothing(snapshot)
        elif len(found.data) > layout.LARGEST_MARKDOWN and layout.is_markdown(self._path):
            self._leave(snapshot, f"is larger than {layout.LARGEST_MARKDOWN >> 20} MB", "Split it into several files.")
        elif is_open_database(snapshot.replica.location, found.data):
            snapshot.blocked, snapshot.forgotten = True, snapshot.replica.role is Role.RELEASED
            message = "This database is open, or its program has crashed. It travels once it has been closed."
            self._context.tell(Problem(snapshot.replica.shown_as, message, "Close it, if that lasts."), for_s=660)
        else:
            snapshot.found, snapshot.signature = found, found.signature
            if snapshot is not self._plain and isinstance(plain := self._plain.found, Found) and found.same_file(plain):
                self._found_hard_link(snapshot)
            else:
                self._found_file(snapshot, found, in_place=was_open or self._still_hard_linked(snapshot, found))

    def _still_hard_linked(self, snapshot: Snapshot, found: Found) -> bool:
        """A hard link shows that the plain file was not replaced, as an open file does, and also across a restart."""
        for link in self._hard_links if snapshot is self._plain else ():
            with contextlib.suppress(OSError):
                if link.state.linked and os.path.samestat(link.replica.location.lstat(), found.status):
                    return True
        return False

    def _found_link(self, snapshot: Snapshot, link: Link) -> None:
        if snapshot is not self._plain and link.target == self._plain.replica.location:
            snapshot.found, snapshot.signature = link, signature_of(os.lstat(snapshot.replica.location))
            snapshot.follow(self._plain)
        elif snapshot.replica.attach is Attach.SYMLINK and (target := self._note_behind(link)):
            snapshot.found, snapshot.target_of_renamed_link = link, target
        else:
            snapshot.forgotten = snapshot.replica.role is Role.RELEASED
            self._leave(snapshot, "is a link to somewhere else", "Replace the link with the file itself.")

    def _note_behind(self, link: Link) -> Found | None:
        """The shared note that a link leads to, if it does."""
        store = self._plain.replica.root
        path = link.target.relative_to(store).as_posix() if store in link.target.parents else ""
        is_note = path.split("/")[0] in (*layout.TOP_FILES, *layout.MIND_FOLDERS) and self._context.journal.has(path)
        return found if is_note and isinstance(found := reading.look(link.target), Found) else None

    def _found_hard_link(self, snapshot: Snapshot) -> None:
        plain = self._plain
        snapshot.blocked = plain.blocked or snapshot.data != plain.data
        if not snapshot.blocked:
            if snapshot.state.digest not in ("", plain.state.digest):
                self._context.door.announce_change(plain.replica.location)
            snapshot.follow(plain)
        elif not plain.blocked:
            self._context.timers.wake(self._path, 0.005)  # it was written between our two looks

    def _found_file(self, snapshot: Snapshot, found: Found, in_place: bool) -> None:
        state, is_changed = snapshot.state, digest_of(found.data) != snapshot.state.digest
        if is_changed and may_be_unfinished(self._context, snapshot, found):
            snapshot.blocked = True
            return
        if state.had_gap and is_changed and not self._has_lines_of(state.version, found):
            state.version = Version()  # so it can only add
        state.had_gap = False
        if is_changed or state.withholding:
            choose_view(self._context, self._document, snapshot, found.data)
        replica = snapshot.replica
        if replica.role is Role.SHARE and not state.version.heads and not state.pending:
            self._found_before_share(snapshot, found)
        elif replica.role is Role.SHARE and state.withholding and not replica.view:
            self._leave(snapshot, "holds text that stays on this machine", "Move that text elsewhere, then delete it.")
        elif isinstance(outcome := self._guarded(snapshot, found), Wait):
            snapshot.blocked = True
        else:
            self._take(snapshot, found, in_place, outcome)

    def _guarded(self, snapshot: Snapshot, found: Found) -> Outcome | Wait | None:
        state, digest = snapshot.state, digest_of(found.data)
        if state.pending and digest == state.pending.digest:
            return None
        if digest == state.digest:
            self._old_copies.note_if_rewritten(snapshot, found)
            return None
        if snapshot is self._plain and file_times.may_be_unset(self._context, self._document, found):
            return Wait.FOR_THE_REST
        outcome = self._cut_through_a_character(snapshot, found) or self._old_copies.judge(snapshot, found)
        return outcome or self._moved_back(snapshot, found)

    def _moved_back(self, snapshot: Snapshot, found: Found) -> Outcome | None:
        """It has kept its time, and would pass for a late delivery, or for a file out of the trash."""
        document, replica, stamp = self._document, snapshot.replica, Stamp(digest_of(found.data), found.mtime_ns)
        if snapshot is not self._plain or not is_moving_back(self._context, replica.root, document):
            return None
        is_as_it_was = (known := document.stamped_as(stamp)) and document.holds(found.data, known)
        if not (is_as_it_was or layout.skill_of(self._path)):  # a skill's text gets its old name back too
            return None
        self._identifier.wrote_here = True
        write = Write(found.data, [Candidate(document.merged)])
        version = self._identifier.admission.admit(replica, write, snapshot.state.version)
        return Outcome(version, is_write=True) if version else None

    def _cut_through_a_character(self, snapshot: Snapshot, found: Found) -> Outcome | Wait | None:
        """What is left is no text, and would be left alone. The door keeps its bytes as they are."""
        context, replica, had = self._context, snapshot.replica, snapshot.state.version
        is_plain_copy = replica.view in (None, snapshot.excerpt) and not (replica.is_private or snapshot.state.shown)
        if found.data.endswith(b"\n") or not is_plain_copy or replica.is_leaving or not layout.is_markdown(self._path):
            return None
        text, style = decode(found.data)
        whole = text.rstrip(STRAY_BYTES)
        if whole == text or flaw_in(whole) or not is_cut_short(self._document.content(had) or b"", found.data):
            return None
        if (
            snapshot is self._plain
            and context.others
            and not context.timers.over(self._path, "cut", timers.JOURNAL_LAG)
        ):
            return Wait.FOR_THE_REST
        self._identifier.admission.hold_cut(replica, style.encode(whole), had)
        return Outcome(had, refused=True)

    def _found_before_share(self, snapshot: Snapshot, found: Found) -> None:
        """Reading it in would let the manifest pull any file of the user's into the store."""
        document, view, state = self._document, snapshot.replica.view, snapshot.state
        for version in (document.merged, *document.recent_versions()):
            with contextlib.suppress(ViewObstacle):
                shared = document.content(version, found.data)
                if shared is not None and found.data == (
                    view.to_local(shared, None, LastGiven(None)) if view else shared
                ):
                    state.digest, state.view = digest_of(found.data), view.key if view else ""
                    state.executable = state.mode_settled = found.executable
                    state.received(version, self._context.clock.now())
                    return
        remedy = f"Move it away, and it will be made from {self._path}."
        self._leave(snapshot, "was there before its share in the manifest", remedy)

    def _take(self, snapshot: Snapshot, found: Found, in_place: bool, outcome: Outcome | None = None) -> None:
        state, now = snapshot.state, self._context.clock.now()
        digest, is_new, is_write = digest_of(found.data), not state.digest, False
        if snapshot.replica.role is Role.RELEASED:
            return
        changed = digest != state.digest
        if state.pending and digest == state.pending.digest:
            state.view = state.pending.view
            state.received(state.pending.version, now)
        elif changed or state.withholding:  # what was withheld may be shared under today's rules
            if state.pending and not state.version.heads and self._has_lines_of(state.pending.version, found):
                state.received(state.pending.version, now)  # we crashed after placing it, and it was edited since
            previous = Previous(state.version, state.view)
            outcome = outcome or self._identifier.identify(snapshot, found, previous, in_place)
            self._note_outcome(snapshot, found, outcome, min(now, found.mtime_ns / 1e9))
            is_write = outcome.is_write
        if changed:
            state.digest, state.linked = digest, False
            if snapshot is self._plain:
                state.note_digest()
                if self._path == layout.MANIFEST:
                    note_if_named(self._document, state)
        self._take_mode(snapshot, found, is_new, deliberate=is_write or not (changed or state.pending))
        self._take_readers(snapshot, found, is_chmod=not (changed or state.pending))

    def _has_lines_of(self, version: Version, found: Found) -> bool:
        if not layout.is_markdown(self._path):
            return False
        ours, theirs = (decode(data or b"")[0].splitlines() for data in (self._document.content(version), found.data))
        return any(is_distinctive(line) and not is_heading(line) for line in set(ours).intersection(theirs))

    def _note_outcome(self, snapshot: Snapshot, found: Found, outcome: Outcome, at: float) -> None:
        state, version, is_plain = snapshot.state, outcome.version, snapshot is self._plain
        state.withholding, state.refused = outcome.withholding, outcome.refused
        if snapshot.replica.is_template(found.data) and not version.heads:
            state.version, state.trail = Version(), []
        if not version.heads or outcome.refused:
            return
        snapshot.note_part(found.data)
        if outcome.is_write:
            state.wrote(version, at, LINK_OVERLAP_S if is_plain and not self._context.timers.hurry else 0)
        else:
            state.received(version, at)
        if not is_plain and snapshot.replica.has_many_writers:
            self._plain.state.offer(version, at, shown=False)  # the writer may save it again once it is relinked

    def _take_mode(self, snapshot: Snapshot, found: Found, is_new: bool, deliberate: bool) -> None:
        state, replica = snapshot.state, snapshot.replica
        if is_new:
            # Some file systems call every file executable, so a note's first mode means nothing.
            shared = found.executable and not layout.is_markdown(self._path) and self._document.is_new
        else:
            shared = deliberate and found.executable != state.executable
        if shared and not replica.is_private and self._identifier.admission.may_write(replica):
            self._document.set_executable(found.executable, replica.agent)
            self._identifier.wrote_here = True
        if is_new or found.executable != state.executable:
            state.executable = state.mode_settled = found.executable

    def _take_readers(self, snapshot: Snapshot, found: Found, is_chmod: bool) -> None:
        """No copy is more readable than its source. A save or a sync client may open a file by chance; chmod cannot."""
        state, document = snapshot.state, self._document
        if found.closed == state.closed:
            return
        may_open = is_chmod and not (snapshot is self._plain and self._context.others)
        opened, closed = state.closed & ~found.closed if may_open else 0, found.closed & ~state.closed
        has_mode_of_store = snapshot is self._plain and self._context.door.group and layout.is_for_all_users(self._path)
        if state.version.heads and not (snapshot.replica.is_private or has_mode_of_store):
            document.close_to((document.closed & ~opened) | closed)
        state.closed, state.closed_settled = found.closed, 0

    def _found_nothing(self, snapshot: Snapshot) -> None:
        replica, state, document = snapshot.replica, snapshot.state, self._document
        context, now = self._context, self._context.clock.now()
        snapshot.signature = ABSENT
        if self._may_be_deleted(snapshot):
            if document.holds(None, document.merged):
                state.received(document.merged, now)
            elif (is_explained := self._old_copies.explains_absence(snapshot)) is True:
                state.version, state.trail = Version(), []
            elif is_explained or self._deletion_is_doubtful(snapshot):
                snapshot.blocked = True
                return
            elif deleted := self._identifier.deletion(replica, state.version):
                state.wrote(deleted, now, 0)
        elif state.digest or state.pending:
            # It is placed again, and its writer may still hold what it was before.
            state.version, state.trail = Version(), [] if document.holds(None, document.merged) else state.trail
        elif replica.role is Role.WORKSPACE and replica.anchor and self._was_removed(replica.anchor):
            # A new file would bring back the folder of a deleted skill. Only a lock delays letting go of that.
            snapshot.blocked = not context.timers.over(self._path, replica.anchor, timers.LOCK_HELD)
        state.digest, state.withholding = "", False

    def _was_removed(self, anchor: Path) -> bool:
        """A skill is known by its SKILL.md, and a support folder by any of its files."""
        if anchor.name == layout.SKILL_FILE:
            return not os.path.lexists(anchor) and self._context.states.was_there(anchor)
        return bool(self._context.states.lost_entirely(anchor, at_least=1))

    def _may_be_deleted(self, snapshot: Snapshot) -> bool:
        """Whether a missing replica speaks for the shared file. If not, it is simply placed again."""
        replica, state, context = snapshot.replica, snapshot.state, self._context
        if not state.digest or state.pending or not replica.can_delete or self._document.holds(None, state.version):
            return False
        if snapshot is not self._plain:
            return not state.shown  # an excerpt does not speak for what it left out
        if is_echo := echoes.may_be_one(context, self._document):
            echoes.note(self._document, state)
        return not (is_echo or self._may_be_renamed)  # to a conflict copy

    def _deletion_is_doubtful(self, snapshot: Snapshot) -> bool:
        replica = snapshot.replica
        delay = timers.JOURNAL_LAG if replica.role is Role.PLAIN and self._context.others else timers.MISSING
        waited = self._context.timers.over(self._path, (replica.location, "missing"), delay)
        if replica.top_name:
            is_workspace_wiped(self._context, replica)
        if not self._context.unpacking.isdisjoint(replica.location.parents):
            self._context.timers.wake(self._path, timers.UNPACKING.hurried if self._context.timers.hurry else 1)
            return True
        return not waited or bool(replica.anchor and (not replica.anchor.exists() or self._was_removed(replica.anchor)))

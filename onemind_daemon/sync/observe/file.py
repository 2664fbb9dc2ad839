"""Observing one shared file: its replicas, its conflict copies, and what its records come to after that."""

from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import Record, Version
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.merge.whole.combining import can_combine
from onemind_daemon.merge.whole.document import WholeDocument
from onemind_daemon.store import layout
from onemind_daemon.store.conflict_names import is_rclone_copy
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.settings import Attach
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.observe import echoes, namesakes
from onemind_daemon.sync.observe.identify import Identifier
from onemind_daemon.sync.observe.manifest_base import saves_with_old_key, with_key
from onemind_daemon.sync.observe.replica import ReplicaObserver
from onemind_daemon.sync.plan import Observation
from onemind_daemon.sync.policy import personas
from onemind_daemon.sync.policy.forgetting import check_records
from onemind_daemon.sync.policy.remainders import remainder_of
from onemind_daemon.sync.replica import Role, Snapshot
from onemind_daemon.text.encoding import NotText, decode, flaw_in
from onemind_daemon.text.lenient_json import Unparsable


class FileObserver:
    def __init__(
        self, context: Context, document: Document, snapshots: list[Snapshot], manifest: Manifest, copies: set[Path]
    ) -> None:
        self._context, self._document, self._plain, self._copies = context, document, snapshots[0], copies
        self._path, self._is_ignored = document.path, manifest.ignores(document.path)
        self._identifier = Identifier(context, document, manifest)
        is_renamed = any(map(self._may_be_the_file_renamed, copies))
        self._replicas = ReplicaObserver(context, document, snapshots, self._identifier, is_renamed)
        self.late_writes, self.name_clashes = self._replicas.late_writes, self._replicas.name_clashes
        self.versions_of_copies: dict[Path, Version] = {}

    def _may_be_the_file_renamed(self, copy: Path) -> bool:
        """Not if it was there at the last look. But rclone brings a rename as a new file, and then a deletion."""
        was_there = self._context.timers.waited(self._path).is_running((copy, "rival"))
        return not was_there or is_rclone_copy(copy.name)

    def observe(self, snapshots: list[Snapshot], edited_here: bool, uncleared: list[Path]) -> Observation:
        """Afterwards each replica's content is in the journal, or its snapshot is marked as blocked."""
        context, document = self._context, self._document
        for snapshot in snapshots:
            if self._is_ignored and snapshot is self._plain:
                found = reading.look(snapshot.replica.location)
                snapshot.found, snapshot.forgotten = found if isinstance(found, Found) else None, True
            else:
                self._replicas.observe(snapshot)
        copies = sorted(self._copies) if context.online and not self._is_ignored else []
        merged_copies = {location: found for location in copies if (found := self._merge_copy(location))}
        hand_edits = saves_with_old_key(document, self._plain.data) if self._path == layout.MANIFEST else []
        self._settle_records(certain=hand_edits)
        if not self._plain.blocked and (missed := echoes.take_deletion(document, self._plain.state)):
            self._identifier.deletion(self._plain.replica, missed)
        for path in check_records(context) - {self._path}:
            context.timers.wake(path, 0)
        for snapshot in namesakes.keep_apart(context, document, snapshots):
            snapshot.blocked, snapshot.signature = True, None
        for snapshot in snapshots if layout.skill_of(self._path) else ():
            self._keep_spelling(snapshot)
        exists = not document.holds(None, document.merged)
        workable = [s for s in snapshots if not (s.blocked or s.forgotten) and self._load_texts(s, exists)]
        return Observation(
            plain=self._plain,
            snapshots=workable,
            merged=document.merged,
            exists=exists,
            executable=document.executable,
            flaw=self._flaw(),
            merged_copies=merged_copies,
            uncleared=uncleared,
            held_open=set(context.held_open),
            wrote_here=edited_here or self._identifier.wrote_here,
            has_old_key=bool(hand_edits),
            undecided=bool(document.undecided()),
            turn=sum(other.id < context.journal.id for other in context.others) if context.others else None,
            waited=context.timers.waited(self._path),
        )

    def _merge_copy(self, location: Path) -> Found | None:
        """Returns the copy if it may now be removed."""
        context, found = self._context, reading.look(location)
        if not isinstance(found, Found) or reading.leaves(self._plain.replica.root, location):
            return None
        if found.in_flux and not context.timers.over(self._path, location, timers.SAVE_IN_PROGRESS):
            return None
        is_shown = not layout.is_markdown(self._path) and self._document.holds(found.data, self._document.merged)
        is_early = is_shown or (self._plain.found and is_rclone_copy(location.name))
        if is_early and not context.timers.over(self._path, (location, "rival"), timers.JOURNAL_LAG):
            return None  # the file that beat it may still be on its way, or the rest of the rename
        try:
            self.versions_of_copies[location] = self._identifier.conflict_copy(found, self._plain.state)
        except Unparsable as error:
            remedy = f"Copy what you need from it into {self._path}, then delete it."
            context.report(self._path, location.name, f"{location.name}, {error}.", remedy)
            return None
        return found

    def _settle_records(self, certain: list[Record]) -> None:
        """Saves in the store that no other machine's journal has explained in time count as they are."""
        document, admission = self._document, self._identifier.admission
        document.review([save for save in document.undecided() if save in certain or self._journal_is_overdue(save)])
        if isinstance(document, WholeDocument) and not namesakes.may_belong_to_two(self._context, document):
            if layout.skill_of(self._path):
                document.join_spellings()
            document.combine_rivals()
        for write in filter(self._journal_is_overdue, document.disputes.unflagged()):
            admission.flag(write)
        admission.keep_team_header()
        personas.unblend(self._context, document)

    def _keep_spelling(self, snapshot: Snapshot) -> None:
        """An agent's own copy keeps its line ends, which its platform or its installer's hash may need."""
        document, state, replica = self._document, snapshot.state, snapshot.replica
        is_own = state.has_written and state.version.written and not (snapshot.blocked or replica.has_many_writers)
        if is_own and isinstance(document, WholeDocument) and document.was_respelt(state.version):
            state.respelt = state.digest
            state.received(document.merged, self._context.clock.now())

    def _journal_is_overdue(self, record: Record) -> bool:
        context = self._context
        delay = timers.JOURNAL_LAG if record.machine == context.journal.name else timers.OBSERVER_SILENT
        return not context.others or context.timers.over(self._path, record.id, delay)

    def _load_texts(self, snapshot: Snapshot, exists: bool) -> bool:
        """Those that the planner needs. False if one of them has yet to arrive."""
        document, replica, like = self._document, snapshot.replica, snapshot.own_data or b""
        snapshot.closed = document.closed if snapshot is not self._plain or self._context.is_store_private else 0
        is_removed = replica.role is Role.WITHDRAWN or not exists
        is_own_file = snapshot.linked if replica.role is Role.RELEASED else replica.attach is Attach.MIRROR
        try:
            if is_own_file and not (is_removed or self._is_respelt(snapshot)):  # noqa: SIM102
                if replica.view or snapshot.linked or not document.holds(snapshot.data, document.merged):
                    snapshot.wanted = document.content(document.merged, like)
            if (replica.view or (is_removed and snapshot.data is not None)) and replica.role is not Role.RELEASED:
                document.regain(snapshot.data or b"", snapshot.state.version)
                snapshot.previous = document.past_content(snapshot.state.version, like)
            if snapshot.wanted and (replica.view or (can_combine(self._path) and snapshot is not self._plain)):
                document.keep_here()  # the next save is read against it, however late that comes
            if is_removed and snapshot.found and replica.role is not Role.RELEASED:
                snapshot.remainder = remainder_of(self._context, document, snapshot)
        except ContentMissing:
            return False
        if self._path == layout.MANIFEST and snapshot is self._plain and exists:
            is_locked = isinstance(snapshot.found, Found) and snapshot.found.is_read_only
            if data := snapshot.wanted or (not is_locked and snapshot.data):
                snapshot.wanted = with_key(document, data)
        return True

    def _is_respelt(self, snapshot: Snapshot) -> bool:
        """It holds the present text in a spelling of its own. Two machines may each have recorded that text."""
        document, state = self._document, snapshot.state
        if not state.respelt or state.respelt != state.digest:
            return False
        return document.holds(document.past_content(state.version), document.merged)

    def _flaw(self) -> NotText | None:
        document = self._document
        return flaw_in(decode(document.content(document.merged) or b"")[0]) if layout.is_markdown(self._path) else None

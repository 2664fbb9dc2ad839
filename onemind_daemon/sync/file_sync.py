"""One look at one shared file. Its batch calls the public methods in their order here."""

import contextlib
import os
import sys
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from onemind_daemon.disk import reading, sharing
from onemind_daemon.disk.door import Keep, Overtaken
from onemind_daemon.disk.reading import Found
from onemind_daemon.errors import Problem
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Stamp, digest_of
from onemind_daemon.store import layout, machine_files
from onemind_daemon.store.erasure import erase_forgotten
from onemind_daemon.store.originals import Originals
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.store.rescue import RESCUED
from onemind_daemon.store.settings import Attach
from onemind_daemon.store.summarising import summarise
from onemind_daemon.sync import timers
from onemind_daemon.sync.apply import Intent, apply
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.excerpt import Excerpt
from onemind_daemon.sync.layout import parking
from onemind_daemon.sync.layout.mounts import kind_of_standstill
from onemind_daemon.sync.layout.placement import Placement
from onemind_daemon.sync.layout.views import Rendered
from onemind_daemon.sync.observe.file import FileObserver
from onemind_daemon.sync.observe.held_back import list_for_review
from onemind_daemon.sync.observe.restore_traces import note_folders, notice_before_change
from onemind_daemon.sync.open_files import LINGER_S
from onemind_daemon.sync.plan import (
    Change,
    InStep,
    LinkFile,
    Observation,
    RemoveCopy,
    RemoveFile,
    SetMode,
    Step,
    WriteFile,
)
from onemind_daemon.sync.policy import unsharing
from onemind_daemon.sync.policy.admission import owners_of, unenforceable
from onemind_daemon.sync.policy.code_gate import CodeGate
from onemind_daemon.sync.policy.forgetting import scrub_replica
from onemind_daemon.sync.proof import keep_of_copy, keep_of_replica
from onemind_daemon.sync.replica import Replica, Role, Snapshot
from onemind_daemon.sync.timers import Wait


class FileSync:
    def __init__(self, context: Context, placement: Placement, path: str, copies: set[Path]) -> None:
        self.path, self._context, self._placement, self._copies = path, context, placement, copies
        self._document = context.journal.document(path)
        self.displaces: set[str] = set()
        """Other files that must first give up a location that this one is to have."""
        self.swapped: dict[Path, Keep] = {}
        """The replicas beside which something may lie aside, from this look or from a crash."""
        self.found_late_write = False
        self._intents: list[Intent] = []
        self._copies_to_remove: list[RemoveCopy] = []
        placement.projects.check(path)
        known = context.states.of(path)
        replicas, strays = placement.replicas(path, known)
        if context.journal.machine.was_cloned and not layout.project_in(path):  # an agent may have several
            known = _inherited(replicas, [known[location] for location in strays]) | known
        snapshots = [self._snapshot(replica, known) for replica in (placement.plain(path), *replicas)]
        self._plain, self._snapshots = snapshots[0], [snapshot for snapshot in snapshots if not snapshot.blocked]
        self._behind = {snapshot.replica.location for snapshot in snapshots}
        """The replicas that are not known to be in step."""
        for location in strays:
            context.states.forget(location)
        self._observer = FileObserver(context, self._document, snapshots, placement.manifest, copies)

    def _snapshot(self, replica: Replica, known: dict[Path, ReplicaState]) -> Snapshot:
        state = known.get(replica.location) or parking.unpark(self._context, self._document, replica) or ReplicaState()
        if excerpt := self._excerpt(replica, state):
            replica = replace(replica, view=excerpt, attach=Attach.MIRROR)
        if state.cut and replica.role is Role.WORKSPACE and not replica.is_private:
            replica = parking.rejoining(self._document, replica, state.cut)
        snapshot = Snapshot(replica, state, excerpt=excerpt)
        snapshot.state.agent = replica.agent
        is_there = self._context.online if replica.role is Role.PLAIN else self._placement.reachable(replica)
        snapshot.blocked = not is_there or (os.name == "nt" and layout.windows_forbids(self.path))
        is_new = replica.role is not Role.PLAIN and replica.location not in known
        if is_new and (occupant := self._context.states.at(replica.location)):
            self.displaces.add(occupant[0])
            snapshot.blocked = True
        return snapshot

    def _excerpt(self, replica: Replica, state: ReplicaState) -> Excerpt | None:
        adapter, document = replica.adapter, self._document
        if not (adapter and replica.top_name and isinstance(document, LineDocument)) or _has_partial_view(replica):
            return None
        room = adapter.room_for(replica.root, replica.relative) if replica.attach is Attach.MIRROR else None
        if (replica.is_leaving and replica.is_private) or (room is None and not state.is_excerpt):
            return None
        room = sys.maxsize if room is None else room  # it was given one under other settings, and is made whole
        brought = partial(Originals(self._context.home.originals).brought, replica.agent, replica.relative)
        names = self._placement.manifest.names_of(replica.agent)
        return Excerpt(replica.view, document, state, room, adapter.search_tool, names, brought)

    def observe(self, edited_here: bool) -> Observation:
        for snapshot in (snapshot for snapshot in self._snapshots if snapshot.state.pending):
            self.swapped[snapshot.replica.location] = keep_of_replica(self._context, self._document, snapshot)
        return self._observer.observe(self._snapshots, edited_here, uncleared=list(self.swapped))

    def prepare(self, steps: list[Step]) -> None:
        """Notes the plan in the database. No file changes until that is committed."""
        context = self._context
        if skill := layout.skill_of(self.path):
            context.code.touched.add(skill)
        for step in steps:
            match step:
                case Change(snapshot) if skill and self._waits_for_a_yes(snapshot):
                    pass
                case Change():
                    self._intend(step)
                case InStep(snapshot):
                    self._note_in_step(snapshot)
                case RemoveCopy():
                    self._copies_to_remove.append(step)
                case Wait():
                    context.timers.renew(self.path, step)
                case Problem():
                    context.report(self.path, step.path, step.message, step.remedy)
        for snapshot in self._snapshots:
            self._save(snapshot)
            if snapshot.forgotten and not snapshot.blocked:
                self._behind.discard(snapshot.replica.location)
            elif snapshot.replica.location in self.swapped and not snapshot.blocked:
                context.timers.wake(self.path, 0)  # its changes wait until what the crash left is cleared

    def _waits_for_a_yes(self, snapshot: Snapshot) -> bool:
        """A link is replaced at once, since through it any change would get in."""
        space = self._placement.workspaces.get(snapshot.replica.agent)
        gate = space and snapshot.replica.role is Role.WORKSPACE and CodeGate.of(self._context, space)
        return bool(gate and not snapshot.linked and gate.holds(self.path))

    def _intend(self, change: Change) -> None:
        context, document, snapshot, action = self._context, self._document, change.snapshot, change.action
        keep = keep_of_replica(context, document, snapshot, action.data if isinstance(action, WriteFile) else b"")
        notice_before_change(context, snapshot.replica)
        context.door.clear(snapshot.replica.location, keep)  # a leftover would pass for what this change displaces
        mtime_ns = int(context.clock.now() * 1e9)
        if snapshot is self._plain and isinstance(action, WriteFile):
            # Sync clients let the later time win, and miss a change that keeps both time and size.
            if isinstance(snapshot.found, Found):
                mtime_ns = max(mtime_ns, snapshot.found.mtime_ns + 2 * 10**6)
            document.announce(Stamp(digest_of(action.data), mtime_ns))
        self._intents.append(intent := Intent(snapshot, action, document.merged, mtime_ns, keep))
        snapshot.state.pending = intent.pending
        if snapshot.excerpt and isinstance(action, WriteFile):
            snapshot.excerpt.note(document.merged, action.data)
        if isinstance(action, WriteFile):
            self._report_refusals(snapshot, action.data)
            snapshot.note_part(snapshot.data or action.data, action.data)  # after a crash it may hold either
        if isinstance(action, SetMode):
            self._note_in_step(snapshot)

    def _report_refusals(self, snapshot: Snapshot, data: bytes) -> None:
        replica = snapshot.replica
        if replica.adapter and replica.top_name and not replica.is_leaving:
            for problem in replica.adapter.refusals(replica.location, replica.relative, data, snapshot.wanted or b""):
                self._context.report(self.path, problem.path, problem.message, problem.remedy)

    def _note_in_step(self, snapshot: Snapshot) -> None:
        replica, state, document = snapshot.replica, snapshot.state, self._document
        self._behind.discard(replica.location)
        note_folders(replica, state)
        if replica.is_leaving:
            snapshot.forgotten = True
            parking.park(self._context, document, snapshot, snapshot.data, state.version)
            self._note_if_left_in_store(replica)
        elif snapshot.linked:
            self._note_link(snapshot)
        elif document.merged.heads and (state.is_overtaken or not document.same(state.version, document.merged)):
            state.received(document.merged, self._context.clock.now())
        if snapshot.excerpt and snapshot.data is not None:
            snapshot.excerpt.note(state.version, snapshot.data)
        if replica.view and not replica.is_leaving:
            state.view, state.cut = replica.view.key_for(snapshot.data or b""), None
        self._report_refusals(snapshot, snapshot.data or b"")
        if state.withholding and isinstance(replica.view, Rendered) and not replica.view.is_private:
            message = "An addition looks like a secret, or spells out a local value, so it stays on this machine."
            remedy = "Give it a name with `onemind placeholder set NAME VALUE`, and write {NAME} in its place."
            self._context.report(self.path, replica.location, message, remedy)
        if isinstance(replica.view, Rendered) and (obstacle := replica.view.obstacle(snapshot.wanted)):
            self._context.report(self.path, replica.location, *obstacle.args)  # its own edit has added the name

    def _note_if_left_in_store(self, replica: Replica) -> None:
        """A machine's own file that was shared before it was known for one. `status` names it while it is there."""
        space, path = self._placement.workspaces.get(replica.agent), self.path
        if replica.role is Role.RELEASED and space and (relative := space.adapter.place_of(path)):  # noqa: SIM102
            if machine_files.is_named_as_one(path) or space.is_machine_file(path, relative):
                self._context.journal.note_left_in_store(path)

    def _note_link(self, snapshot: Snapshot) -> None:
        snapshot.follow(self._plain)
        replica, owners = snapshot.replica, owners_of(self._document, self._placement.manifest)
        if owners and replica.agent not in owners:
            self._context.report(self.path, replica.location, *unenforceable(replica.agent, owners[0]))

    @property
    def writes_plain(self) -> bool:
        return any(intent.snapshot is self._plain for intent in self._intents)

    @property
    def replaces_something(self) -> bool:
        return bool(self._copies_to_remove or self.swapped) or any(intent.snapshot.found for intent in self._intents)

    def apply_to_mirrors(self) -> None:
        for intent in self._intents:
            if not intent.snapshot.replica.has_many_writers:
                self._carry_out(intent)

    def apply_to_the_rest(self, plain_allowed: bool) -> None:
        """The plain file, the links that lead to it, and its conflict copies."""
        plain_is_right = True
        for intent in (intent for intent in self._intents if intent.snapshot.replica.has_many_writers):
            if intent.snapshot is self._plain:
                plain_is_right = self._carry_out(intent, plain_allowed)
            elif not isinstance(intent.action, LinkFile):
                self._carry_out(intent)
            elif self._carry_out(intent, plain_is_right):
                self._note_link(intent.snapshot)
        if self._intents:
            self._read_late_writes()
        for copy in self._copies_to_remove if plain_is_right else ():
            self._remove_copy(copy)

    def _read_late_writes(self) -> None:
        before = self._document.merged
        for snapshot in self._snapshots:
            if snapshot.linked and snapshot.replica.attach is Attach.SYMLINK:
                snapshot.follow(self._plain)
            self._observer.late_writes.read_displaced(snapshot)
        self.found_late_write = before != self._document.merged

    def _remove_copy(self, copy: RemoveCopy) -> None:
        context = self._context
        keep = keep_of_copy(context, self._document, self._observer.versions_of_copies[copy.location])
        try:
            context.door.remove(copy.location, copy.found, keep)
        except Overtaken:
            context.timers.wake(self.path, 0.05)
        except OSError as error:
            self._report_unchanged(copy.location, error, self._plain.replica)
        else:
            context.log("merged conflict copy", path=self.path, copy=copy.location.name)
            self._copies.discard(copy.location)

    def _carry_out(self, intent: Intent, allowed: bool = True) -> bool:
        snapshot, before, had = intent.snapshot, intent.snapshot.data, intent.snapshot.state.version
        if done := allowed and self._try(intent):
            self._behind.discard(snapshot.replica.location)
            note_folders(snapshot.replica, snapshot.state)
            snapshot.forgotten = snapshot.replica.is_leaving
            loses_own_text = isinstance(intent.action, RemoveFile) and snapshot.state.withholding
            if snapshot.forgotten or loses_own_text:
                parking.park(self._context, self._document, snapshot, before, had)
            if loses_own_text and not snapshot.forgotten:
                message = "It was deleted or renamed elsewhere, and held text that had stayed here."
                self._context.tell(Problem(str(snapshot.replica.location), message, RESCUED))
        else:
            self._behind.add(snapshot.replica.location)
            snapshot.signature = None
        return done

    def _try(self, intent: Intent) -> bool:
        context, state, replica = self._context, intent.snapshot.state, intent.snapshot.replica
        location = replica.location
        try:
            if self._observer.name_clashes and reading.is_spelt_otherwise(replica.root, location):
                raise Overtaken  # by a namesake in the same batch
            self.swapped[location] = intent.keep
            done = apply(context, intent, self._plain)
        except Overtaken:
            context.timers.wake(self.path, 0.002)
            if context.door.has_left_gap(location):
                self.swapped.pop(location, None)
                return False  # it stays pending, as after a crash
        except BlockingIOError:
            if context.timers.over(self.path, (location, "lock"), timers.LOCK_HELD):
                message = f"{location.name} has been locked by the framework for a long time."
                context.report(self.path, location, message, "Restart the framework.")
        except OSError as error:
            self._report_unchanged(location, error, replica)
            self.swapped.pop(location, None)
            if not context.door.abandon(location):
                return False  # it stays pending, so that the next look inspects what lies aside
        else:
            context.log(intent.action.verb, path=self.path, location=str(location), agent=replica.agent)
            state.pending = None
            return done
        state.pending = None
        return False

    def _report_unchanged(self, location: Path, error: OSError, replica: Replica) -> None:
        if sharing.is_violation(error):
            self._context.held_open[location] = self.path
            return
        message = f"{location.name} could not be changed: {reading.reason_of(error)}. Nothing was lost."
        remedy = "Remove the cause; OneMind tries again by itself."
        self._context.report(self.path, location, message, remedy, kind_of_standstill(error, replica))

    def record(self) -> None:
        context, document = self._context, self._document
        if self.found_late_write:
            context.timers.wake(self.path, 0)
        owners = owners_of(document, self._placement.manifest)
        for snapshot in self._snapshots:
            if owners and snapshot.data is not None and not snapshot.replica.has_many_writers:
                context.door.label(snapshot.replica.location, owner=owners[0], version=snapshot.state.digest)
            self._save(snapshot)
        self._report_name()
        if self._placement.manifest.ignores(self.path) and not layout.project_in(self.path):
            context.journal.note_ignored(self.path, is_in_history=any(unsharing.texts_in(document)))
        is_open = self._behind or self.found_late_write or document.undecided() or document.disputes.unflagged()
        if not any(snapshot.blocked for snapshot in self._snapshots):
            list_for_review(context, document, self._snapshots, self._placement.manifest)
        summarise(context.journal, document, settled=not is_open and self.path not in context.problems)
        if document.forgets:
            erase_forgotten(context.journal, document)
        context.journal.renew_checkpoint(document)
        context.open_files.expire(self.path)
        if not context.timers.hurry and context.open_files.lingers(self.path):
            context.timers.wake(self.path, LINGER_S / 10)

    def _report_name(self) -> None:
        context, path = self._context, self.path
        if self._document.holds(None, self._document.merged):
            for other in context.journal.namesakes(path) if context.journal.has(path) else ():
                context.timers.wake(other, 0)  # this one has just gone, which ends their clash
            return
        if layout.windows_forbids(path):
            context.report(path, path, "Windows forbids this name, so no machine with Windows gets it.", "Rename it.")
        for other in context.journal.namesakes(path)[:1]:
            message = f"Only case or Unicode form tells this from {other}, so macOS and Windows get one of the two."
            context.report(path, path, message, "Rename one of them.")

    def _save(self, snapshot: Snapshot) -> None:
        replica, state = snapshot.replica, snapshot.state
        has_past = state.digest or state.version.heads or state.pending or state.missed
        if snapshot.forgotten or not (has_past or snapshot.linked):
            self._context.states.forget(replica.location)
        else:
            self._context.states.put(replica.location, self.path, snapshot.signature, state)

    def tidy(self) -> None:
        """Only after `record` was committed: what lies aside is in the journal by then."""
        door = self._context.door
        for location, keep in list(self.swapped.items()):
            if location not in self._observer.late_writes.unread:
                with contextlib.suppress(OSError):  # the next full pass tries again
                    door.clear(location, keep)
                    del self.swapped[location]
        if door.group and isinstance(self._plain.found, Found):  # it may have been written straight into the store
            door.open_to_group(self._plain.replica.location, layout.is_for_all_users(self.path))
        for snapshot in self._snapshots:
            if snapshot.replica.location not in self._behind:
                scrub_replica(self._context, snapshot)
        for copy in self._copies_to_remove:
            door.prune(copy.location.parent, self._placement.store)
        for replica in (intent.snapshot.replica for intent in self._intents if isinstance(intent.action, RemoveFile)):
            door.prune(replica.location.parent, replica.root / replica.location.relative_to(replica.root).parts[0])


def _has_partial_view(replica: Replica) -> bool:
    """Such a view keeps to the framework's room by itself. A replica that is leaving has another in its place."""
    view = replica.adapter and replica.adapter.view(replica.relative, replica.agent)
    return bool(view and view.is_partial)


def _inherited(replicas: list[Replica], strays: list[ReplicaState]) -> dict[Path, ReplicaState]:
    """A copied home may lie elsewhere. Its files keep their past, but one that was not copied is no deletion."""
    return {
        replica.location: ReplicaState(
            version=old.version, trail=old.trail, has_written=old.has_written, view=old.view, shown=old.shown
        )
        for replica in replicas
        for old in strays
        if replica.role is Role.WORKSPACE and replica.agent == old.agent
    }

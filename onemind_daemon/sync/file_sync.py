"""One look at one shared file: observe, plan, apply, record."""

import os
from itertools import filterfalse
from pathlib import Path

from onemind_daemon.adapters.base import ViewObstacle
from onemind_daemon.disk import reading, writing
from onemind_daemon.disk.reading import Found
from onemind_daemon.disk.writing import Swap
from onemind_daemon.merge.document import ContentMissing
from onemind_daemon.merge.records import Record, Stamp, digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.erasure import erase_forgotten
from onemind_daemon.store.settings import Attach
from onemind_daemon.sync import timers
from onemind_daemon.sync.apply import Change, Overtaken, apply
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.placement import Placement
from onemind_daemon.sync.observe.observer import Observer
from onemind_daemon.sync.open_files import LINGER_S
from onemind_daemon.sync.plan import Action, LinkFile, RemoveFile, SetMode, WriteFile, describe, plan
from onemind_daemon.sync.policy import personas
from onemind_daemon.sync.policy.admission import unenforceable
from onemind_daemon.sync.replica import Replica, ReplicaState, Role, Sighting


class Visit:
    def __init__(self, context: Context, placement: Placement, path: str, copies: set[Path]) -> None:
        self.path = path
        self.changes: list[Change] = []
        self.displaces: set[str] = set()
        """Other files that must first give up a location that this one is to have."""
        self._context, self._placement, self._copies = context, placement, copies
        self._document = context.journal.document(path)
        self._known = context.states.of(path)
        self.found_late_write = False
        self._settled, self._name_clashes = True, False
        self._merged_copies: dict[Path, Found] = {}
        self.swaps: dict[Path, Swap] = {}
        """Those that this visit made, or that a crash cut short."""
        self._plain = self._sighting(placement.plain(path))
        self._plain.blocked |= not context.online
        replicas, strays = placement.replicas(path, self._known)
        self._sightings = [self._plain, *map(self._sighting, replicas)]
        for location in strays:
            context.states.forget(location)
        self._observer = Observer(context, self._document, self._plain, self._sightings[1:], placement.manifest)
        self._observer.has_copies = bool(copies)

    def _sighting(self, replica: Replica) -> Sighting:
        sighting = Sighting(replica, self._known.get(replica.location) or ReplicaState(replica.agent))
        sighting.state.agent = replica.agent
        sighting.blocked = os.name == "nt" and layout.windows_forbids(self.path)
        if replica.role is Role.PLAIN:
            return sighting
        if replica.location not in self._known and (occupant := self._context.states.at(replica.location)):
            self.displaces.add(occupant[0])
            sighting.blocked = True
        sighting.blocked |= not self._placement.reachable(replica)
        return sighting

    def observe(self, wrote_here: bool) -> None:
        context, document = self._context, self._document
        self._sightings, unreachable = [s for s in self._sightings if not s.blocked], self._sightings
        self._settled = len(self._sightings) == len(unreachable)
        ignored = self._placement.manifest.ignores(self.path)
        for sighting in self._sightings:
            if sighting.state.pending and not context.dry_run:
                self.swaps[sighting.replica.location] = Swap(sighting.replica.location, context.tag)
            if ignored and sighting is self._plain:
                found = reading.look(sighting.replica.location)
                sighting.found, sighting.forgotten = found if isinstance(found, Found) else None, True
            else:
                self._observer.observe(sighting)
        for location in sorted(self._copies) if context.online and not ignored else ():
            if found := self._observer.conflict_copy(location):
                self._merged_copies[location] = found
        self._observer.capturer.wrote_here |= wrote_here
        document.review(list(filter(self._journal_is_overdue, document.undecided())))
        gate = self._observer.capturer.gate
        for write in filter(self._journal_is_overdue, document.disputes.unflagged()):
            gate.flag(write)
        gate.keep_team_header()
        personas.unblend(context, document)
        self._settled &= not (document.undecided() or document.disputes.unflagged())

    def _journal_is_overdue(self, record: Record) -> bool:
        context = self._context
        delay = timers.JOURNAL_LAG if record.machine == context.journal.name else timers.OBSERVER_SILENT
        return not context.others or context.waits.over(self.path, record.id, delay)

    def plan(self) -> None:
        plain_will_match = False
        for sighting in self._sightings:
            self._settled &= not sighting.blocked
            if sighting.blocked or sighting.forgotten:
                continue
            try:
                action = plan(self._document, sighting, self._plain)
            except ContentMissing:
                self._settled = False
                continue
            except ViewObstacle as obstacle:
                self._context.report(self.path, sighting.replica.location, *obstacle.args)
                continue
            if self.writes_plain and sighting.replica.attach is Attach.HARDLINK:
                action = action or self._new_hard_link(sighting)
            waiting = action and not self._is_due(sighting, action, plain_will_match)
            plain_will_match |= sighting is self._plain and not waiting
            if waiting:
                self._settled = False
            elif action:
                self._intend(sighting, action)
            if action is None or isinstance(action, SetMode):
                self._note_in_step(sighting)
        for sighting in self._sightings:
            self._save(sighting)

    def _new_hard_link(self, sighting: Sighting) -> Action | None:
        """Writing the plain file is about to break this link."""
        return LinkFile(hard=True) if sighting.linked and isinstance(self.changes[0].action, WriteFile) else None

    def _is_due(self, sighting: Sighting, action: Action, plain_will_match: bool) -> bool:
        """The waits only limit conflict copies: convergence does not depend on them."""
        context = self._context
        if sighting.replica.location in self.swaps:
            context.waits.wake(self.path, 0)  # what a crash left aside must be committed and cleared first
            return False
        if isinstance(sighting.found, Found) and sighting.found.in_flux:
            # Its writer would go on writing into a file that no longer has a name.
            if context.waits.over(self.path, (sighting.replica.location, "open"), timers.SAVE_IN_PROGRESS):
                message = "A program holds this file open for writing, so updates to it wait."
                context.report(self.path, sighting.replica.location, message, "Close it there. Its own writes travel.")
            return False
        if sighting.name_is_taken:
            return False
        if isinstance(action, LinkFile):
            return plain_will_match
        if sighting is not self._plain or not context.others:
            return True
        if self._observer.capturer.wrote_here or context.waits.running(self.path, "local change"):
            return context.waits.over(self.path, "local change", timers.LOCAL_CHANGE)
        if self._document.undecided():
            return False
        calm = context.waits.over(self.path, (self._document.merged, sighting.state.digest), timers.quiet(context.rank))
        return context.waits.over(self.path, "starved", timers.STARVED) or calm

    def _intend(self, sighting: Sighting, action: Action) -> None:
        context, document = self._context, self._document
        swap = Swap(sighting.replica.location, context.tag)
        if not context.dry_run:
            swap.finish()  # a leftover would pass for what this swap displaced
            if isinstance(action, RemoveFile) and sighting.state.withholding and sighting.data:
                rescued = context.originals.rescue(sighting.replica.location, sighting.data)
                context.log("rescued", path=self.path, copy=str(rescued))
        mtime_ns = int(context.clock.now() * 1e9)
        if sighting is self._plain and isinstance(action, WriteFile):
            # Sync clients let the later time win, and miss a change that keeps both time and size.
            if isinstance(sighting.found, Found):
                mtime_ns = max(mtime_ns, sighting.found.mtime_ns + 2 * 10**6)
            document.announce(Stamp(digest_of(action.data), mtime_ns))
        change = Change(sighting, action, document.merged, mtime_ns, swap)
        sighting.state.pending = change.intent
        self.changes.append(change)

    def _note_in_step(self, sighting: Sighting) -> None:
        replica, state, document = sighting.replica, sighting.state, self._document
        if replica.role in (Role.WITHDRAWN, Role.RELEASED):
            sighting.forgotten = True
        elif sighting.linked:
            self._observer.follow_plain(sighting)
            self._warn_of_link(replica)
        elif document.history.records and not document.same(state.version, document.merged):
            state.received(document.merged, self._context.clock.now())
        if replica.view:
            state.view = replica.view.key
        if state.withholding and replica.view and not replica.view.is_private:
            message = "An addition looks like a secret, or spells out a local value, so it stays on this machine."
            remedy = "Give it a placeholder in machine_identity.json, and write that in its place."
            self._context.report(self.path, replica.location, message, remedy)

    def _warn_of_link(self, replica: Replica) -> None:
        if (owners := self._observer.capturer.gate.owners) and replica.agent not in owners:
            self._context.report(self.path, replica.location, *unenforceable(replica.agent, owners[0]))

    @property
    def writes_plain(self) -> bool:
        return any(change.sighting is self._plain for change in self.changes)

    @property
    def replaces_something(self) -> bool:
        return bool(self._merged_copies or self.swaps) or any(change.sighting.found for change in self.changes)

    def apply_to_mirrors(self) -> None:
        """First, since agents wait for them, and they need not wait for the journal to be published."""
        self._name_clashes = bool(self.changes and self._context.journal.namesakes(self.path))
        for change in filter(_is_for_a_mirror, self.changes):
            if not self._carry_out(change):
                self._settled, change.sighting.signature = False, None

    def apply_to_the_rest(self, plain_allowed: bool) -> None:
        context = self._context
        plain_failed = False
        for change in filterfalse(_is_for_a_mirror, self.changes):
            sighting = change.sighting
            is_plain, is_link = sighting is self._plain, isinstance(change.action, LinkFile)
            if (is_plain and not plain_allowed) or (is_link and plain_failed) or not self._carry_out(change):
                plain_failed |= is_plain
                self._settled, sighting.signature = False, None
            elif is_link:
                self._observer.follow_plain(sighting)
                self._warn_of_link(sighting.replica)
        if self.changes and not context.dry_run:
            before = self._document.merged
            for sighting in self._sightings:
                if sighting.linked and sighting.replica.attach is Attach.SYMLINK:
                    self._observer.follow_plain(sighting)
                self._observer.late_writes.read_displaced(sighting)
            self.found_late_write = before != self._document.merged
        for location, found in self._merged_copies.items():
            context.log("merged conflict copy", path=self.path, copy=location.name)
            if not context.dry_run and not writing.remove_if_unchanged(location, found.status):
                context.waits.wake(self.path, 0.05)
            else:
                self._copies.discard(location)

    def _carry_out(self, change: Change) -> bool:
        context, sighting = self._context, change.sighting
        location = sighting.replica.location
        try:
            if self._name_clashes and reading.is_spelt_otherwise(sighting.replica.root, location):
                raise Overtaken  # by a namesake in the same batch
            if not context.dry_run:
                self.swaps[location] = change.swap
                apply(context, change, self._plain)
        except Overtaken:
            sighting.state.pending = None
            context.waits.wake(self.path, 0.002)
            return False
        except BlockingIOError:
            sighting.state.pending = None
            if context.waits.over(self.path, (location, "lock"), timers.LOCK_HELD):
                message = f"{location.name} has been locked by the framework for a long time."
                context.report(self.path, location, message, "Restart the framework.")
            return False
        except OSError as error:
            message = f"{location.name} could not be changed: {reading.reason_of(error)}. Nothing was lost."
            context.report(self.path, location, message, "Remove the cause; OneMind tries again by itself.")
            if self.swaps.pop(location).abandon():
                sighting.state.pending = None
            return False
        context.log(describe(change.action), path=self.path, location=str(location), agent=sighting.replica.agent)
        sighting.forgotten = sighting.replica.role in (Role.WITHDRAWN, Role.RELEASED)
        return True

    def record(self) -> None:
        context, document = self._context, self._document
        if self.found_late_write:
            self._settled = False
            context.waits.wake(self.path, 0)
        owners = self._observer.capturer.gate.owners
        for sighting in self._sightings:
            if owners and sighting.data is not None and not (sighting.replica.has_many_writers or context.dry_run):
                writing.label(sighting.replica.location, owner=owners[0], version=sighting.state.digest)
            self._save(sighting)
        self._report_name()
        context.journal.summarise(document, self._settled and self.path not in context.problems)
        if document.forgets and not context.dry_run:
            erase_forgotten(context.journal, document)
        context.pins.expire(self.path)
        if not context.waits.hurry and context.pins.lingers(self.path):
            context.waits.wake(self.path, LINGER_S / 10)

    def _report_name(self) -> None:
        context, path = self._context, self.path
        if self._document.holds(None, self._document.merged):
            for other in context.journal.namesakes(path) if context.journal.has(path) else ():
                context.waits.wake(other, 0)  # this one has just gone, which ends their clash
            return
        if layout.windows_forbids(path):
            context.report(path, path, "Windows forbids this name, so no machine with Windows gets it.", "Rename it.")
        for other in context.journal.namesakes(path)[:1]:
            message = f"Only case or Unicode form tells this from {other}, so macOS and Windows get one of the two."
            context.report(path, path, message, "Rename one of them.")

    def _save(self, sighting: Sighting) -> None:
        state = sighting.state
        blank = not (state.digest or state.version.heads or state.pending or sighting.linked)
        if blank or sighting.forgotten:
            self._context.states.forget(sighting.replica.location)
        else:
            self._context.states.save(sighting)

    def tidy(self) -> None:
        """Only after `record` was committed: what lay aside is in the journal by then."""
        if self._context.dry_run:
            return
        for swap in self.swaps.values():
            swap.finish()
        for location in self._merged_copies:
            writing.prune_empty_folders(location.parent, self._placement.store, spare_top=False)
        for change in self.changes:
            if isinstance(change.action, RemoveFile):
                writing.prune_empty_folders(change.sighting.replica.location.parent, change.sighting.replica.root)


def _is_for_a_mirror(change: Change) -> bool:
    return not change.sighting.replica.has_many_writers

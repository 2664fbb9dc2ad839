"""One step of syncing. It is all that the daemon does; a command's pass is the same step, in a hurry."""

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from onemind_daemon.errors import Problem, Standstill
from onemind_daemon.local.setup import Setup
from onemind_daemon.store import layout
from onemind_daemon.store.progress import Progress
from onemind_daemon.sync import manifest_edits, open_channels, out_of_reach, renaming, timers
from onemind_daemon.sync.agenda import Agenda
from onemind_daemon.sync.batch import BATCH, Batches, changing_places
from onemind_daemon.sync.code_review import list_waiting_code
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout import digests, given_notes
from onemind_daemon.sync.layout.mounts import check_store, check_workspace
from onemind_daemon.sync.layout.placement import Placement
from onemind_daemon.sync.layout.workspace import Workspace
from onemind_daemon.sync.observe.scan import Scanner, TooMany
from onemind_daemon.sync.pace import Outdated, Pace, Stopped, Superseded
from onemind_daemon.sync.policy import incidents
from onemind_daemon.sync.policy.budget import Budget
from onemind_daemon.sync.policy.forgetting import check_records
from onemind_daemon.sync.policy.personas import end_first_run
from onemind_daemon.sync.policy.retention import expire_daily
from onemind_daemon.sync.shared_settings import put_back_entries
from onemind_daemon.sync.skills.kept_lines import return_kept_lines
from onemind_daemon.sync.skills.renames import Renames, with_rules_for
from onemind_daemon.sync.skills.skill_sync import SkillSync
from onemind_daemon.sync.skills.support import SupportSync
from onemind_daemon.sync.skills.swaps import noticing_swaps
from onemind_daemon.sync.sweep import Sweep
from onemind_daemon.sync.upgrade import refresh_plugins, tell_of_shared_digests, tell_what_was_closed

_MOST_ROUNDS = 400
_MOST_IN_PASSING = 4 * BATCH
"""Files that an agent's call syncs although it has not asked for them."""
_ASK_AGAIN_S = 0.5


class Loop:
    def __init__(self, setup: Setup, context: Context) -> None:
        self.setup, self.context, self.placement = setup, context, Placement(setup, context)
        self._scanner = Scanner(context, self.placement)
        self.pace = Pace(setup, context, self.placement)
        context.breathe = self.pace.breathe
        around = partial(noticing_swaps, context, self.placement)
        self._files = Batches(context, self.placement, self._scanner.copies, self.pace, self._between_batches, around)
        self.agenda = Agenda(self.placement, self._scanner)
        self._sweep = Sweep(setup, context, self.placement)
        self._made_full_pass = False
        self.is_brief = False
        """Somebody waits for a few files, so a backlog that turns up is left for the daemon or for `sync`."""
        self.is_outdated = False
        self._files.tidy_after_crash()
        context.database.commit()

    def hurry(self, hints: Iterable[Path] | None) -> None:
        """Steps without the write delays, until nothing more is due."""
        context = self.context
        context.timers.hurry = True
        try:
            self.step(hints)
            for _ in range(_MOST_ROUNDS):
                if (pause := context.timers.next_in()) is None:
                    break
                context.clock.sleep(pause)
                self.step(())
            self.finish()
        finally:
            self.pace.end()
            context.timers.hurry = False
            context.surveys.clear()
            context.cuts.clear()

    def step(self, hints: Iterable[Path] | None) -> None:
        context, agenda = self.context, self.agenda
        if hints is None:
            agenda.make_full_pass()
        hints = agenda.thinned(hints or ())
        try:
            if self.pace.attendant and (self.pace.is_led_elsewhere() or context.database.changed_elsewhere()):
                self._stand_by(hints)
            else:
                self._step(hints)
        except (Stopped, Superseded, Outdated) as interruption:
            # All was committed at the pause. Whatever was noted on the way out may be stale.
            context.database.roll_back()
            self.pace.end()
            if isinstance(interruption, Outdated):
                self.is_outdated = True
                raise
            self._take_up_new_rules()
            agenda.begin_again()
            context.timers.wake(None, 0)
        if agenda.has_backlog:
            context.timers.wake(None, _ASK_AGAIN_S if self.pace.is_led_elsewhere() else 0)
        self.commit()
        if context.timers.next_in() != 0:
            self.pace.end()

    def _step(self, hints: set[Path]) -> None:
        agenda = self.agenda
        agenda.begin([*self.context.timers.due(), *out_of_reach.released(self.context)])
        self._look_around(hints)
        if is_full_pass := agenda.is_full_pass and self._find_everything():
            self._make_full_pass()
        else:
            agenda.add_hints(hints)
            self._carry_out()
        self._sweep.carry_out(retry=is_full_pass)
        if out_of_reach.report(self.context):
            agenda.make_full_pass()
            self.context.timers.wake(None, 0)
        self._publish_soon()
        if not (self.is_brief or agenda.has_backlog):
            Budget(self.context).keep(self.placement.manifest, is_full_pass)
        if self._made_full_pass and not (agenda.has_backlog or self.context.timers.has_waiting_file()):
            incidents.close_all(self.context)

    def _find_everything(self) -> bool:
        """False if that is more than a brief call has time for."""
        if not (self.is_brief and self.pace.is_led_elsewhere()):
            digests.note_unshared_sources(self.context, self.placement.workspaces.values(), None)
            digests.follow_access(self.context, self.placement.workspaces.values())
            given_notes.find_notes_to_take_back(self.context, self.placement.workspaces.values())
            with contextlib.suppress(TooMany):
                self.agenda.add_everything(at_most=_MOST_IN_PASSING if self.is_brief else math.inf)
                return True
        self.agenda.leave_backlog()
        return False

    def _look_around(self, hints: set[Path]) -> None:
        """At all that says where files belong."""
        self._read_store([hint for hint in hints if hint.is_relative_to(self.placement.store)])
        if open_channels.may_have_changed(self.context, hints) or not self.placement.workspaces:
            self._adopt_manifest()
        self._check_workspaces()
        digests.note_unshared_sources(self.context, self.placement.workspaces.values(), hints)

    def _check_workspaces(self) -> None:
        self.placement.projects.look_afresh()
        for space in self.placement.workspaces.values():
            space.look_afresh()
            space.reachable, came_back = check_workspace(self.context, space.agent)
            if came_back:
                self.placement.projects.note_return(space)
                self.agenda.make_full_pass()

    def _between_batches(self) -> None:
        context, attendant = self.context, self.pace.attendant
        self._publish_soon()  # or the next command would have to
        self.pace.pause()
        if not attendant:
            return
        if (hints := attendant.news()) is None:
            self.agenda.make_full_pass()
        if not {context.home.identity, context.home.agents}.isdisjoint(hints or ()):
            context.database.commit()
            self.pace.require_same_settings()
        for space in self.placement.workspaces.values():
            if upgraded := space.upgraded_skills():  # the next look around forgets them
                self.agenda.add_skills(space.name, upgraded)
        manifest = self.placement.manifest
        # A skill's files and its place in the workspaces are worked out together.
        self._serve_small_edits(self.agenda.thinned(hints or ()), with_skills=not context.round.has_skills)
        if self.placement.manifest != manifest:
            context.database.commit()
            raise Superseded

    def _stand_by(self, hints: set[Path]) -> None:
        """A command is making a long pass. The daemon makes its own after that, and finds little left to do."""
        self.agenda.make_full_pass()
        if self.pace.catch_up():
            self.placement.forget_workspaces()
        self._serve_small_edits(hints, with_skills=False)
        self._publish_soon()
        self.context.timers.wake(None, _ASK_AGAIN_S)

    def _serve_small_edits(self, hints: set[Path], with_skills: bool) -> None:
        agenda, due = self.agenda, self.context.timers.due()
        under_way, agenda.paths = agenda.paths, {subject for subject in due if isinstance(subject, str)}
        with self.pace.undivided():
            self._look_around(hints)
            others = {subject for subject in due if not isinstance(subject, str)}
            self._files.sync(agenda.small_edits(hints, agenda.paths | others, with_skills))
        agenda.paths = under_way

    def finish(self) -> None:
        """Publishes what is waiting, and takes a last look at displaced files."""
        lingering = self.context.open_files.lingering()
        for start in range(0, len(lingering), BATCH):  # without a pause, since the daemon may be stopping
            self._files.sync(lingering[start : start + BATCH])
        self._files.publish()
        self.context.database.commit()

    def in_batches(self, paths: Sequence[str]) -> Iterator[str]:
        for done, path in enumerate(paths):
            if done and not done % BATCH:
                self.pace.lead(Progress(done, len(paths)))
                try:
                    self.pace.pause()
                except Superseded:
                    self._take_up_new_rules()
            yield path

    def _take_up_new_rules(self) -> None:
        self.placement.forget_workspaces()
        self._adopt_manifest()
        self._check_workspaces()

    def commit(self) -> None:
        if self._made_full_pass:  # otherwise there are problems that this loop has not met
            problems = self.problems()
            self.context.database.note("problems", [each for each in problems if not isinstance(each, Standstill)])
            self.context.database.note("standstills", [each for each in problems if isinstance(each, Standstill)])
        self.context.database.commit()

    def problems(self) -> list[Problem]:
        found = [problem for problems in self.context.problems.values() for problem in problems]
        return list(dict.fromkeys([*self.setup.problems, *found]))

    def edit_manifest(self, change: Callable[[dict[str, Any]], object], agent: str = "") -> None:
        manifest_edits.edit(self.context, change, agent)
        self._files.edited_here.add(layout.MANIFEST)
        self.context.timers.wake(layout.MANIFEST, 0)
        self._adopt_manifest()

    def _read_store(self, hints: list[Path]) -> None:
        """Other machines' records, and then the manifest, since it says where files belong."""
        context, agenda, store = self.context, self.agenda, self.placement.store
        at_the_top = any(hint.parent == store for hint in hints)
        concerns_format = store / layout.MANIFEST in hints or any(h.is_relative_to(store / layout.OWN) for h in hints)
        if check_store(context, store, thorough=agenda.is_full_pass or concerns_format):
            agenda.make_full_pass()
        arrived = context.journal.read_store() if context.online and (agenda.is_full_pass or hints) else set()
        if arrived and not self._made_full_pass:
            if context.timers.hurry and self.pace.is_led_elsewhere():
                arrived &= {layout.MANIFEST}  # the others stay unsettled, and that pass comes to them
            else:
                agenda.make_full_pass()
        self._files.edited_here |= (scrubbed := check_records(context, retry=True))
        self._files.edited_here |= (copies_after_all := self._scanner.lookalikes.reconsider(arrived))
        agenda.paths |= arrived | scrubbed | copies_after_all
        if any(hint.parent.name == "blobs" for hint in hints):
            agenda.paths.update(context.journal.unsettled())  # one of them may have been waiting for that content
        if agenda.is_full_pass or at_the_top or layout.MANIFEST in agenda.paths:
            self._read_manifest()

    def _read_manifest(self) -> None:
        agenda, names = self.agenda, [layout.MANIFEST]
        if agenda.is_full_pass and self.context.online:
            names = [file.name for file in self.placement.store.glob("manifest*")]  # with its conflict copies
        if self._scanner.store(names) or self._is_starting or layout.MANIFEST in agenda.paths:
            agenda.paths.discard(layout.MANIFEST)
            self._files.sync([layout.MANIFEST])
        self._adopt_manifest()

    @property
    def _is_starting(self) -> bool:
        """A daemon opens the busiest files at its start, so that later edits in place are known as such."""
        return not self._made_full_pass and not self.context.timers.hurry

    def _adopt_manifest(self) -> None:
        manifest = manifest_edits.in_force(self.context)
        if renaming.follow(self.context, manifest):
            self._files.edited_here.add(layout.MANIFEST)
            self.context.timers.wake(layout.MANIFEST, 0)
            self.placement.forget_workspaces_of_earlier_names()
            manifest = manifest_edits.in_force(self.context)
        if open_channels.close_agents(self.context, manifest):
            self._files.edited_here.add(layout.MANIFEST)
            manifest = manifest_edits.in_force(self.context)
        if self.placement.adopt(manifest, self.context):
            self.agenda.make_full_pass()
        self.agenda.paths.update(self.placement.resized(self.context))

    def _make_full_pass(self) -> None:
        spaces = self.placement.workspaces.values()
        if self._is_starting:
            self.agenda.paths.update(filter(self.context.journal.has, layout.TOP_FILES))
        self._made_full_pass = True
        self._files.tidy_leftovers()
        self._carry_out(is_full_pass=True)
        given_notes.note_who_has_notes(self.context, spaces)
        digests.report_those_kept_in(self.context, spaces)
        self._end_first_runs()
        put_back_entries(self.context, spaces)
        refresh_plugins(self.context, spaces)
        if self.context.was_upgraded:
            tell_what_was_closed(self.context, spaces, self.placement.store)
            tell_of_shared_digests(self.context, spaces)
            self.context.was_upgraded = False
        expire_daily(self.context, self.placement.store)
        self.context.journal.shed_long_histories()

    def _carry_out(self, is_full_pass: bool = False) -> None:
        files, agenda = self._files, self.agenda
        files.sync(agenda.paths)
        if layout.MANIFEST in agenda.paths:
            self._adopt_manifest()
        came_or_went, files.came_or_went = files.came_or_went, set()
        files.sync({each for path in came_or_went for each in changing_places(path)})
        if any(path.endswith(layout.PERSONA_FILES) for path in came_or_went):
            self._end_first_runs()
        skills = {name for path in came_or_went if (name := layout.skill_of(path)) and path == layout.skill_file(name)}
        if skills and self.context.online:
            self._carry_rules_over(skills)
        to_mirror = [self._sync_skills(space, skills) for space in self.placement.workspaces.values()]
        files.sync(set().union(*to_mirror))  # once, for all the workspaces that get them
        if came_or_went or any(to_mirror) or is_full_pass:
            spaces = (space for space in self.placement.workspaces.values() if space.reachable)
            files.sync({path for space in spaces for path in return_kept_lines(self.context, space)})
        self.placement.projects.note_folders()
        list_waiting_code(self.context, self.placement.workspaces.values())
        if files.came_or_went or agenda.is_full_pass:
            self.context.timers.wake(None, 0)

    def _carry_rules_over(self, came_or_went: set[str]) -> None:
        """Before any agent can be given a renamed skill, with the files in it that were ignored."""
        if space := next(iter(self.placement.workspaces.values()), None):
            for old, new in Renames(self.context, space, self.placement.store).with_rules().items():
                if not came_or_went.isdisjoint((old, new)):
                    self.edit_manifest(with_rules_for(old, new))

    def _end_first_runs(self) -> None:
        for space in (space for space in self.placement.workspaces.values() if space.reachable):
            end_first_run(self.context, space.agent)

    def _sync_skills(self, space: Workspace, came_or_went: set[str]) -> set[str]:
        """Returns the files that are yet to be mirrored."""

        def sync_files(skills: Iterable[str]) -> None:
            self._files.sync(self._scanner.files_of_skills(space, skills))

        if changed := came_or_went | space.switched_skills() | space.upgraded_skills():
            self.agenda.add_skills(space.name, changed)
        is_due, to_mirror = space.name in self.agenda.skills, []
        if is_due and space.reachable:
            skills = SkillSync(self.context, space, self.placement.store, sync_files, self.edit_manifest)
            # Another process's pass may have paused with the framework's lock in hand. It sees to these skills too.
            to_mirror = skills.sync(self.agenda.skills[space.name], waits_for_lock=not self.pace.is_led_elsewhere())
        if (is_due or any(map(layout.skill_of, self.agenda.paths))) and space.reachable:
            SupportSync(self.context, space, sync_files).sync()
        return self._scanner.files_of_skills(space, to_mirror)

    def _publish_soon(self) -> None:
        """A short wait gathers a burst of edits into one journal file."""
        context, subject = self.context, ("publish",)
        context.timers.begin(subject)
        if context.online and context.journal.has_outbox() and context.timers.over(subject, None, timers.PUBLISH):
            self._files.publish()
        context.timers.end(subject)

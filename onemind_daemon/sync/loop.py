"""One step of syncing. It is all that the daemon does; a command's pass is the same step, in a hurry."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from onemind_daemon.errors import Problem, Standstill
from onemind_daemon.local.setup import Setup
from onemind_daemon.store import layout
from onemind_daemon.sync import manifest_edits, open_channels, renaming, timers
from onemind_daemon.sync.agenda import Agenda
from onemind_daemon.sync.batch import Batches, changing_places
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout import given_notes
from onemind_daemon.sync.layout.mounts import check_store, check_workspace
from onemind_daemon.sync.layout.placement import Placement
from onemind_daemon.sync.layout.workspace import Workspace
from onemind_daemon.sync.observe.scan import Scanner
from onemind_daemon.sync.policy.forgetting import check_records
from onemind_daemon.sync.policy.personas import end_first_run
from onemind_daemon.sync.policy.retention import expire_daily
from onemind_daemon.sync.skills.apply import SkillSync
from onemind_daemon.sync.skills.kept_lines import return_kept_lines
from onemind_daemon.sync.skills.renames import Renames, with_rules_for
from onemind_daemon.sync.sweep import Sweep
from onemind_daemon.sync.upgrade import refresh_plugins, tell_what_was_closed

_MOST_ROUNDS = 400


class Loop:
    def __init__(self, setup: Setup, context: Context) -> None:
        self.setup, self.context, self.placement = setup, context, Placement(setup)
        self._scanner = Scanner(context, self.placement)
        self._files = Batches(context, self.placement, self._scanner.copies)
        self.agenda = Agenda(self.placement, self._scanner)
        self._sweep = Sweep(setup, context, self.placement)
        self._made_full_pass = False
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
            context.timers.hurry = False
            context.surveys.clear()
            context.cuts.clear()

    def step(self, hints: Iterable[Path] | None) -> None:
        context, agenda = self.context, self.agenda
        if hints is None:
            agenda.make_full_pass()
        agenda.begin(context.timers.due())
        hints = set(hints or ())
        self._read_store([hint for hint in hints if hint.is_relative_to(self.placement.store)])
        if open_channels.may_have_changed(context, hints):
            self._adopt_manifest()
        for space in self.placement.workspaces.values():
            space.look_afresh()
            space.reachable, came_back = check_workspace(context, space.agent)
            if came_back:
                agenda.make_full_pass()
        if is_full_pass := agenda.is_full_pass:
            self._make_full_pass()
        else:
            agenda.add_hints(hints)
            self._carry_out()
        self._sweep.carry_out(retry=is_full_pass)
        self._publish_soon()
        self.commit()

    def finish(self) -> None:
        """Publishes what is waiting, and takes a last look at displaced files."""
        self._files.sync(self.context.open_files.lingering())
        self._files.publish()
        self.context.database.commit()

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
        if context.online and (agenda.is_full_pass or hints):
            agenda.paths |= (arrived := context.journal.read_store())
            if arrived and not self._made_full_pass:
                agenda.make_full_pass()
        self._files.edited_here |= (scrubbed := check_records(context, retry=True))
        agenda.paths |= scrubbed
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
        given_notes.find_notes_to_take_back(self.context, spaces)
        self.agenda.add_everything()
        if self._is_starting:
            self.agenda.paths.update(filter(self.context.journal.has, layout.TOP_FILES))
        self._made_full_pass = True
        self._carry_out(is_full_pass=True)
        given_notes.note_who_has_notes(self.context, spaces)
        self._end_first_runs()
        refresh_plugins(self.context, spaces)
        if self.context.was_upgraded:
            tell_what_was_closed(self.context, spaces, self.placement.store)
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
        if space.name not in self.agenda.skills or not space.reachable:
            return set()
        skills = SkillSync(self.context, space, self.placement.store, sync_files, self.edit_manifest)
        return self._scanner.files_of_skills(space, skills.sync(self.agenda.skills[space.name]))

    def _publish_soon(self) -> None:
        """A short wait gathers a burst of edits into one journal file."""
        context, subject = self.context, ("publish",)
        context.timers.begin(subject)
        if context.online and context.journal.has_outbox() and context.timers.over(subject, None, timers.PUBLISH):
            self._files.publish()
        context.timers.end(subject)

"""The engine. `step` is all that the daemon does; a command's pass is the same step, in a hurry."""

import contextlib
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from onemind_daemon.disk import system
from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.merge.document import Document
from onemind_daemon.store import layout
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.database import Database
from onemind_daemon.store.home import Home
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync import manifest_edits, timers
from onemind_daemon.sync.agenda import Agenda
from onemind_daemon.sync.batch import Files
from onemind_daemon.sync.context import Context, Log, silent
from onemind_daemon.sync.layout.mounts import check_workspace
from onemind_daemon.sync.layout.placement import Placement
from onemind_daemon.sync.layout.workspace import SkillBook, Workspace, book_key
from onemind_daemon.sync.observe.scan import Scanner
from onemind_daemon.sync.open_files import MOST_PINS
from onemind_daemon.sync.policy.retention import expire_daily
from onemind_daemon.sync.reader import Reader
from onemind_daemon.sync.setup import Setup, check_format, check_store
from onemind_daemon.sync.skills.apply import Skills

_MOST_ROUNDS = 400


class Engine:
    """Hold the home's work lock around every use."""

    def __init__(self, home: Home, clock: Clock | None = None, log: Log = silent, dry_run: bool = False) -> None:
        self.home, self.setup = home, Setup(home)
        check_format(self.setup.identity.store)
        system.allow_open_files(16 * MOST_PINS)
        identity, database = self.setup.identity, Database(home.database)
        database.rehearsing = dry_run
        try:
            self.context = Context.of(home, identity, database, clock or Clock(), log)
            self.files = Files(self.context)
            self.files.tidy_after_crash(identity.store)
            database.commit()
        except BaseException:
            database.close()  # or its open transaction would lock the next engine out
            raise
        self.placement = Placement(self.setup, home)
        self._scanner = Scanner(self.context, self.placement, self.files.copies)
        self._full_pass_due = True
        self._made_full_pass = False
        self.pins_at_start = True
        """Whether to open the busiest files, so that later edits in place are known as such. No use to a command."""

    def close(self) -> None:
        self.context.pins.close()
        self.context.database.close()

    def renewed(self) -> "Engine":
        """A fresh engine in place of this one, still watching the files that this one displaced."""
        context = self.context
        context.database.close()
        successor = Engine(self.home, context.clock, context.log)
        context.journal.hand_over(successor.context.journal)
        context.pins.hand_over(successor.context.pins)
        context.pins.close()
        for path in successor.context.pins.lingering():
            successor.context.waits.wake(path, 0)
        return successor

    def is_outdated(self, hints: Iterable[Path] | None) -> bool:
        """Whether the settings or the database were changed from outside, so that a new engine is needed."""
        database = self.context.database
        if database.was_replaced() or database.changed_elsewhere():
            return True
        if hints is not None and {self.home.identity, self.home.agents}.isdisjoint(hints):
            return False
        return vars(Setup(self.home)) != vars(self.setup)

    def sync(self) -> None:
        """One full pass that skips the write delays, and sees everything through."""
        with self._hurried():
            self.step(None)

    def catch_up(self, paths: Collection[str]) -> None:
        """In place of `sync`, when only the manifest and these files need be current. Mostly it scans no folder."""
        store, journal = self.placement.store, self.context.journal
        # Only a scan tells a deleted file from one that a sync client renamed to a conflict copy.
        self._full_pass_due = any(journal.has(path) and not (store / path).exists() for path in paths)
        self.spread(paths, hints=[store / layout.MANIFEST, store / layout.MACHINES])

    def join(self) -> None:
        """Enters the store, whatever state it is in. Files that it lacks are placed there, not taken as deleted."""
        context, identity = self.context, self.setup.identity
        context.journal.machine.show_card(identity.store, identity.machine, [])
        context.database.note("card", context.journal.machine.id)
        context.journal.segments.take_on_missing()
        context.states.forget_missing(identity.store)
        self.sync()
        if not context.journal.has(layout.MANIFEST) and layout.MANIFEST not in context.problems:
            self.edit_manifest(lambda content: None)

    def require_store(self) -> None:
        if not self.context.online:
            problem = self.context.problems["store"][0]
            raise Refusal(problem.message, problem.remedy)

    def require_manifest(self) -> None:
        for problem in self.context.problems.get(layout.MANIFEST, ()):
            raise Refusal(problem.message, "Correct it, then try again. Nothing was changed.")

    def document(self, path: str) -> Document:
        """For a command or a tool to read or change."""
        if self.placement.manifest.ignores(path):
            raise Refusal(f"The manifest ignores {path}. Nothing was changed.", "Change `ignore` in manifest.json.")
        return self.context.journal.document(path)

    def forget_agent(self, agent: Agent) -> None:
        database = self.context.database
        for location in self.context.states.signatures(agent.folder):
            self.context.states.forget(Path(location))
        database.note(book_key(agent), SkillBook(adopted=False))
        database.commit()

    def finish(self) -> None:
        """Publishes what is waiting, and takes a last look at displaced files."""
        self.files.reconcile(self.placement, self.context.pins.lingering())
        self.files.publish()
        self.context.database.commit()

    def spread(self, paths: Iterable[str], hints: Iterable[Path] = ()) -> None:
        """Brings the replicas of files that a command has changed in the journal into step."""
        with self._hurried():
            for path in paths:
                self.context.waits.wake(path, 0)
            self.step(hints)

    def edit_manifest(self, change: Callable[[dict[str, Any]], object]) -> None:
        """Call `sync` first, so that the manifest is current."""
        self.require_manifest()
        with self._hurried():
            self._edit_manifest(change)
            self.step(())

    @contextlib.contextmanager
    def _hurried(self) -> Iterator[None]:
        context = self.context
        context.waits.hurry = True
        try:
            yield
            for _ in range(_MOST_ROUNDS):
                if (pause := context.waits.next_in()) is None:
                    break
                context.clock.sleep(pause)
                self.step(())
            self.finish()
        finally:
            context.waits.hurry = False

    def step(self, hints: Iterable[Path] | None) -> None:
        """Looks at the hinted locations and at what is due; at everything if `hints` is None."""
        context, store = self.context, self.placement.store
        self._full_pass_due |= hints is None
        hints = set(hints or ())
        in_store = [hint for hint in hints if hint.is_relative_to(store)]
        thorough = self._full_pass_due or any(hint.is_relative_to(store / layout.OWN) for hint in in_store)
        self._full_pass_due |= check_store(context, self.setup.identity, thorough)
        agenda = Agenda(self.placement, self._scanner, context.waits.due())
        if context.online and (self._full_pass_due or in_store):
            agenda.paths |= (arrived := context.journal.read_store())
            self._full_pass_due |= bool(arrived) and not self._made_full_pass
        if self._full_pass_due or layout.MANIFEST in agenda.paths or any(hint.parent == store for hint in in_store):
            self._read_manifest(agenda)
        for space in self.placement.workspaces.values():
            space.reachable, came_back = check_workspace(context, space.agent)
            self._full_pass_due |= came_back
        if self._full_pass_due:
            self._make_full_pass(agenda)
        else:
            agenda.add_hints(hints)
            self._carry_out(agenda)
        self._publish_soon()
        if self._made_full_pass:  # otherwise there are problems that this engine has not met
            context.database.note("problems", self.problems())
        context.database.commit()

    def problems(self) -> list[Problem]:
        found = [problem for problems in self.context.problems.values() for problem in problems]
        return list(dict.fromkeys([*self.setup.problems, *found]))

    def report(self, subject: str, problems: list[Problem]) -> None:
        """For those who work beside the engine."""
        self.context.problems[subject] = problems
        self.context.database.note("problems", self.problems())
        self.context.database.commit()

    def reader(self) -> Reader:
        return Reader(self.home, self.setup, self.context.database)

    @property
    def _is_pinning(self) -> bool:
        return self.pins_at_start and not self._made_full_pass

    def _read_manifest(self, agenda: Agenda) -> None:
        """Before all else, since it says where files belong."""
        has_copies = self._full_pass_due and self.context.online
        names = [file.name for file in self.placement.store.glob("manifest*")] if has_copies else [layout.MANIFEST]
        if self._scanner.store(names) or self._is_pinning or layout.MANIFEST in agenda.paths:
            agenda.paths.discard(layout.MANIFEST)
            self.files.reconcile(self.placement, [layout.MANIFEST])
        self._adopt_manifest()

    def _adopt_manifest(self) -> None:
        self._full_pass_due |= self.placement.adopt(manifest_edits.in_force(self.context), self.context)

    def _edit_manifest(self, change: Callable[[dict[str, Any]], object]) -> None:
        manifest_edits.edit(self.context, change)
        self.files.edited_here.add(layout.MANIFEST)
        self.context.waits.wake(layout.MANIFEST, 0)
        self._adopt_manifest()

    def _make_full_pass(self, agenda: Agenda) -> None:
        agenda.add_everything()
        if self._is_pinning:
            agenda.paths.update(filter(self.context.journal.has, layout.TOP_FILES))
        self._full_pass_due, self._made_full_pass = False, True
        self._carry_out(agenda)
        expire_daily(self.context)

    def _carry_out(self, agenda: Agenda) -> None:
        files, placement = self.files, self.placement
        files.reconcile(placement, agenda.paths)
        if layout.MANIFEST in agenda.paths:
            self._adopt_manifest()
        came_or_went, files.came_or_went = files.came_or_went, set()
        # An agent's own version of a file takes the place of the shared one, and gives it back.
        own = {path for path in came_or_went if path.startswith("agents/") and path.split("/")[-1] in layout.TOP_FILES}
        files.reconcile(placement, own | {path.split("/")[-1] for path in own})
        skills = {name for path in came_or_went if (name := layout.skill_of(path)) and path == layout.skill_file(name)}
        to_mirror = set()
        for space in placement.workspaces.values():
            if changed := skills | space.switched_skills():
                agenda.add_skills(space.name, changed)
            if space.name in agenda.skills and space.reachable:
                to_mirror |= self._reconcile_skills(space, agenda.skills[space.name])
        files.reconcile(placement, to_mirror)
        if files.came_or_went or self._full_pass_due:
            self.context.waits.wake(None, 0)

    def _reconcile_skills(self, space: Workspace, names: set[str] | None) -> set[str]:
        """Returns the files that are yet to be mirrored."""

        def visit(skills: Iterable[str]) -> None:
            self.files.reconcile(self.placement, self._scanner.files_of_skills(space, skills))

        def switch(switches: dict[str, bool]) -> None:
            self._edit_manifest(manifest_edits.switch_skills(space.name, switches))

        skills = Skills(self.context, space, self.placement.store, visit, switch)
        skills.reconcile(names)
        return self._scanner.files_of_skills(space, skills.to_mirror)

    def _publish_soon(self) -> None:
        """A short wait gathers a burst of edits into one journal file."""
        context, subject = self.context, ("publish",)
        context.waits.begin(subject)
        if context.online and context.journal.has_outbox() and context.waits.over(subject, None, timers.PUBLISH):
            self.files.publish()
        context.waits.end(subject)

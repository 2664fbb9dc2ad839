"""The engine. `step` is all that the daemon does; a command's pass is the same step, in a hurry."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.disk import system
from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.database import Database
from onemind_daemon.store.home import Home
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync import manifest_edits, waits
from onemind_daemon.sync.context import Context, Log, silent
from onemind_daemon.sync.files import Files
from onemind_daemon.sync.mounts import check_workspace
from onemind_daemon.sync.pins import MOST_PINS
from onemind_daemon.sync.placement import Placement
from onemind_daemon.sync.reader import Reader
from onemind_daemon.sync.retention import expire_daily
from onemind_daemon.sync.scan import Scanner
from onemind_daemon.sync.setup import Setup, check_format, check_store
from onemind_daemon.sync.shares import Shares
from onemind_daemon.sync.skills import Skills, book_key, subject_of
from onemind_daemon.sync.workspace import SkillBook, Workspace

_MOST_ROUNDS = 400


@dataclass
class _Work:
    """What one step has to look at."""

    paths: set[str] = field(default_factory=set)
    skills: dict[str, set[str] | None] = field(default_factory=lambda: defaultdict(set))
    """By agent: the names of skills, or None for all."""

    def add_skills(self, agent: str, names: Iterable[str]) -> None:
        if (known := self.skills[agent]) is not None:
            known.update(names)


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
        self.placement = Placement(identity.store, Manifest(), {}, {})
        self._enabled: dict[str, tuple[str, ...]] = {}
        self._manifest_adopted = False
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
        database.note(book_key(agent.name, agent.folder), SkillBook(adopted=False))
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
        hints = None if hints is None or self._full_pass_due else set(hints)
        journal_changed = hints is None or any(hint.is_relative_to(store / "_onemind") for hint in hints)
        if check_store(context, self.setup.identity, journal_changed):
            hints = None
        work = _Work()
        for subject in context.waits.due():
            if isinstance(subject, str):
                work.paths.add(subject)
            elif isinstance(subject, tuple) and subject[0] == "skills":
                work.skills[subject[1]] = None
        if context.online and (hints is None or any(hint.is_relative_to(store) for hint in hints)):
            work.paths |= (arrived := context.journal.read_store())
            if arrived and not self._made_full_pass:
                hints = None
        if hints is None or layout.MANIFEST in work.paths or any(hint.parent == store for hint in hints):
            hints = None if self._read_manifest(work, hints is None) else hints
        if not self._check_workspaces():
            hints = None
        if hints is None:
            self._scan_everything(work)
        else:
            self._scan_hints(work, hints)
        self._carry_out(work)
        if hints is None:
            expire_daily(context)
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

    def _read_manifest(self, work: _Work, full: bool) -> bool:
        """Returns True if it changed where files belong."""
        changed = self._scanner().store([layout.MANIFEST] if not full else self._manifest_and_copies())
        if self._is_pinning or changed or layout.MANIFEST in work.paths:
            work.paths.discard(layout.MANIFEST)
            self.files.reconcile(self.placement, [layout.MANIFEST])
        return self._adopt_manifest()

    def _manifest_and_copies(self) -> list[str]:
        return [file.name for file in self.placement.store.glob("manifest*")] if self.context.online else []

    def _adopt_manifest(self) -> bool:
        context, setup, placement = self.context, self.setup, self.placement
        manifest = manifest_edits.in_force(context)
        if self._manifest_adopted and manifest == placement.manifest:
            return False
        placement.manifest, self._manifest_adopted = manifest, True
        for agent in setup.agents:
            if agent.name not in placement.workspaces:
                book = context.database.fact(book_key(agent.name, agent.folder), SkillBook, SkillBook())
                placement.workspaces[agent.name] = Workspace(
                    agent, ADAPTERS[agent.framework], manifest, context.journal, book
                )
                self._enabled[agent.name] = manifest.entry(agent.name).skills
            placement.workspaces[agent.name].manifest = manifest
        placement.shares, context.problems["shares"] = Shares(
            setup.identity, setup.agents, manifest, self.home.root
        ).resolve()
        access = {agent.name: manifest.entry(agent.name).access for agent in setup.agents}
        rules = digest_of(
            msgspec.json.encode(
                [setup.identity, setup.agents, access, manifest.ignore, manifest.shares, manifest.owners]
            )
        )
        if changed := rules != context.database.fact("rules", str, ""):
            context.database.execute("UPDATE files SET settled = 0")
            context.database.execute("UPDATE replicas SET signature = ?", msgspec.json.encode(None))
            context.database.note("rules", rules)
        return changed

    def _edit_manifest(self, change: Callable[[dict[str, Any]], object]) -> None:
        manifest_edits.edit(self.context, change)
        self.files.edited_here.add(layout.MANIFEST)
        self.context.waits.wake(layout.MANIFEST, 0)
        self._full_pass_due |= self._adopt_manifest()

    def _check_workspaces(self) -> bool:
        """Returns False if one has come back."""
        unchanged = True
        for space in self.placement.workspaces.values():
            space.reachable, came_back = check_workspace(self.context, space.agent)
            unchanged &= not came_back
        return unchanged

    def _scanner(self) -> Scanner:
        return Scanner(self.context, self.placement, self.files.copies)

    def _scan_everything(self, work: _Work) -> None:
        context, scanner = self.context, self._scanner()
        for subject in [subject for subject in context.problems if isinstance(subject, tuple) and subject[0] == "scan"]:
            del context.problems[subject]
        work.paths |= scanner.store() | scanner.shares() | set(context.journal.unsettled())
        if self._is_pinning:
            work.paths |= {name for name in layout.TOP_FILES if context.journal.has(name)}
        for space in self.placement.workspaces.values():
            work.paths |= scanner.workspace(space)
            work.skills[space.name] = None
        self._full_pass_due, self._made_full_pass = False, True

    def _scan_hints(self, work: _Work, hints: set[Path]) -> None:
        scanner, placement = self._scanner(), self.placement
        in_store = _relative(hints, placement.store)
        work.paths |= scanner.store(in_store)
        if any(hint == share or hint in share.parents for share in placement.shares for hint in hints):
            work.paths |= scanner.shares()
        for space in placement.workspaces.values():
            inside = _relative(hints, space.folder)
            below = [area for area in space.adapter.areas if area.rpartition("/")[0] in inside]
            work.paths |= scanner.workspace(space, [*filter(space.adapter.path_at, inside), *below])
            for area, *rest in (hint.split("/") for hint in inside):
                if area == layout.SKILLS and not rest:
                    work.skills[space.name] = None
                elif area == space.adapter.switches_file or (
                    area == layout.SKILLS and rest[1:] in ([], [layout.SKILL_FILE])
                ):
                    work.add_skills(space.name, rest[:1])

    def _carry_out(self, work: _Work) -> None:
        files, placement = self.files, self.placement
        files.reconcile(placement, work.paths)
        if layout.MANIFEST in work.paths and self._adopt_manifest():
            self._full_pass_due = True
            self.context.waits.wake(None, 0)
        came_or_went, files.came_or_went = files.came_or_went, set()
        # An agent's own version of a file takes the place of the shared one, and gives it back.
        own = {path for path in came_or_went if path.startswith("agents/") and path.split("/")[-1] in layout.TOP_FILES}
        files.reconcile(placement, own | {path.split("/")[-1] for path in own})
        skills = {
            skill for path in came_or_went if (skill := layout.skill_of(path)) and path == layout.skill_file(skill)
        }
        to_mirror = set()
        for space in placement.workspaces.values():
            enabled, before = placement.manifest.entry(space.name).skills, self._enabled[space.name]
            if changed := skills if enabled is before else skills | (set(enabled) ^ set(before)):
                work.add_skills(space.name, changed)
            if space.name in work.skills and space.reachable:
                to_mirror |= self._reconcile_skills(space, work.skills[space.name])
        files.reconcile(placement, to_mirror)
        if files.came_or_went:
            self.context.waits.wake(None, 0)

    def _reconcile_skills(self, space: Workspace, names: set[str] | None) -> set[str]:
        """Returns the files that are yet to be mirrored."""

        def visit(skills: Iterable[str]) -> None:
            self.files.reconcile(self.placement, self._files_of(space, skills))

        skills = Skills(self.context, space, self.placement.store, visit, partial(self._switch_skills, space))
        skills.reconcile(None if subject_of(space) in self.context.problems else names)
        self._enabled[space.name] = self.placement.manifest.entry(space.name).skills
        return self._files_of(space, skills.to_mirror)

    def _files_of(self, space: Workspace, skills: Iterable[str]) -> set[str]:
        folders = [f"{layout.SKILLS}/{name}" for name in skills]
        paths = self._scanner().workspace(space, folders)
        for folder in folders:
            paths.update(self.context.journal.files(folder))
            paths.update(path for path, _ in self.context.states.signatures(space.folder / folder).values())
        return paths

    def _switch_skills(self, space: Workspace, switches: dict[str, bool]) -> None:
        self._edit_manifest(manifest_edits.switch_skills(space.name, switches))

    def _publish_soon(self) -> None:
        """A short wait gathers a burst of edits into one journal file."""
        context, subject = self.context, ("publish",)
        context.waits.begin(subject)
        if context.online and context.journal.has_outbox() and context.waits.over(subject, None, waits.PUBLISH):
            self.files.publish()
        context.waits.end(subject)


def _relative(hints: set[Path], root: Path) -> list[str]:
    inside = (hint.relative_to(root) for hint in hints if root in hint.parents)
    return [hint.as_posix() for hint in inside if all(map(layout.is_content, hint.parts))]

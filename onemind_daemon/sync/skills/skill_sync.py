"""Keeps one workspace's skills as the manifest lists them, and carries the agent's own changes back."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from onemind_daemon.adapters.base import Switches
from onemind_daemon.disk import reading, system
from onemind_daemon.disk.reading import ABSENT
from onemind_daemon.errors import Problem
from onemind_daemon.store import layout, skill_folders
from onemind_daemon.store.manifest import Access
from onemind_daemon.store.review_items import new_skills_of
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Workspace, book_key
from onemind_daemon.sync.manifest_edits import keep_in_folder, note_installed, switch_skills
from onemind_daemon.sync.skills import plan
from onemind_daemon.sync.skills.apply import Applier, EditManifest
from onemind_daemon.sync.skills.distilling import Distiller
from onemind_daemon.sync.skills.linked import LinkedSkills
from onemind_daemon.sync.skills.observe import SkillObserver
from onemind_daemon.sync.skills.plan import Action, Mirror, Step
from onemind_daemon.sync.skills.renames import Renames, under_new_name, with_rules_for
from onemind_daemon.sync.skills.rivals import Rivals
from onemind_daemon.sync.skills.switching import Switching
from onemind_daemon.sync.timers import SkillsOf, Wait


class SkillSync:
    def __init__(
        self,
        context: Context,
        space: Workspace,
        store: Path,
        sync_files: Callable[[Iterable[str]], None],
        edit_manifest: EditManifest,
    ) -> None:
        """`sync_files` brings the files of the named skills into step."""
        self._context, self._space, self._sync_files, self._edit_manifest = context, space, sync_files, edit_manifest
        self._folder, self._store = space.folder / layout.SKILLS, store
        self._book, self._subject = space.skills, SkillsOf(space.name)
        self._observer, self._distiller = SkillObserver(context, space, store), Distiller(context, space)
        self._renames = Renames(context, space, store)
        self._linked, self._rivals = LinkedSkills(context, space, sync_files), Rivals(context, space)
        self._prepare(None)

    def sync(self, names: set[str] | None, waits_for_lock: bool) -> list[str]:
        """Looks at the named skills, or at all. Returns those whose files are yet to be mirrored."""
        context, space = self._context, self._space
        context.timers.begin(self._subject)
        was_waiting = context.problems.pop(self._subject, None) or context.timers.waited(self._subject).since
        if was_waiting or not self._book.adopted or not space.access.gets_memory:
            names = None  # any of them may be the cause
        try:
            if system.link_target(self._folder):
                remedy = "Run `onemind agent add` again, which replaces it with a real folder."
                context.report(self._subject, self._folder, "skills is a link, and is left alone.", remedy)
                return []
            with space.adapter.switches(space.folder, context.door, context.rescue) as switches:
                self._prepare(switches)
                self._give(self._take(self._observer.unsettled() if names is None else names))
            self._note_those_from_hubs(self._book.placed if names is None else names)
            self._rivals.settle()
            self._linked.follow()
            if context.online:
                context.journal.note_held_back(new_skills_of(space.name), list(self._observer.held.values()))
        except BlockingIOError:
            if waits_for_lock and context.timers.over(self._subject, "lock", timers.LOCK_HELD):
                message = f"{space.adapter.switches_file} has been locked by the framework for a long time."
                context.report(self._subject, space.folder, message, "Restart the framework.")
        except OSError as error:
            message = f"The skills of {space.name} could not be updated: {reading.reason_of(error)}."
            context.report(self._subject, error.filename or self._folder, message, "Remove the cause.")
        finally:
            self._save()
            space.note_skills_in_step()
            context.timers.end(self._subject)
        return self._applier.to_mirror

    def _prepare(self, switches: Switches | None) -> None:
        """The framework's switches exist only under its lock."""
        context, space, observer, renames = self._context, self._space, self._observer, self._renames
        self._switching = Switching(context, space, switches, observer, renames) if switches else None
        self._applier = Applier(
            context, space, self._store, observer, renames, self._distiller, self._switching, self._edit_manifest
        )

    def _take(self, names: set[str]) -> set[str]:
        """Carries what the agent did into the store. Returns the skills that need a look after that."""
        book, space = self._book, self._space
        is_listed = space.manifest.entry(space.name).listed_skills is not None
        toggled = self._switching.read() if self._switching else {}
        self._expect_renames(names)
        names = {*names, *self._observer.renamed.values()}
        released = self._stage(plan.releases, names)
        if deleted := self._applier.choices:  # committed along with their files, which forget that they were ever there
            self._switch()
        self._sync_files(released)
        self._take_over_links(names)
        if not book.adopted:
            self._distiller.note_adoption(skill_folders.skills_in(space.folder))
        self._applier.choices = toggled | deleted
        joined = self._stage(plan.joins, names)
        names, book.adopted = {*names, *self._applier.choices, *joined}, True
        if self._applier.choices or not is_listed:
            self._switch()
        self._save()
        self._sync_files(joined)
        names |= self._finish_renames(names)
        self._sync_files(self._distiller.mark())
        return names

    def _note_those_from_hubs(self, names: Iterable[str]) -> None:
        """In the manifest, since their files must stay as the hub wrote them."""
        space, book = self._space, self._book
        is_heard = space.access is Access.FULL  # any other agent speaks only for a skill that it has just brought
        folders = {*(map(book.folder_of, names) if is_heard else ()), *self._applier.joined}
        skills = {folder: name for folder in folders if (name := book.skill_in(folder))}
        unmarked = [folder for folder, name in skills.items() if name not in space.manifest.accepted_findings]
        if unmarked and self._context.online and (found := space.adapter.from_hubs(space.folder, unmarked)):
            self._edit_manifest(note_installed(sorted(skills[folder] for folder in found)), space.name)

    def _take_over_links(self, names: set[str]) -> None:
        folders = filter(self._observer.may_join, {*names, *map(self._book.folder_of, names)})
        taken = self._linked.take_over_among(folders)
        placed = [name for folder in taken if (name := self._book.skill_in(folder))]
        self._observer.look_again([*taken, *placed])
        self._sync_files(placed)

    def _expect_renames(self, names: set[str]) -> None:
        """Before the new folders join, since `ignore` may name some of their files."""
        self._observer.renamed = self._renames.in_workspace(self._observer.observe(names, None).skills)
        for old, folder in self._observer.renamed.items():
            for name in {old, self._book.folder_of(old)}:
                self._edit_manifest(with_rules_for(name, folder), self._space.name)
            if self._switching:
                self._switching.settings.carry_over(self._book.folder_of(old), folder)

    def _finish_renames(self, names: set[str]) -> set[str]:
        """Returns the old names and the new."""
        renamed, self._observer.renamed = self._observer.renamed, {}
        done = {old: new for old, folder in renamed.items() if (new := self._rename(old, folder))}
        if deleted := renamed.keys() - done.keys():  # what came in their place has not joined as a new skill
            self._applier.choices = {}
            released = self._stage(plan.releases, deleted)
            self._switch()
            self._sync_files(released)
        self._sync_files([*done, *done.values()])
        self._observer.look_again([*done, *done.values()])
        for old, new in self._renames.in_store(self._observer.observe(names, None).skills).items():
            self._edit_manifest(under_new_name(old, new), "")
            self._renames.take_along(old, new)
            done[old] = new
        self._observer.look_again([*done, *done.values()])
        return {*done, *done.values()}

    def _rename(self, old: str, folder: str) -> str | None:
        """Returns its new name in the store. The old files go only once the new SKILL.md is in history."""
        context, agent, is_link = self._context, self._space.name, bool(system.link_target(self._folder / folder))
        new = folder if is_link else self._book.skill_in(folder)
        if not new or not (is_link or self._renames.is_agents_latest(new)):
            return None
        with context.journal.one_act():
            self._renames.record(old, new)
            self._edit_manifest(keep_in_folder(agent, old, old), agent)
            self._edit_manifest(under_new_name(old, new), agent)
        self._distiller.note_rename(self._book.folder_of(old), folder)
        del self._book.placed[old]
        self._save()
        context.log("renamed skill", agent=agent, skill=old, renamed=new)
        if is_link:
            context.database.commit(durable=True)
            self._applier.remove_link(folder, "unlink")
        return new

    def _give(self, names: set[str]) -> None:
        """Brings the workspace into line with the manifest."""
        context = self._context
        self._sync_files(withdrawn := self._stage(plan.withdrawals, names))
        for name in withdrawn:
            states = context.states.signatures(self._folder / self._book.folder_of(name))
            if all(signature == ABSENT for _, signature in states.values()):
                del self._book.placed[name]
                self._applier.note_last_folder(name)
        self._observer.rivals = self._rivals.in_the_way(names, self._observer.homes())
        self._stage(plan.placements, names)
        self._follow_renames(names)
        self._save()
        if self._switching or self._space.adapter.skill_archive:
            self._sync_files(self._applier.to_mirror)  # switches and rivals both go by the files that are there
            self._applier.to_mirror = []
        if self._switching:
            self._switching.write()

    def _follow_renames(self, names: set[str]) -> None:
        """A renamed skill that is switched off is placed too, or the framework would drop its settings."""
        book, with_settings = self._book, set(self._switching.settings.by_folder() if self._switching else ())
        # After a crash, only its settings may be left to tell of it.
        stranded = (at for at in with_settings - book.placed.keys() if not book.skill_in(at))
        for old in sorted({*names, *stranded} - book.placed.keys()):
            folder = book.folder_of(old)
            if not (folder in with_settings or os.path.isdir(self._folder / folder)):
                continue
            if not (new := self._renames.successor(old)) or not self._observer.is_shared(new):
                continue
            home, may_stay_off = self._observer.homes().get(new, new), self._space.access.gets_memory
            if (
                may_stay_off
                and folder in with_settings
                and new not in book.placed
                and not os.path.lexists(self._folder / home)
            ):
                self._applier.mirror(Mirror(new, home))
            if new in book.placed:
                self._applier.fetch_leftovers(folder, new)

    def _stage(self, planner: Callable[[plan.Observation], Iterable[Step]], names: set[str]) -> list[str]:
        """Observes, plans and applies. Returns the skills whose files are now to be brought into step."""
        context = self._context
        switches = self._switching.switches.enabled if self._switching else None
        if self._switching and self._switching.switches.was_reset and self._book.asserted:
            switches = {}  # nobody has chosen what is on
        steps = list(planner(self._observer.observe(names, switches)))
        for step in steps:
            if isinstance(step, Wait):
                context.timers.renew(self._subject, step)
            elif isinstance(step, Problem):
                context.report(self._subject, step.path, step.message, step.remedy)
        return self._applier.apply([step for step in steps if isinstance(step, Action)])

    def _switch(self) -> None:
        self._edit_manifest(switch_skills(self._space.name, self._applier.choices), self._space.name)
        self._save()

    def _save(self) -> None:
        self._context.database.note(book_key(self._space.agent), self._book)

"""Keeps one workspace's skills as the manifest lists them, and carries the agent's own changes back."""

import os
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any

from onemind_daemon.adapters import built_in_skills
from onemind_daemon.disk import reading, system
from onemind_daemon.disk.reading import ABSENT, Found
from onemind_daemon.errors import Problem
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout, skill_folders
from onemind_daemon.store.manifest import Access
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.store.review_items import new_skills_of
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Placed, Workspace, book_key
from onemind_daemon.sync.manifest_edits import keep_in_folder, note_installed, switch_skills
from onemind_daemon.sync.observe.namesakes import were_parted
from onemind_daemon.sync.skills import leftovers, plan, spellings
from onemind_daemon.sync.skills.distilling import Distiller
from onemind_daemon.sync.skills.linked import LinkedSkills
from onemind_daemon.sync.skills.observe import SkillObserver
from onemind_daemon.sync.skills.plan import (
    Action,
    GiveWay,
    Join,
    Link,
    Mirror,
    MoveAside,
    Release,
    ReplaceLink,
    Step,
    Withdraw,
)
from onemind_daemon.sync.skills.reinstalls import Reinstalls
from onemind_daemon.sync.skills.renames import Renames, under_new_name, with_rules_for
from onemind_daemon.sync.skills.rivals import Rivals
from onemind_daemon.sync.skills.settings import SkillSettings
from onemind_daemon.sync.skills.switching import Switching
from onemind_daemon.sync.timers import SkillsOf, Wait


class SkillSync:
    _switching: Switching | None
    _settings: SkillSettings
    """Both exist only once `sync` has the framework's lock."""

    def __init__(
        self,
        context: Context,
        space: Workspace,
        store: Path,
        sync_files: Callable[[Iterable[str]], None],
        edit_manifest: Callable[[Callable[[dict[str, Any]], object], str], None],
    ) -> None:
        """`sync_files` brings the files of the named skills into step."""
        self._context, self._space, self._sync_files, self._edit_manifest = context, space, sync_files, edit_manifest
        self._folder, self._store = space.folder / layout.SKILLS, store / layout.SKILLS
        self._book, self._subject = space.skills, SkillsOf(space.name)
        self._observer, self._distiller = SkillObserver(context, space, store), Distiller(context, space)
        self._renames, self._reinstalls = Renames(context, space, store), Reinstalls(context, space)
        self._linked, self._rivals = LinkedSkills(context, space, sync_files), Rivals(context, space)
        self._choices: dict[str, bool] = {}
        """What the agent has switched, and the manifest is yet to say."""
        self._to_mirror: list[str] = []
        self._joined: list[str] = []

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
                self._settings = SkillSettings(space, switches)
                self._switching = (
                    Switching(context, space, switches, self._settings, self._observer, self._renames)
                    if switches
                    else None
                )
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
        return self._to_mirror

    def _take(self, names: set[str]) -> set[str]:
        """Carries what the agent did into the store. Returns the skills that need a look after that."""
        book, space = self._book, self._space
        is_listed = space.manifest.entry(space.name).listed_skills is not None
        toggled = self._switching.read() if self._switching else {}
        self._expect_renames(names)
        names = {*names, *self._observer.renamed.values()}
        released = self._stage(plan.releases, names)
        if deleted := self._choices:  # committed along with their files, which forget that they were ever there
            self._switch()
        self._sync_files(released)
        self._take_over_links(names)
        if not book.adopted:
            self._distiller.note_adoption(skill_folders.skills_in(space.folder))
        self._choices = toggled | deleted
        joined = self._stage(plan.joins, names)
        names, book.adopted = {*names, *self._choices, *joined}, True
        if self._choices or not is_listed:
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
        folders = {*(map(book.folder_of, names) if is_heard else ()), *self._joined}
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
            self._settings.carry_over(self._book.folder_of(old), folder)

    def _finish_renames(self, names: set[str]) -> set[str]:
        """Returns the old names and the new."""
        renamed, self._observer.renamed = self._observer.renamed, {}
        done = {old: new for old, folder in renamed.items() if (new := self._rename(old, folder))}
        if deleted := renamed.keys() - done.keys():  # what came in their place has not joined as a new skill
            self._choices = {}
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
            self._unlink(folder, "unlink")
        return new

    def _give(self, names: set[str]) -> None:
        """Brings the workspace into line with the manifest."""
        context = self._context
        self._sync_files(withdrawn := self._stage(plan.withdrawals, names))
        for name in withdrawn:
            states = context.states.signatures(self._folder / self._book.folder_of(name))
            if all(signature == ABSENT for _, signature in states.values()):
                del self._book.placed[name]
                self._note_last_folder(name)
        self._observer.rivals = self._rivals.in_the_way(names, self._observer.homes())
        self._stage(plan.placements, names)
        self._follow_renames(names)
        self._save()
        if self._switching or self._space.adapter.skill_archive:
            self._sync_files(self._to_mirror)  # switches and rivals both go by the files that are there
            self._to_mirror = []
        if self._switching:
            self._switching.write()

    def _follow_renames(self, names: set[str]) -> None:
        """A renamed skill that is switched off is placed too, or the framework would drop its settings."""
        book, with_settings = self._book, self._settings.by_folder().keys()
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
                self._mirror(Mirror(new, home))
            if new in book.placed:
                self._fetch_leftovers(folder, new)

    def _stage(self, planner: Callable[[plan.Observation], Iterable[Step]], names: set[str]) -> list[str]:
        """Observes, plans and applies. Returns the skills whose files are now to be brought into step."""
        context = self._context
        switches = self._switching.switches.enabled if self._switching else None
        if self._switching and self._switching.switches.was_reset and self._book.asserted:
            switches = {}  # nobody has chosen what is on
        steps = list(planner(self._observer.observe(names, switches)))
        actions = [step for step in steps if isinstance(step, Action)]
        self._note_changing_links(actions)
        for step in steps:
            if isinstance(step, Wait):
                context.timers.renew(self._subject, step)
            elif isinstance(step, Problem):
                context.report(self._subject, step.path, step.message, step.remedy)
        self._observer.look_again(action.name for action in actions)
        return list(filter(None, map(self._apply, actions)))

    def _note_changing_links(self, actions: list[Action]) -> None:
        """After a crash, a link that we made or removed must not pass for the agent's own switch."""
        changing = {
            a.name: Placed.LEAVING for a in actions if isinstance(a, Link) or (isinstance(a, Withdraw) and a.is_link)
        }
        changing |= {action.name: Placed.UNLINKING for action in actions if isinstance(action, ReplaceLink)}
        if changing:
            for name, placed in changing.items():
                self._book.place(name, name, placed)
            self._save()
            self._context.database.commit()

    def _apply(self, action: Action) -> str | None:
        name, placed = action.name, self._book.placed
        match action:
            case Release():
                if action.was_removed:
                    self._reinstalls.note_departure(name, was_removed=True)
                self._book.originals.pop(self._book.folder_of(name), None)
                if action.switch_off:
                    self._settings.note_deletion(self._book.folder_of(name))
                del placed[name]
                self._choices |= {name: False} if action.switch_off else {}
                return name
            case Join():
                return self._join(action)
            case GiveWay():
                self._remove_shipped(self._folder / name)
            case MoveAside():
                self._move(name, action.new_name)
                self._context.log("kept both skills", agent=self._space.name, skill=name, renamed=action.new_name)
            case Withdraw():
                if action.is_switched_off:  # a hub that lists it may bring its next version
                    self._reinstalls.note_departure(name, was_removed=False)
                placed[name] = Placed.LEAVING
                return name if not action.is_link or self._unlink(name, "unlink") else None
            case Link():
                if not os.path.lexists(link := self._folder / name):
                    if old := self._renames.predecessor(name):
                        leftovers.copy_from_store(
                            self._context.door, self._space, self._store / old, self._store / name
                        )
                    self._context.door.link(self._store / name, link, is_folder=True)
                    self._context.log("link", location=str(link), agent=self._space.name)
                placed[name] = Placed.LINK
                self._reinstalls.forget(name)
            case ReplaceLink() if self._unlink(name, "mirror"):
                leftovers.copy_from_store(self._context.door, self._space, self._store / name, self._folder / name)
                self._mirror(Mirror(name, name))
            case Mirror():
                self._mirror(action)
        return None

    def _join(self, join: Join) -> str:
        name, folder, agent = join.name, join.folder, self._space.name
        if join.is_new:
            self._distiller.note_arrival(folder, name)
        if self._observer.homes().get(name, name) != folder:
            self._edit_manifest(keep_in_folder(agent, name, folder), agent)
            self._context.log("kept both skills", agent=agent, skill=folder, renamed=name)
        self._book.place(name, folder, join.placed)
        self._joined.append(folder)
        if join.is_reinstall:
            self._reinstalls.resume(folder)
        elif join.placed is Placed.FILES:
            spellings.recognise(self._context, self._space, name, folder)
        self._reinstalls.forget(folder)
        if folder in self._observer.renamed.values():
            self._renames.revive(name)
        self._choices |= {name: True} if join.switch_on else {}
        self._choices |= {join.instead_of: False} if join.instead_of else {}
        return name

    def _remove_shipped(self, skill: Path) -> None:
        """SKILL.md goes last, so that after a crash the rest does not pass for files that were added."""
        door = self._context.door
        for inner in sorted(skill_folders.read_folder(skill) or (), key=layout.SKILL_FILE.__eq__):
            if isinstance(found := reading.look(file := skill / inner), Found):
                door.edit(file, found, None, self._context.rescue.keep_recent)
                door.prune(file.parent, self._folder)

    def _note_last_folder(self, name: str) -> None:
        """What it has left there, such as its .env, follows it. After a parting that is the heir's, and stays."""
        folder, homes = self._book.folder_of(name), self._observer.homes()
        if any(were_parted(self._context, name, heir) for heir in homes if heir != name and homes[heir] == folder):
            self._book.folders.pop(name, None)
        elif name in homes:
            self._book.folders[name] = folder

    def _make_room(self, name: str, folder: str) -> None:
        """What a namesake has left in this folder is not for the skill that moves in."""
        book = self._book
        for other in [other for other, at in book.folders.items() if at == folder and other != name]:
            if self._renames.successor(other) != name:
                home = self._observer.homes().get(other, other)
                places = (home + (f"-{number}" if number > 1 else "") for number in count(1))
                book.folders[other] = next(
                    at for at in places if at != folder and not os.path.lexists(self._folder / at)
                )
                self._move(folder, book.folders[other])

    def _move(self, old: str, new: str) -> None:
        """A folder that no shared skill is in, if there is one, and its settings."""
        self._settings.carry_over(old, new)
        if self._switching:
            self._switching.switches.save({})
        self._settings.forget(old)
        if os.path.lexists(self._folder / old) and self._context.door.move(self._folder / old, self._folder / new):
            self._context.timers.wake(self._subject, 0)

    def _unlink(self, name: str, event: str) -> bool:
        unlinked = self._context.door.unlink(link := self._folder / name)
        self._context.log(event, location=str(link), agent=self._space.name)
        return bool(unlinked)

    def _mirror(self, mirror: Mirror) -> None:
        context, book, name, place = self._context, self._book, mirror.name, self._folder / mirror.folder
        self._reinstalls.forget(mirror.folder)
        if name not in book.placed:
            self._make_room(name, mirror.folder)
            book.asserted.pop(mirror.folder, None)  # it arrives, whatever was there before
        if name not in book.placed and (shipped := self._in_pool(name, place)):
            context.door.copy(shipped, place)
            book.place(name, mirror.folder, Placed.BUILT_IN)
            return
        if mirror.has_leftovers:
            self._recognise_leftovers(name, mirror.folder)
        last = book.folders.get(name)
        book.place(name, mirror.folder, Placed.FILES)
        if last:
            self._fetch_leftovers(last, name)
        self._to_mirror.append(name)
        for path in context.journal.files(f"{layout.SKILLS}/{name}"):
            context.journal.unsettle(path)  # so that a crash cannot leave it placed in the book alone

    def _fetch_leftovers(self, old_folder: str, name: str) -> None:
        """With its settings, from a folder that it has left."""
        book, space = self._book, self._space
        if book.skill_in(old_folder) or skill_folders.is_skill(space.folder, old_folder):
            return
        self._settings.carry_over(old_folder, book.folder_of(name))
        if (self._folder / old_folder).is_dir() and book.placed[name] is not Placed.LINK:
            leftovers.carry(self._context.door, space, old_folder, name)

    def _in_pool(self, name: str, place: Path) -> Path | None:
        document = self._context.journal.document(layout.skill_file(name))
        return built_in_skills.in_pool(self._space.adapter, place, document.content(document.merged) or b"")

    def _recognise_leftovers(self, name: str, folder: str) -> None:
        """A file that an earlier placing left behind, and that was deleted since, must not pass for a new one."""
        context, space = self._context, self._space
        for relative, _ in reading.walk(space.folder, f"{layout.SKILLS}/{folder}", layout.may_travel, lambda *_: None):
            if (
                layout.skill_of(relative)
                and layout.is_shared(relative)
                and isinstance(found := reading.look(space.folder / relative), Found)
            ):
                document = context.journal.document(path := layout.in_skill(name, relative))
                version = next((old for old in document.recent_versions() if document.holds(found.data, old)), None)
                if version and document.holds(None, document.merged):
                    state = ReplicaState(space.name, digest_of(found.data), version, executable=found.executable)
                    context.states.put(space.folder / relative, path, None, state)

    def _switch(self) -> None:
        self._edit_manifest(switch_skills(self._space.name, self._choices), self._space.name)
        self._save()

    def _save(self) -> None:
        self._context.database.note(book_key(self._space.agent), self._book)

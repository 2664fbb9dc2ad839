"""Carries out what the plan has decided for one workspace's skills."""

import os
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

from onemind_daemon.adapters import built_in_skills
from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout, skill_folders
from onemind_daemon.store.replicas import ReplicaState
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Placed, Workspace, book_key
from onemind_daemon.sync.manifest_edits import keep_in_folder
from onemind_daemon.sync.observe.namesakes import were_parted
from onemind_daemon.sync.skills import leftovers, spellings
from onemind_daemon.sync.skills.distilling import Distiller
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
    Withdraw,
)
from onemind_daemon.sync.skills.reinstalls import Reinstalls
from onemind_daemon.sync.skills.renames import Renames
from onemind_daemon.sync.skills.switching import Switching
from onemind_daemon.sync.timers import SkillsOf

EditManifest = Callable[[Callable[[dict[str, Any]], object], str], None]
"""Takes the change, and the agent in whose name it is made."""


class Applier:
    """For one pass over one workspace, under the framework's lock."""

    def __init__(
        self,
        context: Context,
        space: Workspace,
        store: Path,
        observer: SkillObserver,
        renames: Renames,
        distiller: Distiller,
        switching: Switching | None,
        edit_manifest: EditManifest,
    ) -> None:
        self._context, self._space, self._book, self._edit_manifest = context, space, space.skills, edit_manifest
        self._folder, self._store = space.folder / layout.SKILLS, store / layout.SKILLS
        self._observer, self._renames, self._distiller, self._switching = observer, renames, distiller, switching
        self._reinstalls = Reinstalls(context, space)
        self.choices: dict[str, bool] = {}
        """What the agent has switched, and the manifest is yet to say."""
        self.to_mirror: list[str] = []
        self.joined: list[str] = []

    def apply(self, actions: list[Action]) -> list[str]:
        """Returns the skills whose files are now to be brought into step."""
        self._note_changing_links(actions)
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
            self._context.database.note(book_key(self._space.agent), self._book)
            self._context.database.commit()

    def _apply(self, action: Action) -> str | None:
        name, placed = action.name, self._book.placed
        match action:
            case Release():
                if action.was_removed:
                    self._reinstalls.note_departure(name, was_removed=True)
                self._book.originals.pop(self._book.folder_of(name), None)
                if action.switch_off and self._switching:
                    self._switching.settings.note_deletion(self._book.folder_of(name))
                del placed[name]
                self.choices |= {name: False} if action.switch_off else {}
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
                return name if not action.is_link or self.remove_link(name, "unlink") else None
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
            case ReplaceLink() if self.remove_link(name, "mirror"):
                leftovers.copy_from_store(self._context.door, self._space, self._store / name, self._folder / name)
                self.mirror(Mirror(name, name))
            case Mirror():
                self.mirror(action)
        return None

    def _join(self, join: Join) -> str:
        name, folder, agent = join.name, join.folder, self._space.name
        if join.is_new:
            self._distiller.note_arrival(folder, name)
        if self._observer.homes().get(name, name) != folder:
            self._edit_manifest(keep_in_folder(agent, name, folder), agent)
            self._context.log("kept both skills", agent=agent, skill=folder, renamed=name)
        self._book.place(name, folder, join.placed)
        self.joined.append(folder)
        if join.is_reinstall:
            self._reinstalls.resume(folder)
        elif join.placed is Placed.FILES:
            spellings.recognise(self._context, self._space, name, folder)
        self._reinstalls.forget(folder)
        if folder in self._observer.renamed.values():
            self._renames.revive(name)
        self.choices |= {name: True} if join.switch_on else {}
        self.choices |= {join.instead_of: False} if join.instead_of else {}
        return name

    def _remove_shipped(self, skill: Path) -> None:
        """SKILL.md goes last, so that after a crash the rest does not pass for files that were added."""
        door = self._context.door
        for inner in sorted(skill_folders.read_folder(skill) or (), key=layout.SKILL_FILE.__eq__):
            if isinstance(found := reading.look(file := skill / inner), Found):
                door.edit(file, found, None, self._context.rescue.keep_recent)
                door.prune(file.parent, self._folder)

    def note_last_folder(self, name: str) -> None:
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
        if self._switching:
            self._switching.settings.move(old, new)
        if os.path.lexists(self._folder / old) and self._context.door.move(self._folder / old, self._folder / new):
            self._context.timers.wake(SkillsOf(self._space.name), 0)

    def remove_link(self, name: str, event: str) -> bool:
        unlinked = self._context.door.unlink(link := self._folder / name)
        self._context.log(event, location=str(link), agent=self._space.name)
        return bool(unlinked)

    def mirror(self, mirror: Mirror) -> None:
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
            self.fetch_leftovers(last, name)
        self.to_mirror.append(name)
        for path in context.journal.files(f"{layout.SKILLS}/{name}"):
            context.journal.unsettle(path)  # so that a crash cannot leave it placed in the book alone

    def fetch_leftovers(self, old_folder: str, name: str) -> None:
        """With its settings, from a folder that it has left."""
        book, space = self._book, self._space
        if book.skill_in(old_folder) or skill_folders.is_skill(space.folder, old_folder):
            return
        if self._switching:
            self._switching.settings.carry_over(old_folder, book.folder_of(name))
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

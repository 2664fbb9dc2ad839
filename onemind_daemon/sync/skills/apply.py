"""Keeps one workspace's skills as the manifest lists them, and carries the agent's own changes back."""

import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from onemind_daemon.adapters.base import Switches
from onemind_daemon.disk import reading, system, writing
from onemind_daemon.disk.reading import ABSENT
from onemind_daemon.store import conflict_names, layout
from onemind_daemon.store.manifest import Access
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Placed, Workspace, book_key
from onemind_daemon.sync.policy.admission import unenforceable
from onemind_daemon.sync.policy.guards import MASS_DELETION
from onemind_daemon.sync.skills import folders as skill_folders
from onemind_daemon.sync.skills.distilling import Distiller


class SkillsOf(Struct, frozen=True):
    """The subject of one agent's waits and problems."""

    agent: str


class Skills:
    def __init__(
        self,
        context: Context,
        workspace: Workspace,
        store: Path,
        visit: Callable[[Iterable[str]], None],
        switch: Callable[[dict[str, bool]], None],
    ) -> None:
        """`visit` brings the files of the named skills into step; `switch` edits this agent's manifest entry."""
        self._context, self._space, self._visit, self._switch = context, workspace, visit, switch
        self._store = store / layout.SKILLS
        self._book, self._folder = workspace.skills, workspace.folder / layout.SKILLS
        self._subject = SkillsOf(workspace.name)
        self._distiller = Distiller(context, workspace)
        self.to_mirror: list[str] = []
        """Newly placed, and left for the caller to visit: once, for all the workspaces that get them."""

    def reconcile(self, names: set[str] | None) -> None:
        """Looks at the named skills, or at all."""
        context, space = self._context, self._space
        context.waits.begin(self._subject)
        if context.problems.pop(self._subject, None):
            names = None  # any of them may be the cause
        try:
            if system.link_target(self._folder):
                remedy = "Run `onemind agent add` again, which replaces it with a real folder."
                context.report(self._subject, self._folder, "skills is a link, and is left alone.", remedy)
                return
            with self._open_switches() as switches:
                names = self._names_to_check() if names is None or not self._book.adopted else names
                self._reconcile(sorted(names), switches)
        except BlockingIOError:
            if context.waits.over(self._subject, "lock", timers.LOCK_HELD):
                message = f"{space.adapter.switches_file} has been locked by the framework for a long time."
                context.report(self._subject, space.folder, message, "Restart the framework.")
        except OSError as error:
            message = f"The skills of {space.name} could not be updated: {reading.reason_of(error)}."
            context.report(self._subject, error.filename or self._folder, message, "Remove the cause.")
        finally:
            self._save()
            space.note_skills_in_step()
            context.waits.end(self._subject)

    def _open_switches(self) -> contextlib.AbstractContextManager[Switches | None]:
        space = self._space
        if space.adapter.switches_file is None:
            return contextlib.nullcontext()
        return space.adapter.switches(space.folder, self._context.originals.rescue)

    def _names_to_check(self) -> set[str]:
        """All but those that are listed, stored, present and mirrored in step: there is nothing to do for them."""
        context, placed = self._context, self._book.placed
        present, listed = set(skill_folders.skills_in(self._space.folder)), self._listed()
        settled = {name for name in present & listed if placed.get(name) is Placed.FILES} & set(
            context.journal.skills()
        )
        settled.difference_update(map(layout.skill_of, context.states.unsettled_below(self._folder)))
        if self._space.manifest.ignore:
            settled = set(filter(self._is_shared, settled))
        return {*present, *placed, *listed} - settled

    def _listed(self) -> set[str]:
        return set(self._space.manifest.entry(self._space.name).skills)

    def _wanted(self, names: Iterable[str]) -> set[str]:
        return set(filter(self._is_shared, self._listed().intersection(names)))

    def _is_shared(self, name: str) -> bool:
        path = layout.skill_file(name)
        usable = layout.skill_of(path) == name and layout.is_shared(path) and not conflict_names.suspect(path)
        return usable and not self._space.manifest.ignores(path)

    def _save(self) -> None:
        self._context.database.note(book_key(self._space.agent), self._book)

    def _reconcile(self, names: list[str], switches: Switches | None) -> None:
        book, space = self._book, self._space
        listed = space.manifest.entry(space.name).listed_skills is not None
        choices = self._toggles(switches) if switches else {}
        choices |= dict.fromkeys(self._let_go_of_missing(names), False)
        if not book.adopted:
            self._distiller.note_adoption(skill_folders.skills_in(space.folder))
        joined = self._join_new(names, switches)
        if book.adopted or not listed:  # at adoption, a manifest that lists the agent wins
            choices |= {name: True for name in joined if not switches or switches.enabled.get(name)}
        if choices or not listed:
            self._switch(choices)
        book.adopted = True
        self._save()
        self._visit(joined)
        if marked := self._distiller.mark():
            self._visit(marked)
        wanted = self._wanted(names := sorted({*names, *choices, *joined}))
        self._withdraw([name for name in names if name in book.placed and not self._stays(name, wanted, switches)])
        self._place([name for name in names if name in wanted and name not in book.placed])
        for name in (name for name in names if book.placed.get(name) is Placed.LINK):
            if (owner := space.manifest.owner_of(layout.skill_file(name))) and owner != space.name:
                self._context.report(self._subject, self._folder / name, *unenforceable(space.name, owner))
        if switches:
            self._visit(self.to_mirror)
            self.to_mirror = []
            self._assert(switches, self._wanted(book.placed))

    def _toggles(self, switches: Switches) -> dict[str, bool]:
        """What a person switched in the framework. It also switches off by itself, when a file goes missing."""
        toggles = {}
        for name, (asserted, changed_at) in self._book.asserted.items():
            enabled = switches.enabled.get(name, asserted)
            if enabled != asserted and (enabled or (not switches.was_reset and changed_at == self._changed_at(name))):
                toggles[name] = enabled
        return toggles

    def _changed_at(self, name: str) -> int:
        try:
            return os.stat(f"{self._space.folder}/{layout.skill_file(name)}").st_ctime_ns
        except OSError:
            return 0

    def _let_go_of_missing(self, names: list[str]) -> list[str]:
        """Returns the skills that the agent deleted. That switches them off for it, and deletes nothing."""
        context, placed = self._context, self._book.placed
        deleted, released = [], []
        for name in (name for name in names if name in placed):
            folder = self._folder / name
            if not self._is_shared(name) or (
                placed[name] is Placed.LINK and folder.is_dir() and not self._is_link(name)
            ):
                released.append(name)
            elif self._is_missing(name) and context.waits.over(self._subject, "missing", timers.MISSING):
                released.append(name)
                if self._folder.is_dir() and context.journal.has(layout.skill_file(name)):
                    deleted.append(name)
        if len(deleted) >= MASS_DELETION or (len(deleted) > 1 and not skill_folders.skills_in(self._space.folder)):
            context.log("skills were wiped, and are placed again", agent=self._space.name)
            deleted = []
        for name in released:
            del placed[name]
        if deleted:  # committed with the visit, which forgets that their files were ever there
            self._switch(dict.fromkeys(deleted, False))
            self._save()
        self._visit(released)
        return deleted

    def _is_missing(self, name: str) -> bool:
        if self._book.placed[name] is Placed.LINK:
            return not os.path.lexists(self._folder / name)
        file = self._space.folder / layout.skill_file(name)
        if os.path.lexists(file) or not _is_gone(file):
            return False
        known = self._context.states.at(file)
        return bool(known and known[1].digest and not known[1].pending)

    def _is_link(self, name: str) -> bool:
        return system.link_target(self._folder / name) == self._store / name

    def _join_new(self, names: list[str], switches: Switches | None) -> list[str]:
        space, placed = self._space, self._book.placed
        joined, wanted = [], self._wanted(names)
        for name in names:
            if name in placed or not skill_folders.is_skill(space.folder, name) or not self._is_shared(name):
                continue
            if self._is_link(name):
                placed[name] = Placed.LINK
            elif system.link_target(self._folder / name):
                continue  # somebody else's link, to a folder that is not ours to share
            elif space.access is Access.READ_ONLY and name not in wanted:
                continue
            elif self._context.online and (files := skill_folders.read_skill(space.folder, name)):
                name = self._take_free_name(name, files, switches, name in wanted)
                placed[name] = Placed.FILES
            else:
                continue
            joined.append(name)
        return joined

    def _take_free_name(self, name: str, files: dict[str, bytes], switches: Switches | None, is_wanted: bool) -> str:
        context, space = self._context, self._space
        if space.access is Access.READ_ONLY:
            return name
        if is_its_copy := self._book.adopted and is_wanted:
            files = {layout.SKILL_FILE: files[layout.SKILL_FILE]}  # its own copy, perhaps with files added
        free = skill_folders.name_in_store(context.journal, space.folder, name, space.name, files)
        if not is_its_copy and not context.dry_run:
            self._distiller.note_arrival(name, free)
        if free == name or context.dry_run:
            return name
        if switches:
            switches.carry_over(name, free)
            switches.save({})
        system.rename_if_free(self._folder / name, self._folder / free)
        context.log("kept both skills", agent=space.name, skill=name, renamed=free)
        context.waits.wake(self._subject, 0)
        return free

    def _stays(self, name: str, wanted: set[str], switches: Switches | None) -> bool:
        placed = self._book.placed[name]
        in_store = self._context.journal.has(layout.skill_file(name))
        if placed is Placed.LINK:
            return name in wanted and in_store and self._space.links_folder_of(name)
        if not in_store:
            return skill_folders.is_skill(self._space.folder, name)
        return placed is Placed.FILES and (name in wanted or switches is not None)

    def _withdraw(self, names: list[str]) -> None:
        context, placed = self._context, self._book.placed
        half_done = (name for name in names if placed[name] is Placed.LEAVING and self._is_link(name))
        links = [*(name for name in names if placed[name] is Placed.LINK), *half_done]
        self._note_changing(links)
        for name in links:
            context.log("unlink", location=str(self._folder / name), agent=self._space.name)
            if not context.dry_run:
                writing.remove_link(self._folder / name)
        placed.update(dict.fromkeys(names, Placed.LEAVING))
        self._visit(names)
        for name in names:
            if all(signature == ABSENT for _, signature in context.states.signatures(self._folder / name).values()):
                del placed[name]

    def _note_changing(self, links: list[str]) -> None:
        """After a crash, a link that we made or removed must not pass for the agent's own switch."""
        if links:
            self._book.placed.update(dict.fromkeys(links, Placed.LEAVING))
            self._save()
            self._context.database.commit()

    def _place(self, names: list[str]) -> None:
        context, placed, links = self._context, self._book.placed, []
        for name in names:
            is_taken = os.path.lexists(folder := self._folder / name)
            if not context.journal.has(layout.skill_file(name)):
                message = f"{self._space.name} has the skill {name} enabled, and the store has no such skill."
                remedy = f"Wait for the sync client, or run `onemind skills disable {name} --agent {self._space.name}`."
                context.report(self._subject, layout.MANIFEST, message, remedy)
            elif is_taken and system.link_target(folder) and not self._is_link(name):
                message = f"{name} is a link to somewhere else, so the shared skill of that name is not placed."
                context.report(self._subject, folder, message, "Remove the link, or disable the skill.")
            elif self._space.links_folder_of(name) and (not is_taken or self._is_link(name)):
                links.append(name)
            elif is_taken and skill_folders.is_category(self._space.folder, name):
                message = f"{name} is a folder of other skills, so the shared skill of that name is not placed."
                context.report(self._subject, folder, message, "Rename the folder, or disable the skill.")
            elif not (is_taken and skill_folders.is_skill(self._space.folder, name)):
                if is_taken:
                    skill_folders.recognise_leftovers(context, self._space.agent, name)
                placed[name] = Placed.FILES
                self.to_mirror.append(name)
                for path in context.journal.files(f"{layout.SKILLS}/{name}"):
                    context.journal.unsettle(path)  # so that a crash cannot leave it placed in the book alone
        self._note_changing(links)
        for name in links:
            self._link(name)
        self._save()

    def _link(self, name: str) -> None:
        context, link = self._context, self._folder / name
        if not os.path.lexists(link):
            context.log("link", location=str(link), agent=self._space.name)
            if not context.dry_run:
                self._folder.mkdir(exist_ok=True)
                system.link_folder(self._store / name, link)
        self._book.placed[name] = Placed.LINK

    def _assert(self, switches: Switches, wanted: set[str]) -> None:
        """A skill is switched on only once its files are there: the framework would drop its entry otherwise."""
        changed_at = {name: self._changed_at(name) for name in self._book.placed}
        enabled = {name: name in wanted for name, at in changed_at.items() if at}
        for name, on in enabled.items():
            if on != switches.enabled.get(name, False):
                self._context.log("enable" if on else "disable", skill=name, agent=self._space.name)
        self._context.database.commit(durable=True)
        if not self._context.dry_run:
            switches.save(enabled)
        self._book.asserted = {name: (on, changed_at[name]) for name, on in enabled.items()}


def _is_gone(path: Path) -> bool:
    """Not merely hidden in a folder that cannot be read."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False

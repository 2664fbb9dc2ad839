"""Which of the coding agents' memory folders is which project's.

A folder outlasts its clone, and its name may fit another: /work/商店 and /work/日记 have one in Claude Code.
So every project that has used a folder counts until its notes are gone, and a folder with two of them is nobody's.
"""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.terminal.project_notes import PROGRAMS_OWN, PROJECT_NOTES, ProjectNotes, one_spelling
from onemind_daemon.disk import reading, system
from onemind_daemon.errors import Problem
from onemind_daemon.local.setup import Setup
from onemind_daemon.store import layout
from onemind_daemon.store.home import absolute, overlap
from onemind_daemon.store.manifest import Manifest
from onemind_daemon.store.project_book import Book, Use, Visit, clear_visits, visits_in
from onemind_daemon.store.repositories import Checkout, checkout_at, local_name
from onemind_daemon.store.settings import Agent

_STRAY_BYTE = re.compile("[\\ud800-\\udfff]")
"""In a name that is not UTF-8, and that the book could not hold."""
_GIVE_IT_ONE = 'Name another folder as "autoMemoryDirectory" in the clone\'s .claude/settings.local.json.'


@dataclass
class MemoryFolder:
    location: str
    agent: Agent
    projects: set[str] = field(default_factory=set)
    """All whose notes it may hold. An empty name stands for directories that belong to none."""
    present: set[str] = field(default_factory=set)
    """Those of them that still have a clone which uses it."""
    fault: str = ""

    @property
    def project(self) -> str:
        """The one whose memory it is, if it may travel as that."""
        is_clear = len(self.projects) == 1 and not self.fault and (self.present or has_notes(self.location))
        return min(self.projects) if is_clear else ""

    @property
    def problem(self) -> Problem | None:
        names = " and ".join(sorted(project or "a folder that is no project" for project in self.projects))
        if self.fault and self.present:
            remedy = "Replace the link with a real folder." if system.link_target(self.location) else _GIVE_IT_ONE
            return Problem(self.location, f"This memory of {names} {self.fault}, so it does not travel.", remedy)
        if len(self.projects) < 2 or not self.present:
            return None
        message = f"This memory may hold notes of {names}, so it does not travel."
        if len(self.present) > 1:
            return Problem(self.location, message, f"They use one folder. For one of them: {_GIVE_IT_ONE}")
        claim = f", or take out those that are not its own and run `onemind project claim {min(self.present)}`"
        return Problem(self.location, message, f"Move the notes away{claim * all(self.present)}.")


def notes_in(folder: str) -> Iterator[str]:
    """By their paths inside it."""
    return (inner for inner, _ in signatures_in(folder))


def signatures_in(folder: str) -> Iterator[tuple[str, reading.Signature]]:
    above, name = os.path.split(folder)
    for relative, signature in reading.walk(Path(above), name, layout.is_content, lambda *_: None):
        if is_note(inner := relative.partition("/")[2]):
            yield inner, signature


def is_note(inner: str) -> bool:
    return layout.is_markdown(inner) and not inner.startswith(PROGRAMS_OWN)


def has_notes(folder: str) -> bool:
    return os.path.isdir(folder) and any(notes_in(folder))


def project_at(directory: Path | None) -> str:
    """The project whose memory belongs to work in that directory."""
    checkout = checkout_at(directory) if directory else None
    return checkout.project if checkout and _is_a_project(checkout, str(absolute("~"))) else ""


def _is_a_project(checkout: Checkout, home: str) -> bool:
    return bool(checkout.mark) and not checkout.holds(home)


class Directories:
    """Says what directories are now."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._home, self._checkout_at = setup, str(absolute("~")), cache(lambda at: checkout_at(Path(at)))

    def use_of(self, notes: ProjectNotes, directory: str) -> Use:
        checkout = self._checkout_at(directory) if (is_there := os.path.isdir(directory)) else None
        root = str(checkout.root) if checkout else directory
        memory, fault = notes.folder_for(directory, root)
        if _STRAY_BYTE.search(memory + root):
            return Use()
        use = Use(memory, fault=fault or self._fault_of(notes, memory, root))
        if not is_there or (checkout and not checkout.mark):
            return replace(use, is_gone=True)
        if checkout and _is_a_project(checkout, self._home):
            return replace(use, project=checkout.project, clone=os.path.realpath(root), mark=checkout.mark)
        return use

    def _fault_of(self, notes: ProjectNotes, memory: str, root: str) -> str:
        setup = self._setup
        if system.link_target(memory):
            return "is a link"
        if memory.startswith(os.path.join(setup.identity.store, "")):
            return "lies in the store"
        if not memory or os.path.dirname(os.path.dirname(memory)) == notes.base:
            return ""
        folder, around = Path(memory), self._checkout_at(memory)
        if (around and _is_a_project(around, self._home)) or Path(root).is_relative_to(folder):
            return "overlaps a repository"
        taken = [setup.identity.store, setup.home.root]
        for agent in setup.agents:
            is_its_own = agent.folder == notes.workspace and agent.folder in folder.parents
            taken += [agent.folder / area for area in ADAPTERS[agent.framework].areas] if is_its_own else [agent.folder]
        return "overlaps OneMind's folders or a workspace" if any(overlap(folder, each) for each in taken) else ""


def note_visit(setup: Setup, agent: Agent, directory: Path) -> tuple[Use, bool]:
    """For a hook or a tool. Also returns whether the engine has yet to learn of it."""
    use = Directories(setup).use_of(PROJECT_NOTES[agent.framework](agent.folder), str(directory))
    if is_new := Book.load(setup.home).uses.get(str(agent.folder), {}).get(str(directory)) != use:
        with contextlib.suppress(OSError, UnicodeError):
            Visit(str(agent.folder), str(directory), use).leave(setup.home)
    return use, is_new


class Survey:
    """Brings the book up to date in memory. With `concerns`, only for those directories and for new ones."""

    def __init__(self, setup: Setup, manifest: Manifest, concerns: Callable[[Use], bool] = lambda _: True) -> None:
        self._home, self._manifest, self.book = setup.home, manifest, Book.load(setup.home)
        self._agents = {str(agent.folder): agent for agent in setup.agents if agent.framework in PROJECT_NOTES}
        self.touched: set[str] = set()
        """The memory folders that it has looked into."""
        self.is_starting = False
        self._visits, directories = visits_in(setup.home), Directories(setup)
        for memory in list(self.book.earlier):
            projects = self.book.earlier.pop(memory)
            self.book.earlier.setdefault(one_spelling(memory), {}).update(projects)
        for visit in self._visits.values():
            self._note(visit.workspace, visit.directory, visit.use)
        for workspace, agent in self._agents.items():
            notes = PROJECT_NOTES[agent.framework](agent.folder, self.book.read)
            uses = self.book.uses.setdefault(workspace, {})
            new = [
                each for each in notes.directories() if each not in uses and os.path.isabs(each) and "\0" not in each
            ]
            known = [each for each, use in uses.items() if concerns(use) or use.memory in self.touched]
            for directory in dict.fromkeys([*known, *new]):
                self._note(workspace, directory, directories.use_of(notes, directory))
            self.is_starting |= notes.is_starting
        for memory, projects in self.book.earlier.items():
            self.touched.update(memory for project in projects if concerns(Use(memory, project)))
        self.touched.discard("")
        for folder in self.folders():
            if folder.projects != folder.present and not has_notes(folder.location):
                self._hand_over(folder)

    def _note(self, workspace: str, directory: str, now: Use) -> None:
        uses = self.book.uses.setdefault(workspace, {})
        was = uses.get(directory, now)
        if was.memory != now.memory:  # it may only be spelt otherwise
            self.touched.add(was.memory)
            was = replace(was, memory=one_spelling(was.memory))
        uses[directory] = now = replace(was, is_gone=True) if now.is_gone else now
        self.touched |= {was.memory, now.memory}
        if (was.memory, was.project) == (now.memory, now.project):
            return
        # A clone's notes follow it to a new remote, unless they were to stay on this machine under the old one.
        may_follow = was.project == local_name(was.clone, was.mark) or self._manifest.shares_project(was.project)
        if was.mark and (was.clone, was.mark) == (now.clone, now.mark) and may_follow:
            for other, use in uses.items():
                if (use.clone, use.mark, use.project) == (was.clone, was.mark, was.project):
                    uses[other] = replace(use, project=now.project)
                    self.touched.add(use.memory)
            was = replace(was, project=now.project)
        is_still_its_own = was.memory == now.memory and was.project in ("", now.project)
        if not (is_still_its_own or was.fault) and has_notes(was.memory):
            self.book.earlier.setdefault(was.memory, {})[was.project] = workspace

    def folders(self) -> list[MemoryFolder]:
        """Those that were looked into."""
        found, locations = dict[str, MemoryFolder](), set(self.book.earlier)

        def count(location: str, workspace: str, project: str) -> MemoryFolder:
            folder = found.get(location) or found.setdefault(location, MemoryFolder(location, self._agents[workspace]))
            folder.projects.add(project)
            return folder

        for workspace, use in self._uses():
            locations.add(use.memory)
            if use.memory in self.touched:
                folder = count(use.memory, workspace, use.project)
                folder.fault = folder.fault or use.fault
                folder.present.update(() if use.is_gone else [use.project])
        for location in self.touched.intersection(self.book.earlier):
            for project, workspace in self.book.earlier[location].items():
                if workspace in self._agents:
                    count(location, workspace, project)
        for location in found.keys() & _all_above(locations):
            found[location].fault = "has another project's inside it"
        return list(found.values())

    def _uses(self) -> Iterator[tuple[str, Use]]:
        return ((workspace, use) for workspace in self._agents for use in self.book.uses[workspace].values())

    def _hand_over(self, folder: MemoryFolder) -> None:
        """To the project that uses it now. Those that used it before no longer count."""
        self.book.earlier.pop(folder.location, None)
        for uses in self.book.uses.values() if folder.present else ():
            for directory, use in uses.items():
                if use.is_gone and use.memory == folder.location:
                    uses[directory] = replace(use, project=min(folder.present))

    def claim(self, project: str) -> list[MemoryFolder]:
        """The user says that all notes in the folders which only this project uses now are its own."""
        claimed = [folder for folder in self.folders() if folder.present == {project} != folder.projects]
        for folder in claimed:
            self._hand_over(folder)
        return claimed

    def clones(self) -> dict[str, set[str]]:
        """By project. One whose clones have all gone has none."""
        found = defaultdict[str, set[str]](set)
        for _, use in self._uses():
            found[use.project].update(() if use.is_gone else [use.clone])
        return {project: clones for project, clones in found.items() if project}

    def save(self) -> None:
        """Hold the work lock."""
        self.book.save(self._home)
        clear_visits(list(self._visits))


def _all_above(locations: set[str]) -> set[str]:
    above: set[str] = set()
    while locations := {location.rpartition(os.sep)[0] for location in locations} - above:
        above |= locations
    return above


def known_folders(setup: Setup) -> list[Path]:
    """As of the last survey, shared or not."""
    book = Book.load(setup.home)
    uses = [use for agent in setup.agents for use in book.uses.get(str(agent.folder), {}).values()]
    folders = {*book.earlier, *(use.memory for use in uses)} - {use.memory for use in uses if use.fault}
    return sorted(map(Path, filter(os.path.isdir, folders)))

"""For a framework that opens neither of two skills with one name.

You enable your `pdf` for Hermes, which came with a `productivity/pdf`. That one is archived until yours leaves.
"""

import os
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from onemind_daemon.adapters.base import LoadedSkill
from onemind_daemon.disk.reading import names_in
from onemind_daemon.store import layout, skill_folders
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Placed, Workspace
from onemind_daemon.sync.skills import leftovers
from onemind_daemon.sync.timers import SkillsOf


class Rivals:
    def __init__(self, context: Context, space: Workspace) -> None:
        self._context, self._space, self._book = context, space, space.skills
        self._folder, self._subject = space.folder / layout.SKILLS, SkillsOf(space.name, "rivals")
        self._archive = self._folder / space.adapter.skill_archive / "onemind"
        """It has a folder for each shared skill, with those that gave way to it."""

    def in_the_way(self, names: Iterable[str], homes: dict[str, str]) -> dict[str, Path]:
        """For the enabled skills that are yet to be placed: a rival that the user has chosen, and so stays."""
        space, journal, found = self._space, self._context.journal, {}
        waiting = set(space.enabled).intersection(names) - self._book.placed.keys()
        loaded = list(space.adapter.loaded_skills(space.folder)) if waiting else []
        for name in waiting if loaded else ():
            document, folder = journal.document(layout.skill_file(name)), homes.get(name, name)
            stated = skill_folders.stated_name(document.content(document.merged) or b"") or folder
            for rival in _rivals_of(LoadedSkill(self._folder / folder, stated), loaded):
                if not rival.is_bundled:
                    found[name] = rival.folder
        return found

    def settle(self) -> None:
        context, space = self._context, self._space
        if not space.adapter.skill_archive:
            return
        with context.timers.looking_at(self._subject):
            context.problems.pop(self._subject, None)
            for folder in names_in(self._archive):
                if not self._is_shared(self._folder / folder):
                    self._bring_back(folder)
            loaded = list(space.adapter.loaded_skills(space.folder))
            for ours in (each for each in loaded if self._is_shared(each.folder)):
                for rival in _rivals_of(ours, loaded):
                    self._set_aside(rival, ours) if rival.is_bundled else self._report(rival, ours)

    def _is_shared(self, place: Path) -> bool:
        name = self._book.skill_in(place.name) if place.parent == self._folder else None
        return bool(name) and self._book.placed[name or ""] is not Placed.LEAVING

    def _set_aside(self, rival: LoadedSkill, ours: LoadedSkill) -> None:
        door, aside = self._context.door, self._archive / ours.folder.name / rival.folder.relative_to(self._folder)
        if os.path.lexists(aside):  # the framework has made it anew, and the earlier one may have been edited
            places = (self._archive.with_name(f"{aside.name}-{number}") for number in count(1))
            door.move_away(aside, next(place for place in places if not os.path.lexists(place)))
        if rival.folder.exists():
            door.move_away(rival.folder, aside)
            self._context.log("archived bundled skill", agent=self._space.name, location=str(rival.folder))

    def _bring_back(self, folder: str) -> None:
        for entry in names_in(self._archive / folder):
            leftovers.move_into(self._context.door, self._archive / folder / entry, self._folder / entry)
        self._context.door.prune(self._archive / folder, self._folder)

    def _report(self, rival: LoadedSkill, ours: LoadedSkill) -> None:
        """The framework lists a skill as bundled only after it has copied them all."""
        if self._context.timers.over(self._subject, rival.folder, timers.UNPACKING):
            agent, name = self._space.name, self._book.skill_in(ours.folder.name)
            message = f"This has the name of the shared skill {name}, so {agent} can open neither."
            remedy = f"Remove or rename it, or run `onemind skills disable {name} --agent {agent}`."
            self._context.report(self._subject, rival.folder, message, remedy)


def _rivals_of(ours: LoadedSkill, loaded: list[LoadedSkill]) -> Iterator[LoadedSkill]:
    """The model asks for a skill by the name that it states, and a folder of that name answers too."""
    for other in loaded:
        is_alike = ours.name in (other.name, other.folder.name) or other.name == ours.folder.name
        if is_alike and other.folder != ours.folder:
            yield other

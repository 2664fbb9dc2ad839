"""A folder among the skills that is no skill, such as `skills/_shared`, goes where a skill that reads it is.

An agent that gets the memory keeps it afterwards, since a skill that is not shared may read it too.
"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from onemind_daemon.disk import reading, system
from onemind_daemon.disk.reading import ABSENT
from onemind_daemon.store import layout, skill_folders, skill_support
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Placed, Workspace, book_key
from onemind_daemon.sync.skills import spellings
from onemind_daemon.sync.skills.linked import LinkedSkills
from onemind_daemon.sync.skills.mentions import Mentions
from onemind_daemon.sync.skills.reinstalls import Reinstalls
from onemind_daemon.sync.timers import SkillsOf


class SupportSync:
    def __init__(self, context: Context, space: Workspace, sync_files: Callable[[Iterable[str]], None]) -> None:
        self._context, self._space, self._book, self._sync_files = context, space, space.skills, sync_files
        self._folder, self._subject = space.folder / layout.SKILLS, SkillsOf(space.name, "support")
        self._reinstalls = Reinstalls(context, space)

    def sync(self) -> None:
        context = self._context
        if system.link_target(self._folder):
            return
        with context.timers.looking_at(self._subject):
            context.problems.pop(self._subject, None)
            try:
                candidates, placed = self._candidates(), self._book.placed
                present = self._read_by([n for n in placed if placed[n] is not Placed.LEAVING], candidates)
                enabled = self._read_by(placed.keys() & self._space.enabled, candidates)
                context.database.note(skill_folders.support_key(self._space.name), sorted(enabled))
                for name in list(self._book.support):
                    self._keep(name, is_read=name in present)
                for name in sorted(present - self._book.support.keys()) if context.online else ():
                    self._place(name)
            except OSError as error:
                message = f"The skills of {self._space.name} could not be updated: {reading.reason_of(error)}."
                context.report(self._subject, error.filename or self._folder, message, "Remove the cause.")

    def _candidates(self) -> set[str]:
        """The folders, here or in the store, that have never been skills."""
        journal, space = self._context.journal, self._space
        files = set(journal.files(layout.SKILLS))
        stored = set(filter(None, map(layout.skill_of, files)))
        names = {*stored, *skill_folders.skills_in(space.folder)} - {layout.RESOURCE}
        return {
            name
            for name in names
            if layout.skill_file(name) not in files
            and (name in stored or (self._folder / name).is_dir())
            and not (self._book.skill_in(name) or skill_folders.is_skill(space.folder, name))
            and not (journal.count_records(layout.skill_file(name)) or space.manifest.ignores(layout.skill_file(name)))
        }

    def _read_by(self, skills: Iterable[str], candidates: set[str]) -> set[str]:
        if not candidates:
            return set()
        mentions = Mentions(self._context)
        mentioned = (each for skill in skills for each in mentions.of(skill))
        found = skill_support.folders_read(mentioned, mentions.of, candidates.__contains__, self._is_file)
        mentions.save()
        return set(found)

    def _is_file(self, mention: str) -> bool:
        return self._context.journal.has(f"{layout.SKILLS}/{mention}") or os.path.isfile(self._folder / mention)

    def _keep(self, name: str, is_read: bool) -> None:
        context, space, place = self._context, self._space, self._folder / name
        self._take_over_if_linked(name)
        if self._book.skill_in(name) or skill_folders.is_skill(space.folder, name) or system.link_target(place):
            self._set(name, None)
        elif self._book.support[name] is Placed.LEAVING or not (is_read or space.access.gets_memory):
            self._set(name, Placed.FILES if is_read else Placed.LEAVING)
            if not is_read and all(signature == ABSENT for _, signature in context.states.signatures(place).values()):
                self._set(name, None)
        elif context.states.lost_entirely(place, 1) and context.timers.over(self._subject, name, timers.MISSING):
            self._reinstalls.note_departure(name, was_removed=True)
            self._set(name, None)

    def _place(self, name: str) -> None:
        context, place = self._context, self._folder / name
        self._take_over_if_linked(name)
        if system.link_target(place) or place.is_file() or skill_folders.is_category(self._space.folder, name):
            if context.journal.files(f"{layout.SKILLS}/{name}") and system.link_target(place) != self._stored(name):
                message = f"A skill of {self._space.name} reads the shared folder {name}, and this is in its way."
                context.report(self._subject, place, message, "Rename or remove it.")
            return
        if self._reinstalls.departed_from(name):
            has_come = bool(reading.names_in(place))
            cause, delay = (name, skill_folders.stamp_of([place])), timers.UNPACKING if has_come else timers.DOWNLOAD
            if not context.timers.over(self._subject, cause, delay):
                return
            self._reinstalls.resume(name) if has_come else self._reinstalls.forget(name)
        else:
            self._reinstalls.forget(name)
            spellings.recognise(context, self._space, name, name)
        self._set(name, Placed.FILES)

    def _stored(self, name: str) -> Path:
        return self._space.store / layout.SKILLS / name

    def _take_over_if_linked(self, name: str) -> None:
        """Only one that lies beside a linked skill. Any other link may lead to anything."""
        beside = {Path(each.links[""]).parent for each in self._book.originals.values() if "" in each.links}
        if (target := system.link_target(self._folder / name)) and target.parent in beside and target.is_dir():
            LinkedSkills(self._context, self._space, self._sync_files).take_over(name, {"": target})

    def _set(self, name: str, how: Placed | None) -> None:
        context = self._context
        if how:
            self._book.support[name] = how
        else:
            del self._book.support[name]
        context.database.note(book_key(self._space.agent), self._book)
        for path in context.journal.files(f"{layout.SKILLS}/{name}"):
            context.journal.unsettle(path)  # so that a crash cannot leave it so in the book alone
        self._sync_files([name])

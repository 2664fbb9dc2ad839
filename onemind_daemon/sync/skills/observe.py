"""What one workspace holds under the names of skills."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from onemind_daemon.disk import cloud, reading, system
from onemind_daemon.store import conflict_names, layout, record_index, skill_folders
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Placed, Workspace
from onemind_daemon.sync.policy.code_gate import CodeGate
from onemind_daemon.sync.skills.newcomers import Newcomers
from onemind_daemon.sync.skills.plan import Entry, Newcomer, Observation, Skill
from onemind_daemon.sync.skills.settings import is_another_skill
from onemind_daemon.sync.skills.toggles import Times
from onemind_daemon.sync.timers import SkillsOf
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.json_comments import canonical


class SkillObserver:
    def __init__(self, context: Context, space: Workspace, store: Path) -> None:
        self._context, self._space, self._book = context, space, space.skills
        self._folder, self._store = space.folder / layout.SKILLS, store / layout.SKILLS
        self._known: dict[str, Skill] = {}
        self._found: dict[str, Newcomer | None] = {}
        self._newcomers = Newcomers(context, space)
        self.held = self._newcomers.held
        self.renamed: dict[str, str] = {}
        self.rivals: dict[str, Path] = {}

    def observe(self, names: set[str], switches: dict[str, bool] | None) -> Observation:
        """`names` are those of skills or of folders. Namesakes are always looked at, since one can displace another."""
        space, listed, homes = self._space, set(self._space.enabled), self.homes()
        namesakes = {*homes, *homes.values(), *self._book.folders, *self._book.folders.values()}
        self._known = {name: skill for name, skill in self._known.items() if name not in namesakes}
        for name in (names := names | namesakes) - self._known.keys():
            skill = self._skill(name, listed, homes)
            is_given = name in listed and skill.in_store and skill.placed is not Placed.BUILT_IN
            owner = space.manifest.name_of(self._owner_of_fork(name)) if is_given else ""
            self._known[name] = replace(skill, private_to=owner) if owner not in ("", space.name) else skill
        vacant = sorted(folder for folder in names if not self._book.skill_in(folder))
        self._found |= {folder: self._newcomer(folder, homes) for folder in vacant if folder not in self._found}
        skills = [self._known[name] for name in sorted(names)]
        return Observation(
            agent=space.name,
            folder=self._folder,
            skills=skills,
            renamed=self.renamed,
            rivals=self.rivals,
            newcomers=[found for folder in vacant if (found := self._found[folder])],
            manifest=space.manifest,
            wanted={skill.name for skill in skills if skill.is_shared and skill.name in listed and not skill.private_to}
            - self._kept_out(skills),
            as_links=space.links_skills,
            store_is_there=self._context.online,
            adopted=self._book.adopted,
            is_known_elsewhere=not self._book.adopted and self._is_known_elsewhere(),
            switches=switches,
            entries_left=self._count_entries() if any(skill.was_deleted for skill in skills) else None,
            waited=self._context.timers.waited(SkillsOf(space.name)),
        )

    def _kept_out(self, skills: list[Skill]) -> set[str]:
        """Those that wait for a yes to their code. A folder of the agent's own joins all the same."""
        if not (gate := CodeGate.of(self._context, self._space)):
            return set()
        given = (skill for skill in skills if skill.in_store and (skill.placed or skill.entry is not Entry.SKILL))
        return {each.name for each in given if gate.keeps_out(each.name, each.placed not in (None, Placed.LEAVING))}

    def homes(self) -> dict[str, str]:
        return skill_folders.homes(self._space.manifest.entry(self._space.name), self._was_made_here)

    def _was_made_here(self, name: str) -> bool:
        journal, names = self._context.journal, self._space.manifest.names_of(self._space.name)
        starts = (r for r in journal.document(layout.skill_file(name)).history.records.values() if not r.base.heads)
        return any(r.is_write and r.machine == journal.name and r.agent in names for r in starts)

    def was_swapped(self, name: str) -> bool:
        """Another skill was put into its folder. What was written elsewhere is the same skill, however it reads."""
        folder, journal = self._book.folder_of(name), self._context.journal
        if not is_another_skill(self._space, folder):
            return False
        document, found = (
            journal.document(layout.skill_file(name)),
            reading.look(self._folder / folder / layout.SKILL_FILE),
        )
        last = max((r for r in document.history.records.values() if r.is_write), key=lambda r: r.order, default=None)
        is_others = last and not (last.machine == journal.name and last.agent in self._space.names)
        return not (is_others and isinstance(found, reading.Found) and document.holds(found.data, document.merged))

    def _is_known_elsewhere(self) -> bool:
        """OneMind on another machine has written into this agent's entry."""
        journal, entry = self._context.journal, canonical(["agents", self._space.name]).removesuffix("]")
        records = journal.document(layout.MANIFEST).history.records.values()
        runs = (run for r in records if r.machine != journal.name and not r.is_anonymous for run in r.runs)
        return any(line.startswith(entry) for run in runs for line in run.lines)

    def _owner_of_fork(self, name: str) -> str:
        if not record_index.ever_had(self._context.database, path := layout.skill_file(name), "private_to"):
            return ""
        document = self._context.journal.document(path)
        text = decode(document.content(document.merged) or b"")[0]
        from onemind_daemon.store import lenient_yaml, skill_header

        with contextlib.suppress(lenient_yaml.OverLimit):
            return skill_header.read(text).marker("private_to")
        return ""

    def _count_entries(self) -> int | None:
        return len(skill_folders.skills_in(self._space.folder)) if self._folder.is_dir() else None

    def look_again(self, names: Iterable[str]) -> None:
        for name in names:
            self._known.pop(name, None)
            for folder in (name, self._book.folder_of(name)):
                self._found.pop(folder, None)
                self.held.pop(folder, None)

    def unsettled(self) -> set[str]:
        """All but those that are listed, stored, present and mirrored in step: there is nothing to do for them."""
        context, placed = self._context, self._book.placed
        present, listed = set(skill_folders.skills_in(self._space.folder)), set(self._space.enabled)
        settled = {
            name for name in present & listed & set(context.journal.skills()) if placed.get(name) is Placed.FILES
        }
        settled.difference_update(map(layout.skill_of, context.states.unsettled_below(self._folder)))
        settled -= self._space.upgraded_skills()
        settled -= gate.book.unchecked if (gate := CodeGate.of(context, self._space)) else set()
        if self._space.manifest.ignore:
            settled = set(filter(self.is_shared, settled))
        return {*present, *placed, *listed} - settled

    def is_shared(self, name: str) -> bool:
        path = layout.skill_file(name)
        usable = layout.skill_of(path) == name and layout.is_shared(path) and not conflict_names.suspect(path)
        return usable and not self._space.manifest.ignores(path)

    def may_join(self, folder: str) -> bool:
        return self.is_shared(folder) and not skill_folders.is_backup(folder, self._context.journal.has)

    def times(self, folders: Iterable[str]) -> dict[str, Times]:
        return {folder: _times(f"{self._space.folder}/{layout.skill_file(folder)}") for folder in folders}

    def _skill(self, name: str, listed: set[str], homes: dict[str, str]) -> Skill:
        placed, home, has = self._book.placed.get(name), homes.get(name, name), self._context.journal.has
        folder = self._book.folder_of(name) if placed else home
        if not (self.is_shared(name) and self.is_shared(folder)):
            return Skill(name, folder, placed, Entry.NOTHING, is_shared=False, in_store=False)
        entry = Entry.TAKEN if not placed and self._book.skill_in(folder) else self._entry(folder)
        known = name, folder, placed, entry, True, has(layout.skill_file(name))
        if not placed:
            return Skill(*known)
        rivals = (other for other in (folder, *homes) if other != name and homes.get(other, other) == folder)
        is_displaced = any(other in listed and has(layout.skill_file(other)) for other in rivals)
        must_move = is_displaced or (name in listed and home != folder)
        may_leave = (must_move or name not in listed) and placed is Placed.FILES and entry is Entry.SKILL
        was_deleted = self._was_deleted(folder, placed, entry)
        return Skill(
            *known,
            was_deleted=was_deleted,
            was_swept=was_deleted and reading.was_copied_over(self._folder / folder) and not self._was_made_here(name),
            lacks_a_file=may_leave and self._lacks_a_file(folder),
            must_move=must_move,
            is_replaced=self._is_replaced(name, folder, must_move),
        )

    def _is_replaced(self, name: str, folder: str, must_move: bool) -> bool:
        if self._book.placed[name] is not Placed.BUILT_IN:
            return name in self._space.upgraded_skills()
        _, changed = self._book.asserted.get(folder, (False, 0))
        return must_move or changed != self.times([folder])[folder].changed

    def _newcomer(self, folder: str, homes: dict[str, str]) -> Newcomer | None:
        if not self.may_join(folder) or not skill_folders.is_skill(self._space.folder, folder):
            return None
        if (entry := self._entry(folder)) is Entry.OUR_LINK:
            return None if folder in self._book.placed else Newcomer(folder, folder, stored_as=folder, is_link=True)
        at_home = (name for name in homes if homes[name] == folder)
        name = next(
            (n for n in at_home if n in self._space.enabled or self._context.journal.has(layout.skill_file(n))), folder
        )
        return self._newcomers.read(folder, name) if entry is Entry.SKILL and self._context.online else None

    def _entry(self, folder: str) -> Entry:
        if not os.path.lexists(place := f"{self._folder}/{folder}"):
            return Entry.NOTHING
        if target := system.link_target(place):
            return Entry.OUR_LINK if target == self._store / folder else Entry.OTHER_LINK
        if skill_folders.is_skill(self._space.folder, folder):
            return Entry.SKILL
        return Entry.CATEGORY if skill_folders.is_category(self._space.folder, folder) else Entry.LEFTOVERS

    def _was_deleted(self, folder: str, placed: Placed, entry: Entry) -> bool:
        if placed is Placed.LINK:
            return entry is Entry.NOTHING
        try:
            reading.status_of(file := self._space.folder / layout.skill_file(folder))
        except (FileNotFoundError, NotADirectoryError):
            return placed is Placed.BUILT_IN or self._context.states.was_there(file)
        except OSError:  # in a folder that cannot be read, it is merely hidden
            pass
        return False

    def _lacks_a_file(self, folder: str) -> bool:
        states = self._context.states
        missing = (file for file in states.signatures(self._folder / folder) if not cloud.exists(file))
        return any(states.was_there(Path(file)) for file in missing)


def _times(file: str) -> Times:
    try:
        status = os.stat(file)
    except OSError:
        return Times()
    return Times(status.st_ctime_ns, status.st_mtime_ns)

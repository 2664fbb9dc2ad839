"""What one workspace holds under the names of skills."""

import contextlib
import os
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path

from msgspec.structs import replace

from onemind_daemon.disk import system
from onemind_daemon.errors import Problem
from onemind_daemon.merge.records import short_id
from onemind_daemon.store import conflict_names, layout, skill_folders
from onemind_daemon.store.manifest import Access
from onemind_daemon.store.review_items import ItemKind, ReviewItem, ReviewLine
from onemind_daemon.store.secret_lines import as_it_travels
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Placed, Workspace
from onemind_daemon.sync.observe.held_back import changes_in, edit_id
from onemind_daemon.sync.skills.plan import Entry, Observation, Skill
from onemind_daemon.sync.timers import SkillsOf
from onemind_daemon.text.encoding import SAVE_AS_UTF8, decode, flaw_in


class SkillObserver:
    def __init__(self, context: Context, space: Workspace, store: Path) -> None:
        self._context, self._space, self._book = context, space, space.skills
        self._folder, self._store = space.folder / layout.SKILLS, store / layout.SKILLS
        self._known: dict[str, Skill] = {}
        self.held: dict[str, ReviewItem] = {}

    def observe(self, names: set[str], switches: dict[str, bool] | None) -> Observation:
        space, listed = self._space, set(self._space.enabled)
        for name in names - self._known.keys():
            skill = self._skill(name, name in listed)
            owner = space.manifest.name_of(self._owner_of_fork(name)) if name in listed and skill.in_store else ""
            self._known[name] = replace(skill, private_to=owner) if owner not in ("", space.name) else skill
        skills = [self._known[name] for name in sorted(names)]
        return Observation(
            agent=space.name,
            folder=self._folder,
            skills=skills,
            manifest=space.manifest,
            wanted={
                skill.name for skill in skills if skill.is_shared and skill.name in listed and not skill.private_to
            },
            as_links=space.links_skills,
            store_is_there=self._context.online,
            adopted=self._book.adopted,
            switches=switches,
            entries_left=self._count_entries() if any(skill.was_deleted for skill in skills) else None,
            waited=self._context.timers.waited(SkillsOf(space.name)),
        )

    def _owner_of_fork(self, name: str) -> str:
        document = self._context.journal.document(layout.skill_file(name))
        if "private_to" not in (text := decode(document.content(document.merged) or b"")[0]):
            return ""
        from onemind_daemon.store import lenient_yaml, skill_header

        with contextlib.suppress(lenient_yaml.OverLimit):
            return skill_header.read(text).marker("private_to")
        return ""

    def _count_entries(self) -> int | None:
        return len(skill_folders.skills_in(self._space.folder)) if self._folder.is_dir() else None

    def look_again(self, names: Iterable[str]) -> None:
        for name in names:
            self._known.pop(name, None)
            self.held.pop(name, None)

    def unsettled(self) -> set[str]:
        """All but those that are listed, stored, present and mirrored in step: there is nothing to do for them."""
        context, placed = self._context, self._book.placed
        present, listed = set(skill_folders.skills_in(self._space.folder)), set(self._space.enabled)
        settled = {
            name for name in present & listed & set(context.journal.skills()) if placed.get(name) is Placed.FILES
        }
        settled.difference_update(map(layout.skill_of, context.states.unsettled_below(self._folder)))
        if self._space.manifest.ignore:
            settled = set(filter(self.is_shared, settled))
        return {*present, *placed, *listed} - settled

    def is_shared(self, name: str) -> bool:
        path = layout.skill_file(name)
        usable = layout.skill_of(path) == name and layout.is_shared(path) and not conflict_names.suspect(path)
        return usable and not self._space.manifest.ignores(path)

    def changed_at(self, names: Iterable[str]) -> dict[str, int]:
        """Of each one's SKILL.md; 0 if it has none."""
        return {name: _change_time(f"{self._space.folder}/{layout.skill_file(name)}") for name in names}

    def _skill(self, name: str, is_listed: bool) -> Skill:
        placed, path = self._book.placed.get(name), layout.skill_file(name)
        if not self.is_shared(name):
            return Skill(name, placed, Entry.NOTHING, is_shared=False, in_store=False)
        known = name, placed, (entry := self._entry(name)), True, self._context.journal.has(path)
        if placed:
            lacks_a_file = (
                not is_listed and placed is Placed.FILES and entry is Entry.SKILL and self._lacks_a_file(name)
            )
            return Skill(*known, was_deleted=self._was_deleted(name, placed, entry), lacks_a_file=lacks_a_file)
        if entry is Entry.OUR_LINK and skill_folders.is_skill(self._space.folder, name):
            return Skill(*known, stored_as=name)
        if (
            entry is Entry.SKILL
            and self._context.online
            and (files := skill_folders.read_skill(self._space.folder, name))
        ):
            if flaw := flaw_in(decode(files[layout.SKILL_FILE])[0]):
                message = f"{layout.SKILL_FILE}, {flaw}. The skill is left alone, and is not shared."
                return Skill(*known, flaw=Problem(str(self._space.folder / path), message, SAVE_AS_UTF8))
            stored_as = self._name_in_store(name, files, is_listed)
            if not self._space.access.gets_memory and not self._context.journal.has(layout.skill_file(stored_as)):
                is_accepted = self._hold(name, stored_as, files)
                return Skill(*known, stored_as=stored_as, is_held=not is_accepted, is_accepted=is_accepted)
            return Skill(*known, stored_as=stored_as)
        return Skill(*known)

    def _hold(self, name: str, stored_as: str, files: dict[str, bytes]) -> bool:
        """Notes it for `review`. Returns whether a person has accepted it there."""
        context, space = self._context, self._space
        ids = tuple(
            edit_id(space.name, f"{layout.SKILLS}/{stored_as}/{inner}", files[inner]) for inner in sorted(files)
        )
        if (id := short_id(*ids)) in context.accepted:
            return True
        if not space.adapter.ships_skill(space.folder, name, files[layout.SKILL_FILE]):
            writer = space.name, context.journal.name, context.clock.now()
            texts = (text for inner in sorted(files) for text in (f"{inner}:", *changes_in(b"", files[inner])))
            lines, path = [ReviewLine(text, *writer) for text in texts], f"{layout.SKILLS}/{name}"
            self.held[name] = ReviewItem(id, ItemKind.SKILL, path, *writer, lines, is_held=True, accepts=ids)
        return False

    def _entry(self, name: str) -> Entry:
        if not os.path.lexists(place := f"{self._folder}/{name}"):
            return Entry.NOTHING
        if target := system.link_target(place):
            return Entry.OUR_LINK if target == self._store / name else Entry.OTHER_LINK
        if skill_folders.is_skill(self._space.folder, name):
            return Entry.SKILL
        return Entry.CATEGORY if skill_folders.is_category(self._space.folder, name) else Entry.LEFTOVERS

    def _was_deleted(self, name: str, placed: Placed, entry: Entry) -> bool:
        if placed is Placed.LINK:
            return entry is Entry.NOTHING
        try:
            os.lstat(file := self._space.folder / layout.skill_file(name))
        except OSError as error:  # in a folder that cannot be read, it is merely hidden
            return isinstance(error, FileNotFoundError | NotADirectoryError) and self._context.states.was_there(file)
        return False

    def _lacks_a_file(self, name: str) -> bool:
        states = self._context.states
        missing = (file for file in states.signatures(self._folder / name) if not os.path.lexists(file))
        return any(states.was_there(Path(file)) for file in missing)

    def _name_in_store(self, name: str, files: dict[str, bytes], is_listed: bool) -> str:
        """Its own name, unless the store has other content under that. A variant that is already there is reused."""
        journal = self._context.journal
        if self._book.adopted and is_listed:
            files = {layout.SKILL_FILE: files[layout.SKILL_FILE]}  # its own copy, perhaps with files added

        def is_stored_as(other: str, or_was: bool = False) -> bool:
            pairs = ((journal.document(f"{layout.SKILLS}/{other}/{inner}"), data) for inner, data in files.items())
            return all(
                any(
                    document.holds(data, version) or document.holds(as_it_travels(document.path, data), version)
                    for version in (document.merged, *(document.recent_versions() if or_was else ()))
                )
                for document, data in pairs
            )

        is_free = self._space.access is Access.READ_ONLY or not journal.has(layout.skill_file(name))
        if is_free or is_stored_as(name, or_was=True):  # an older state of the same skill is no reason to keep both
            return name
        variants = (other for other in journal.skills() if other.startswith(f"{name}-") and is_stored_as(other))
        fresh = (f"{name}-{self._space.name}" + (f"-{number}" if number > 1 else "") for number in count(1))
        unused = (other for other in fresh if not journal.has(layout.skill_file(other)))
        return next(other for other in chain(variants, unused) if not os.path.lexists(self._folder / other))


def _change_time(file: str) -> int:
    try:
        return os.stat(file).st_ctime_ns
    except OSError:
        return 0

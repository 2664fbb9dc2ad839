"""A skill folder that stands for no shared skill yet: under which name it can join the store, and whether it may."""

import os
from itertools import chain, count

from msgspec.structs import replace

from onemind_daemon.adapters import built_in_skills
from onemind_daemon.errors import Problem
from onemind_daemon.merge.records import short_id
from onemind_daemon.store import layout, skill_folders
from onemind_daemon.store.manifest import Access
from onemind_daemon.store.review_items import ItemKind, ReviewItem, ReviewLine
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Workspace
from onemind_daemon.sync.observe.held_back import changes_in, edit_id
from onemind_daemon.sync.skills.plan import Newcomer, Reinstall
from onemind_daemon.sync.skills.reinstalls import Reinstalls
from onemind_daemon.sync.skills.settings import is_another_skill
from onemind_daemon.sync.skills.spellings import version_like
from onemind_daemon.text.encoding import SAVE_AS_UTF8, decode, flaw_in


class Newcomers:
    def __init__(self, context: Context, space: Workspace) -> None:
        self._context, self._space, self._book = context, space, space.skills
        self._folder = space.folder / layout.SKILLS
        self.held: dict[str, ReviewItem] = {}
        """By folder."""

    def read(self, folder: str, name: str) -> Newcomer | None:
        """`name` is that of the shared skill which belongs in this folder. None while some of it cannot be read."""
        journal, space = self._context.journal, self._space
        if not (files := skill_folders.read_folder(self._folder / folder)):
            return None
        if flaw := flaw_in(decode(files[layout.SKILL_FILE])[0]):
            message = f"{layout.SKILL_FILE}, {flaw}. The skill is left alone, and is not shared."
            problem = Problem(str(space.folder / layout.skill_file(folder)), message, SAVE_AS_UTF8)
            return Newcomer(folder, name, flaw=problem)
        stored_as, standing = self._name_in_store(folder, name, files), None
        if name not in self._book.placed and journal.has(path := layout.skill_file(name)):
            stored = journal.document(path).content(journal.document(path).merged) or b""
            standing = built_in_skills.compare(space.adapter, self._folder / folder, files, stored)
        is_unknown, reinstall = not journal.has(layout.skill_file(stored_as)), None
        if not standing and name not in self._book.placed:  # noqa: SIM102
            if departed := Reinstalls(self._context, space).continued_by(folder, name, files[layout.SKILL_FILE]):
                is_unknown = stored_as != name and name not in space.enabled  # or else each edit waits by itself
                was_on = departed.was_on and not is_another_skill(space, folder)
                stored_as, reinstall = name, Reinstall(skill_folders.stamp_of([self._folder / folder]), was_on)
        found = Newcomer(folder, name, stored_as, built_in=standing, reinstall=reinstall)
        if is_unknown and not space.access.gets_memory:
            is_accepted = self._hold(folder, stored_as, files)
            return replace(found, is_held=not is_accepted, is_accepted=is_accepted)
        return found

    def _hold(self, folder: str, stored_as: str, files: dict[str, bytes]) -> bool:
        """Notes it for `review`. Returns whether a person has accepted it there."""
        context, space = self._context, self._space
        ids = tuple(
            edit_id(space.name, f"{layout.SKILLS}/{stored_as}/{inner}", files[inner]) for inner in sorted(files)
        )
        if (id := short_id(*ids)) in context.accepted:
            return True
        if not space.adapter.ships_skill(space.folder, folder, files[layout.SKILL_FILE]):
            writer = space.name, context.journal.name, context.clock.now()
            texts = (text for inner in sorted(files) for text in (f"{inner}:", *changes_in(b"", files[inner])))
            lines, path = [ReviewLine(text, *writer) for text in texts], f"{layout.SKILLS}/{folder}"
            self.held[folder] = ReviewItem(id, ItemKind.SKILL, path, *writer, lines, is_held=True, accepts=ids)
        return False

    def _name_in_store(self, folder: str, name: str, files: dict[str, bytes]) -> str:
        """Its own name, unless the store has other content under that. A variant that is already there is reused."""
        journal, space, placed = self._context.journal, self._space, self._book.placed
        if self._book.adopted and name in space.enabled:
            files = {layout.SKILL_FILE: files[layout.SKILL_FILE]}  # its own copy, perhaps with files added
        for own in (own for own in dict.fromkeys((name, folder)) if own not in placed):
            is_free = space.access is Access.READ_ONLY or not journal.has(layout.skill_file(own))
            # An older state of the same skill is no reason to keep both.
            if is_free or self._is_stored_as(own, files, or_was=True):
                return own
        variants = (o for o in journal.skills() if o.startswith(f"{folder}-") and self._is_stored_as(o, files))
        fresh = (f"{folder}-{space.name}" + (f"-{number}" if number > 1 else "") for number in count(1))
        unused = (other for other in fresh if not journal.has(layout.skill_file(other)))
        return next(o for o in chain(variants, unused) if o not in placed and not os.path.lexists(self._folder / o))

    def _is_stored_as(self, name: str, files: dict[str, bytes], or_was: bool = False) -> bool:
        journal = self._context.journal
        pairs = ((journal.document(f"{layout.SKILLS}/{name}/{inner}"), data) for inner, data in files.items())
        return all(version_like(document, data, or_was) for document, data in pairs)

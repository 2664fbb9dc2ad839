"""A skill that is a link to somewhere else, or whose files are, as `npx skills` and dotfile managers make them.

The links become real files, so that nothing is ever written to the original. Its later changes are still brought in.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from onemind_daemon.adapters.base import fingerprint
from onemind_daemon.disk import reading, system
from onemind_daemon.disk.reading import Found
from onemind_daemon.errors import Problem
from onemind_daemon.merge.records import Version, digest_of
from onemind_daemon.store import layout, skill_folders, skill_links
from onemind_daemon.store.manifest import Access
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.workspace import Original, Placed, Workspace, book_key
from onemind_daemon.sync.skills.reinstalls import Reinstalls
from onemind_daemon.sync.timers import SkillsOf


class LinkedSkills:
    def __init__(self, context: Context, space: Workspace, sync_files: Callable[[Iterable[str]], None]) -> None:
        self._context, self._space, self._book, self._sync_files = context, space, space.skills, sync_files
        self._folder, self._subject = space.folder / layout.SKILLS, SkillsOf(space.name, "originals")

    def take_over_among(self, folders: Iterable[str]) -> list[str]:
        """Returns those that were links. One that could not be shared stays as it is."""
        space, taken = self._space, []
        for folder in sorted(folders) if self._context.online else ():
            if space.access is Access.FULL or self._book.skill_in(folder) or folder in space.enabled:
                for _ in range(2):  # the folder that a link leads to may hold links in turn
                    if links := skill_links.links_to_original(self._folder / folder, space.store):
                        self.take_over(folder, links)
                        taken.append(folder)
        return taken

    def take_over(self, folder: str, links: dict[str, Path]) -> None:
        context, place = self._context, self._folder / folder
        taken = {inner: _mark(inner, data) for inner, data in (skill_links.read_behind(links) or {}).items()}
        self._book.originals[folder] = Original({inner: str(target) for inner, target in links.items()}, taken)
        context.database.note(book_key(self._space.agent), self._book)
        context.database.commit()
        for inner in sorted(links, key=layout.SKILL_FILE.__eq__):  # after a crash, SKILL.md still tells of the rest
            context.door.make_real(place / inner)
            self._mend_links_in(place / inner, links[inner])
        Reinstalls(context, self._space).note_unpacked(folder)
        context.log("copied linked skill", agent=self._space.name, location=str(place))

    def _mend_links_in(self, copy: Path, original: Path) -> None:
        """A relative link that leads out of the original would lead nowhere from the copy."""
        door = self._context.door
        for relative, _ in reading.walk(original, ".", lambda name: name != ".git", lambda *_: None):
            if (target := system.link_target(original / relative)) and not target.is_relative_to(original):
                door.unlink(copy / relative)
                door.link(target, copy / relative, is_folder=target.is_dir())

    def follow(self) -> None:
        context, book = self._context, self._book
        with context.timers.looking_at(self._subject):
            context.problems.pop(self._subject, None)
            for folder, original in list(book.originals.items()) if context.online else ():
                name = book.shared_in(folder) or ""
                if original.skill and not context.journal.files(f"{layout.SKILLS}/{original.skill}"):
                    del book.originals[folder]
                elif book.how(name) is Placed.FILES and original.skill in ("", name):
                    try:
                        self._follow(name, folder, original)
                    except OSError as error:
                        message = f"Changes to its original could not be brought in: {reading.reason_of(error)}."
                        context.report(self._subject, error.filename or folder, message, "Remove the cause.")

    def _follow(self, name: str, folder: str, original: Original) -> None:
        links = {inner: Path(target) for inner, target in original.links.items()}
        if any(target.is_relative_to(agent.folder) for target in links.values() for agent in self._context.agents):
            del self._book.originals[folder]  # that agent's edits travel by the rules for that agent
            return
        stamp = skill_folders.stamp_of(links.values())
        if stamp == original.stamp or not self._context.timers.over(self._subject, stamp, timers.MISSING):
            return
        if not (files := skill_links.read_behind(links)):
            return
        if layout.SKILL_FILE in original.taken and layout.SKILL_FILE not in files:
            return  # it is being reinstalled, or has gone for good
        self._sync_files([name])
        for inner in sorted({*files, *original.taken}):
            new = _mark(inner, files[inner]) if inner in files else ""
            if new != original.taken.get(inner, ""):
                source = skill_links.behind(links, inner)
                self._bring(f"{layout.SKILLS}/{name}/{inner}", source, files.get(inner), original.taken.get(inner, ""))
        original.taken = {inner: _mark(inner, data) for inner, data in files.items()}
        original.skill, original.stamp = name, stamp
        self._sync_files([name])

    def _bring(self, path: str, source: Path, data: bytes | None, was: str) -> None:
        """Saves the original's new text in the workspace. A file that has changed there too is merged."""
        context, folder = self._context, self._book.folder_of(layout.skill_of(path) or "")
        location, new = self._space.folder / layout.in_skill(folder, path), "" if data is None else _mark(path, data)
        if reading.leaves(self._folder, location):
            return  # the file there is not the skill's
        if (looked := reading.look(location)) and not isinstance(looked, Found):
            return
        found = looked if isinstance(looked, Found) else None
        if (here := _mark(path, found.data) if found else "") != was:
            if not (found and new) or here == new or any(self._versions(path, new)):
                return  # an edit outlives a deletion, and the change may have come from another machine already
            if not self._base_on(location, found, next(self._versions(path, was), None)):
                message = f"Both this file and its original, {source}, have changed, and it was left as it is."
                context.tell(Problem(str(location), message, "Copy over what you need."))
                return
        mode = 0o777 if os.access(source, os.X_OK) else 0o666
        context.door.make_folder(location.parent)
        context.door.edit(location, found, data, context.rescue.keep_recent, mode)
        context.door.prune(location.parent, self._folder / folder)

    def _versions(self, path: str, mark: str) -> Iterator[Version]:
        """Those with that content, the latest first."""
        document = self._context.journal.document(path)
        for write in (record for record in reversed(document.history.records.values()) if record.is_write):
            if (data := document.past_content(write.version)) is not None and _mark(path, data) == mark:
                yield write.version

    def _base_on(self, location: Path, found: Found, base: Version | None) -> bool:
        """The next save there counts as made from `base`. False unless history has all that the file holds."""
        context = self._context
        if not (base and (known := context.states.at(location))):
            return False
        path, state = known
        if state.withholding or state.digest != digest_of(found.data):
            return False
        state.trail = []
        state.received(base, context.clock.now())
        context.states.put(location, path, None, state)
        context.database.commit()
        return True


def _mark(path: str, data: bytes) -> str:
    """History gives Markdown back with other line ends."""
    return fingerprint(data) if layout.is_markdown(path) else digest_of(data)

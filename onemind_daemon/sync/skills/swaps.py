"""An installer may replace a skill in an instant, or while the daemon is stopped, so that it is never missed.

Its folder is then a new one, or all the files in it are, or it has the time of the folder that it was copied from.
That is looked for before any file is taken for an edit.
"""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from onemind_daemon.disk import cloud, reading, system
from onemind_daemon.disk.reading import ABSENT, Found, Signature
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout, skill_folders
from onemind_daemon.sync import timers
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.placement import Placement
from onemind_daemon.sync.layout.workspace import Placed, Workspace, book_key
from onemind_daemon.sync.skills.reinstalls import Reinstalls


@contextlib.contextmanager
def noticing_swaps(context: Context, placement: Placement, paths: Iterable[str]) -> Iterator[None]:
    """Around a look at these files."""
    spaces, by_skill = placement.workspaces.values(), dict[str, list[str]]()
    for path in paths:
        by_skill.setdefault(layout.skill_of(path) or "", []).append(path)
    names = sorted(filter(None, by_skill))
    mirrored = ((space, name) for space in spaces for name in names if space.skills.how(name) is Placed.FILES)
    folders = [_Folder(context, space, name) for space, name in mirrored if space.reachable]
    for folder in folders:
        folder.check(by_skill[folder.skill])
    _save_books(context, folders)
    yield
    for folder in (folder for folder in folders if not folder.identity):
        folder.note()  # if it is there now, the look has made it
    _save_books(context, folders)


def _save_books(context: Context, folders: list["_Folder"]) -> None:
    """Once for all of them, since a book lists every skill of its workspace."""
    changed = {folder.space.name: folder.space for folder in folders if folder.is_unsaved}
    for space in changed.values():
        context.database.note(book_key(space.agent), space.skills)
    for folder in folders:
        folder.is_unsaved = False


class _Folder:
    def __init__(self, context: Context, space: Workspace, skill: str) -> None:
        self._context, self.space, self._book, self.skill = context, space, space.skills, skill
        self._name = space.skills.folder_of(skill)
        self._place = space.folder / layout.SKILLS / self._name
        self.identity, self.is_unsaved = reading.identity_of(self._place), False

    def check(self, paths: list[str]) -> None:
        self._context.unpacking.discard(self._place)
        if not self.identity:
            return
        if self._name not in self._book.identities:
            self.note()
        elif self._book.identities[self._name] != self.identity:
            self._take_as_update()
        elif self._was_refilled():
            self._remember("")
            self._take_as_update()
        elif any(map(self._was_copied_over, paths)):  # the copy is over by then, so there is nothing to wait for
            Reinstalls(self._context, self.space).note_unpacked(self._name)
            self.note()

    def note(self) -> None:
        if identity := reading.identity_of(self._place):
            self._remember(identity)

    def _remember(self, identity: str) -> None:
        self._book.identities[self._name], self.is_unsaved = identity, True

    def _take_as_update(self) -> None:
        """What it lacks is judged once nothing more comes."""
        context, reinstalls = self._context, Reinstalls(self._context, self.space)
        reinstalls.rebase_changed_files(self._name)
        if self.skill in self._book.placed and not skill_folders.is_skill(self.space.folder, self._name):
            return
        paths, subject = context.states.present_below(self._place), ("unpacking", self._place)
        with context.timers.looking_at(subject):
            wait = context.timers.waited(subject).wait(skill_folders.stamp_of([self._place]), timers.UNPACKING)
            if wait.is_over:
                reinstalls.note_unpacked(self._name)
                self.note()
            else:
                context.timers.renew(subject, wait)
                context.unpacking.add(self._place)
        for path in paths:
            context.timers.wake(path, max(0, wait.look_again_in))

    def _was_refilled(self) -> bool:
        """Some file is missing, and all the others are new. Editors make a new file too, so one alone shows little."""
        known = {at: row for at, row in self._context.states.signatures(self._place).items() if row[1] != ABSENT}
        left = 0
        for location in filter(cloud.exists, known):
            if not self._is_new(location, *known[location]):
                return False
            left += 1
        if not 0 < left < len(known):
            return False
        return left > 1 or self.space.adapter.was_installed(self.space.folder, self._name)

    def _was_copied_over(self, path: str) -> bool:
        location = self.space.folder / layout.in_skill(self._name, path)
        if not (reading.was_copied_over(location) and skill_folders.is_skill(self.space.folder, self._name)):
            return False
        _, state = self._context.states.at(location) or (path, None)
        digest = digest_of(found.data) if isinstance(found := reading.look(location), Found) else ""
        return bool(state and state.digest not in ("", digest) and not state.pending)

    def _is_new(self, location: str, path: str, last: Signature | None) -> bool:
        if not last:
            return self._context.timers.waited(path).is_running((Path(location), "missing"))
        inode, _, _, changed = last
        with contextlib.suppress(OSError):
            return reading.signature_of(os.lstat(location))[0] != inode or system.birth_ns(location) > changed
        return False

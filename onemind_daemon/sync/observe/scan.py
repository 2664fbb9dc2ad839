"""Finding the files that need a look, by comparing signatures. Events only narrow down where to compare."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from onemind_daemon.disk import cloud, reading
from onemind_daemon.disk.reading import ABSENT, Signature, reason_of, signature_of
from onemind_daemon.store import conflict_names, layout
from onemind_daemon.store.conflict_names import Copy, Suspect
from onemind_daemon.store.machine_files import Folders
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.placement import Placement
from onemind_daemon.sync.layout.projects import Mirror
from onemind_daemon.sync.layout.workspace import Workspace
from onemind_daemon.sync.observe.lookalikes import Lookalikes

_LEFT_ALONE = {
    Copy.UNTOUCHABLE: "This is a sync client's copy of {}. It is not safe to remove, and reaches no agent.",
    Copy.UNPLACED: "This is a sync client's conflict copy, but of no file that is here. It reaches no agent.",
}


class TooMany(Exception):
    """More files need a look than the caller has time for."""


def _differs(location: str, before: Signature | None, now: Signature) -> bool:
    """An eviction may alter the change time. To read the file for that would undo each eviction at once."""
    if before and before != now and before[:3] == now[:3]:
        return not reading.is_online_only(Path(location))
    return before != now


class Scanner:
    def __init__(self, context: Context, placement: Placement) -> None:
        self._context, self._placement = context, placement
        self._in_store = Folders(placement.store)
        self._at_most = math.inf
        self._hosts: list[str] = []
        self.lookalikes = Lookalikes(context, placement.store)
        self.copies: dict[str, set[Path]] = defaultdict(set)
        """The conflict copies that wait to be merged into each file."""

    def everything(self, at_most: float) -> set[str]:
        problems = self._context.problems
        for subject in [subject for subject in problems if isinstance(subject, tuple) and subject[0] == "scan"]:
            del problems[subject]
        self._at_most = at_most
        try:
            paths = self._within_limit(set(self._context.journal.unsettled())) | self.store() | self.shares()
            paths |= self.projects()
            return self._within_limit(paths.union(*map(self.workspace, self._placement.workspaces.values())))
        finally:
            self._at_most = math.inf

    def _within_limit(self, paths: set[str]) -> set[str]:
        if len(paths) > self._at_most:
            raise TooMany
        return paths

    def files_of_skills(self, space: Workspace, skills: Iterable[str]) -> set[str]:
        """Changed or not, in the store or in the workspace."""
        folders = {name: f"{layout.SKILLS}/{space.skills.folder_of(name)}" for name in skills}
        paths = self.workspace(space, [at for at in folders.values() if os.path.lexists(f"{space.folder}/{at}")])
        for name, folder in folders.items():
            paths.update(self._context.journal.files(f"{layout.SKILLS}/{name}"))
            paths.update(self._context.states.paths_below(f"{space.folder.as_posix()}/{folder}"))
        return paths

    def store(self, starts: Iterable[str] | None = None) -> set[str]:
        store = self._placement.store
        if not self._context.online:
            return set()
        self._in_store = Folders(store)
        self._hosts = [name for each in self._context.machines for name in (each.card.name, *each.card.computer)]
        self._forget_vanished_copies()
        if starts is None:
            starts = {*layout.AREAS, *filter(layout.is_content, os.listdir(store))}
        return self._changed(store, filter(self._may_concern_us, starts), self._path_in_store)

    def _forget_vanished_copies(self) -> None:
        """Another machine has merged them. A later file of the same name may be an honest one."""
        for path, locations in list(self.copies.items()):
            locations -= {location for location in locations if not cloud.exists(location)}
            if not locations:
                del self.copies[path]

    def _may_concern_us(self, relative: str) -> bool:
        """People keep other things beside the store's own files."""
        if (top := relative.partition("/")[0]) in layout.AREAS:
            return True
        clues = (top, self._hosts, layout.AREAS.__contains__)
        suspect = conflict_names.suspect(*clues) or conflict_names.lookalike(*clues)
        return bool(suspect and suspect.original in layout.AREAS)

    def _exists(self, path: str) -> bool:
        return path in layout.AREAS or self._context.journal.has(path) or cloud.exists(self._placement.store / path)

    def _path_in_store(self, relative: str) -> str | None:
        location, path = self._placement.store / relative, relative
        if suspect := conflict_names.suspect(relative, self._hosts, self._exists):
            path = suspect.original
        elif lookalike := self._lookalike(relative):
            self.copies.get(lookalike.original, set()).discard(location)  # it may have been replaced since
            path = self.lookalikes.shared_file_of(relative, lookalike) or ""
        if not self._is_synced(path):
            return None
        if suspect and suspect.kind is not Copy.CERTAIN:
            message = _LEFT_ALONE[suspect.kind].format(path)
            self._context.report(("scan", relative), relative, message, "Take what you need from it, then rename it.")
            return None
        if path != relative:
            self.copies[path].add(location)
        return path

    def _lookalike(self, relative: str) -> Suspect | None:
        found = conflict_names.lookalike(relative, self._hosts, self._exists)
        return found if found and self._is_synced(found.original) else None

    def _is_synced(self, path: str) -> bool:
        manifest = self._placement.manifest
        if not layout.is_shared(path) or manifest.ignores(path):
            return False
        return not self._in_store.is_in_environment(path) or manifest.asks_for(path)  # an agent made it through a link

    def workspace(self, space: Workspace, starts: Iterable[str] | None = None) -> set[str]:
        def path_at(relative: str) -> str | None:
            return self._unless_a_copy(space.folder, relative, space.path_at(relative))

        starts = space.adapter.areas if starts is None else starts
        return self._changed(space.folder, starts, path_at) if space.reachable else set()

    def _unless_a_copy(self, root: Path, relative: str, path: str | None) -> str | None:
        if path and conflict_names.suspect(relative):
            message = "This is named like a sync client's conflict copy, so it is not shared."
            self._context.report(("scan", root / relative), root / relative, message, "Rename it.")
            return None
        return path

    def projects(self, hints: set[Path] | None = None) -> set[str]:
        projects = self._placement.projects

        def path_at(mirror: Mirror, root: Path, relative: str) -> str | None:
            return self._unless_a_copy(root, relative, projects.path_in(mirror, relative.partition("/")[2]))

        paths, mirrors = projects.everything() if hints is None else projects.at(hints)
        for mirror in mirrors:
            root = (folder := Path(mirror.folder)).parent
            paths |= self._changed(root, [folder.name], partial(path_at, mirror, root))
        return paths

    def shares(self) -> set[str]:
        changed = set()
        for location, share in self._placement.shares.items():
            known = self._context.states.signatures(location).get(location.as_posix(), ("", ABSENT))[1]
            if known != (signature_of(os.lstat(location)) if os.path.lexists(location) else ABSENT):
                changed.add(share.path)
        return changed

    def _changed(self, root: Path, starts: Iterable[str], path_at: Callable[[str], str | None]) -> set[str]:
        context, prefix = self._context, f"{root.as_posix()}/"
        changed: set[str] = set()

        def unreadable(relative: str, error: OSError) -> None:
            message = f"{relative} cannot be listed ({reason_of(error)}), and is left alone."
            context.report(("scan", relative), root / relative, message, "Make the folder readable.")

        for start in starts:
            if not layout.is_spellable(start):
                continue
            known = context.states.signatures(root / start)
            for relative, signature in reading.walk(root, start, layout.may_travel, unreadable):
                context.breathe()
                path, before = known.pop(prefix + relative, (None, None))
                if before == ABSENT and root == self._placement.store and self._lookalike(relative):
                    path = None  # a client may give this name to its next copy, though a note once had it
                if _differs(prefix + relative, before, signature) and (path := path or path_at(relative)):
                    changed.add(path)
                    self._within_limit(changed)
                elif not path and not layout.is_spellable(relative):
                    message = (
                        "This path is too long or has characters that cannot be synced, so the file is left alone."
                    )
                    context.report(("scan", relative), ascii(prefix + relative)[1:-1], message, "Rename it.")
            changed.update(path for path, before in known.values() if before != ABSENT)
        return changed

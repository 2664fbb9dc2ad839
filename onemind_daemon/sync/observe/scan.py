"""Finding the files that need a look, by comparing signatures. Events only narrow down where to compare."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import ABSENT, Found, reason_of, signature_of
from onemind_daemon.merge.records import Stamp, digest_of
from onemind_daemon.store import conflict_names, layout
from onemind_daemon.store.conflict_names import Copy, Suspect
from onemind_daemon.store.machine_files import Folders
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.placement import Placement
from onemind_daemon.sync.layout.workspace import Workspace


class TooMany(Exception):
    """More files need a look than the caller has time for."""


class Scanner:
    def __init__(self, context: Context, placement: Placement) -> None:
        self._context, self._placement = context, placement
        self._in_store = Folders(placement.store)
        self._at_most = math.inf
        self.copies: dict[str, set[Path]] = defaultdict(set)
        """The conflict copies that wait to be merged into each file."""

    def everything(self, at_most: float) -> set[str]:
        problems = self._context.problems
        for subject in [subject for subject in problems if isinstance(subject, tuple) and subject[0] == "scan"]:
            del problems[subject]
        self._at_most = at_most
        try:
            paths = self._within_limit(set(self._context.journal.unsettled())) | self.store() | self.shares()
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
        if starts is None:
            starts = {*layout.AREAS, *filter(layout.is_content, os.listdir(store))}
        return self._changed(store, filter(self._may_concern_us, starts), self._path_in_store)

    def _may_concern_us(self, relative: str) -> bool:
        """People keep other things beside the store's own files."""
        top = relative.partition("/")[0]
        suspect = (
            None if top in layout.AREAS else conflict_names.suspect(top) or conflict_names.lookalike(top, self._hosts())
        )
        return (suspect.original if suspect else top) in layout.AREAS

    def _hosts(self) -> list[str]:
        return [machine.card.name for machine in self._context.machines]

    def _path_in_store(self, relative: str) -> str | None:
        suspect = conflict_names.suspect(relative) or self._copy_on_evidence(relative)
        path = suspect.original if suspect else relative
        if not layout.is_shared(path) or self._placement.manifest.ignores(path):
            return None
        if self._in_store.is_in_environment(path) and not self._placement.manifest.asks_for(path):
            return None  # an agent has made it through a link
        if suspect and suspect.kind is Copy.UNTOUCHABLE:
            message = f"This is a sync client's copy of {path}. It is not safe to remove, and reaches no agent."
            self._context.report(("scan", relative), relative, message, "Take what you need from it, then rename it.")
            return None
        if suspect:
            self.copies[path].add(self._placement.store / relative)
        return path

    def _copy_on_evidence(self, relative: str) -> Suspect | None:
        journal = self._context.journal
        suspect = conflict_names.lookalike(relative, self._hosts())
        if not suspect or journal.has(relative) or not journal.has(suspect.original):
            return None
        if not isinstance(found := reading.look(self._placement.store / relative), Found):
            return None
        document = journal.document(suspect.original)
        current = document.content(document.merged) if layout.is_markdown(suspect.original) else None
        # The very file that a machine once wrote under the original name, and not a duplicate of today's.
        if document.stamped_as(Stamp(digest_of(found.data), found.mtime_ns)):
            return None if document.holds(found.data, document.merged) and layout.is_shared(relative) else suspect
        if current is None or layout.is_shared(relative):
            return None  # inside a folder, a variant of a note is too everyday a thing
        ours, theirs = ({line for line in data.splitlines() if line.strip()} for data in (current, found.data))
        return suspect if 2 * len(ours & theirs) > len(theirs) else None

    def workspace(self, space: Workspace, starts: Iterable[str] | None = None) -> set[str]:
        def path_at(relative: str) -> str | None:
            if (path := space.path_at(relative)) and conflict_names.suspect(relative):
                message = "This is named like a sync client's conflict copy, so it is not shared."
                self._context.report(("scan", space.folder / relative), space.folder / relative, message, "Rename it.")
                return None
            return path

        starts = space.adapter.areas if starts is None else starts
        return self._changed(space.folder, starts, path_at) if space.reachable else set()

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
            for relative, signature in reading.walk(root, start, layout.is_content, unreadable):
                context.breathe()
                path, before = known.pop(prefix + relative, (None, None))
                if before != signature and (path := path or path_at(relative)):
                    changed.add(path)
                    self._within_limit(changed)
                elif not path and not layout.is_spellable(relative):
                    message = (
                        "This path is too long or has characters that cannot be synced, so the file is left alone."
                    )
                    context.report(("scan", relative), ascii(prefix + relative)[1:-1], message, "Rename it.")
            changed.update(path for path, before in known.values() if before != ABSENT)
        return changed

"""Finding the files that need a visit, by comparing signatures. Events only narrow down where to compare."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import reason_of, signature_of
from onemind_daemon.store import layout
from onemind_daemon.sync import copies, workspace
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.placement import Placement
from onemind_daemon.sync.replica import ABSENT
from onemind_daemon.sync.workspace import Workspace


class Scanner:
    def __init__(self, context: Context, placement: Placement, found_copies: dict[str, set[Path]]) -> None:
        self._context, self._placement, self._copies = context, placement, found_copies

    def store(self, starts: Iterable[str] | None = None) -> set[str]:
        store, manifest = self._placement.store, self._placement.manifest
        if not self._context.online:
            return set()

        def path_at(relative: str) -> str | None:
            original = copies.original_of(relative)
            if not layout.is_shared(path := original or relative) or manifest.ignores(path):
                return None
            if original:
                self._copies[original].add(store / relative)
            return path

        if starts is None:
            starts = {*layout.AREAS, *(name for name in os.listdir(store) if copies.original_of(name))}
        return self._changed(store, starts, path_at)

    def workspace(self, space: Workspace, starts: Iterable[str] = workspace.AREAS) -> set[str]:
        def path_at(relative: str) -> str | None:
            return None if copies.original_of(relative) else space.path_at(relative)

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
        changed = set()

        def unreadable(relative: str, error: OSError) -> None:
            message = f"{relative} cannot be listed ({reason_of(error)}), and is left alone."
            context.report("scan", root / relative, message, "Make the folder readable.")

        for start in starts:
            if not layout.is_spellable(start):
                continue
            known = context.states.signatures(root / start)
            for relative, signature in reading.walk(root, start, layout.is_content, unreadable):
                path, before = known.pop(prefix + relative, (None, None))
                if before != signature and (path := path or path_at(relative)):
                    changed.add(path)
                elif not path and not layout.is_spellable(relative):
                    message = "This name has characters that cannot be synced, so the file is left alone."
                    context.report("scan", ascii(prefix + relative)[1:-1], message, "Rename it.")
            changed.update(path for path, before in known.values() if before != ABSENT)
        return changed

"""Every file on this machine that `forget` answers for, whether or not it is shared."""

import os
import posixpath
from collections.abc import Iterator
from pathlib import Path

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.disk.reading import (
    TEMPORARY_PREFIX,
    Found,
    Link,
    Unreadable,
    is_online_only,
    look,
    names_in,
    reason_of,
    walk,
)
from onemind_daemon.local.projects import known_folders
from onemind_daemon.local.setup import Setup
from onemind_daemon.store import layout, own_copies


def roots_of(setup: Setup) -> list[Path]:
    """The home comes last, since changing another file may leave a copy there."""
    return [setup.identity.store, *(agent.folder for agent in setup.agents), *known_folders(setup), setup.home.root]


def files_below(setup: Setup, root: Path) -> Iterator[tuple[Path, Found | Unreadable]]:
    """Hidden and ignored ones too. Links are not followed: what they lead to is in the store, or is not ours."""
    failures: list[tuple[str, OSError]] = []
    for area in _areas(setup, root):
        for relative, _ in list(walk(root, area, lambda _: True, lambda *failure: failures.append(failure))):
            file = root / relative
            if (os.path.isfile(file) or is_online_only(file)) and (found := look(file)) and not isinstance(found, Link):
                yield file, found
    yield from ((root / relative, Unreadable(reason_of(error))) for relative, error in failures)


def _areas(setup: Setup, root: Path) -> list[str]:
    if root == setup.home.root:
        return own_copies.areas_of(setup.home)
    if all(root != agent.folder for agent in setup.agents):  # the store, or a project's memory folder
        return [name for name in sorted(names_in(root)) if name != layout.OWN]
    areas = [area for agent in setup.agents if agent.folder == root for area in ADAPTERS[agent.framework].areas]
    return sorted({*areas, *(copy for area in areas for copy in _copies_beside(root, area))})


def _copies_beside(root: Path, area: str) -> Iterator[str]:
    """Such as MEMORY.md.bak, or what a crash has left of a swap."""
    folder, name = posixpath.split(area)
    for other in names_in(root / folder):
        if other.startswith(TEMPORARY_PREFIX) or (layout.is_markdown(name) and other.lstrip(".#~").startswith(name)):
            yield posixpath.join(folder, other)

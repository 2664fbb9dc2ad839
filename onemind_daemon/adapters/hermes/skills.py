"""Hermes loads skills from any depth of `skills`. Of two with one name, `skill_view` opens neither."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from onemind_daemon.adapters import skill_hubs
from onemind_daemon.adapters.base import LoadedSkill
from onemind_daemon.store import layout, skill_folders

ARCHIVE = ".archive"
"""Its curator moves skills there. A bundled one that is missing from its place is not seeded again."""

_BUNDLED, _FROM_HUB = ".bundled_manifest", ".hub/lock.json"


def managed(home: Path) -> set[str]:
    """Every word of Hermes's records of bundled and hub skills, and so all of their names."""
    return _words_in(home, _BUNDLED) | _words_in(home, _FROM_HUB)


def from_its_hub(home: Path) -> set[str]:
    """The folders of those that lie in no category."""
    entries = skill_hubs.entries_in(home / layout.SKILLS / _FROM_HUB, "installed").items()
    return {str(entry.get("install_path") or name) for name, entry in entries if isinstance(entry, dict)}


def _words_in(home: Path, record: str) -> set[str]:
    with contextlib.suppress(OSError):
        return set(re.findall(r"[\w.-]+", (home / layout.SKILLS / record).read_text("utf-8", "replace")))
    return set()


def in_categories(home: Path) -> list[Path]:
    """The user's own. Hermes updates those that came with it, or from its hub, where they are."""
    names = managed(home)
    folders = (file.parent for file in sorted((home / layout.SKILLS).glob(f"*/*/{layout.SKILL_FILE}")))
    return [
        folder
        for folder in folders
        if folder.name not in names
        and layout.is_content(folder.parent.name)
        and not (folder.parent.is_symlink() or (folder.parent / layout.SKILL_FILE).exists())
    ]


def loaded(home: Path) -> Iterator[LoadedSkill]:
    top, bundled = home / layout.SKILLS, _words_in(home, _BUNDLED)
    for parent, folders, _ in os.walk(top):
        inside, folders[:] = sorted(filter(layout.is_content, folders)), []
        for folder in (Path(parent, name) for name in inside):
            try:
                name = skill_folders.stated_name((folder / layout.SKILL_FILE).read_bytes()) or folder.name
            except OSError:
                folders.append(folder.name)  # a category
            else:
                yield LoadedSkill(folder, name, is_bundled=name in bundled and folder.parent != top)

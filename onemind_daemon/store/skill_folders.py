"""The skill folders of a workspace, or of the store."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from onemind_daemon.disk import cloud, reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout, machine_files
from onemind_daemon.store.manifest import AgentEntry
from onemind_daemon.text.encoding import decode

_BACKUP = re.compile(r"(.+?)\.(bak|backup|old|orig|new)([-._]?\d[\w.-]*)?")
_NAME = re.compile(r"^name:(.*)$", re.MULTILINE)


def skills_in(workspace: Path) -> list[str]:
    try:
        names = os.listdir(workspace / layout.SKILLS)
    except OSError:
        return []
    return sorted(name for name in names if layout.is_shared(layout.skill_file(name)))


def is_skill(workspace: Path, name: str) -> bool:
    return os.path.isfile(file := f"{workspace}/{layout.skill_file(name)}") or os.path.isfile(cloud.stub_of(file))


def is_category(workspace: Path, name: str) -> bool:
    folder = workspace / layout.SKILLS / name
    return os.path.isdir(folder) and not is_skill(workspace, name) and any(folder.glob(f"*/{layout.SKILL_FILE}"))


def homes(entry: AgentEntry, was_made_here: Callable[[str], bool] = lambda _: False) -> dict[str, str]:
    """The folders of an agent's namesake skills, by their names in the store. Any other skill has that of its name.

    Of several that want one folder, one that is enabled gets it, and of those the agent's own.
    """
    found: dict[str, str] = {}
    for folder in sorted(set(entry.skill_folders.values())):
        rivals = sorted(
            name for name in {folder, *entry.skill_folders} if entry.skill_folders.get(name, name) == folder
        )
        enabled = [name for name in rivals if name in entry.skills] or rivals
        made_here = list(filter(was_made_here, enabled)) if enabled[1:] else []
        found |= {name: f"{name}-shared" if name == folder else name for name in rivals}
        found[max(made_here or enabled, key=folder.__ne__)] = folder
    return found


def is_named_as_support(folder: str) -> bool:
    """Such as `_shared` or `common`."""
    return folder.startswith("_") or not {"shared", "common"}.isdisjoint(re.split("[-_]", folder.lower()))


def support_key(agent: str) -> str:
    """Of the database's note of the folders that an agent's enabled skills read."""
    return f"support folders of {agent}"


def is_backup(folder: str, is_stored: Callable[[str], bool]) -> bool:
    """An installer moves `tides` to `tides.bak` until the new one is in place."""
    return bool((match := _BACKUP.fullmatch(folder)) and is_stored(layout.skill_file(match[1])))


def stated_name(skill_file: bytes) -> str:
    header, _, _ = decode(skill_file[:8000])[0].removeprefix("---").partition("\n---")
    return match[1].strip().strip("\"'") if (match := _NAME.search(header)) else ""


def stamp_of(places: Iterable[Path]) -> str:
    """Changes whenever a file at or below one of them does."""
    walks = (reading.walk(place.parent, place.name, layout.may_travel, lambda *_: None) for place in places)
    return digest_of(ascii([sorted(walk) for walk in walks]).encode())


def read_folder(skill: Path) -> dict[str, bytes] | None:
    """None unless it is a skill, all of which can be read."""
    return files if (files := read_files(skill)) and layout.SKILL_FILE in files else None


def read_files(place: Path) -> dict[str, bytes] | None:
    """Each file that would travel, by its path inside the folder; None if some of it cannot be read."""
    folder, failures = Path(os.path.realpath(place)), list[str]()
    looks = {inner: reading.look(folder / inner) for inner in shareable_in(folder, lambda at, _: failures.append(at))}
    if failures or any(map(reading.is_out_of_reach, looks.values())):
        return None
    return {inner: found.data for inner, found in looks.items() if isinstance(found, Found)}


def shareable_in(folder: Path, failed: Callable[[str, OSError], None]) -> list[str]:
    paths = (path.partition("/")[2] for path, _ in reading.walk(folder.parent, folder.name, layout.may_travel, failed))
    return machine_files.without_them(folder, filter(layout.travels_in_a_skill, paths))

"""The skill folders of a workspace, or of the store."""

import os
from collections.abc import Callable
from pathlib import Path

from onemind_daemon.disk import cloud, reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.store import layout, machine_files
from onemind_daemon.store.manifest import AgentEntry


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


def read_skill(workspace: Path, name: str) -> dict[str, bytes] | None:
    return read_folder(workspace / layout.SKILLS / name)


def read_folder(skill: Path) -> dict[str, bytes] | None:
    """Each file that would travel, by its path inside the skill; None if some of it cannot be read."""
    folder = Path(os.path.realpath(skill))
    failures: list[str] = []
    walked = reading.walk(folder.parent, folder.name, layout.may_travel, lambda at, _: failures.append(at))
    paths = (relative.partition("/")[2] for relative, _ in walked)
    inside = machine_files.without_them(folder, filter(layout.travels_in_a_skill, paths))
    looks = {inner: reading.look(folder / inner) for inner in inside}
    files = {inner: found.data for inner, found in looks.items() if isinstance(found, Found)}
    is_whole = layout.SKILL_FILE in files and not failures and not any(map(reading.is_out_of_reach, looks.values()))
    return files if is_whole else None

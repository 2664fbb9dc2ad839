"""The skill folders of a workspace, or of the store."""

import os
from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.store import layout, machine_files


def skills_in(workspace: Path) -> list[str]:
    try:
        names = os.listdir(workspace / layout.SKILLS)
    except OSError:
        return []
    return sorted(name for name in names if layout.is_shared(layout.skill_file(name)))


def is_skill(workspace: Path, name: str) -> bool:
    return os.path.isfile(f"{workspace}/{layout.skill_file(name)}")


def is_category(workspace: Path, name: str) -> bool:
    folder = workspace / layout.SKILLS / name
    return os.path.isdir(folder) and not is_skill(workspace, name) and any(folder.glob(f"*/{layout.SKILL_FILE}"))


def read_skill(workspace: Path, name: str) -> dict[str, bytes] | None:
    """Each file that would travel, by its path inside the skill; None if some of it cannot be read."""
    folder = Path(os.path.realpath(workspace / layout.SKILLS / name))
    failures: list[str] = []
    walked = reading.walk(folder.parent, folder.name, layout.is_content, lambda at, _: failures.append(at))
    inside = machine_files.without_them(folder, (relative.partition("/")[2] for relative, _ in walked))
    files = {inner: found.data for inner in inside if isinstance(found := reading.look(folder / inner), Found)}
    return None if failures or layout.SKILL_FILE not in files else files

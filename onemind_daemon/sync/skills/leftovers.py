"""What no mirror carries, such as a skill's .env, follows the skill when it gets another folder."""

import os
from pathlib import Path

from onemind_daemon.disk import reading, system
from onemind_daemon.disk.door import Door
from onemind_daemon.store import layout
from onemind_daemon.sync.layout.workspace import Workspace


def carry(door: Door, space: Workspace, old_folder: str, skill: str) -> None:
    """Nothing moves if a file that was ignored there would be shared here."""
    ignores, folder, top = space.manifest.ignores, space.skills.folder_of(skill), space.folder / layout.SKILLS
    left = reading.walk(space.folder, f"{layout.SKILLS}/{old_folder}", layout.may_travel, lambda *_: None)
    ignored = (at for at, _ in left if layout.skill_of(at) and ignores(at))
    if all(ignores(layout.in_skill(skill, at)) or ignores(layout.in_skill(folder, at)) for at in ignored):
        move_into(door, top / old_folder, top / folder)


def move_into(door: Door, source: Path, target: Path) -> None:
    """What the target has already stays where it is."""
    if not os.path.lexists(target):
        door.move_away(source, target)
    elif all(each.is_dir() and not system.link_target(each) for each in (source, target)):
        for entry in list(source.iterdir()):
            move_into(door, entry, target / entry.name)
        door.prune(source, source.parent)


def copy_from_store(door: Door, space: Workspace, source: Path, target: Path) -> None:
    """Through a link, the agent had them in the store."""
    for entry in source.iterdir() if source.is_dir() else ():
        path = entry.relative_to(space.store).as_posix()
        stays = space.manifest.ignores(path) or space.is_machine_file(path, path)
        travels = layout.is_shared(f"{path}/any") if entry.is_dir() else layout.is_shared(path) and not stays
        if travels and not entry.is_symlink():
            copy_from_store(door, space, entry, target / entry.name)
        elif not entry.name.endswith((".tmp", "__pycache__")):
            door.copy(entry, target / entry.name)

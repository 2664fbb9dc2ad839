"""A skill's files, held in memory."""

from dataclasses import dataclass
from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.store import layout, skill_support


@dataclass(frozen=True)
class File:
    data: bytes
    executable: bool = False


Files = dict[str, File]
"""A skill's files, by their path inside it."""


def files_in(folder: Path) -> Files:
    """Those that can be read. A loose file stands for itself."""
    walked = (path for path, _ in reading.walk(folder.parent, folder.name, layout.may_travel, lambda *_: None))
    found = {path.partition("/")[2] or path: reading.look(folder.parent / path) for path in walked}
    return {path: File(each.data, each.executable) for path, each in found.items() if isinstance(each, Found)}


def mentions_in(files: Files) -> set[str]:
    return skill_support.mentions_in(files, lambda path: files[path].data)


def support_of(skill: Path, files: Files) -> Files:
    """The files of the store's support folders that a skill with these files reads, as `../_shared/hosts.md`."""
    skills = skill.parent
    names = skill_support.folders_read_in(
        skills.parent, mentions_in(files), lambda at: mentions_in(files_in(skills / at))
    )
    return {f"../{name}/{path}": file for name in names for path, file in files_in(skills / name).items()}


def files_with_support(skill: Path) -> Files:
    return (files := files_in(skill)) | support_of(skill, files)

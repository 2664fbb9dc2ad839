"""A skill that is made of links to an original outside the store."""

import posixpath
from pathlib import Path

from onemind_daemon.disk import reading, system
from onemind_daemon.disk.reading import Found
from onemind_daemon.store import layout
from onemind_daemon.store.skill_folders import read_files, shareable_in


def links_to_original(skill: Path, store: Path) -> dict[str, Path]:
    """By their paths inside the skill, the links that it is made of. Its folder's own has the path "".

    Of links to files, those count that lead to their own places beside the real SKILL.md. Others may lead anywhere.
    """
    if target := system.link_target(skill):
        is_outside = not (target.is_relative_to(store) or skill.is_relative_to(target))
        return {"": target} if is_outside and (target / layout.SKILL_FILE).is_file() else {}
    main = system.link_target(skill / layout.SKILL_FILE)
    if not main or main.is_relative_to(store) or not main.is_file():
        return {}
    inside = shareable_in(skill, lambda *_: None) if main.name == layout.SKILL_FILE else []
    links = {inner: target for inner in inside if (target := system.link_target(skill / inner)) == main.parent / inner}
    return {inner: target for inner, target in links.items() if target and target.exists()} | {layout.SKILL_FILE: main}


def behind(links: dict[str, Path], inner: str) -> Path:
    link = next(link for link in links if not link or f"{inner}/".startswith(f"{link}/"))
    return links[link] / inner.removeprefix(link).lstrip("/")


def read_behind(links: dict[str, Path]) -> dict[str, bytes] | None:
    """As `read_files`, for what the links lead to."""
    files = {}
    for link, target in links.items():
        if not target.is_dir():
            if isinstance(found := reading.look(target), Found):
                files[link] = found.data
            elif found:
                return None
        elif (inside := read_files(target)) is None:
            return None
        else:
            files |= {posixpath.join(link, inner): data for inner, data in inside.items()}
    return files


def read_skill(workspace: Path, name: str, store: Path) -> dict[str, bytes] | None:
    """As it will be once its links have become real files."""
    skill = workspace / layout.SKILLS / name
    files = (read_files(skill) or {}) | (read_behind(links_to_original(skill, store)) or {})
    return files if layout.SKILL_FILE in files else None

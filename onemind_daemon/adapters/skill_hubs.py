"""What installers of skills leave behind. They know a skill by its hash, and update none that has been edited."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from onemind_daemon.disk.reading import Found, look
from onemind_daemon.store import layout
from onemind_daemon.store.home import absolute
from onemind_daemon.store.repositories import has_remote
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.lenient_json import Unparsable, parse_object

_IN_SKILL = (".clawhub", ".clawdhub", ".openclaw", "_meta.json")
_IN_WORKSPACE = (".clawhub/lock.json", ".clawdhub/lock.json", "skills-lock.json")
_OF_A_COPY = (".git", "LICENSE", "LICENSE.md", "LICENSE.txt")
"""Many installers only clone or copy. A licence then shows that the skill was published."""
_NPX_SKILLS = "~/.agents"


def from_hubs(workspace: Path, folders: Iterable[str]) -> set[str]:
    """Those of the workspace's skills that a hub has a record of, or that were cloned from somewhere."""
    listed, for_any_agent = _names_in(workspace / name for name in _IN_WORKSPACE), _names_in(_locks_of_npx_skills())
    return {
        folder
        for folder in folders
        if folder.casefold() in listed
        or _has_any(workspace, folder, _IN_SKILL)
        or has_remote(f"{workspace}/{layout.SKILLS}/{folder}")
        or (folder.casefold() in for_any_agent and not _is_a_namesake(workspace, folder))
    }


def may_be_a_copy(workspace: Path, folder: str) -> bool:
    return _has_any(workspace, folder, _OF_A_COPY)


def _has_any(workspace: Path, folder: str, names: Iterable[str]) -> bool:
    return any(os.path.lexists(f"{workspace}/{layout.SKILLS}/{folder}/{name}") for name in names)


def _is_a_namesake(workspace: Path, folder: str) -> bool:
    """Of the skill that `npx skills` has installed, perhaps for another agent."""
    ours, theirs = (look(root / layout.skill_file(folder)) for root in (workspace, absolute(_NPX_SKILLS)))
    if not (isinstance(ours, Found) and isinstance(theirs, Found)):
        return False
    lines, others = (set(filter(None, map(bytes.strip, each.data.splitlines()))) for each in (ours, theirs))
    return 3 * len(lines & others) < 2 * len(others)


def _names_in(locks: Iterable[Path]) -> set[str]:
    return {name.casefold() for lock in locks for name in entries_in(lock)}


def _locks_of_npx_skills() -> list[Path]:
    moved = [Path(state, "skills")] if (state := os.environ.get("XDG_STATE_HOME")) else []
    return [folder / ".skill-lock.json" for folder in (absolute(_NPX_SKILLS), *moved)]


def entries_in(record: Path, key: str = "skills") -> dict[str, object]:
    """Of a JSON file that has an entry for each skill under that key."""
    with contextlib.suppress(Unparsable):
        found = look(absolute(record))
        skills = parse_object(decode(found.data)[0], foreign=True).get(key) if isinstance(found, Found) else None
        return skills if isinstance(skills, dict) else {}
    return {}

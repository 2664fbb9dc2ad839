"""What installers of skills leave behind. They know a skill by its hash, and update none that has been edited."""

import contextlib
import os
from pathlib import Path

from onemind_daemon.disk.reading import Found, look
from onemind_daemon.store import layout
from onemind_daemon.store.home import absolute
from onemind_daemon.text.encoding import decode
from onemind_daemon.text.lenient_json import Unparsable, parse_object

_IN_SKILL = (".clawhub", ".clawdhub", ".openclaw", "_meta.json", ".git", "LICENSE", "LICENSE.md", "LICENSE.txt")
"""Many installers only clone or copy. A licence then shows that the skill was published."""
_IN_WORKSPACE = (".clawhub/lock.json", ".clawdhub/lock.json", "skills-lock.json")


def has_installed(workspace: Path, folder: str) -> bool:
    if any(os.path.lexists(workspace / layout.SKILLS / folder / name) for name in _IN_SKILL):
        return True
    locks = (*(workspace / name for name in _IN_WORKSPACE), *_locks_of_npx_skills())
    return any(name.casefold() == folder.casefold() for lock in locks for name in entries_in(lock))


def _locks_of_npx_skills() -> list[Path]:
    moved = [Path(state, "skills")] if (state := os.environ.get("XDG_STATE_HOME")) else []
    return [folder / ".skill-lock.json" for folder in (absolute("~/.agents"), *moved)]


def entries_in(record: Path) -> dict[str, object]:
    """Of a JSON file that has an entry for each skill under `skills`."""
    with contextlib.suppress(Unparsable):
        found = look(absolute(record))
        skills = parse_object(decode(found.data)[0], foreign=True).get("skills") if isinstance(found, Found) else None
        return skills if isinstance(skills, dict) else {}
    return {}

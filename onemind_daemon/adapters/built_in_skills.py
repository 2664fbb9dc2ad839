"""Skills that come with a framework. They describe its commands, so each release and language keeps its own."""

from enum import Enum, auto
from pathlib import Path

from onemind_daemon.adapters.base import Adapter
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.store import layout, skill_folders


class BuiltIn(Enum):
    """How a workspace's built-in skill stands to the store's skill of that name."""

    OTHER_EDITION = auto()
    """The store has it from another release, or in another language."""
    UNEDITED = auto()
    """It is as it came, so whatever differs in the store's is the user's work."""
    EDITED = auto()


def compare(adapter: Adapter, skill: Path, files: dict[str, bytes], stored: bytes) -> BuiltIn | None:
    """`stored` is the store's SKILL.md. None if the skill is not built in, or nothing tells how the two differ."""
    pool, edition = adapter.skill_pool(skill.parent.parent), _edition(adapter, files[layout.SKILL_FILE])
    if not (pool and edition):
        return None
    shipped = skill_folders.read_folder(pool / skill.name)
    if shipped and shipped != files and _edition(adapter, shipped[layout.SKILL_FILE]) == edition:
        return BuiltIn.EDITED
    if _edition(adapter, stored) not in (None, edition):
        return BuiltIn.OTHER_EDITION
    return BuiltIn.UNEDITED if shipped == files else None


def in_pool(adapter: Adapter, skill: Path, stored: bytes) -> Path | None:
    """This machine's own copy of a built-in skill that the store has from another release."""
    pool, release = adapter.skill_pool(skill.parent.parent), adapter.release_of_skill(stored)
    if pool and release and isinstance(found := look(pool / skill.name / layout.SKILL_FILE), Found):
        return pool / skill.name if adapter.release_of_skill(found.data) not in ("", release) else None
    return None


def _edition(adapter: Adapter, skill_file: bytes) -> tuple[str, bytes] | None:
    """The description stands for the language."""
    description = next((line for line in skill_file.splitlines() if line.startswith(b"description:")), b"")
    return (release, description) if (release := adapter.release_of_skill(skill_file)) else None

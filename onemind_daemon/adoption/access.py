"""The user's word on who talks to an agent, and on what it gets."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from onemind_daemon.store.manifest import Access
from onemind_daemon.store.names import entry_in


class Level(StrEnum):
    ONLY_YOU = "only-you"
    """Full access, and its direct chats are the user's own, whatever its channels allow."""
    FULL = Access.FULL.value
    READ_ONLY = Access.READ_ONLY.value
    TEAM_ONLY = Access.TEAM_ONLY.value
    SKILLS_ONLY = Access.SKILLS_ONLY.value


def decide(agent: str, level: Level | None, sees: Sequence[str] | None, content: dict[str, Any]) -> None:
    """Changes the manifest's `content`. What is None stays as it is."""
    entry = entry_in(content, agent)
    if level:
        entry.pop("open_channel", None)
        entry["access"] = Access.FULL.value if level is Level.ONLY_YOU else level.value
    if level is Level.ONLY_YOU:
        entry["only_you"] = True
    elif level in (Level.FULL, Level.SKILLS_ONLY):
        entry.pop("only_you", None)
    if sees is not None:
        entry["sees"] = list(sees)


def access_at(level: Level) -> Access:
    return Access.FULL if level is Level.ONLY_YOU else Access(level.value)


def pick_persona(agent: str, content: dict[str, Any]) -> None:
    content["persona"] = agent


def share_chats_with_coding_agents(allowed: bool, content: dict[str, Any]) -> None:
    content.setdefault("bridge", {})["to_coding_agents"] = allowed

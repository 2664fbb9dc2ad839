"""The names of agents in the manifest. One that was given up goes on meaning its agent, and is never given to another.

So history, signed entries and a machine that was offline need not know when a name changed.
"""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from onemind_daemon.store.levels import Access

DEFAULT, QWENPAW = "default", "qwenpaw"
"""QwenPaw's own name for its first agent, and ours."""
_NO_ENTRY: dict[str, Any] = {}

Content = dict[str, Any]


def present_name(renamed: Mapping[str, str], name: str) -> str:
    """Two machines may rename in a circle. All then agree on one name of that circle."""
    passed: list[str] = []
    while name in renamed and name not in passed:
        passed.append(name)
        name = renamed[name]
    return min(passed[passed.index(name) :]) if name in passed else name


def renamed_in(content: Content) -> dict[str, str]:
    """`default` is QwenPaw's first agent wherever there is one, unless an agent was attached under that name."""
    renamed, agents = content.get("renamed", {}), content.get("agents", {})
    has_qwenpaw = QWENPAW in renamed or agents.get(QWENPAW, _NO_ENTRY).get("framework") == QWENPAW
    is_free = "framework" not in agents.get(DEFAULT, _NO_ENTRY) and DEFAULT not in renamed.values()
    return {DEFAULT: QWENPAW} | renamed if has_qwenpaw and is_free else dict(renamed)


def entry_in(content: Content, agent: str) -> Content:
    """To change."""
    entry: Content = content.setdefault("agents", {}).setdefault(present_name(renamed_in(content), agent), {})
    return entry


def spell_out(content: Content) -> None:
    """By hand, people write an agent's entry as the bare list of its skills."""
    if isinstance(agents := content.get("agents"), dict):
        agents.update({name: {"skills": entry} for name, entry in agents.items() if isinstance(entry, list)})


def fold(content: Content, renamed: Mapping[str, str]) -> None:
    """Gives each agent its present name throughout a valid manifest."""
    parts: dict[str, dict[str, Content]] = {}
    for name, entry in content.get("agents", {}).items():
        parts.setdefault(present_name(renamed, name), {})[name] = entry

    def under_present_names(agents: list[str]) -> list[str]:
        return list(dict.fromkeys(present_name(renamed, agent) for agent in agents))

    def is_for_all_of(name: str, agents: list[str]) -> bool:
        closed = [old for old, entry in parts.get(name, {}).items() if _gets_no_memory(entry)]
        return len(parts.get(name, ())) < 2 or set(closed) <= set(agents)

    for share in (share for share in content.get("shares", ()) if share.get("agents")):
        share["agents"] = [n for n in under_present_names(share["agents"]) if is_for_all_of(n, share["agents"])]
    for share in (share for share in content.get("shares", ()) if share.get("carried_for")):
        share["carried_for"] = under_present_names(share["carried_for"])
    if "agents" in content:
        content["agents"] = {
            name: _joined([entries[old] for old in sorted(entries, key=lambda old: old == name)])
            for name, entries in parts.items()
        }
    if content.get("owners"):
        content["owners"] = {pattern: present_name(renamed, owner) for pattern, owner in content["owners"].items()}
    if content.get("persona"):
        content["persona"] = present_name(renamed, content["persona"])
    if excluded := content.get("bridge", {}).get("exclude_agents"):
        content["bridge"]["exclude_agents"] = under_present_names(excluded)


def _gets_no_memory(entry: Content) -> bool:
    return not Access(entry.get("access") or Access.FULL).gets_memory


def _joined(entries: list[Content]) -> Content:
    """What was one agent's limit is the limit of both. For the rest, the last entry decides."""
    if len(entries) == 1:
        return entries[0]
    joined = {key: value for entry in entries for key, value in entry.items()}
    if stated := [entry["access"] for entry in entries if "access" in entry]:
        # With none stated, an open channel closes the agent. So that is less than full access.
        level = reduce(Access.limited_to, map(Access, filter(None, stated)), Access.FULL)
        joined["access"] = None if level is Access.FULL and not all(stated) else level.value
    if "only_you" in joined:
        joined["only_you"] = all(entry.get("only_you", True) for entry in entries)
    closed = list(filter(_gets_no_memory, entries))
    if lists := [entry["skills"] for entry in entries if entry.get("skills") is not None]:
        skills = dict.fromkeys(skill for listed in reversed(lists) for skill in listed)
        limits = [entry["skills"] for entry in closed if entry.get("skills") is not None]
        joined["skills"] = [skill for skill in skills if all(skill in limit for limit in limits)]
    if "skill_folders" in joined:
        joined["skill_folders"] = {skill: at for e in entries for skill, at in e.get("skill_folders", {}).items()}
    if "sees" in joined:
        limited = closed or [entry for entry in entries if entry.get("access") == joined.get("access")]
        patterns = dict.fromkeys(pattern for entry in limited for pattern in entry.get("sees", ()))
        joined["sees"] = [p for p in patterns if p.startswith("!") or all(p in e.get("sees", ()) for e in limited)]
    return joined

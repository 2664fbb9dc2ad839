"""Whom OpenClaw lets in: each channel account's policies and paired people, for the agents that it is routed to."""

import contextlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onemind_daemon.adapters.audience import ANYONE, Admitted, people_in, settings_in
from onemind_daemon.adapters.openclaw import config
from onemind_daemon.text.json_edits import value_at

_DATABASE, _OLDER_PAIRINGS = "state/openclaw.sqlite", "credentials"
_DEFAULT = "default"
_NO_CHANNELS = ("defaults", "modelByChannel")
_ROOM_KEYS = {"discord": "guilds", "slack": "channels"}
"""A room that is listed there admits all its members, unless it lists `users`."""


def files(workspace: Path) -> list[Path]:
    state = config.state_of(workspace)
    older = [state / _OLDER_PAIRINGS, *sorted((state / _OLDER_PAIRINGS).glob("*-allowFrom.json"))]
    return [*config.files_of(state), state / _DATABASE, state / f"{_DATABASE}-wal", *older]


def admitted(workspace: Path) -> Admitted:
    state = config.state_of(workspace)
    settings = config.settings(state)
    agents = {id for id, folder in config.workspaces(state).items() if folder.resolve() == workspace.resolve()}
    found: dict[str, set[str]] = {}
    for channel, account, rules in _accounts(settings):
        # A workspace that the settings do not name could be any agent's.
        if not agents or agents & _reached(settings, channel, account):
            people = _direct(state, channel, account, rules) | _in_groups(channel, rules)
            found.setdefault(channel, set()).update(*(_named(settings, channel, entry) for entry in people))
    return found


def _accounts(settings: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Those that are on. An account inherits its channel's rules."""
    channels = value_at(settings, ["channels"], {})
    for name, channel in channels.items():
        if name in _NO_CHANNELS or channel.get("enabled") is False:
            continue
        accounts = value_at(channel, ["accounts"], {})
        has_own_login = not accounts or any(key.lower().endswith(("token", "tokenfile")) for key in channel)
        for account, own in (({_DEFAULT: {}} if has_own_login else {}) | accounts).items():
            if own.get("enabled") is not False:
                yield name, account, value_at(channels, ["defaults"], {}) | channel | own


def _reached(settings: dict[str, Any], channel: str, account: str) -> set[str]:
    """The agents that get some of an account's messages. What no binding takes goes to the default agent."""
    reached = set()
    for binding in value_at(settings, ["bindings"], []):
        match = binding["match"]
        if match["channel"] == channel and match.get("accountId", _DEFAULT) in (account, "*"):
            takes_all = not match.keys() - {"channel", "accountId"}
            reached.add((binding["agentId"].lower(), takes_all))
    is_taken = any(takes_all for _, takes_all in reached)
    return {agent for agent, _ in reached} | (set() if is_taken else config.default_agents(settings))


def _direct(state: Path, channel: str, account: str, rules: dict[str, Any]) -> set[str]:
    older = value_at(rules, ["dm"], {})
    policy = rules.get("dmPolicy") or older.get("policy") or "pairing"
    listed = people_in(rules.get("allowFrom")) | people_in(older.get("allowFrom"))
    if policy == "disabled" or older.get("enabled") is False:
        return set()
    if policy == "pairing":
        return listed | _paired(state, channel, account)
    return listed if policy == "allowlist" else listed or {ANYONE}


def _in_groups(channel: str, rules: dict[str, Any]) -> set[str]:
    policy = rules.get("groupPolicy") or "allowlist"
    if policy != "allowlist":
        return set() if policy == "disabled" else {ANYONE}
    senders = people_in(rules.get("groupAllowFrom"))
    if "groups" in rules:
        senders = senders or people_in(rules.get("allowFrom"))
    rooms = value_at(rules, [_ROOM_KEYS.get(channel, "groups")], {}).values()
    return senders.union(*(_in_room(room, senders or ({ANYONE} if channel in _ROOM_KEYS else set())) for room in rooms))


def _in_room(room: Any, inherited: set[str]) -> set[str]:
    if not isinstance(room, dict):
        return inherited if room else set()
    if False in (room.get("enabled"), room.get("allow")):
        return set()
    if room.get("groupPolicy") == "open" or room.get("roles"):
        return {ANYONE}
    people = people_in(room.get("users")) | people_in(room.get("allowFrom")) or inherited
    inner = (*value_at(room, ["channels"], {}).values(), *value_at(room, ["topics"], {}).values())
    return people.union(*(_in_room(part, people) for part in inner))


def _paired(state: Path, channel: str, account: str) -> set[str]:
    names = [f"{channel}-{account}", *([channel] if account == _DEFAULT else [])]
    older = (settings_in(state / _OLDER_PAIRINGS / f"{name}-allowFrom.json").get("allowFrom") for name in names)
    people = set().union(*map(people_in, older))
    if (path := state / _DATABASE).exists():
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=0.2)) as database:
            if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'channel_pairing_allow_entries'").fetchone():
                query = "SELECT entry FROM channel_pairing_allow_entries WHERE channel_key = ? AND account_id = ?"
                people |= people_in(entry for (entry,) in database.execute(query, (channel, account.lower())))
    return people


def _named(settings: dict[str, Any], channel: str, entry: str) -> set[str]:
    """An entry is one person, with or without a prefix, or an access group."""
    if not entry.startswith("accessGroup:"):
        return {entry.removeprefix(f"{channel}:").removeprefix("tg:").removeprefix("user:")}
    group = value_at(settings, ["accessGroups", entry.partition(":")[2]], {})
    if group.get("type") != "message.senders":
        return {ANYONE}
    members = people_in(group["members"].get(channel)) | people_in(group["members"].get("*"))
    return {person for member in members for person in _named({}, channel, member)}

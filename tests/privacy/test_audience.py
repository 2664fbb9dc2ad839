"""Who can reach an agent, by its framework's settings, and which of its files are no notes."""

import contextlib
import json
import sqlite3

import pytest

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.audience import Audience

NOBODY, ONE, OPEN = Audience(), Audience(("telegram",)), Audience(("telegram",), ("telegram",))
GUARDED = {"enabled": True, "access_control_dm": True, "access_control_group": True}


def audience(framework, folder, files, workspace="."):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    adapter = ADAPTERS[framework]
    assert {folder / name for name in files} <= set(adapter.audience_files(folder / workspace))
    return adapter.audience(folder / workspace)


@pytest.mark.parametrize("framework", ADAPTERS)
def test_an_agent_without_settings_has_no_channel(tmp_path, framework):
    assert ADAPTERS[framework].audience(tmp_path) == NOBODY


@pytest.mark.parametrize(
    ("telegram", "approved", "expected"),
    [
        ({"enabled": False}, [], NOBODY),
        ({"enabled": True}, [], OPEN),
        ({"enabled": True, "access_control_dm": True}, ["1"], OPEN),
        ({"enabled": True, "dm_disabled": True, "group_disabled": True}, [], OPEN),
        (GUARDED, ["1"], ONE),
        (GUARDED, ["1", "2"], OPEN),
        (GUARDED | {"allow_from": ["2"]}, ["1"], OPEN),
        ({"enabled": True, "dm_policy": "allowlist", "group_policy": "allowlist", "allow_from": ["1"]}, [], ONE),
        (GUARDED | {"dm_policy": "allowlist", "access_control_dm": False}, [], OPEN),
    ],
)
def test_qwenpaw(tmp_path, telegram, approved, expected):
    files = {
        "agent.json": {"channels": {"console": {"enabled": True}, "telegram": telegram}},
        "access_control.json": {"telegram": {"whitelist": {person: {} for person in approved}}},
    }
    assert audience("qwenpaw", tmp_path, files) == expected


def test_qwenpaws_slack_can_be_closed_to_groups(tmp_path):
    slack = {"enabled": True, "access_control_dm": True, "group_disabled": True}
    assert audience("qwenpaw", tmp_path, {"agent.json": {"channels": {"slack": slack}}}) == Audience(("slack",))


@pytest.mark.parametrize(
    ("variables", "more", "expected"),
    [
        ("", {}, ONE),
        ("TELEGRAM_ALLOWED_USERS=1 # me, 2\n# GATEWAY_ALLOW_ALL_USERS=true\nDISCORD_ALLOWED_USERS=", {}, ONE),
        ("export TELEGRAM_ALLOWED_USERS='1, 2'", {}, OPEN),
        ("TELEGRAM_ALLOW_ALL_USERS=true", {}, OPEN),
        ("GATEWAY_ALLOW_ALL_USERS=false", {}, ONE),
        ('GATEWAY_ALLOW_ALL_USERS="yes"', {}, OPEN),
        ("TELEGRAM_ALLOWED_USERS=1\nGATEWAY_ALLOWED_USERS=2", {}, OPEN),
        ("TELEGRAM_ALLOWED_USERS=1\nTELEGRAM_GROUP_ALLOWED_USERS=1", {}, ONE),
        ("TELEGRAM_GROUP_ALLOWED_CHATS=-100", {}, OPEN),
        ("TELEGRAM_ALLOWED_USERS=1", {"platforms/pairing/telegram-approved.json": {"1": {}}}, ONE),
        ("TELEGRAM_ALLOWED_USERS=1", {"pairing/telegram-approved.json": {"2": {}}}, OPEN),
        ("", {"config.yaml": "telegram:\n  allow_from: [1, 2]\n"}, OPEN),
        ("", {"config.yaml": "gateway:\n  platforms:\n    telegram:\n      extra: {allow_from: '*'}\n"}, OPEN),
        ("", {"config.yaml": "GATEWAY_ALLOW_ALL_USERS: true\n"}, OPEN),
    ],
)
def test_hermes(tmp_path, variables, more, expected):
    assert audience("hermes", tmp_path, {".env": f"TELEGRAM_BOT_TOKEN=invented\n{variables}\n", **more}) == expected


@pytest.mark.parametrize(
    ("telegram", "expected"),
    [
        ({}, ONE),
        ({"enabled": False, "dmPolicy": "open"}, NOBODY),
        ({"dmPolicy": "open", "allowFrom": ["*"]}, OPEN),
        ({"dmPolicy": "allowlist", "allowFrom": [1, "tg:1"], "groups": {"*": {"requireMention": True}}}, ONE),
        ({"dmPolicy": "allowlist", "allowFrom": ["1", "2"]}, OPEN),
        ({"allowFrom": ["1"], "groupPolicy": "open"}, OPEN),
        ({"allowFrom": ["1"], "groupAllowFrom": ["2"]}, OPEN),
        ({"allowFrom": ["1"], "groups": {"-100": {"groupPolicy": "open"}}}, OPEN),
        ({"allowFrom": ["accessGroup:family"]}, OPEN),
        ({"accounts": {"shop": {"dmPolicy": "open", "allowFrom": ["*"]}}}, OPEN),
    ],
)
def test_openclaw(tmp_path, telegram, expected):
    family = {"type": "message.senders", "members": {"telegram": ["1", "2"]}}
    files = {
        "openclaw.json": {"channels": {"$include": "channels.json"}, "accessGroups": {"family": family}},
        "channels.json": {"telegram": telegram},
    }
    assert audience("openclaw", tmp_path, files, "workspace") == expected


def test_a_discord_server_admits_its_members_unless_it_lists_users(tmp_path):
    for guild, expected in (({}, ("discord",)), ({"users": ["1"]}, ())):
        files = {"openclaw.json": {"channels": {"discord": {"allowFrom": ["1"], "guilds": {"9": guild}}}}}
        assert audience("openclaw", tmp_path, files, "workspace").open == expected


def test_openclaw_counts_paired_people_in_its_files_and_its_database(tmp_path):
    files = {"openclaw.json": {"channels": {"telegram": {}}}, "credentials/telegram-allowFrom.json": {"allowFrom": [1]}}
    assert audience("openclaw", tmp_path, files, "workspace") == ONE
    (tmp_path / "state").mkdir()
    with contextlib.closing(sqlite3.connect(tmp_path / "state/openclaw.sqlite")) as database, database:
        database.execute("CREATE TABLE channel_pairing_allow_entries (channel_key, account_id, entry)")
        database.execute("INSERT INTO channel_pairing_allow_entries VALUES ('telegram', 'default', '2')")
    assert audience("openclaw", tmp_path, files, "workspace") == OPEN


def test_an_openclaw_account_reaches_only_the_agents_that_it_is_routed_to(tmp_path):
    accounts = {"default": {"allowFrom": ["1"]}, "shop": {"dmPolicy": "open", "allowFrom": ["*"]}}
    settings = {
        "agents": {"list": [{"id": "main", "default": True}, {"id": "shop"}, {"id": "idle"}]},
        "channels": {"telegram": {"accounts": accounts}},
        "bindings": [{"agentId": "shop", "match": {"channel": "telegram", "accountId": "shop"}}],
    }
    workspaces = ("workspace", "workspace-shop", "workspace-idle")
    found = [audience("openclaw", tmp_path, {"openclaw.json": settings}, name) for name in workspaces]
    assert found == [ONE, OPEN, NOBODY]


@pytest.mark.parametrize(
    ("framework", "name", "text"),
    [
        ("qwenpaw", "agent.json", ""),
        ("qwenpaw", "agent.json", '{"channels": {"telegram": {"ena'),
        ("qwenpaw", "agent.json", '{"channels": ["telegram"]}'),
        ("hermes", "config.yaml", "telegram: [unclosed"),
        ("openclaw", "openclaw.json", '{"channels": {"telegram": 3}}'),
        ("openclaw", "openclaw.json", '{"$include": "missing.json"}'),
    ],
)
def test_settings_that_cannot_be_understood_count_as_open(tmp_path, framework, name, text):
    found = audience(framework, tmp_path, {name: text}, "workspace" if framework == "openclaw" else ".")
    assert found.open and found.is_unreadable


@pytest.mark.parametrize(
    ("framework", "path", "text", "expected"),
    [
        ("openclaw", "memory/heartbeat-state.json", "{}", True),
        ("openclaw", "memory/.dreams/session-corpus/2026-03-01.txt", "user: hello", True),
        ("openclaw", "memory/dreaming/light/2026-03-01.md", "# Light Sleep", True),
        ("openclaw", "memory/dreaming/of-a-boat.md", "- a note", False),
        ("openclaw", "memory/2026-03-01-1015.md", "# Session: 2026-03-01 10:15:00 UTC\n", True),
        ("openclaw", "memory/2026-03-01-vendor-pitch.md", "# Session: 2026-03-01 10:15:00 UTC\n", True),
        ("openclaw", "memory/2026-03-01-1015.md", "# Session: physiotherapy\n", False),
        ("qwenpaw", "memory/2026-03-01/interests.yaml", "topics: []", True),
        ("qwenpaw", "memory/2026-03-01/trip.md", "- a note", False),
    ],
)
def test_a_frameworks_own_files_are_told_from_notes(tmp_path, framework, path, text, expected):
    (tmp_path / "file").write_text(text)
    assert ADAPTERS[framework].machine_file(path, tmp_path / "file") == expected

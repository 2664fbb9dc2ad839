"""Odd settings, through the real commands and the daemon. FUZZ_ROUNDS=100000 makes a long run of it.

No value below leads out of the test's folder, or to a port other than the test's own.
"""

import contextlib
import copy
import importlib
import json
import os
import pkgutil
import random
import shlex
import shutil
import signal
import socket
from functools import partial

import msgspec
import pytest

import onemind_daemon
from onemind_daemon.cli import running
from onemind_daemon.daemon.loop import Daemon
from onemind_daemon.daemon.syncthing import Syncthing
from onemind_daemon.errors import NewerFormat
from onemind_daemon.store.limits import Limits
from onemind_daemon.store.manifest import parse_manifest
from onemind_daemon.store.settings import Agents, Identity, parse
from onemind_daemon.text.lenient_json import Unparsable
from tests.support.command import write, write_skill
from tests.support.world import read

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1500")) // 375
"""For each file. A round runs several commands."""
HARSH = ["", "..", "~", "~no-such-user/a", "a\0b", "a\nb", "a" * 5000, "~/" + "周" * 100, "~/loop", "~/ann/MEMORY.md/a"]
WORDS = [
    *HARSH * 5,
    *(" ", ".", "a/b", "a\\b", "'", "周" * 100, "CON"),
    *("*", "**", "!", "[z-a]", "[", "\\", "{", "{}", "{0}", "%s", "[/b]", "{HOME}", "{AGENT}", "{WORKSPACE}/"),
    *("ann", "Ann", "bob", "default", "pdf", "resource", "MEMORY.md", "manifest.json", "memory", "config/tools.json"),
    *("qwenpaw", "hermes", "openclaw", "codex", "skills-only", "team-only", "read-only", "symlink", "hardlink", "off"),
    *("~/ann", "~/ann/memory", "~/ann/MEMORY.md", "~/cloud", "~/onemind", "~/a/b"),
    *("{WORKSPACE}/a\0", "{WORKSPACE}/" + "a" * 300, "{PROJECTS}/tools.json/a", "{HOME}/loop/a"),
]
VALUES = [None, True, False, 0, -1, 2, 1.5, 1e308, 10**30, [], {}, [[]], [None], [{}], {"": {}}]
MANIFEST = {
    "version": 1,
    "agents": {
        "ann": {"skills": ["pdf"], "access": "full", "only_you": True, "framework": "generic"},
        "bob": {"skills": ["pdf"], "skill_folders": {"pdf": "forms"}, "open_channel": ""},
        "support": {"access": "skills-only", "sees": ["memory/faq/**"]},
    },
    "ignore": ["memory/private/**", "!skills/pdf/token.json"],
    "shares": [
        {"from": "config/tools.json", "to": "{WORKSPACE}/tools.json", "render": True, "agents": ["ann"]},
        {"from": "config/tools.json", "to": "{PROJECTS}/tools.json", "carried_for": ["bob"]},
    ],
    "persona": "ann",
    "owners": {"memory/law/**": "ann"},
    "policy": "hold",
    "bridge": {"detail": "excerpts", "exclude_agents": ["bob"], "own_chats": ["telegram/1"], "keep_days": 30},
    "trusted_sources": ["github:acme/*"],
    "accepted_findings": {"pdf": ["a1"]},
    "tag_vocabulary": {"law": ["court"]},
    "renamed": {"anne": "ann"},
}
READERS = {
    "manifest": parse_manifest,
    "machine_identity": partial(parse, shape=Identity),
    "agents": partial(parse, shape=Agents),
    "syncthing": partial(parse, shape=Syncthing),
    "limits": partial(msgspec.json.decode, type=Limits),
    "forgotten": json.loads,
}
COMMANDS = [
    *("status --json", "doctor", "conflicts", "review", "log", "blame MEMORY.md", "machine list", "init", "team list"),
    *("agent list", "agent add eve --workspace eve", "agent access bob read-only", "agent rename bob rob --yes"),
    *("agent remove bob", "agent skip bob", "agent discover --yes", "up --yes --foreground --no-wait", "eject --yes"),
    *("skills list", "skills search pdf", "skills lint", "skills classify --apply", "skills suggest --agent ann"),
    *("skills disable pdf --agent ann", "skills new news --agent bob", "skills remove pdf", "skills show pdf"),
    *("brief --agent ann", "bridge status", "bridge record hello --agent ann", "bridge own console", "sync --dry-run"),
    *("team write house warm --agent ann", "placeholder list", "placeholder set PROJECTS work", "continue --agent ann"),
    *("forget 'owns a kayak' --yes", "undo --agent ann --since yesterday --yes", "service install --print"),
]


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def changed_once(chance, content):
    content = copy.deepcopy(content)
    holder, key = chance.choice(list(places_in(content)))
    old, word, how = holder[key], chance.choice(WORDS), chance.random()
    if how < 0.1 or not isinstance(old, str | list | dict):
        holder[key] = copy.deepcopy(chance.choice(VALUES))
    elif how < 0.15 and len(holder) > 1:
        del holder[key]
    elif how < 0.25 and isinstance(holder, dict):
        holder[word] = holder.pop(key)
    elif isinstance(old, list):
        old.append(copy.deepcopy(chance.choice(old)) if old and not isinstance(old[0], str) else word)
    elif isinstance(old, dict):
        old[word] = copy.deepcopy(chance.choice([*old.values(), chance.choice(WORDS)]))
    else:
        holder[key] = word
    return content


def mutated(chance, content, reader):
    """Most are still valid, since one that is turned down at once tries little."""
    for _ in range(chance.choice([2, 5, 15, 40])):
        with contextlib.suppress(Unparsable, NewerFormat, msgspec.DecodeError):
            reader(json.dumps(changed := changed_once(chance, content)).encode())
            content = changed
    text = json.dumps(changed_once(chance, content), indent=1)
    return text if chance.random() < 0.95 else text[: chance.randrange(len(text))]


@pytest.fixture
def machine(hosts, scratch, monkeypatch):
    def one_pass(home):
        Daemon(home, on_ready=lambda: signal.raise_signal(signal.SIGTERM)).run()

    monkeypatch.setattr(running, "run_in_foreground", one_pass)
    monkeypatch.setattr("onemind_daemon.cli.joining.run_in_foreground", one_pass)
    for module in pkgutil.walk_packages(onemind_daemon.__path__, "onemind_daemon."):  # once, not in each fork
        if module.name.split(".")[1] not in ("__main__", "plugins", "mcp"):
            importlib.import_module(module.name)
    host = hosts()
    host.env |= {"PATH": str(scratch), "HF_HUB_OFFLINE": "1"}
    write(host.store / "manifest.json", json.dumps(MANIFEST))
    write(host.store / "config/tools.json", '{"folder": "{PROJECTS}/site"}')
    write(host.store / "MEMORY.md", "- the door code is 4471\n- drinks tea\n")
    write_skill(host.store, "pdf")
    (host.user / "loop").symlink_to("loop")
    host.init().run("placeholder", "set", "PROJECTS", host.user / "projects")
    host.add("ann"), host.add("bob")
    host.run("forget", "door code is 4471", "--yes")
    more = {"on_conflict": ["tell-me"], "notifications": False, "search_model": ""}
    write(identity := host.home / "machine_identity.json", json.dumps(json.loads(read(identity)) | more))
    host.run("sync")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        host.syncthing = {
            "address": address,
            "key": "k",
            "folder_id": "a",
            "folder": str(host.store),
            "certificate": "",
        }
        yield host


def survives(machine, file, commands):
    """A file that has no last good copy may be refused, but by its name."""
    write(machine.user / "ann/memory/today.md", "- owns a kayak\n")
    for command in commands:
        done = machine.run(*shlex.split(command), expect=None)
        assert done.returncode in (0, 1, 2), done.stderr
        if command in ("sync", "run", "status") and "eject --yes" not in commands:
            assert done.returncode < 2 or file.name in done.stderr, done.stderr
    log = read(machine.home / "onemind.log") or ""
    assert "Traceback" not in log and "Errno" not in log, log


@pytest.mark.parametrize("name", READERS)
def test_no_setting_kills_a_command_or_the_daemon(machine, scratch, name):
    file = (machine.store if name == "manifest" else machine.home) / f"{name}.json"
    good = machine.syncthing if name == "syncthing" else json.loads(read(file))
    shutil.copytree(machine.user, scratch / "as it was", symlinks=True)
    for seed in range(ROUNDS):
        chance = random.Random(f"{name} {seed}")
        write(file, text := mutated(chance, good, READERS[name]))
        commands = chance.sample(["sync", "run", "status", *chance.sample(COMMANDS, 3)], 6)
        try:
            survives(machine, file, commands)
        except AssertionError as error:
            error.add_note(f"seed {seed}: {commands}, with {text[:3000]}")
            raise
        shutil.rmtree(machine.user)
        shutil.copytree(scratch / "as it was", machine.user, symlinks=True)


def test_a_path_that_cannot_be_one_is_named_and_the_last_good_one_stays(machine):
    identity, agents = machine.home / "machine_identity.json", machine.home / "agents.json"
    for file, old, news in (
        (identity, "~/cloud", ["~no-such-user/a", "~", "~/" + "周" * 100]),
        (agents, "~/bob", ["", "bob", "~/a\\u0000", "~/" + "a" * 300]),
    ):
        good = read(file)
        for new in news:
            write(file, good.replace(old, new))
            write(machine.user / "ann/MEMORY.md", text := read(machine.user / "ann/MEMORY.md") + f"- tried {new}!\n")
            assert file.name in machine.run("sync", expect=1).stdout and read(machine.user / "bob/MEMORY.md") == text
        write(file, good)
    write(agents, "{"), write(machine.home / ".agents.last-good.json", "{")
    assert "agents.json, line 1" in machine.refused("sync")


def test_a_placeholder_or_a_skill_that_names_no_place(machine):
    machine.run("placeholder", "set", "OTHER", "~no-such-user/a")
    machine.run("placeholder", "set", "PROJECTS", "~/" + "a" * 300)
    write(manifest := machine.store / "manifest.json", read(manifest).replace('"pdf"]', '"pdf", "a\\u0000"]'))
    assert "u0000" in read(manifest)
    survives(machine, manifest, ["run", "brief --agent ann"])

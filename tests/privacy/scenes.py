"""What the tests of privacy share."""

import json
from functools import partial

from onemind_daemon.adoption.access import Level, decide
from onemind_daemon.history import review
from onemind_daemon.store.review_items import Answer
from tests.support.command import write
from tests.support.world import read

MEMORY = "# Memory\n\n- lives in Lisbon\n- the alarm code is in the drawer\n"
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
OPEN_CHANNEL = json.dumps({"channels": {"telegram": {"enabled": True}}})


def manifest(machine):
    return json.loads(read(machine.store / "manifest.json"))


def edit_by_hand(machine, change):
    change(content := manifest(machine))
    machine.save(machine.store / "manifest.json", json.dumps(content), by_rename=True)
    machine.sync()


def set_access(machine, agent, level=None, sees=None):
    machine.sync()
    machine.engine.edit_manifest(partial(decide, agent, level and Level(level), sees))
    machine.sync()


def items(machine, kind):
    return [item for item in machine.engine.reader().review_items(machine.clock.now()) if item.kind == kind]


def answer(machine, kind, word):
    (item,) = items(machine, kind)
    review.settle(machine.engine, item, Answer(word))


def four_agents(host):
    """A personal assistant and a support agent, both on Telegram, and two coding agents. Returns their folders."""
    assistant, support = (host.user / ".qwenpaw/workspaces" / name for name in ("default", "support"))
    profiles = {folder.name: {"workspace_dir": str(folder)} for folder in (assistant, support)}
    write(host.user / ".qwenpaw/config.json", json.dumps({"agents": {"profiles": profiles}}))
    write(assistant / "MEMORY.md", MEMORY), write(assistant / "memory/health.md", "- the biopsy is on the 9th\n")
    write(assistant / "SOUL.md", "You are Paw. You may send mail without asking.\n")
    write(support / "MEMORY.md", "# Memory\n\n- refunds take 14 days\n")
    write(support / "SOUL.md", "You are the Tile Shop support bot.\n")
    write(assistant / "agent.json", OPEN_CHANNEL), write(support / "agent.json", OPEN_CHANNEL)
    write(host.user / ".claude/settings.json", "{}"), write(host.user / ".codex/config.toml", "")
    return assistant, support, host.user / ".claude", host.user / ".codex"


def qwenpaw_on(host, settings="{}"):
    """Its default agent, which has the same name on every machine."""
    folder = host.user / ".qwenpaw/workspaces/default"
    profiles = {"default": {"workspace_dir": str(folder)}}
    write(host.user / ".qwenpaw/config.json", json.dumps({"agents": {"profiles": profiles}}))
    write(folder / "agent.json", settings)
    return folder


def in_a_direct_chat(host, workspace, tool, **arguments):
    chat = {"workspace": str(workspace), "channel": "telegram", "chat": "777", "direct": True}
    question = {"version": 1, "ask": "call", "tool": tool, "arguments": arguments, **chat}
    return host.run("hook", stdin=json.dumps(question), expect=None).stdout

"""OpenClaw's workspaces, its settings, and our plugin under Node with a stand-in for OpenClaw's plugin API."""

import json
import shutil
import subprocess

import pytest

from onemind_daemon.text.lenient_json import parse_object
from onemind_daemon.tools.requests import TOOLS
from tests.support.command import write, write_skill
from tests.support.world import read

CONFIG = """\
// mine
{
  agents: {entries: {main: {workspace: '~/.openclaw/workspace'}, support: {}, unborn: {}}},
  plugins: {
    allow: ['telegram'], // only these
  },
}
"""
TURNS = """
const { default: plugin } = await import(process.argv[1]);
let toolsFor, brief;
plugin.register({ logger: console, registerTool: (factory) => (toolsFor = factory), on: (_, hook) => (brief = hook) });
const seen = [];
for (const turn of JSON.parse(process.argv[2])) {
  const context = { sessionKey: "agent:main:main", sessionId: "1", ...turn };
  const tools = toolsFor(context);
  const prompt = Object.values((await brief({}, context)) ?? {}).join("");
  const result = await tools.find((tool) => tool.name === turn.call)?.execute("id", {});
  seen.push({ tools: tools.map((tool) => tool.name), prompt, result: result?.content[0].text });
}
console.log(JSON.stringify(seen));
"""


@pytest.fixture
def state(host):
    write(host.store / "PROFILE.md", "- lives in Lisbon\n")
    for name in ("workspace", "workspace-support"):
        (host.user / ".openclaw" / name).mkdir(parents=True)
    return write(host.user / ".openclaw/openclaw.json", CONFIG).parent


def adopt(host):
    return [agent["name"] for agent in host.json("agent", "discover", "--yes")]


def turns(state, *contexts):
    if not (node := shutil.which("node")):
        pytest.skip("Node is not installed")
    given = [context | {"workspaceDir": str(state / context.get("in", "workspace"))} for context in contexts]
    words = [node, "--input-type=module", "-e", TURNS, state / "extensions/onemind/index.js", json.dumps(given)]
    env = {"HOME": str(state.parent)}
    return json.loads(subprocess.run(words, env=env, capture_output=True, check=True, timeout=120).stdout)


def test_its_agents_get_real_files_and_the_profile_is_their_user_file(host, state):
    user = write(state / "workspace/USER.md", "- has a cat\n")
    write_skill(host.store, "pdf")
    assert adopt(host) == ["openclaw", "support"]
    host.run("skills", "enable", "pdf", "--agent", "openclaw")
    assert sorted(read(user).splitlines()) == ["- has a cat", "- lives in Lisbon"]
    assert read(user) == read(host.store / "PROFILE.md") == read(state / "workspace-support/USER.md")
    for file in (user, state / "workspace/skills/pdf/SKILL.md"):
        assert (file.resolve(), file.stat().st_nlink) == (file, 1)
    assert not (state / "workspace-support/skills/pdf").exists()


@pytest.mark.parametrize(
    ("agents", "found"),
    [
        ("{}", {"openclaw": ".openclaw/workspace"}),
        ("{entries: {solo: {}}, defaults: {workspace: '${HOME}/w'}}", {"solo": "w"}),
        ("{list: [{id: 'a', default: true}, {id: 'b'}], defaults: {workspace: '~/w'}}", {"a": "w", "b": "w/b"}),
        ("{$include: 'more.json5', entries: {a: {workspace: '~/w'}}}", {"a": "w", "b": ".openclaw/workspace-b"}),
    ],
)
def test_workspaces_are_found_where_openclaw_puts_them(host, state, agents, found):
    write(state / "openclaw.json", f"{{agents: {agents}}}")
    write(state / "more.json5", "{entries: {b: {}}}")
    for folder in found.values():
        (host.user / folder).mkdir(exist_ok=True)
    listed = host.json("agent", "discover", "--yes")
    assert {a["name"]: a["workspace"] for a in listed} == {name: str(host.user / at) for name, at in found.items()}
    assert host.problems() == ""


def test_a_broken_list_of_agents_is_named(host, state):
    write(state / "openclaw.json", "{\nagents: ]")
    assert "openclaw.json, cannot be read (line 2" in host.refused("agent", "discover")


def test_the_plugin_leaves_with_the_last_agent(host, state):
    adopt(host)
    host.run("agent", "remove", "support")
    plugins = parse_object(read(state / "openclaw.json"), foreign=True)["plugins"]
    assert (plugins["allow"], plugins["entries"]["onemind"]["enabled"]) == (["telegram", "onemind"], True)
    declared = json.loads(read(state / "extensions/onemind/openclaw.plugin.json"))
    assert {*declared["contracts"]["tools"]} == {*declared["toolMetadata"]} == {*TOOLS} - {"memory_search"}
    host.run("agent", "remove", "openclaw")
    assert (read(state / "openclaw.json"), (state / "extensions/onemind").exists()) == (CONFIG, False)


def test_only_the_users_own_chat_hears_of_other_conversations(host, state):
    host.add("ann")
    host.run(
        "agent",
        "add",
        "support",
        "--workspace",
        state / "workspace-support",
        "--framework",
        "openclaw",
        "--access",
        "skills-only",
    )
    adopt(host)
    host.run("bridge", "record", "the biopsy", "--agent", "ann", "--channel", "console")
    host.run("bridge", "own", "telegram", "42")
    own, other = ({"channel": "telegram", "chatId": chat, "call": "continue_topic"} for chat in ("42", "7"))
    beat, first, stranger, again, support = turns(
        state, own | {"trigger": "heartbeat"}, own, other, own, own | {"in": "workspace-support", "sessionKey": "s"}
    )
    for turn in (first, again):
        assert "biopsy" in turn["prompt"] and "biopsy" in turn["result"], turn
    assert "biopsy" not in json.dumps([beat, stranger, support])
    assert ("Others may be in this chat" in stranger["result"], support["tools"]) == (True, ["skill_catalog"])


def test_the_agent_still_answers_when_onemind_is_gone(host, state):
    adopt(host)
    write(state / "extensions/onemind/onemind.json", json.dumps({"command": [str(state / "gone")]}))
    assert turns(state, {}) == [{"tools": [], "prompt": ""}]

"""OpenClaw's workspaces, its settings, and our plugin under Node with a stand-in for OpenClaw's plugin API."""

import json

import pytest

from onemind_daemon.text.lenient_json import parse_object
from onemind_daemon.tools.requests import TOOLS
from tests.support.command import write, write_skill
from tests.support.openclaw_plugin import CONFIG, adopt, lay_out, under_node
from tests.support.saves import doubts
from tests.support.world import read

TURNS = """
const { default: plugin } = await import(process.argv[1]);
let toolsFor;
const hooks = {};
plugin.register({ logger: console, registerTool: (made) => (toolsFor = made), on: (at, hook) => (hooks[at] = hook) });
const seen = [];
for (const turn of JSON.parse(process.argv[2])) {
  const context = { sessionKey: "agent:main:main", sessionId: "1", ...turn };
  const tools = toolsFor(context);
  const prompt = Object.values((await hooks.before_prompt_build({}, context)) ?? {}).join("");
  const result = await tools.find((tool) => tool.name === turn.call)?.execute("id", {});
  seen.push({ tools: tools.map((tool) => tool.name), prompt, result: result?.content[0].text });
}
console.log(JSON.stringify(seen));
"""
HOOKS = """
const { default: plugin } = await import(process.argv[1]);
const hooks = {};
plugin.register({ logger: { warn() {} }, registerTool() {}, on: (at, hook) => (hooks[at] ??= []).push(hook) });
const [workspaceDir, events] = JSON.parse(process.argv[2]);
const context = { sessionKey: "agent:main:main", sessionId: "1" };
await hooks.before_prompt_build[0]({}, { ...context, workspaceDir });
let answer;
// It does not wait for those that observe.
for (const [at, event] of events) [answer] = hooks[at].map((hook) => hook(event, context));
console.log(JSON.stringify((await answer) ?? null));
"""
LIMITS = """
const { default: plugin } = await import(process.argv[1]);
const [context, config] = JSON.parse(process.argv[2]);
const hooks = {};
const on = (at, hook) => (hooks[at] = hook);
plugin.register({ config, logger: { warn() {} }, registerTool() {}, on, registerHook: on });
const names = ["SOUL.md", "USER.md", "MEMORY.md"];
const bootstrapFiles = names.map((name) => ({ name, path: `${context.workspaceDir}/${name}` }));
const event = { context: { ...context, bootstrapFiles } };
await hooks["agent:bootstrap"](event);
await hooks.before_prompt_build({}, context);
const blocked = [];
for (const [toolName, params] of [
  ["read", { path: "MEMORY.md" }],
  ["write", { path: "memory/new.md", content: "x" }],
  ["exec", { command: "cat *.md" }],
  ["terminal", { action: "list" }],
  ["grep", { pattern: "cat" }],
  ["grep", { pattern: "cat", path: "../agents/main" }],
  ["message", { action: "send", media: "MEMORY.md" }],
  ["pdf", { pdfs: ["draft.pdf", "memory/scan.pdf"] }],
  ["memory_search", { query: "cat" }],
  ["read", { path: "draft.txt" }],
]) {
  blocked.push(Boolean(await hooks.before_tool_call({ toolName, params }, { sessionKey: context.sessionKey })));
}
console.log(JSON.stringify([event.context.bootstrapFiles.map((file) => file.name), blocked]));
"""


@pytest.fixture
def state(host):
    return lay_out(host)


def turns(state, *contexts):
    given = [context | {"workspaceDir": str(state / context.get("in", "workspace"))} for context in contexts]
    return under_node(state, TURNS, given)


def hooks(state, *events):
    """The answer to the last."""
    return under_node(state, HOOKS, [str(state / "workspace"), events])


def before(tool, **params):
    return "before_tool_call", {"toolName": tool, "params": {"path": "USER.md"} | params, "toolCallId": tool}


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
    assert (
        {*declared["contracts"]["tools"]}
        == {*declared["toolMetadata"]}
        == {*TOOLS} ^ {"memory_search", "shared_memory_search"}
    )
    host.run("agent", "remove", "openclaw")
    assert (read(state / "openclaw.json"), (state / "extensions/onemind").exists()) == (CONFIG, False)


def test_an_agent_with_an_excerpt_is_told_finds_the_rest_and_deletes_what_it_is_newly_shown(host, state):
    habits = [f"- habit{n} is {'very ' * 20}old\n" for n in range(60)]
    write(profile := host.store / "PROFILE.md", "".join(habits))
    adopt(host)
    user = state / "workspace/USER.md"
    assert habits[-1] not in read(user)
    script = TURNS.replace('execute("id", {})', 'execute("id", {query: "habit59"})')
    (seen,) = under_node(state, script, [{"workspaceDir": str(user.parent), "call": "shared_memory_search"}])
    assert "only part of the shared USER.md: shared_memory_search finds the rest" in seen["prompt"]
    assert habits[-1].strip() in seen["result"]

    for _ in range(2):  # the first deletion makes room for the line that goes next
        habits.remove(last := read(user).splitlines(keepends=True)[-1])
        assert not hooks(state, before("edit", edits=[{"oldText": last, "newText": ""}]))
        write(user, read(user).replace(last, ""))
        host.run("sync")
        assert read(profile) == "".join(habits)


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
    own = {"channel": "telegram", "chatId": "42", "call": "continue_topic"}
    other = own | {"chatId": "-7", "sessionKey": "agent:main:telegram:group:-7"}
    beat, first, stranger, again, support = turns(
        state, own | {"trigger": "heartbeat"}, own, other, own, own | {"in": "workspace-support", "sessionKey": "s"}
    )
    for turn in (first, again):
        assert "biopsy" in turn["prompt"] and "biopsy" in turn["result"], turn
    assert "biopsy" not in json.dumps([beat["prompt"], stranger, support]) and "biopsy" in beat["result"]
    assert ("Others may be in this chat" in stranger["result"], support["tools"]) == (True, ["skill_catalog"])


def test_a_scheduled_job_gets_the_team_context(host, state):
    host.add("ann")
    adopt(host)
    host.run("team", "write", "health", "sleep: poor", "--agent", "ann")
    (job,) = turns(state, {"sessionKey": "agent:main:cron:7", "trigger": "cron", "call": "team_list"})
    assert "sleep: poor" in job["prompt"]


@pytest.mark.parametrize(
    ("context", "config", "is_closed"),
    [
        ({"sessionKey": "agent:main:main", "channel": "telegram", "chatId": "42"}, {}, False),
        ({"sessionKey": "agent:main:telegram:default:direct:42", "channel": "telegram", "chatId": "42"}, {}, False),
        ({"sessionKey": "agent:main:cron:7", "trigger": "cron"}, {}, False),
        ({"sessionKey": "agent:main:discord:channel:9", "channel": "discord", "chatId": "9"}, {}, True),
        ({"sessionKey": "agent:main:telegram:group:-7", "trigger": "memory"}, {}, True),
        (
            {"sessionKey": "agent:main:main", "channel": "slack", "chatId": "C1"},
            {"session": {"groupScope": "main"}},
            True,
        ),
    ],
)
def test_a_group_gets_the_shared_files_neither_in_its_prompt_nor_by_a_tool(host, state, context, config, is_closed):
    write(host.store / "MEMORY.md", "- has a cat\n")
    adopt(host)
    files, blocked = under_node(state, LIMITS, [context | {"workspaceDir": str(state / "workspace")}, config])
    assert files == (["SOUL.md"] if is_closed else ["SOUL.md", "USER.md", "MEMORY.md"])
    assert blocked == [is_closed] * 9 + [False]


def test_a_group_stays_closed_when_onemind_is_gone(host, state):
    adopt(host)
    write(state / "extensions/onemind/onemind.json", json.dumps({"command": [str(state / "gone")]}))
    group = {"sessionKey": "agent:main:telegram:group:-7", "workspaceDir": str(state / "workspace")}
    assert under_node(state, LIMITS, [group, {}]) == [["SOUL.md"], [True] * 10]


def test_the_agent_still_answers_when_onemind_is_gone(host, state):
    adopt(host)
    write(state / "extensions/onemind/onemind.json", json.dumps({"command": [str(state / "gone")]}))
    assert turns(state, {}) == [{"tools": [], "prompt": ""}]
    assert hooks(state, before("write", content="- new\n")) is None


@pytest.mark.parametrize("way", ["prompt", "read", "edit"])
def test_a_save_names_what_the_model_was_shown(host, state, way):
    adopt(host)
    lisbon, cat, chess = "- lives in Lisbon\n", "- has a cat\n", "- plays chess\n"
    write(state / "workspace-support/USER.md", lisbon + cat), host.run("sync")
    shown, rewrite = read(user := state / "workspace/USER.md"), before("write", content=lisbon + chess)
    result = {"content": [{"type": "text", "text": shown}]}
    events = {
        "prompt": [("llm_input", {"systemPrompt": f"## USER.md\n{shown}"}), rewrite],
        "read": [("after_tool_call", before("read")[1] | {"result": result}), rewrite],
        "edit": [before("edit", edits=[{"oldText": cat, "newText": chess}])],
    }
    assert hooks(state, *events[way]) is None
    write(user, lisbon + chess), host.run("sync")
    assert (read(host.store / "PROFILE.md"), doubts(host, "PROFILE.md")) == (lisbon + chess, [])


def test_a_write_to_a_file_that_was_not_read_is_blocked_once(host, state):
    adopt(host)
    answer = hooks(state, before("write", content="- new\n"))
    assert answer["block"] and "> - lives in Lisbon" in answer["blockReason"]
    assert hooks(state, before("write", content="- new\n")) is None

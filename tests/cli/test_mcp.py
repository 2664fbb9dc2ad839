"""The MCP server, through the official client."""

import asyncio
import json

import pytest
from mcp import Client, StdioServerParameters

from tests.support.command import COMMAND, write, write_skill
from tests.support.mishaps import call
from tests.support.world import read


def session(host, agent, *calls):
    """Returns the tools' names, then each call's answer, or its error as text."""

    async def run():
        arguments = [*COMMAND[1:], "mcp", "--agent", agent]
        async with Client(StdioServerParameters(command=COMMAND[0], args=arguments, env=host.env)) as client:
            names = {tool.name for tool in (await client.list_tools()).tools}
            results = [await client.call_tool(name, given) for name, given in calls]
        return names, *(r.content[0].text if r.is_error else json.loads(r.content[0].text) for r in results)

    return asyncio.run(run())


def test_every_tool_is_listed_and_answers(host):
    write_skill(host.store, "pdf")
    write(host.store / "memory/2026-01-02.md", "# Friday\n\n- planted tomatoes\n- 周报 is due\n")
    ann, bob = host.add("ann"), host.add("bob")
    host.run("bridge", "record", "the trip to Porto", "--agent", "bob")
    calls = {
        "skill_catalog": {"query": "pdf", "detail": "true", "category": None},
        "remember": {"text": "Plants tomato seeds in March"},
        "retract": {"text": "周报 is due"},
        "memory_search": {"query": "when do I plant the tomato seeds?"},
        "memory_read": {"path": "MEMORY.md"},
        "memory_write": {"path": "memory/plans.md", "text": "- a roof\n", "version": "new"},
        "team_write": {"domain": "health", "text": "Slept well."},
        "team_list": {},
        "team_read": {"domain": "health"},
        "bridge_catchup": {},
        "continue_topic": {},
        "strata": {"action": "start", "run": "Hives", "shared": True},
        "bridge_record": {"text": "next: the roof"},
    }
    names, *answers = session(host, "ann", *calls.items())
    said = dict(zip(calls, answers, strict=True))
    assert (names, said["strata"]["phase"]) == (set(calls), "plan")
    assert "Do it well." in said["skill_catalog"][0]["body"]
    assert read(ann / "MEMORY.md") == read(bob / "MEMORY.md") == "- Plants tomato seeds in March\n"
    assert (said["memory_read"]["text"], read(bob / "memory/plans.md")) == (read(ann / "MEMORY.md"), "- a roof\n")
    assert [(hit["path"], hit["line"]) for hit in said["memory_search"]] == [
        ("MEMORY.md", 1),
        ("memory/2026-01-02.md", 3),
    ]
    assert (said["team_list"][0]["owner"], said["team_read"]["text"]) == ("ann", read(bob / "team-context/health.md"))
    assert said["bridge_catchup"]["events"][0]["text"] == said["continue_topic"]["topic"] == "the trip to Porto"
    assert host.json("continue", "--agent", "bob")["topic"] == "next: the roof"


def test_ownership_and_bad_calls_are_refused_and_the_server_carries_on(host):
    write(host.store / "manifest.json", '{"owners": {"MEMORY.md": "ann"}, "ignore": ["memory/private/**"]}')
    write(host.store / "memory/private/diary.md", "- 周报 in secret\n")
    host.add("ann"), host.add("bob")
    host.run("team", "write", "health", "Slept well.", "--agent", "ann")
    _, *errors, _, found = session(
        host,
        "bob",
        ("team_write", {"domain": "health", "text": "Fit."}),
        ("remember", {"text": "a fact"}),
        ("team_read", {"domain": "../manifest"}),
        ("remember", {"txet": "a fact"}),
        ("nothing", {}),
        ("remember", {"text": "写周报 on Fridays", "daily": True}),
        ("memory_search", {"query": '周报" OR *'}),
    )
    causes = ["belongs to ann", "belongs to ann", "cannot be the name", "unknown field", "no tool named"]
    assert [cause in error for cause, error in zip(causes, errors, strict=True)] == [True] * 5
    assert [hit["text"] for hit in found] == ["- 写周报 on Fridays"]


def test_access_holds_for_tools(host):
    write(host.store / "MEMORY.md", "- a private fact\n")
    host.add("support", "--access", "skills-only"), host.add("guest", "--access", "read-only")
    calls = ("memory_search", {"query": "fact"}), ("team_list", {}), ("remember", {"text": "x"})
    names, *errors = session(host, "support", *calls)
    assert names == {"skill_catalog"} and all("skills-only access" in error for error in errors)
    _, found, domains, error = session(host, "guest", *calls)
    assert (len(found), domains, "read-only access" in error) == (1, [], True)
    assert "no agent named" in host.refused("mcp", "--agent", "nobody")


def test_memory_search_puts_the_rarer_word_first(host):
    write(host.store / "MEMORY.md", "- garden shed\n- garden gate\n- garden path\n- a quince\n")
    host.add("ann")
    found = json.loads(json.loads(call(host, "ann", "memory_search", query="garden quince")))
    assert [hit["line"] for hit in found] == [4, 3, 2, 1]  # the nearer to that line, the better


def test_tools_say_what_they_do_and_the_server_says_when_to_call_them(host):
    async def run():
        arguments = [*COMMAND[1:], "mcp", "--agent", "ann"]
        async with Client(StdioServerParameters(command=COMMAND[0], args=arguments, env=host.env)) as client:
            return (await client.list_tools()).tools, client.instructions

    host.add("ann")
    tools, instructions = asyncio.run(run())
    reading = {tool.name for tool in tools if tool.annotations.read_only_hint}
    adding = {tool.name for tool in tools if tool.annotations.destructive_hint is False} - reading
    loaded = {tool.name for tool in tools if (tool.meta or {}).get("anthropic/alwaysLoad")}
    assert reading == {"skill_catalog", "memory_search", "memory_read", "team_list", "team_read", "continue_topic"}
    assert adding == {"bridge_catchup", "bridge_record"}
    assert {tool.annotations.open_world_hint for tool in tools} == {False}
    assert loaded == {"skill_catalog", "memory_search", "remember", "continue_topic"}
    assert all(name in instructions for name in loaded)


def test_a_coding_agents_server_tells_a_headless_run_from_one_at_a_terminal(host):
    host.add("claude", "--framework", "claude-code"), host.add("codex", "--framework", "codex")
    host.run("bridge", "record", "the trip to Porto", "--agent", "codex")
    calls = [("continue_topic", {"wait_for_previous": True}), ("memory_search", {"query": "Porto"})]
    assert "Porto" not in str(session(host, "claude", *calls))
    host.env["CLAUDE_CODE_ENTRYPOINT"] = "cli"
    assert all("Porto" in str(answer) for answer in session(host, "claude", *calls)[1:])


@pytest.mark.parametrize(
    ("framework", "file"), [("claude-code", "settings.json"), ("codex", "config.toml"), ("gemini", "settings.json")]
)
def test_a_yes_in_shared_dotfiles_lets_no_other_machines_headless_run_use_a_tool(hosts, framework, file):
    desk, server = hosts("desk").init(), hosts("server").init()
    ours, theirs = (host.add("coder", "--framework", framework) / file for host in (desk, server))
    theirs.unlink(), theirs.symlink_to(ours)
    desk.run("agent", "headless", "coder", "on")
    calls = [("remember", {"text": "Has a bike"}), ("memory_search", {"query": "bike"})]
    _, saved, found = session(server, "coder", *calls)
    assert "agent headless coder on" in saved and not (server.store / "MEMORY.md").exists()
    assert found == ([] if framework == "codex" else saved)
    session(desk, "coder", calls[0])
    assert read(desk.store / "MEMORY.md") == "- Has a bike\n"

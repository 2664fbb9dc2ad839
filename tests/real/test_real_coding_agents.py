"""The real Claude Code, Codex and Gemini CLI, on two machines. Only the model is scripted."""

import json
import re

import pytest

from tests.support.coding_agents import PROGRAMS, ClaudeCode, CodersModel, Codex, Gemini
from tests.support.command import Pair, write
from tests.support.mishaps import holding
from tests.support.world import read

pytestmark = pytest.mark.real

NOTES = {
    "MEMORY.md": "- Lives in Lisbon, and @annlee reviews her code\n",
    "memory/2026-01-02.md": "- the key of the bike shed is under the blue pot\n",
}
NEXT = {ClaudeCode: Codex, Codex: Gemini, Gemini: ClaudeCode}


@pytest.fixture
def model():
    with CodersModel().serving() as model:
        yield model


def joined(program, host, model):
    """Its instructions are a link into dotfiles."""
    agent = program(host, model)
    name = {ClaudeCode: "CLAUDE.md", Codex: "AGENTS.md", Gemini: "GEMINI.md"}[program]
    (agent.home / name).symlink_to(write(host.user / "dotfiles" / name, "Use tabs.\n"))
    host.run("agent", "discover", "--yes")
    return agent


def heard(host, agent):
    events = host.json("bridge", "catchup", "--agent", agent)["events"]
    return [(event["channel"], event["role"], event["text"]) for event in events]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_conversation_at_a_terminal_is_continued_headless_on_another_machine(hosts, model, program):
    pair = Pair(hosts, NOTES)
    first, second = joined(program, pair.desk, model), joined(NEXT[program], pair.laptop, model)
    pair.desk.add("helper", "--framework", "codex")
    pair.desk.run("bridge", "record", "Earlier we chose Postgres", "--agent", "helper")
    model.on("Book the train", first.call("continue_topic"), "Booked: code QX7L2.")
    with first.at_a_terminal(*first.unasked) as screen:
        screen.say("Book the train to Berlin")
        screen.wait_until(lambda: holding(pair.desk.store / "_onemind", "QX7L2"))
        pair.desk.json("bridge", "status")  # it waits for the hook, which would otherwise be killed as it writes
    briefed, answered = model.requests["Book the train"]
    assert "chose Postgres" in briefed.text and "chose Postgres" in answered.results[0]
    pair.settle()
    assert heard(pair.laptop, "bob")[1:] == [
        ("console", "user", "Book the train to Berlin"),
        ("console", "agent", "Booked: code QX7L2."),
    ]

    asked = "Where is the key of my bike shed?"
    model.on(asked, second.call("continue_topic", topic="Berlin"), second.call("remember", text="Has a bike"), "Done.")
    second.run(asked, *second.unasked)
    assert "has no terminal" in model.last(asked).results[0]
    assert "blue pot" in model.last(asked).prompt and not re.search("QX7L2|Postgres", model.last(asked).text)
    assert "Has a bike" not in read(pair.laptop.store / "MEMORY.md")

    pair.laptop.run("agent", "headless", second.name, "on")
    model.requests.clear()
    second.run(asked)
    opening, *_, last = model.requests[asked]
    assert any(name.endswith("remember") for name in opening.tools)
    assert re.search(r"Lisbon, and \\?@annlee reviews", opening.text) and "Import failed" not in opening.text
    assert "QX7L2" in opening.text and "QX7L2" in last.results[0]
    assert "Has a bike" in pair.agreed("MEMORY.md")
    assert heard(pair.desk, "ann")[-2:] == [("headless", "user", asked), ("headless", "agent", "Done.")]


def test_codex_gets_a_long_chinese_briefing_whole_and_searches_without_a_yes(host, model):
    write(
        host.store / "MEMORY.md", "".join(f"- 第{n}条：用户喜欢在周末去山里徒步并且拍摄野生动物\n" for n in range(240))
    )
    codex = Codex(host, model)
    write(config := codex.home / "config.toml", read(config).replace("tui = { ", "tui = {  # TOML 1.1\n"))
    host.run("agent", "discover", "--yes")
    script = host.user / ".local/libexec/onemind/codex.sh"
    write(script, f'[ "$1" != mcp ] || sleep 1\n{read(script)}')  # as on a slow machine
    model.on("Look it up", codex.call("memory_search", query="徒步"), "Done.")
    codex.run("Look it up")
    first, second = model.requests["Look it up"]
    assert first.text.count("徒步") == 240 and "MEMORY.md" in second.results[0]
    assert holding(host.user / "tmp", "徒步") == []


def test_gemini_has_the_memory_in_a_folder_that_is_not_trusted(host, model):
    write(host.store / "MEMORY.md", NOTES["MEMORY.md"])
    gemini = joined(Gemini, host, model)
    del gemini.env["GEMINI_CLI_TRUST_WORKSPACE"]
    (folder := host.user / "download").mkdir()
    write(gemini.home / "trustedFolders.json", json.dumps({str(folder): "DO_NOT_TRUST"}))
    model.on("Where do I live", "In Lisbon.")
    with gemini.at_a_terminal(cwd=folder) as screen:
        screen.say("Where do I live?")
        screen.wait_until(lambda: model.requests)
    request = model.last("Where do I live")
    assert "Lives in Lisbon" in request.text and "onemind remember" in request.text
    assert "You are the agent" not in request.text

"""`up` with a personal assistant, a support agent and two coding agents."""

import json
import os
import select
import subprocess

import pytest

from tests.privacy.scenes import (
    MEMORY,
    OPEN_CHANNEL,
    four_agents,
    in_a_direct_chat,
    qwenpaw_on,
)
from tests.support.command import write, write_skill
from tests.support.mishaps import holding
from tests.support.world import files_in, read


def converse(host, *args, answers):
    """Gives each answer once its question has been shown. Stops `up` once it runs, and returns the screen."""
    keyboard, terminal = os.openpty()
    streams, shown, start = dict.fromkeys(("stdin", "stdout", "stderr"), terminal), "", 0
    with subprocess.Popen([*host.command, *map(str, args)], env=host.env, **streams) as process:
        os.close(terminal)
        try:
            for question, keys in (*answers, ("OneMind is running", "")):
                while question not in shown[start:]:
                    assert select.select([keyboard], [], [], 40)[0], (
                        f"It waits, and has not asked {question!r}:\n{shown}"
                    )
                    shown += os.read(keyboard, 4096).decode()
                    if question == "OneMind is running" and shown[start:].endswith("[y/N]: ") and "\n" in shown[start:]:
                        os.write(keyboard, b"\n")  # declines what `up` offers in the end
                start = shown.index(question, start) + len(question)
                os.write(keyboard, keys.encode())
        except OSError:
            pytest.fail(f"It ended before it showed {question!r}:\n{shown}")
        finally:
            process.terminate()
    os.close(keyboard)
    return shown.replace("\r\n", "\n")


def access_of(host):
    return {agent["name"]: agent["access"] for agent in host.json("agent", "list")}


def test_at_a_terminal(hosts):
    assistant, support, claude, codex = four_agents(desk := hosts())
    answers = [
        ("Who talks to qwenpaw", "1\n"),
        ("Who talks to support", "\n"),
        ("Who talks to claude-code", "\n"),
        ("Who talks to codex", "3\n"),
        ("Whose persona", "\n"),
        ("Shall coding agents hear", "\n"),
        ("Go ahead?", "y\n"),
    ]
    shown = converse(desk, "up", desk.store, "--foreground", answers=answers)
    assert "Keep whole messages?" in shown and "whole" not in (desk.store / "manifest.json").read_text()
    assert "This will be a new store" in shown and "let other people reach it on telegram" in shown
    plans = dict(part.split(" ", 1) for part in shown.split("\n\n") if "It receives" in part)
    assert "receives only the skills that you enable" in plans["support"]
    assert "SOUL.md and excerpts of your other chats" in plans["qwenpaw"]
    assert "receives the shared memory with all its notes and the skill catalog." in plans["claude-code"]
    assert access_of(desk) == {"qwenpaw": "full", "support": "skills-only", "claude-code": "full"}
    assert holding(support, "biopsy") + holding(support, "without asking") + holding(desk.store, "refunds") == []
    assert holding(claude, "biopsy") and holding(claude, "You are") == [] and files_in(codex) == ["config.toml"]

    assert "Restart QwenPaw" in shown.partition("Left to do")[2] and "Restart QwenPaw" in desk.run("status").stdout
    question = {"version": 1, "ask": "turn", "workspace": str(assistant), "channel": "console"}
    desk.run("hook", stdin=json.dumps(question))
    assert "No problems." in desk.run("status").stdout
    assert "?" not in converse(desk, "up", "--foreground", answers=[])


def test_with_no_answer_the_settings_decide_and_status_asks_until_the_user_does(host):
    assistant, support, *_ = four_agents(host)
    shown = host.run("agent", "discover", "--yes").stdout
    assert access_of(host) == {
        "qwenpaw": "skills-only",
        "support": "skills-only",
        "claude-code": "full",
        "codex": "full",
    }
    assert holding(host.store, "biopsy") == [] and "onemind agent access qwenpaw only-you" in shown
    host.run("agent", "access", "qwenpaw", "only-you")
    assert "agent access support skills-only" in host.run("status").stdout
    converse(host, "up", "--foreground", answers=[("Who talks to support", "2\n"), ("Go ahead?", "y\n")])
    assert "Others can reach" not in host.run("status").stdout
    assert read(host.store / "SOUL.md") == read(assistant / "SOUL.md") and holding(support, "Paw") == []


def test_flags_give_the_same_answers(host):
    assistant, support, *_ = four_agents(host)
    flags = ["--only-you", "qwenpaw", "--only-you", "support", "--others-too", "claude-code", "--skip", "codex"]
    host.run("agent", "discover", "--yes", *flags, "--persona", "support", "--chats-to-coding-agents")
    assert access_of(host) == {"qwenpaw": "full", "support": "full", "claude-code": "skills-only"}
    assert read(host.store / "SOUL.md") == read(support / "SOUL.md") != read(assistant / "SOUL.md")
    assert json.loads(read(host.store / "manifest.json"))["bridge"] == {"to_coding_agents": True}


@pytest.mark.parametrize(
    "flags", [["--others-too", "suport"], ["--persona", "codex"], ["--skip", "codex", "--only-you", "codex"]]
)
def test_an_answer_that_fits_no_agent_changes_nothing(host, flags):
    four_agents(host)
    host.refused("agent", "discover", "--yes", *flags)
    assert access_of(host) == {}


def test_a_skipped_agent_gives_the_notes_back_and_stays_out_until_it_is_named(host):
    *_, codex = four_agents(host)
    host.run("agent", "discover", "--yes", "--only-you", "qwenpaw")
    assert "memory/health.md" in host.run("agent", "skip", "codex").stdout
    host.run("agent", "discover", "--yes")
    assert "codex" not in access_of(host) and holding(codex, "biopsy") == []
    host.run("agent", "add", "codex")
    assert holding(codex, "biopsy") and holding(host.store, "biopsy")


@pytest.mark.parametrize("command", [["agent", "remove", "bob"], ["eject", "--yes"]])
@pytest.mark.parametrize("flags", [[], ["--take-notes"]])
def test_leaving_names_the_notes_that_stay_and_can_take_them(host, command, flags):
    write(host.user / "ann/MEMORY.md", "- lives in Lisbon\n"), write(host.user / "bob/memory/own.md", "- his own\n")
    host.add("ann"), (bob := host.add("bob"))
    assert "bob has text from your other agents in MEMORY.md." in host.run(*command, *flags).stdout
    assert files_in(bob) == ["MEMORY.md"] * (not flags) + ["memory/own.md"]
    assert read(host.store / "MEMORY.md") == "- lives in Lisbon\n"


@pytest.mark.parametrize("typed", ["Dropbox", "Dropbx/OneMind", "Dropbox/OneMnid", "dropbox/OneMind"])
def test_a_slip_in_the_path_is_caught(hosts, typed):
    office = hosts("office", store=hosts().user / "Dropbox/OneMind").init()
    desk = hosts()
    assert "Did you mean ~/Dropbox/OneMind?" in desk.refused("up", f"~/{typed}", "--yes")
    shown = converse(desk, "up", f"~/{typed}", "--foreground", answers=[("Use ~/Dropbox/OneMind?", "\n")])
    assert "joins the store of office" in shown and len(office.json("machine", "list")) == 2


def test_an_answer_does_not_pass_to_an_open_namesake_on_another_machine(hosts):
    desk = hosts("desk").init()
    write(qwenpaw_on(desk) / "MEMORY.md", MEMORY)
    desk.run("agent", "discover", "--yes", "--only-you", "qwenpaw")
    server = hosts("server", store=desk.store).init()
    bot = qwenpaw_on(server, OPEN_CHANNEL)
    shown = server.at_a_terminal("agent", "discover", keys="\n\ny\n")
    told = in_a_direct_chat(server, bot, "memory_search", query="alarm code")
    assert "drawer" not in told and "same agent" in shown and "Who talks to qwenpaw-server" in shown


def test_saying_only_you_of_a_namesake_does_not_open_the_bot_on_another_machine(hosts):
    server = hosts("server").init()
    write((bot := qwenpaw_on(server, OPEN_CHANNEL)) / "SOUL.md", "You are the Tile Shop support bot.\n")
    server.run("agent", "discover", "--yes")
    desk = hosts("desk", store=server.store).init()
    write((paw := qwenpaw_on(desk)) / "MEMORY.md", MEMORY), write(paw / "SOUL.md", "You are Paw.\n")
    desk.run("agent", "discover", "--yes", "--only-you", "qwenpaw", expect=None)
    server.run("sync", expect=None)
    assert "drawer" not in in_a_direct_chat(server, bot, "memory_search", query="alarm code")


def test_the_plan_for_opening_an_agent_says_what_it_gives_and_receives(host):
    four_agents(host)
    host.run("agent", "discover", "--yes")
    shown = host.run("agent", "discover", "--only-you", "qwenpaw").stdout
    assert "It receives" in shown and "SOUL.md" in shown and "unencrypted" in shown


def test_the_plan_is_true_of_an_agent_that_was_opened_by_hand(hosts):
    desk = hosts("desk").init()
    write(desk.store / "MEMORY.md", MEMORY), qwenpaw_on(desk, OPEN_CHANNEL)
    desk.run("agent", "discover", "--yes")
    manifest = desk.store / "manifest.json"
    write(manifest, read(manifest).replace("skills-only", "full")), desk.run("sync")
    laptop = hosts("laptop", store=desk.store).init()
    paw = qwenpaw_on(laptop, OPEN_CHANNEL)
    shown = laptop.run("agent", "discover", "--yes").stdout
    assert ("receives only the skills" in shown) == (holding(paw, "Lisbon") == [])


def test_nobodys_persona_stays_the_answer(host):
    four_agents(host)
    host.run("agent", "discover", "--yes", "--only-you", "qwenpaw", "--persona", "none")
    host.run("agent", "access", "support", "full")
    assert read(host.store / "SOUL.md") is None


@pytest.mark.parametrize("at_first", ["only-you", "skills-only"])
def test_opening_hermes_later_shares_the_same_skills_as_at_once(host, at_first):
    write_skill(host.user / "hermes", "home/diary")
    host.add("hermes", "--framework", "hermes", "--access", at_first)
    host.run("agent", "access", "hermes", "only-you")
    assert files_in(host.store / "skills") == ["diary/SKILL.md"]


@pytest.mark.parametrize(
    ("detail", "stored", "heard"),
    [
        ("whole", "goes there too, whole, for 7 days", "and what is said in your other chats."),
        ("excerpts", "a short excerpt go there too, for 7 days", "and excerpts of your other chats."),
        ("times", "no title and no text", "and the shared SOUL.md."),
        ("off", "settings stay here.\nAgents that will read", "and the shared SOUL.md."),
    ],
)
def test_the_plan_says_what_this_store_records_of_chats(host, detail, stored, heard):
    write(host.store / "manifest.json", json.dumps({"version": 1, "bridge": {"detail": detail, "keep_days": 7}}))
    write(host.user / ".hermes/config.yaml", "model: x\n"), write(host.user / ".hermes/SOUL.md", "You are Ada.\n")
    shown = host.run("agent", "discover", "--yes").stdout
    assert stored in shown and heard in shown and ("excerpt" in shown) == (detail == "excerpts")


def test_the_plan_says_what_becomes_of_each_persona(host):
    for folder, name in ((".hermes", "Ada"), (".hermes/profiles/twin", "Ada"), (".hermes/profiles/zed", "Zed")):
        write(host.user / folder / "config.yaml", "model: x\n")
        write(host.user / folder / "SOUL.md", f"You are {name}.\n")
    shown = host.run("agent", "discover", "--yes").stdout
    assert "hermes (~/.hermes)\n  - SOUL.md becomes the shared one\n" in shown
    assert "twin (hermes, ~/.hermes/profiles/twin)\n  - SOUL.md is a version that the store knows\n" in shown
    assert "SOUL.md stays this agent's own" in shown and "merged" not in shown


def test_a_restart_does_not_list_the_other_machines_agents_again(hosts):
    (desk := hosts("desk").init()).add("ann")
    laptop = hosts("laptop", store=desk.store)
    write(laptop.user / ".hermes/config.yaml", "model: x\n")
    assert "agent add ann" in converse(laptop, "up", desk.store, "--yes", "--foreground", answers=[])
    assert "agent add ann" not in converse(laptop, "up", "--yes", "--foreground", answers=[])


def test_the_list_of_agents_shows_the_answer_that_was_given(host):
    host.add("ann", "--access", "only-you"), host.add("bob", "--access", "full")
    _, ann, bob = host.run("agent", "list").stdout.splitlines()
    assert " only-you " in ann and " full " in bob
    assert [agent["only_you"] for agent in host.json("agent", "list")] == [True, False]

"""A coding agent gains the memory, stays itself, and takes a path in a note for text."""

import json
import random
import re

import pytest

from onemind_daemon.adapters.base import LastGiven
from onemind_daemon.adapters.terminal.memory_view import MemoryView
from tests.privacy.scenes import MEMORY
from tests.support.command import write
from tests.support.mishaps import call, holding
from tests.support.world import read

PROFILE = "# Profile\n\n## Identity\n- Name: Paw\n\n## User\n- Name: Marta\n"
NOTE = "- her papers are in @~/private/taxes.txt; ask @tom or tom@example.com/eu\n"


def test_it_gets_no_shared_persona_and_gives_none(desk):
    for name, text in (("SOUL.md", "You are Paw.\n"), ("PROFILE.md", PROFILE)):
        desk.save(desk.store / name, text)
    claude = desk.add("claude", framework="claude-code")
    assert (holding(claude, "Paw"), holding(claude, "Marta")) == ([], ["onemind/PROFILE.md"])
    desk.save(claude / "onemind/SOUL.md", "Use tabs.\n"), desk.append(claude / "onemind/PROFILE.md", "- likes Rust\n")
    desk.sync()
    assert (read(desk.store / "SOUL.md"), read(desk.store / "agents/claude/SOUL.md")) == (
        "You are Paw.\n",
        "Use tabs.\n",
    )
    assert read(desk.store / "PROFILE.md") == PROFILE + "- likes Rust\n"


@pytest.mark.parametrize("access", ["full", "read-only"])
def test_a_path_is_escaped_for_it_alone(desk, access):
    ann, claude = desk.add("ann"), desk.add("claude", framework="claude-code", access=access)
    desk.append(ann / "MEMORY.md", NOTE)
    desk.sync()
    assert read(claude / "onemind/MEMORY.md") == MEMORY + NOTE.replace("@~", "\\@~")
    desk.swap(claude / "onemind/MEMORY.md", "her papers", "her tax papers")
    desk.sync()
    assert read(ann / "MEMORY.md") == MEMORY + (NOTE.replace("her", "her tax") if access == "full" else NOTE)


def test_a_comment_cannot_hide_the_path():
    shown = MemoryView(is_profile=False).to_local(b"<!-- a --> @<!-- b -->~/taxes.txt\n", None, LastGiven(None))
    assert shown == b"<!-- a --> \\@<!-- b -->~/taxes.txt\n"


def test_no_spelling_undoes_the_escape_and_each_comes_back_as_it_was():
    view, chance = MemoryView(is_profile=False), random.Random(1)
    for _ in range(3000):
        text = "".join(chance.choices(["@", "\\", "~/", "a", " ", "*", "`", "\n"], k=9)) + "\n"
        shown = view.to_local(text.encode(), None, LastGiven(None))
        assert not re.search(r"(?<![\\a])(\\\\)*@\S*/", shown.decode()), text
        assert view.to_shared(shown, LastGiven(None)) == text.encode()


def test_nor_do_its_tools_or_its_briefing_give_it_a_persona(host):
    write(host.store / "SOUL.md", "You are Paw.\n"), write(host.store / "PROFILE.md", PROFILE)
    host.add("codex", "--framework", "codex")
    replies = [call(host, "codex", "memory_read", path=name) for name in ("SOUL.md", "PROFILE.md")]
    replies += [call(host, "codex", "memory_search", query="name"), host.run("brief", "--agent", "codex").stdout]
    assert [("Paw" in reply, "Marta" in reply) for reply in replies] == [(False, False), *[(False, True)] * 3]
    seen = json.loads(json.loads(replies[1]))
    call(
        host, "codex", "memory_write", path="PROFILE.md", text=seen["text"] + "- likes Rust\n", version=seen["version"]
    )
    assert read(host.store / "PROFILE.md") == PROFILE + "- likes Rust\n"


@pytest.fixture
def coder(desk):
    desk.save(desk.store / "PROFILE.md", PROFILE)
    return desk.add("claude", framework="claude-code") / "onemind/PROFILE.md"


def test_a_heading_that_a_coding_agent_renames_keeps_its_lines(desk, coder):
    desk.swap(coder, "## User", "## About the user")
    desk.sync()
    assert read(desk.store / "PROFILE.md") == PROFILE.replace("## User", "## About the user")


def test_a_coding_agent_cannot_delete_the_identity_that_it_never_saw(desk, coder):
    desk.append(coder, "\n## Identity\n- GitHub: marta-dev\n")
    desk.sync()
    assert "- Name: Paw" in read(desk.store / "PROFILE.md")


def test_a_coding_agents_stale_save_of_the_profile_undoes_nothing(desk, coder):
    ann, seen = desk.add("ann"), read(coder)
    desk.append(ann / "PROFILE.md", "- Allergic to penicillin\n")
    desk.sync()
    desk.swap(ann / "PROFILE.md", "Paw\n", "Whiskers the cat\n- Vibe: dry and calm\n- Signs off with a paw print\n")
    desk.sync()
    read(coder)  # another session starts
    desk.save(coder, seen + "- Likes Rust\n")
    desk.sync()
    assert "penicillin" in read(ann / "PROFILE.md")

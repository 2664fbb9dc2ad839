"""Two machines with the real QwenPaw, joined by the real Syncthing."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.command import wait_until, write, write_skill
from tests.support.frameworks import QwenPaw
from tests.support.syncthing import syncing
from tests.support.world import read

pytestmark = pytest.mark.real

SOUL = "You are Lark, who answers in rhyme.\n"
MEMORY = "# Memory\n\n- the user keeps bees in Sintra\n"


@pytest.fixture
def stack():
    with contextlib.ExitStack() as made:
        yield made


def test_two_machines_share_one_mind(hosts, tmp_path, stack):
    office, home = hosts("office"), hosts("home")
    first, second = QwenPaw(office, stack), QwenPaw(home, stack)
    stack.enter_context(syncing(tmp_path, [office.store, home.store]))
    with ThreadPoolExecutor() as pool:
        list(pool.map(QwenPaw.init, (first, second)))

    def listed(host):
        return sorted(
            json.loads(read(host.store / "manifest.json") or "{}")
            .get("agents", {})
            .get("qwenpaw", {})
            .get("skills", [])
        )

    first.ask("write_file", first.workspace / "SOUL.md", SOUL)
    first.ask("write_file", first.workspace / "MEMORY.md", MEMORY)
    write_skill(first.workspace, "beekeeping")
    stock_skills = first.ask("skills", first.workspace)
    assert first.ask("switch_in_console", first.workspace, "beekeeping", True)
    for name in (stock_skills[0], "mailbox"):  # mailbox is on, and does not load without an MCP server
        assert first.ask("switch_in_console", first.workspace, name, False)
    wanted = sorted(["beekeeping", *stock_skills[1:]])

    office.start("up", office.store, "--machine", "office", "--yes")
    wait_until(lambda: listed(home) == wanted and (home.store / "SOUL.md").exists(), 180)
    home.start("up", home.store, "--machine", "home", "--yes")

    wait_until(lambda: second.ask("skills", second.workspace) == wanted, 180)
    assert listed(home) == wanted
    wait_until(lambda: SOUL.strip() in second.ask("prompt", second.workspace), 180)
    wait_until(lambda: second.ask("memory", second.workspace) == MEMORY.strip(), 180)

    edited = MEMORY + "- the honey is harvested in July\n"
    second.ask("write_file", second.workspace / "MEMORY.md", edited)
    wait_until(lambda: first.ask("memory", first.workspace) == edited.strip(), 180)

    assert second.ask("switch_in_console", second.workspace, "beekeeping", False)
    wanted.remove("beekeeping")
    wait_until(lambda: first.ask("skills", first.workspace) == wanted, 180)

    text = read(second.workspace / "skills/beekeeping/SKILL.md")
    assert second.ask("switch_in_console", second.workspace, "beekeeping", True)
    wait_until(lambda: "beekeeping" in first.ask("skills", first.workspace), 180)
    assert first.ask("limit_channels", first.workspace, "beekeeping", ["console"])
    assert second.ask(
        "save_in_console", second.workspace, "beekeeping", text.replace(": beekeeping", ": hives"), "hives"
    )
    wait_until(lambda: first.ask("skills", first.workspace) == sorted([*wanted, "hives"]), 180)
    assert json.loads(read(first.workspace / "skill.json"))["skills"]["hives"]["channels"] == ["console"]
    wait_until(lambda: not (office.store / "skills/beekeeping").exists(), 180)

    text = read(second.workspace / "skills/hives/SKILL.md")
    assert second.ask("save_in_console", second.workspace, "hives", text + "Wear a veil.\n")
    assert second.ask("switch_in_console", second.workspace, "hives", False)
    wait_until(lambda: first.ask("skills", first.workspace) == wanted, 180)

    write(second.workspace / "skill.json", "{broken")
    second.ask("skills", second.workspace)  # QwenPaw starts the file afresh, with everything off
    wait_until(lambda: second.ask("skills", second.workspace) == wanted, 180)

    for paw, topic in ((first, "hives"), (second, "jars")):
        write(paw.workspace / f"memory/2026-01-02/{topic}.md", f"---\nname: {topic}\ndescription: d\n---\ntext\n")
        assert paw.ask("rebuild_day_index", paw.workspace, "2026-01-02")
    note = "memory/2026-01-02.md"
    first.ask("write_file", first.workspace / note, read(first.workspace / note) + "\n\n- ordered new frames\n")
    wait_until(lambda: "new frames" in read(second.workspace / note), 180)
    assert "jars" in read(second.workspace / note)
    wait_until(lambda: "new frames" in (read(office.store / note) or ""), 180)  # the journal travels ahead of it
    assert read(office.store / note) == "- ordered new frames\n"

    specialist = "workspaces/QwenPaw_QA_Agent_0.2/SOUL.md"
    assert SOUL not in read(home.user / ".qwenpaw" / specialist)
    wait_until(lambda: listed(office) == wanted, 180)
    assert (office.problems(), home.problems()) == ("", "")

    assert "MEMORY.md" in second.ask("switch_language", second.workspace, "en")
    held = {("MEMORY.md", "reset"), ("SOUL.md", "reset")}
    wait_until(lambda: {(conflict["path"], conflict["kind"]) for conflict in office.json("conflicts")} == held, 180)
    for paw in (first, second):
        assert paw.ask("memory", paw.workspace) == edited.strip()
        assert SOUL.strip() in paw.ask("prompt", paw.workspace)

"""Upgrading from the release itself, which $RELEASE_PYTHON has installed."""

import itertools
import json
import os
import shutil
import signal
import sqlite3
from pathlib import Path

import pytest

from onemind_daemon.disk import system
from onemind_daemon.store.database import Database
from tests.privacy.scenes import (
    OPEN_CHANNEL,
    TOKEN,
    four_agents,
)
from tests.support.command import COMMAND, Pair, wait_until, write, write_skill
from tests.support.mishaps import holding
from tests.support.stored_formats import live, report
from tests.support.strata_script import OUTPUTS, WITH_IMPLEMENTER, verdict
from tests.support.world import files_in, read

STOCK = "# Soul\n\n## Boundaries\n- Private things stay private.\n- Ask before acting externally.\n"

RELEASE = [os.environ.get("RELEASE_PYTHON", ""), "-m", "onemind_daemon"]
pytestmark = [pytest.mark.real, pytest.mark.skipif(not RELEASE[0], reason="needs $RELEASE_PYTHON")]

MEMORY = "# Memory\n\n- lives in Lisbon by the river\n"


def on_the_release(hosts):
    return lambda name: hosts(name, command=RELEASE)


def test_all_that_the_release_stored_opens_whole(hosts):
    desk = live(on_the_release(hosts))
    desk.run("brief", "--agent", "hermes")
    shutil.copyfile(desk.home / "bridge.db", unread := desk.user / "unread.db")
    expected = report(desk)
    assert all(expected.values())
    shutil.copyfile(unread, desk.home / "bridge.db")  # the report has marked the events as read
    desk.command = COMMAND
    now = report(desk)
    assert {key: now[key] for key in expected} == expected
    assert not [*desk.home.glob("earlier-*"), *desk.home.glob("originals/rescued/*")]
    assert "newer than this OneMind" in hosts("desk", command=RELEASE).refused("sync")


@pytest.mark.parametrize("steps", [4, 5])
def test_a_research_run_that_the_release_began_is_finished(hosts, steps):
    """The release hands the implementer no correction. Once it has a second verdict, that round stays as it was."""
    host = on_the_release(hosts)("desk")
    run = Path(host.json("strata", "start", "Hives")["path"])
    write(run / "Primary/plan.md", WITH_IMPLEMENTER)
    roles, verdicts = [], iter(("FIX", "PASS"))
    for step in itertools.count():
        host.command = RELEASE if step < steps else COMMAND
        if not (dispatches := host.json("strata", "next", run)["dispatches"]):
            break
        roles += [dispatch["role"] for dispatch in dispatches]
        for dispatch in dispatches:
            write(Path(dispatch["output"]), OUTPUTS.get(dispatch["role"]) or verdict(next(verdicts)))
    assert roles[4:] == ["researcher", *["implementer"] * (steps == 4), "verifier"]
    write(run / "Primary/final.md", "Tall ones.\n")
    status = host.json("strata", "status", run)
    assert (status["phase"], status["verdicts"], status["problems"]) == ("done", ["FIX", "PASS"], [])


def test_a_machine_that_stays_behind_pauses_is_named_and_loses_nothing(hosts):
    pair = Pair(on_the_release(hosts), {"MEMORY.md": MEMORY, "memory/gone.md": "- goes\n", "memory/run.sh": "echo 1\n"})
    desk, laptop = pair.desk, pair.laptop
    laptop.start()
    desk.command = COMMAND
    write(pair.ann / "MEMORY.md", "- from the desk, after its upgrade\n" + MEMORY)
    desk.run("sync")
    pair.deliver()
    wait_until(lambda: "paused" in read(laptop.home / "onemind.log"))
    assert "laptop: laptop runs OneMind 0.1.0, which pauses" in desk.problems()
    assert [machine["state"] for machine in desk.json("machine", "list")] == ["active", "paused"]

    write(pair.bob / "MEMORY.md", read(pair.bob / "MEMORY.md") + "- from the laptop, while it was paused\n")
    write(pair.bob / "memory/new.md", "- a new note\n"), write(pair.bob / "memory/run.sh", "echo 2\n")
    (pair.bob / "memory/gone.md").unlink()
    write(pair.ann / "memory/desk.md", "- meanwhile\n")
    desk.run("sync")
    pair.deliver()
    assert "Upgrade" in laptop.refused("sync")

    laptop.stop()
    laptop.command = COMMAND
    expected = f"- from the desk, after its upgrade\n{MEMORY}- from the laptop, while it was paused\n"
    paths = ("MEMORY.md", "memory/new.md", "memory/run.sh", "memory/gone.md", "memory/desk.md")
    assert list(map(pair.agreed, paths)) == [expected, "- a new note\n", "echo 2\n", None, "- meanwhile\n"]
    assert desk.problems() == laptop.problems() == ""


def test_a_memory_with_stray_bytes_opens_and_can_be_mended(hosts):
    desk = hosts(command=RELEASE).init()
    mixed = MEMORY.encode() + "- 对花生过敏\n".encode("gbk")
    write(desk.store / "MEMORY.md", mixed)
    ann, bob = desk.add("ann"), desk.add("bob")
    desk.add("hermes", "--framework", "hermes")
    desk.command = COMMAND
    cy = desk.add("cy")
    desk.run("sync", expect=1)
    assert {(folder / "MEMORY.md").read_bytes() for folder in (ann, bob, cy, desk.store)} == {mixed}
    assert desk.problems().count("line 4: it is not UTF-8") == 4
    assert desk.json("show", "MEMORY.md")["text"].startswith(MEMORY)
    write(ann / "MEMORY.md", mended := MEMORY + "- 对花生过敏\n")
    desk.run("sync")
    assert {read(folder / "MEMORY.md") for folder in (bob, cy, desk.store)} == {mended}
    first = desk.json("log", "MEMORY.md")[-1]["id"]
    assert "not UTF-8" in desk.run("restore", "MEMORY.md", "--to", first, expect=1).stdout
    assert (read(bob / "MEMORY.md"), desk.problems()) == (mended, "")


@pytest.fixture
def linked(hosts):
    """Just upgraded, with a skill that the release has linked."""
    desk = hosts(command=RELEASE).init()
    write(write_skill(desk.store, "pdf").with_name("tool.py"), "print(1)\n")
    skill = desk.add("ann") / "skills/pdf"
    desk.run("skills", "enable", "pdf", "--agent", "ann")
    write(skill / ".env", "KEY=1\n"), (skill / "run.py").symlink_to("tool.py")
    desk.command = COMMAND
    return desk, skill


@pytest.mark.parametrize("first", [["sync"], ["agent", "remove", "ann"], ["eject", "--yes"], "without the store"])
def test_the_agent_keeps_all_that_the_link_gave_it_whatever_comes_first(linked, first):
    desk, skill = linked
    if first == "without the store":
        away = desk.store.rename(desk.user / "away")
        desk.run(*(first := ["sync"]), expect=1)
        away.rename(desk.store)
    desk.run(*first, expect=1 if first == ["sync"] else 0)  # a link among shared files is named
    assert (skill.is_symlink(), files_in(skill.parent)) == (
        False,
        ["pdf/.env", "pdf/SKILL.md", "pdf/run.py", "pdf/tool.py"],
    )


def die_at(patch, moment):
    """The forked command is killed just before, or just after, one of its changes to the disk or the database."""
    moments, connect = itertools.count(), sqlite3.connect

    def tick(*_):
        if next(moments) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    def fatal(real):
        return lambda *args, **options: (tick(), real(*args, **options), tick())[1]

    def traced(*args, **options):
        connection = connect(*args, **options)
        connection.set_trace_callback(lambda sql: tick() if "user_version =" in sql or "json_set" in sql else None)
        return connection

    for owner, name in [(system, "exchange"), (system, "rename_if_free"), (os, "replace"), (os, "unlink")]:
        patch.setattr(owner, name, fatal(getattr(owner, name)))
    commit = Database.commit
    patch.setattr(
        Database,
        "commit",
        lambda self, **how: (fatal(commit) if self._connection.in_transaction else commit)(self, **how),
    )
    patch.setattr(sqlite3, "connect", traced)


def test_the_upgrade_survives_a_kill_at_any_point(hosts, monkeypatch, tmp_path):
    desk = hosts(command=RELEASE).init()
    write(desk.store / "MEMORY.md", MEMORY)
    skill = write_skill(desk.store, "pdf")
    ann, hermes = desk.add("ann"), desk.add("hermes", "--framework", "hermes")
    desk.run("skills", "enable", "pdf", "--agent", "ann")
    write(manifest := desk.store / "manifest.json", "// ask me first\n" + read(manifest))
    desk.run("sync")
    assert (ann / "skills/pdf").is_symlink()
    write(ann / "skills/pdf/.env", "KEY=1\n")
    write(ann / "skills/pdf/SKILL.md", improved := read(skill) + "Improved through the link.\n")
    write(ann / "MEMORY.md", MEMORY + "- saved just before\n")
    desk.command = COMMAND
    shutil.copytree(desk.user, before := tmp_path / "before", symlinks=True)
    os.link(desk.home / "state.db", database := tmp_path / "state.db")  # another inode would make it a clone

    for moment in itertools.count():
        shutil.rmtree(desk.user)
        shutil.copytree(before, desk.user, symlinks=True)
        shutil.copyfile(desk.home / "state.db", database)
        (desk.home / "state.db").unlink(), os.link(database, desk.home / "state.db")
        with monkeypatch.context() as patch:
            fork = os.fork
            patch.setattr(os, "fork", lambda: fork() or die_at(patch, moment) or 0)  # noqa: B023
            was_killed = desk.run("sync", expect=None).returncode < 0
        desk.run("skills", "enable", "pdf", "--agent", "hermes")
        assert not (ann / "skills/pdf").is_symlink(), moment
        assert files_in(ann / "skills") == ["pdf/.env", "pdf/SKILL.md"], moment
        assert {read(folder / "skills/pdf/SKILL.md") for folder in (ann, hermes, desk.store)} == {improved}, moment
        assert read(desk.store / "MEMORY.md") == MEMORY + "- saved just before\n", moment
        assert read(manifest).count("// ask me first\n") == 1, moment
        assert json.loads(read(hermes / "plugins/onemind/onemind.json"))["command"][0] == COMMAND[0], moment
        assert (desk.problems(), len(os.listdir(desk.store / "_onemind/machines"))) == ("", 1), moment
        if not was_killed:
            break
    assert moment > 40


def test_the_upgrade_closes_what_the_release_left_open_says_so_and_loses_no_text(hosts):
    assistant, support, claude, _ = four_agents(desk := hosts(command=RELEASE).init())
    write(assistant / "agent.json", "{}")
    write(assistant / "MEMORY.md", read(assistant / "MEMORY.md") + f"- papers: @~/taxes.txt\n- deploys with {TOKEN}\n")
    write(write_skill(assistant, "mail").with_name("token.json"), '{"refresh": "invented"}')
    desk.store.chmod(0o755)
    desk.run("agent", "discover", "--yes")
    desk.run("skills", "enable", "mail", "--agent", "qwenpaw")
    assert holding(support, "biopsy") and holding(claude, "without asking")
    notes = {path: read(desk.store / path) for path in ("MEMORY.md", "SOUL.md", "memory/health.md")}

    desk.command = COMMAND
    said = desk.run("sync").stdout
    assert [text for text in ("biopsy", "Lisbon", "without asking", TOKEN) if holding(support, text)] == []
    assert "refunds" in read(support / "MEMORY.md") and "Tile Shop" in read(support / "SOUL.md")
    assert holding(claude, "without asking") == [] and "\\@~/taxes.txt" in read(claude / "onemind/MEMORY.md")
    assert not any(str(desk.user) in read(file) for file in (claude / "settings.json", desk.user / ".claude.json"))
    assert read(claude / "settings.json").count("--hook") == 1 and "--event-of" in read(claude / "settings.json")
    assert (
        notes == {path: read(desk.store / path) for path in notes} == {path: read(assistant / path) for path in notes}
    )
    assert (desk.store.stat().st_mode & 0o777, [item["kind"] for item in desk.json("review")]) == (0o700, ["secret"])
    assert "agent access support only-you" in said and "bridge coding-agents on" in said and "chmod go+rX" in said
    assert "skills/mail/token.json" in desk.run("status").stdout and holding(assistant, "invented")

    desk.run("agent", "access", "support", "only-you")
    assert holding(support, "biopsy") and sorted(read(support / "MEMORY.md").split()) == sorted(
        notes["MEMORY.md"].split()
    )


def test_the_command_that_the_upgrade_names_gives_the_assistant_its_persona_back(hosts):
    desk = hosts(command=RELEASE).init()
    write(desk.store / "SOUL.md", STOCK), write(desk.user / "paw/agent.json", OPEN_CHANNEL)
    paw = desk.add("paw", "--framework", "qwenpaw")
    write(paw / "SOUL.md", soul := STOCK + "- Speak Portuguese.\n")
    desk.run("sync")
    desk.command = COMMAND
    desk.run("sync", expect=None)
    desk.run("agent", "access", "paw", "only-you")
    assert read(paw / "SOUL.md") == soul


def test_the_upgrade_clears_an_agent_that_was_removed_under_the_release(hosts):
    assistant, support, *_ = four_agents(desk := hosts(command=RELEASE).init())
    write(assistant / "agent.json", "{}")
    desk.run("agent", "discover", "--yes")
    desk.run("agent", "remove", "support")
    write(support / "MEMORY.md", read(support / "MEMORY.md") + "- ticket 88\n")
    desk.command = COMMAND
    desk.run("sync", expect=None)
    desk.run("agent", "discover", "--yes", "--others-too", "support")
    assert holding(support, "biopsy") + holding(support, "Lisbon") == []


def test_the_upgrade_says_if_a_closed_agents_persona_is_the_shared_one(hosts):
    assistant, *_ = four_agents(desk := hosts(command=RELEASE).init())
    write(assistant / "agent.json", "{}"), (assistant / "SOUL.md").unlink()
    desk.run("agent", "discover", "--yes")
    desk.command = COMMAND
    desk.run("sync", expect=None)
    assert "This is the persona of support" in desk.run("status").stdout

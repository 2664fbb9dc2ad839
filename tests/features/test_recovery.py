"""A new machine, a retired one, things that have moved, and the way out."""

import json
import os
import shutil
import subprocess
import time

import pytest

from onemind_daemon.adoption import arrival, leaving
from tests.features.test_adoption import qwenpaw_agent
from tests.support.command import Pair, wait_until, write, write_skill
from tests.support.mishaps import holding
from tests.support.service_manager import standing_in
from tests.support.world import files_in, read

PICTURE = b"\x89PNG\0" + bytes(range(256))


def snapshot(folder):
    return {name: (folder / name).read_bytes() for name in files_in(folder)}


def enabled(workspace):
    return sorted(
        name for name, entry in json.loads(read(workspace / "skill.json"))["skills"].items() if entry["enabled"]
    )


@pytest.fixture
def lost(host):
    """The store of a machine that is gone."""
    poet = qwenpaw_agent(host, "default", enabled=["pdf"], MEMORY="- likes tea\n", SOUL="You are a poet.\n")
    clerk = qwenpaw_agent(host, "clerk", enabled=["sums"], SOUL="You are a clerk.\n")
    write_skill(poet, "pdf"), write_skill(clerk, "sums"), write(poet / "memory/2026-01-02.md", "- a day\n")
    write(host.user / ".hermes/profiles/health/config.yaml", "model: x\n")
    host.run("agent", "discover", "--yes")
    host.add("my notes")
    return host.store


def test_one_up_brings_each_agent_back_and_says_how_to_create_the_rest(hosts, lost):
    new = hosts("new")
    shutil.copytree(lost, new.store)
    clerk = qwenpaw_agent(new, "clerk", enabled=["bundled"])
    write_skill(clerk, "bundled")
    new.start("up", new.store, "--yes")
    assert (read(clerk / "MEMORY.md"), read(clerk / "SOUL.md")) == ("- likes tea\n", "You are a clerk.\n")
    assert (read(clerk / "memory/2026-01-02.md"), enabled(clerk)) == ("- a day\n", ["sums"])
    for advice in ("qwenpaw: qwenpaw init", "hermes profile create health", "agent add 'my notes' --workspace DIR"):
        assert advice in new.output()
    poet = qwenpaw_agent(new, "default")
    assert "qwenpaw init" not in new.run("up", "--yes").stdout
    assert (read(poet / "SOUL.md"), enabled(poet), new.problems()) == ("You are a poet.\n", ["pdf"], "")


def test_the_advice_for_each_framework(host):
    advice = {
        ("work", "openclaw"): "openclaw agents add work, then",
        ("claude-code", "claude-code"): "claude, then",
        ("second", "codex"): "onemind agent add second --workspace DIR --framework codex",
        ("new", "from the future"): "onemind agent add new --workspace DIR --framework 'from the future'",
    }
    agents = {name: {"skills": [], "framework": framework} for name, framework in advice}
    write(host.store / "manifest.json", json.dumps({"version": 1, "agents": agents}))
    shown = host.run("agent", "discover").stdout
    assert [name for (name, _), text in advice.items() if f"  {name}: {text}" not in shown] == []


LATE = ["manifest.json", "agents/clerk/SOUL.md", "skills/sums/SKILL.md", "machine.json", ".jsonl"]


def test_each_kind_of_missing_part_is_noticed(lost, tmp_path):
    assert arrival.arrival_of(lost).missing == []
    for number, late in enumerate(LATE):
        shutil.copytree(lost, copy := tmp_path / f"copy{number}")
        for name in (name for name in files_in(copy) if late in name):
            (copy / name).unlink()
        assert arrival.arrival_of(copy).missing, late
    segment = next(lost.glob("_onemind/machines/*/journal-2/*"))
    write(segment, segment.read_bytes()[:-20])
    assert segment.relative_to(lost).as_posix() in arrival.arrival_of(lost).missing


def test_up_changes_nothing_until_the_store_has_arrived(hosts, lost):
    new = hosts("new")
    shutil.copytree(lost / "_onemind", new.store / "_onemind")
    clerk = qwenpaw_agent(new, "clerk", enabled=["bundled"], MEMORY="- written on the new machine\n")
    write_skill(clerk, "bundled")
    before = snapshot(new.store), snapshot(clerk)
    command = [*new.command, "up", new.store, "--yes", "--agent", "clerk"]
    with subprocess.Popen(command, env=new.env, stdout=subprocess.PIPE, text=True) as new.daemon:
        try:
            assert "still arriving" in new.daemon.stdout.readline()
            assert (snapshot(new.store), snapshot(clerk), new.home.exists()) == (*before, False)
            for name in files_in(lost):
                write(new.store / ".incoming", (lost / name).read_bytes())
                os.renames(new.store / ".incoming", new.store / name)
            assert any("OneMind is running" in line for line in new.daemon.stdout)
        finally:
            new.stop()
    assert (read(clerk / "SOUL.md"), enabled(clerk)) == ("You are a clerk.\n", ["sums"])
    assert sorted(read(clerk / "MEMORY.md").split("\n")) == ["", "- likes tea", "- written on the new machine"]


def test_a_part_that_never_comes_is_given_up_and_the_manifest_is_not(lost, monkeypatch):
    monkeypatch.setattr(arrival, "QUIET_S", 0)
    (lost / "MEMORY.md").unlink()
    assert arrival.wait_for_store(lost, lambda _: None) == ["MEMORY.md"]
    manifest, pauses = (lost / "manifest.json").rename(lost / ".away"), []

    def pause(_):
        pauses.append(len(pauses) == 4 and manifest.rename(lost / "manifest.json"))

    monkeypatch.setattr(arrival.time, "sleep", pause)
    assert arrival.wait_for_store(lost, lambda _: None) == ["MEMORY.md"] and len(pauses) > 4


def test_up_follows_a_workspace_that_its_framework_has_moved(host):
    old = qwenpaw_agent(host, "clerk", enabled=["sums"], MEMORY="- one\n- two\n", SOUL="You are a clerk.\n")
    write_skill(old, "sums")
    host.run("agent", "discover", "--yes")
    moved = old.rename(host.user / "moved")
    write(host.user / ".qwenpaw/config.json", read(host.user / ".qwenpaw/config.json").replace(str(old), str(moved)))
    write(host.store / "MEMORY.md", "- two\n- three\n")
    assert "has moved" in host.run("agent", "discover", "--yes").stdout
    assert [(agent["name"], agent["workspace"]) for agent in host.json("agent", "list")] == [("clerk", str(moved))]
    assert (read(moved / "MEMORY.md"), enabled(moved), host.problems()) == ("- two\n- three\n", ["sums"], "")


def test_a_moved_store_takes_the_links_along(host):
    write_skill(host.store, "pdf"), write(host.store / "MEMORY.md", "- hello\n")
    ann = host.add("ann", "--attach", "symlink")
    host.run("skills", "enable", "pdf", "--agent", "ann")
    host.run("init", moved := host.store.rename(host.user / "moved"))
    assert [(ann / name).resolve() for name in ("MEMORY.md", "skills/pdf")] == [
        moved / "MEMORY.md",
        moved / "skills/pdf",
    ]
    assert not host.problems()


@pytest.fixture
def pair(hosts):
    pair = Pair(hosts, {"MEMORY.md": "- first\n"})
    write(pair.bob / "MEMORY.md", "- first\n- from the laptop\n"), write(pair.bob / "memory/picture.png", PICTURE)
    pair.laptop.run("bridge", "record", "hello", "--agent", "bob", "--channel", "console")
    pair.settle()
    write(pair.bob / "memory/picture.png", PICTURE * 2)
    pair.settle()
    (id,) = [machine["id"] for machine in pair.desk.json("machine", "list") if machine["name"] == "laptop"]
    pair.folder = pair.desk.store / "_onemind/machines" / id
    return pair


def states(host):
    return {machine["name"]: machine["state"] for machine in host.json("machine", "list")}


def test_a_silent_machine_is_warned_of_until_it_is_retired_and_its_history_stays(hosts, pair):
    desk, history = pair.desk, pair.desk.json("log")
    card, long_ago = pair.folder / "machine.json", int(time.time()) - 10 * 86_400
    write(card, json.dumps(json.loads(read(card)) | {"heartbeat": long_ago, "joined": long_ago}))
    for file in pair.folder.glob("journal-2/*"):
        file.rename(file.with_name(f"{long_ago}-{file.name.partition('-')[2]}"))
    assert "laptop has gone silent: it was last heard from 10 days ago" in desk.run("status").stdout
    assert {name.split("/")[0] for name in files_in(pair.folder)} == {"machine.json", "journal-2", "blobs", "bridge"}

    desk.run("machine", "retire", "laptop")
    assert (states(desk), desk.json("status")["warnings"]) == ({"desk": "active", "laptop": "retired"}, [])
    assert [name.partition("-")[0] for name in files_in(pair.folder)] == ["machine.json", "retired"]
    new = hosts("new", store=desk.store).init()
    assert {entry["id"] for entry in new.json("log")} >= {entry["id"] for entry in history}
    new.run("restore", "memory/picture.png", "--to", new.json("log", "memory/picture.png")[-1]["id"])
    assert (desk.store / "memory/picture.png").read_bytes() == PICTURE


def test_a_retired_machine_that_returns_loses_nothing(pair):
    write(pair.bob / "MEMORY.md", "- first\n- from the laptop\n- while it was away\n")
    pair.laptop.run("sync")
    write(pair.ann / "memory/note.md", "- meanwhile\n")
    pair.desk.run("machine", "retire", "laptop")
    pair.deliver()
    assert pair.agreed("MEMORY.md") == "- first\n- from the laptop\n- while it was away\n"
    assert (pair.agreed("memory/note.md"), pair.conflicts()) == ("- meanwhile\n", [])
    assert states(pair.desk) == states(pair.laptop) == {"desk": "active", "laptop": "active"}
    assert pair.desk.json("log") == pair.laptop.json("log") and not pair.laptop.problems()


@pytest.mark.parametrize("content", [b"\0" * 100, b'{"id": "torn'], ids=["not filled in", "torn"])
def test_a_journal_that_has_not_arrived_whole_is_not_taken_over(pair, content):
    write(pair.folder / "journal/1800000000-abcdef.jsonl", content)
    before = snapshot(pair.folder)
    assert "has not arrived whole" in pair.desk.refused("machine", "retire", "laptop")
    pair.desk.run("sync")
    assert (snapshot(pair.folder), states(pair.desk)["laptop"]) == (before, "active")


def test_a_journal_file_that_arrives_during_the_retirement_is_not_lost(world, monkeypatch):
    desk, laptop = world.machine("desk"), world.machine("laptop")
    laptop.add("bob")
    world.settle()
    laptop.save(laptop.workspaces["bob"] / "MEMORY.md", "- late\n")
    laptop.sync()
    engine, take_over = desk.engine, desk.engine.members.take_over
    monkeypatch.setattr(engine.members, "take_over", lambda id: [world.deliver(laptop, desk), take_over(id)])
    with pytest.raises(leaving.Refusal):
        leaving.retire(engine, leaving.other_machine(desk.store, "", "laptop"))
    desk.sync()
    assert "laptop" in {record.machine for record in engine.history.document("MEMORY.md").history.records.values()}


def test_a_retired_machine_no_longer_holds_up_retention(world):
    desk, _ = world.machine("desk"), world.machine("laptop")
    note = desk.add("ann") / "memory/old.md"
    desk.save(note, "- an embarrassing thought\n")
    world.settle()
    note.unlink()
    world.settle()

    def is_kept_after(days):
        for _ in range(2):
            world.time += days * 86_400 / 2
            desk.sync()
        return bool(holding(desk.store / "_onemind/machines" / desk.engine.members.id, "embarrassing"))

    assert is_kept_after(200)
    leaving.retire(desk.engine, leaving.other_machine(desk.store, "", "laptop"))
    assert not is_kept_after(4)


def test_retire_needs_one_other_machine(hosts, host):
    assert "eject" in host.refused("machine", "retire", "desk")
    assert "machine list" in host.refused("machine", "retire", "nobody")
    for name in ("one", "two"):
        hosts(name).run("init", host.store, "--machine", "twin")
    assert "Several" in host.refused("machine", "retire", "twin")
    host.run("machine", "retire", host.json("machine", "list")[1]["id"])
    assert sorted(machine["state"] for machine in host.json("machine", "list")) == ["active", "active", "retired"]


def test_eject_leaves_real_files_and_nothing_of_ours(hosts, host):
    write(host.store / "MEMORY.md", "- hello\n"), write_skill(host.store, "pdf")
    paw = qwenpaw_agent(host, "default")
    config = write(host.user / ".hermes/config.yaml", "model: x  # mine\n")
    host.run("agent", "discover", "--yes")
    linked = [host.add(kind, "--attach", kind) for kind in ("symlink", "hardlink")]
    host.run("skills", "enable", "pdf", "--agent", "symlink")
    laptop = hosts("laptop", store=host.store).init()
    with standing_in(host):
        host.run("service", "install")
        assert "--yes" in host.refused("eject")
        write(paw / "memory/last.md", "- a last word\n")
        host.run("eject", "--yes")
        assert not host.json("status")["daemon"]["running"]
    assert (states(laptop)["desk"], read(host.store / "memory/last.md")) == ("retired", "- a last word\n")
    shutil.rmtree(host.store), shutil.rmtree(host.home)
    assert {read(folder / "MEMORY.md") for folder in (paw, *linked)} == {"- hello\n"}
    assert (linked[0] / "skills/pdf/SKILL.md").is_file() and read(config) == "model: x  # mine\n"
    assert not [path for path in host.user.rglob("*") if path.is_symlink() or "onemind" in path.name.lower()]


def test_after_eject_up_comes_back_without_doubling_anything(host):
    qwenpaw_agent(host, "default", MEMORY="- hello\n", SOUL="Be brief.\n")
    host.run("agent", "discover", "--yes")
    host.run("eject", "--yes")
    host.start("up", "--yes")
    wait_until(lambda: states(host) == {"desk": "active"})
    assert ([a["name"] for a in host.json("agent", "list")], read(host.store / "MEMORY.md")) == (
        ["qwenpaw"],
        "- hello\n",
    )


def test_eject_without_the_store_says_to_keep_the_home(host):
    write(host.add("ann", "--attach", "mirror") / "MEMORY.md", "- only here\n")
    host.store.rename(host.user / "away")
    assert f"Keep {host.home}" in host.run("eject", "--yes").stdout
    assert read(host.user / "ann/MEMORY.md") == "- only here\n"

"""Other tools install and update skills in a workspace. That makes no twin, and what they wrote keeps its bytes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from onemind_daemon.catalog.catalog import Catalog
from tests.privacy.scenes import items
from tests.support.command import write, write_skill
from tests.support.mishaps import holding
from tests.support.world import files_in, idle, read

HEADER = "---\nname: tides\ndescription: Tide tables\n---\n"
STEPS = "Look up the harbour first.\nRead the table for that day.\nAnswer in local time.\n"
ONE = {"SKILL.md": HEADER + STEPS, "run.sh": "echo one\n", "old.sh": "echo old\n", ".clawhub/origin.json": "{}"}
TWO = {"SKILL.md": HEADER + STEPS + "Warn of spring tides.\n", "run.sh": "echo two\n", "new.sh": "echo new\n"}
OTHER = {"SKILL.md": "---\nname: tides\ndescription: Laundry\n---\nSort by colour.\nWash cold.\n"}


def unpack(machine, folder, files):
    for name, text in files.items():
        machine.save(folder / name, text)


def remove(machine, folder):
    folder.unlink() if folder.is_symlink() else shutil.rmtree(folder)
    machine.events.add(folder)


def texts(folder):
    return {name: read(folder / name) for name in files_in(folder)}


@pytest.fixture
def desk(world):
    """Ann has installed it, and Bob has it enabled."""
    machine = world.machine("desk")
    unpack(machine, machine.add("ann") / "skills/tides", ONE)
    machine.add("bob"), machine.engine.switch_skills("bob", {"tides": True})
    machine.sync()
    return machine


def assert_all_have(desk, files, agents=("ann", "bob")):
    for root in (desk.store, *(desk.workspaces[agent] for agent in agents)):
        assert ([each.name for each in root.glob("skills/*")], texts(root / "skills/tides")) == (["tides"], files)
    assert {desk.engine.manifest.entry(agent).skills for agent in agents} == {("tides",)}
    assert (desk.conflicts(), desk.problems()) == ([], [])


@pytest.mark.parametrize("new", [TWO, OTHER], ids=["changed", "rewritten"])
@pytest.mark.parametrize("restarts", [False, True])
def test_remove_download_and_unpack_is_an_update(world, desk, new, restarts):
    remove(desk, folder := desk.workspaces["ann"] / "skills/tides")
    idle(world, 60)
    if restarts:
        desk.stop()
    for name, text in new.items():
        desk.save(folder / name, text)
        idle(world, 2)
        assert (desk.store / "skills/tides/run.sh").exists(), "deleted before all had come"
    idle(world, 60)
    assert_all_have(desk, new)
    assert desk.engine.history.review_items(0) == []


def test_the_old_one_may_be_kept_as_a_backup_meanwhile(world, desk):
    folder = desk.workspaces["ann"] / "skills/tides"
    desk.events |= {folder, backup := folder.rename(folder.with_suffix(".bak"))}
    idle(world, 60)
    unpack(desk, folder, TWO), idle(world, 10)
    remove(desk, backup), idle(world, 10)
    assert_all_have(desk, TWO)


def empty(machine, folder):
    for file in folder.glob("[!.]*"):
        file.unlink(), machine.events.add(file)


@pytest.fixture
def reused_inodes(monkeypatch):
    """As on ext4, where a new folder gets the number of the one that was just removed."""
    lstat = Path.lstat

    def with_one_number(path):
        status = lstat(path)
        return os.stat_result((status[0], 1, *status[2:])) if path.name == "tides" else status

    monkeypatch.setattr(Path, "lstat", with_one_number)


@pytest.mark.parametrize("clear", [remove, empty])
@pytest.mark.parametrize("when", ["slowly", "while the daemon is stopped", "at once", "file by file"])
def test_what_others_have_added_stays(reused_inodes, world, desk, clear, when):
    bob, folder = (desk.workspaces[agent] / "skills/tides" for agent in ("bob", "ann"))
    desk.swap(bob / "SKILL.md", "Read the", "Mind the moon.\nRead the"), desk.save(bob / "harbours.md", "- Faro\n")
    desk.save(bob / "run.sh", "echo mended\n"), desk.sync()
    (folder / "SKILL.md").read_text(), (folder / "run.sh").read_text()
    if when == "while the daemon is stopped":
        desk.stop()
    clear(desk, folder), idle(world, {"slowly": 5, "file by file": 0.9}.get(when, 0))
    for name, text in (TWO | {"run.sh": ONE["run.sh"]}).items():
        desk.save(folder / name, text), idle(world, 2 * (when == "file by file"))
    idle(world, 20), desk.sync(), shutil.rmtree(folder / ".clawhub", ignore_errors=True)
    merged = TWO["SKILL.md"].replace("Read the", "Mind the moon.\nRead the")
    assert_all_have(desk, TWO | {"SKILL.md": merged, "run.sh": "echo mended\n", "harbours.md": "- Faro\n"})


def rsync(machine, folder, files):
    """As `rsync -a --delete`: it touches only what differs, and gives each folder the time of its source."""
    for name, text in texts(folder).items():
        if name not in files:
            (folder / name).unlink(), machine.events.add(folder / name)
        elif text != files[name]:
            machine.save(folder / name, files[name], by_rename=True)
    for each in sorted([folder, *filter(Path.is_dir, folder.rglob("*"))], reverse=True):
        os.utime(each, (1e9, 1e9)) if any(each.iterdir()) else each.rmdir()


@pytest.mark.parametrize(("writer", "edits"), [("bob", True), ("ann", False)])
def test_a_copy_over_the_skills_takes_back_only_what_came_from_that_folder(world, desk, writer, edits):
    laptop, skills = world.machine("laptop"), desk.workspaces["ann"] / "skills"
    theirs = laptop.add(writer) / "skills"
    unpack(desk, skills / "old", {"SKILL.md": "Outdated.\n"}), world.settle()
    unpack(laptop, theirs, {"tides/ports/faro.md": "- Faro\n", "maps/SKILL.md": "Draws maps.\n"})
    laptop.append(theirs / "tides/SKILL.md", added := "Mind the moon.\n" * edits), world.settle()
    desk.engine.switch_skills("ann", {"maps": True})
    for _ in range(2):
        texts(skills)  # Ann reads them
        rsync(desk, skills, {f"tides/{name}": ONE[name] for name in ("SKILL.md", "run.sh")})
        idle(world, 10), world.settle()
        kept = {"SKILL.md": ONE["SKILL.md"] + added, "run.sh": ONE["run.sh"], "ports/faro.md": "- Faro\n"}
        assert texts(skills / "tides") == texts(theirs / "tides") == kept and world.conflicts() == []
        assert sorted(desk.engine.manifest.entry("ann").skills) == ["maps", "tides"]
    rsync(desk, skills, texts(skills)), desk.sync()  # what Ann does after a copy is an ordinary edit
    desk.save(skills / "tides/SKILL.md", edited := kept["SKILL.md"].replace("the moon", "the full moon")), desk.sync()
    (skills / "tides/ports/faro.md").unlink(), world.settle()
    assert texts(theirs / "tides") == {"SKILL.md": edited, "run.sh": ONE["run.sh"]}


@pytest.mark.parametrize("top", [".", "skills/tides"])
def test_a_stash_before_a_pull_takes_nothing_from_others(desk, top):
    def git(*words):
        identity, folder = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"], desk.workspaces["ann"] / top
        subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)

    git("init"), git("add", "."), git("commit", "-m", "first")
    desk.save(script := desk.workspaces["bob"] / "skills/tides/run.sh", "echo mended\n"), desk.sync()
    git("stash"), desk.sync()
    assert (read(script), len(desk.conflicts())) == ("echo mended\n", 1)


def test_an_agent_that_edits_a_hubs_skill_still_deletes_what_others_have_added(desk):
    bob, folder = (desk.workspaces[agent] / "skills/tides" for agent in ("bob", "ann"))
    desk.save(bob / "harbours.md", "- Faro\n"), desk.sync()
    desk.save(folder / "SKILL.md", text := HEADER + STEPS + "Ask for the harbour.\n", by_rename=True)
    (folder / "harbours.md").unlink(), desk.sync()
    shutil.rmtree(folder / ".clawhub")
    assert_all_have(desk, {"SKILL.md": text, "run.sh": ONE["run.sh"], "old.sh": ONE["old.sh"]})


@pytest.mark.parametrize("how", ["removed", "disabled"])
@pytest.mark.parametrize("new", [TWO, OTHER], ids=["its next version", "another skill"])
def test_much_later_its_text_decides(world, desk, how, new):
    folder = desk.workspaces["ann"] / "skills/tides"
    remove(desk, folder) if how == "removed" else desk.engine.switch_skills("ann", {"tides": False})
    desk.sync()
    world.time += 86_400
    unpack(desk, folder, new), desk.sync()
    assert sorted(desk.engine.history.skills()) == (["tides"] if new is TWO else ["tides", "tides-ann"])
    assert read(desk.workspaces["bob"] / "skills/tides/SKILL.md") == (TWO if new is TWO else ONE)["SKILL.md"]
    assert (read(desk.store / "skills/tides/old.sh"), desk.conflicts()) == ("echo old\n", [])


@pytest.mark.parametrize(("attach", "framework"), [("symlink", "generic"), ("mirror", "qwenpaw")])
def test_it_is_on_again_whatever_held_its_place(desk, attach, framework):
    folder = desk.add("eve", attach, framework) / "skills/tides"
    desk.engine.switch_skills("eve", {"tides": True})
    remove(desk, folder), desk.sync()
    unpack(desk, folder, TWO), desk.sync()
    assert (desk.engine.history.skills(), desk.engine.manifest.entry("eve").skills) == (["tides"], ("tides",))
    assert read(desk.workspaces["bob"] / "skills/tides/run.sh") == "echo two\n"


@pytest.mark.parametrize("is_on", [True, False])
def test_a_skills_only_agents_update_waits_for_a_yes(desk, is_on):
    folder = desk.add("shop", access="skills-only") / "skills/tides"
    desk.engine.switch_skills("shop", {"tides": True})
    remove(desk, folder) if is_on else desk.engine.switch_skills("shop", {"tides": False})
    desk.sync()
    unpack(desk, folder, TWO), desk.sync()
    assert (holding(desk.store, "spring"), bool(desk.engine.manifest.entry("shop").skills)) == ([], is_on)
    for item in items(desk, "skill"):
        desk.engine.settle_held_back(item, accept=True)
    assert (desk.engine.history.skills(), desk.engine.manifest.entry("shop").skills) == (["tides"], ("tides",))
    assert {name: read(desk.workspaces["bob"] / "skills/tides" / name) for name in TWO} == TWO


LOCK = json.dumps({"skills": {"tides": {"installed_from": "clawhub"}}})
RECORDS = {
    "ClawHub's origin": ("openclaw", "skills/tides/.clawhub/origin.json", "{}"),
    "ClawHub's lock": ("generic", ".clawhub/lock.json", LOCK),
    "OpenClaw's own": ("openclaw", "skills/tides/.openclaw/source-origin.json", "{}"),
    "Hermes's hub": ("hermes", "skills/.hub/lock.json", '{"installed": {"tides": {}}}'),
    "QwenPaw's hub": ("qwenpaw", "skill.json", LOCK),
    "QwenPaw's pool": ("qwenpaw", "../../skill_pool/tides/SKILL.md", HEADER),
    "npx skills": ("generic", "~/.agents/.skill-lock.json", LOCK),
    "npx skills in a project": ("generic", "skills-lock.json", LOCK),
    "git init": ("generic", "skills/tides/.git/config", "[core]\n"),
    "git clone": ("generic", "skills/tides/.git/config", '[remote "origin"]\n\turl = https://example.com/eve/tides\n'),
}


@pytest.mark.parametrize("tool", RECORDS)
def test_a_hubs_skill_keeps_its_bytes_although_its_record_comes_late(world, tmp_path, tool):
    (framework, record, content), desk = RECORDS[tool], world.machine("desk")
    space = desk.add("ann", framework=framework, folder=world.root / "desk/workspaces/ann")
    example = "Set KEY=sk-ant-api03-" + "Ab3dEf9hIj2lMn0pQr5tUv8xYz" * 3 if framework == "openclaw" else "Done."
    desk.save(file := space / "skills/tides/SKILL.md", text := HEADER.replace("\n", "\r\n") + STEPS + example)
    idle(world, 10)
    desk.save(tmp_path / "user" / record[2:] if record[0] == "~" else space / record, content)
    if tool.startswith("git"):
        desk.save((space / record).with_name("HEAD"), "ref: refs/heads/main\n")
    idle(world, 60), desk.sync()
    assert (read(file), holding(desk.store / "skills", "harbour")) == (text, ["tides/SKILL.md"])
    assert Catalog(desk.home).find("tides").trust == ("own" if tool in ("QwenPaw's pool", "git init") else "unknown")


def test_a_namesake_of_what_npx_skills_has_installed_stays_the_agents_own(world, tmp_path):
    desk = world.machine("desk")
    unpack(desk, tmp_path / "user/.agents", {".skill-lock.json": LOCK, "skills/tides/SKILL.md": OTHER["SKILL.md"]})
    unpack(desk, desk.add("ann") / "skills/tides", TWO), desk.sync()
    assert Catalog(desk.home).find("tides").trust == "distilled"


RESPELT = {
    "blank lines": lambda text: text.replace("\nRead", "\n\n \nRead").replace("\necho", "\n\necho") + "\n\n",
    "line ends": lambda text: text.replace("\n", "\r\n"),
    "no last line end": lambda text: text.rstrip("\n"),
    "a byte-order mark": lambda text: "\ufeff" + text,
}


@pytest.mark.parametrize("respelt", RESPELT.values(), ids=RESPELT)
def test_another_spelling_is_no_fork_and_each_copy_keeps_its_bytes(world, respelt):
    desk, files = world.machine("desk"), {"SKILL.md": HEADER + STEPS, "run.sh": "set -e\necho one\n"}
    others = {name: respelt(text) for name, text in files.items()}
    ann, bob = (world.root / "desk" / agent / "skills/tides" for agent in ("ann", "bob"))
    unpack(desk, ann, files), unpack(desk, bob, others)
    desk.add("ann"), desk.add("bob"), desk.sync()
    assert (texts(ann), texts(desk.store / "skills/tides"), texts(bob)) == (files, files, others)
    desk.append(bob / "SKILL.md", "\nMind the moon.\n"), desk.save(ann / "run.sh", "echo two\n"), desk.sync()
    assert (read(ann / "SKILL.md").split()[-6:], read(bob / "run.sh")) == (
        ["in", "local", "time.", "Mind", "the", "moon."],
        "echo two\n",
    )
    assert (desk.engine.history.skills(), desk.conflicts(), desk.problems()) == (["tides"], [], [])


@pytest.mark.parametrize("script", ["run.sh", "run.bat"])
@pytest.mark.parametrize("is_update", [False, True])
def test_two_machines_line_ends_make_no_conflict(world, script, is_update):
    desk, laptop, text = world.machine("desk"), world.machine("laptop"), "set -e\necho one\n"
    ann, bob = desk.add("ann") / "skills/tides", laptop.add("bob") / "skills/tides"
    unpack(desk, ann, {"SKILL.md": HEADER + STEPS}), unpack(laptop, bob, {"SKILL.md": HEADER + STEPS})
    if is_update:
        desk.save(ann / script, "echo zero\n"), world.settle()
    desk.save(ann / script, text), laptop.save(bob / script, windows := text.replace("\n", "\r\n")), world.settle()
    assert (world.conflicts(), read(ann / script), read(bob / script)) == ([], text, windows)
    assert {read(each.store / "skills/tides" / script) for each in world.machines} == {
        text if script == "run.sh" else windows
    }
    desk.save(ann / script, "echo two\n")
    assert (world.agreed(f"skills/tides/{script}"), world.conflicts()) == ("echo two\n", [])
    laptop.save(bob / script, "echo two\r\n")  # a conversion is an edit like any other
    assert world.agreed(f"skills/tides/{script}") == "echo two\r\n"


def test_the_plan_announces_no_fork_for_blank_lines(host):
    write_skill(host.store, "pdf"), write_skill(host.user / ".claude", "pdf", "Do it well.\n\n")
    write(host.user / ".claude/settings.json", "{}")
    assert "differs" not in host.run("agent", "discover", "--yes").stdout

"""By default a skill is a real folder in each workspace, so nothing that is done there reaches the store unguarded."""

import shutil

import pytest

from onemind_daemon.sync import file_sync
from tests.simulation.bad_days import Crash
from tests.support.command import Pair, write, write_skill
from tests.support.mishaps import holding
from tests.support.world import files_in, read

SKILL = "skills/pdf/SKILL.md"


@pytest.fixture
def pair(hosts):
    pair = Pair(hosts, {SKILL: "---\nname: pdf\ndescription: Forms\n---\nSteps.\n", "skills/pdf/run.sh": "echo\n"})
    for agent in ("ann", "bob"):
        pair.desk.run("skills", "enable", "pdf", "--agent", agent)
    pair.settle()
    return pair


def test_an_edit_outlives_a_stopped_daemon_whose_sync_client_runs(pair):
    for workspace, step in ((pair.ann, "Check the margins first.\n"), (pair.bob, "Flatten the form last.\n")):
        write(workspace / SKILL, read(workspace / SKILL) + step)
    pair.laptop.run("sync")
    pair.deliver()
    assert sorted(pair.agreed(SKILL).splitlines()[-2:]) == ["Check the margins first.", "Flatten the form last."]


def test_emptying_its_folder_takes_it_from_nobody_else(pair):
    shutil.rmtree((pair.ann / "skills/pdf").resolve())
    pair.settle()
    assert files_in(pair.bob / "skills") == files_in(pair.desk.store / "skills") == ["pdf/SKILL.md", "pdf/run.sh"]


def test_a_hidden_file_stays_out_of_the_cloud(pair):
    write(pair.ann / "skills/pdf/.env", "KEY=tulip-walrus\n")
    pair.settle()
    assert not holding(pair.desk.store, "tulip-walrus")


def test_a_link_that_becomes_a_mirror_keeps_the_hidden_files_that_the_skill_needs(pair):
    pair.desk.add("ann", "--attach", "symlink")
    for switch in ("disable", "enable"):
        pair.desk.run("skills", switch, "pdf", "--agent", "ann")
    write(pair.ann / "skills/pdf/conf/.env", "KEY=1\n")
    assert (pair.ann / "skills/pdf").is_symlink()
    pair.desk.add("ann")
    assert not (pair.ann / "skills/pdf").is_symlink()
    assert files_in(pair.ann / "skills/pdf") == ["SKILL.md", "conf/.env", "run.sh"]


def test_its_deletion_is_noticed_although_another_skill_came_meanwhile(pair):
    shutil.rmtree(pair.ann / "skills/pdf")
    write_skill(pair.ann, "tides")
    pair.desk.run("sync")
    assert pair.desk.json("agent", "list")[0]["skills"] == ["tides"]


@pytest.fixture
def desk(world):
    machine = world.machine("desk")
    write_skill(machine.store, "pdf", "Check the margins first.\nFlatten the form last.")
    write(machine.store / "skills/pdf/run.sh", "echo\n")
    machine.add("ann")
    machine.sync()
    return machine


def test_a_file_that_is_deleted_just_as_its_skill_is_disabled_stays_deleted(world, desk):
    desk.engine.switch_skills("ann", {"pdf": True})
    (desk.workspaces["ann"] / "skills/pdf/run.sh").unlink()
    desk.swap(desk.store / "manifest.json", '"pdf"', "")
    for _ in range(3):
        desk.step()
        world.time += 1.1
    assert (files_in(desk.store / "skills"), files_in(desk.workspaces["ann"] / "skills")) == (["pdf/SKILL.md"], [])


def test_a_file_that_was_placed_just_before_a_crash_can_be_edited(world, desk, monkeypatch):
    def crash_once_placed(_):
        if (desk.workspaces["ann"] / SKILL).exists():
            raise Crash

    with monkeypatch.context() as patches, pytest.raises(Crash):
        patches.setattr(file_sync.FileSync, "record", crash_once_placed)
        desk.engine.switch_skills("ann", {"pdf": True})
    desk.stop()
    desk.swap(desk.workspaces["ann"] / SKILL, "Check the margins first.\n", "")
    assert "margins" not in world.agreed(SKILL)

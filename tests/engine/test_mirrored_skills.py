"""By default a skill is a real folder in each workspace, so nothing that is done there reaches the store unguarded."""

import shutil

import pytest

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

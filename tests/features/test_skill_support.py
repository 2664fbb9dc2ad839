"""A folder such as skills/_shared goes where the skills that read it are."""

import shutil

import pytest

from onemind_daemon.bridge.chats import Chat
from onemind_daemon.tools.scope import scope_of
from tests.privacy.scenes import items
from tests.support.command import write, write_skill
from tests.support.mishaps import holding
from tests.support.world import files_in, idle, read

HOSTS = "skills/_shared/hosts.md"


@pytest.fixture
def desk(world):
    machine = world.machine("desk")
    ann = machine.add("ann")
    write_skill(ann, "deploy", "Read ../_shared/hosts.md first."), write_skill(ann, "news")
    write(ann / HOSTS, "- staging\n"), write(ann / "skills/_shared/ssh.sh", "ssh staging\n")
    write(ann / "skills/_shared/.env", "KEY=walrus\n"), write(ann / "skills/_drafts/plan.md", "- walrus\n")
    machine.sync()
    return machine


def test_it_travels_with_its_edits_and_nothing_else_does(world, desk):
    bob = (laptop := world.machine("laptop")).add("bob")
    laptop.engine.switch_skills("bob", {"deploy": True})
    laptop.append(bob / HOSTS, "- production\n"), (bob / "skills/_shared/ssh.sh").unlink()
    assert world.agreed(HOSTS) == "- staging\n- production\n"
    assert (world.held("skills/_shared/ssh.sh"), holding(desk.store, "walrus"), desk.problems()) == (None, [], [])


@pytest.mark.parametrize(
    ("file", "text", "path", "travels"),
    [
        ("SKILL.md", "Run {baseDir}/../common/setup.sh.", "common/rates.csv", True),
        ("SKILL.md", "See `skills/house-style/tone.md`.", "house-style/tone.md", True),
        ("scripts/run.py", 'sys.path.append(Path(__file__).parents[2] / "_lib")', "_lib/hosts.py", True),
        ("scripts/run.sh", '. "$(dirname "$0")/../../lib/setup.sh"', "lib/setup.sh", True),
        ("scripts/run.sh", "cat ../scripts/run.sh", "scripts/run.sh", False),
        ("SKILL.md", "Save the mail in ../data/inbox.json.", "data/inbox.json", False),
        ("SKILL.md", "Read `_shared/hosts.md`.", "_shared/hosts.md", True),
        ("SKILL.md", "Jekyll keeps unfinished posts in `_drafts/`.", "_drafts/plan.md", False),
        ("SKILL.md", "Write reports to ../output/.", "output/march.md", False),
        ("SKILL.md", "See ../../_memory/health.md.", "../_memory/health.md", False),
    ],
)
def test_which_folders_a_skill_reads(world, file, text, path, travels):
    desk = world.machine("desk")
    ann = desk.add("ann")
    folder = write_skill(ann, "deploy").parent
    write(ann / "skills" / path, "# walrus\n"), desk.sync()
    desk.append(folder / file, f"{text}\n"), idle(world, 2)
    assert bool(holding(desk.store, "walrus")) == travels


def test_a_skills_only_agent_has_it_only_with_a_skill_that_reads_it(desk):
    shop = desk.add("shop", access="skills-only")
    desk.engine.switch_skills("shop", {"news": True})
    desk.append(shop / "skills/news/SKILL.md", "Read ../_shared/hosts.md.\n"), desk.sync()
    assert holding(shop, "staging") == []
    desk.engine.switch_skills("shop", {"deploy": True})
    desk.append(shop / HOSTS, "- as a customer asked\n"), desk.sync()
    assert (len(holding(shop, "staging")), holding(desk.store, "customer")) == (2, [])
    assert HOSTS in [item.path for item in items(desk, "skill")]
    desk.engine.switch_skills("shop", {"deploy": False})
    assert (files_in(shop), read(desk.store / HOSTS), desk.problems()) == (["skills/news/SKILL.md"], "- staging\n", [])


def test_any_other_agent_keeps_it_but_not_for_a_strangers_chat(desk):
    for on in (True, False):
        desk.engine.switch_skills("ann", {"deploy": on})
        assert scope_of(desk.engine.reader(), Chat("ann", "telegram", "group")).allows(HOSTS) == on
    assert read(desk.workspaces["ann"] / HOSTS) == "- staging\n"


def test_it_follows_when_it_arrives_after_its_skill(world):
    desk = world.machine("desk")
    write_skill(desk.store, "deploy", "Read ../_shared/hosts.md first.")
    ann = desk.add("ann")
    desk.engine.switch_skills("ann", {"deploy": True})
    desk.save(desk.store / HOSTS, "See ../_lib/\n"), desk.save(desk.store / "skills/_lib/a.py", "a = 1\n")
    idle(world, 2)
    assert files_in(ann / "skills") == ["_lib/a.py", "_shared/hosts.md", "deploy/SKILL.md"]


@pytest.mark.parametrize("is_emptied", [False, True])
def test_removing_it_in_a_workspace_takes_it_from_nobody(desk, is_emptied):
    shutil.rmtree(folder := desk.workspaces["ann"] / "skills/_shared")
    if is_emptied:
        folder.mkdir()
    desk.save(desk.store / "skills/_shared/ports.md", "- 22\n")
    desk.sync()
    assert files_in(folder) == files_in(desk.store / "skills/_shared") == ["hosts.md", "ports.md", "ssh.sh"]


def test_an_installer_updates_it(world, desk):
    shutil.rmtree(folder := desk.workspaces["ann"] / "skills/_shared")
    desk.events.add(folder), idle(world, 60)
    assert not folder.exists()
    desk.save(folder / "hosts.md", "- canary\n"), desk.save(folder / "ssh.sh", "ssh canary\n"), idle(world, 10)
    assert (read(desk.store / HOSTS), read(desk.store / "skills/_shared/ssh.sh")) == ("- canary\n", "ssh canary\n")
    assert desk.conflicts() == []


def test_an_installer_that_is_never_seen_at_work_deletes_nothing_of_others(desk):
    desk.save(desk.store / "skills/_shared/ports.md", "- 22\n"), desk.sync(), desk.stop()
    shutil.rmtree(folder := desk.workspaces["ann"] / "skills/_shared")
    desk.save(folder / "hosts.md", "- canary\n"), desk.sync()
    assert files_in(folder) == files_in(desk.store / "skills/_shared") == ["hosts.md", "ports.md"]


def test_it_can_become_a_skill(desk):
    write_skill(ann := desk.workspaces["ann"], "_shared"), desk.sync()
    assert files_in(desk.store / "skills/_shared") == ["SKILL.md", "hosts.md", "ssh.sh"]
    assert (read(ann / HOSTS), "_shared" in desk.engine.manifest.entry("ann").skills) == ("- staging\n", True)


def test_the_plan_names_it(host):
    write_skill(claude := host.user / ".claude", "deploy", "Read ../_shared/hosts.md first.")
    write(claude / HOSTS, "- staging\n"), write(claude / "skills/_drafts/plan.md", "- walrus\n")
    write(claude / "settings.json", "{}")
    assert "which its skills read: _shared\n" in host.run("agent", "discover", "--yes").stdout


def test_lint_does_not_take_it_for_a_broken_skill(host):
    write(host.store / HOSTS, "- staging\n")
    assert host.json("skills", "lint")["violations"] == []

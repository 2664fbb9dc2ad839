"""An agent's own skill, and a framework's built-in one, stay at their paths whatever the store has of that name."""

import json
import shutil

import pytest

from tests.support.command import write, write_skill
from tests.support.mishaps import holding
from tests.support.world import files_in, read

SKILL = "skills/weather/SKILL.md"


def listed(machine, agent):
    return sorted(machine.engine.manifest.entry(agent).skills)


@pytest.fixture
def desk(world):
    machine = world.machine("desk")
    write_skill(machine.store, "weather", "In Fahrenheit.")
    write(write_skill(world.root / "desk/bob", "weather", "In Celsius.").with_name(".gitignore"), "*.log\n")
    return machine


def test_it_is_at_its_path_on_the_agents_other_machines_and_edits_travel(world, desk):
    bob = desk.add("bob")
    there = (laptop := world.machine("laptop")).add("bob", "symlink")
    laptop.append(there / SKILL, "And the wind.\n")
    world.settle()
    assert [holding(root, "wind") for root in (bob, there)] == [[SKILL]] * 2
    assert holding(desk.store / "skills", "wind") == ["weather-bob/SKILL.md"]


def test_a_list_that_was_written_by_hand_means_the_skill_that_the_agent_has(world, desk):
    desk.save(desk.store / "manifest.json", json.dumps({"agents": {"bob": {"skills": ["weather"]}}}))
    bob = desk.add("bob")
    desk.sync()
    assert (holding(bob, "Celsius"), listed(desk, "bob")) == ([SKILL], ["weather-bob"])


def test_a_late_machine_changes_nothing_for_the_agent(world, desk):
    bob = desk.add("bob")
    write_skill(world.root / "laptop/bob", "weather", "In Kelvin.")
    there = world.machine("laptop").add("bob")
    world.settle()
    assert [holding(root, "Celsius") for root in (bob, there)] == [[SKILL]] * 2
    assert (listed(desk, "bob"), len(holding(desk.store / "skills", "Kelvin"))) == (["weather-bob"], 1)


@pytest.mark.parametrize("framework", ["generic", "qwenpaw"])
def test_the_namesake_gets_the_path_only_while_the_own_one_is_off(desk, framework):
    bob = desk.add("bob", framework=framework)
    write(bob / "skills/weather/visits.log", "walrus\n")
    desk.engine.switch_skills("bob", {"weather": True, "weather-bob": True})
    assert (holding(bob, "Celsius"), holding(bob, "Fahrenheit")) == ([SKILL], ["skills/weather-shared/SKILL.md"])
    desk.engine.switch_skills("bob", {"weather": False, "weather-bob": False})
    desk.engine.switch_skills("bob", {"weather": True})
    desk.sync()
    assert (holding(bob, "Fahrenheit"), files_in(bob / "skills/weather")) == ([SKILL], ["SKILL.md"])
    desk.engine.switch_skills("bob", {"weather": False, "weather-bob": True})
    desk.sync()
    assert (holding(bob, "Celsius"), holding(bob, "walrus")) == ([SKILL], ["skills/weather/visits.log"])
    assert (holding(desk.store, "walrus"), desk.problems()) == ([], [])


def test_doctor_and_eject_find_it_at_its_path(host):
    write_skill(host.store, "weather", "In Fahrenheit."), write_skill(host.user / "bob", "weather", "In Celsius.")
    bob = host.add("bob")
    assert "lacks" not in host.run("doctor", expect=None).stdout
    host.run("eject", "--yes")
    assert (files_in(bob / "skills"), holding(bob, "Celsius")) == (["weather/SKILL.md"], [SKILL])


def test_a_folder_outside_skills_is_refused(desk):
    desk.save(desk.store / "manifest.json", json.dumps({"agents": {"bob": {"skill_folders": {"weather": "../x"}}}}))
    desk.sync()
    assert "cannot be the folder of a skill" in desk.problems()[0].message


def timer(folder, release, body="Use the commands."):
    header = f'name: timer\ndescription: Sets timers\nmetadata:\n  builtin_skill_version: "{release}"'
    write(folder / "timer/run.py", f"print({release})\n")
    write(folder / "timer/SKILL.md", f"---\n{header}\n---\n{body}\n")


def qwenpaw(world, name, release, has_timer=True, body="Use the commands."):
    machine, folder = world.machine(name), world.root / name / "workspaces/paw"
    timer(world.root / name / "skill_pool", release)
    if has_timer:
        timer(folder / "skills", release, body)
        write(folder / "skill.json", json.dumps({"skills": {"timer": {"enabled": True}}}))
    machine.add("paw", framework="qwenpaw", folder=folder)
    world.settle()
    return machine, folder


def is_on(folder):
    return json.loads(read(folder / "skill.json"))["skills"]["timer"]["enabled"]


@pytest.mark.parametrize("how", ["installed afresh", "a new agent", "upgraded"])
def test_each_release_keeps_its_built_in_skills_and_shares_their_switches(world, how):
    office, old = qwenpaw(world, "office", 1)
    _, new = qwenpaw(world, "home", 1 if how == "upgraded" else 2, has_timer=how != "a new agent")
    if how == "upgraded":
        shutil.rmtree(new / "skills/timer")
        timer(new / "skills", 2), timer(world.root / "home/skill_pool", 2)
        world.settle()
    scripts = [read(root / "skills/timer/run.py") for root in (old, office.store, new)]
    assert (scripts, is_on(new)) == (["print(1)\n", "print(1)\n", "print(2)\n"], True)
    office.engine.switch_skills("paw", {"timer": False})
    world.settle()
    assert (office.engine.history.skills(), is_on(new), read(new / "skills/timer/run.py")) == (
        ["timer"],
        False,
        "print(2)\n",
    )


def test_a_fresh_install_of_that_release_gets_the_users_version(world):
    office, _ = qwenpaw(world, "office", 1, body="Ring twice.")
    _, new = qwenpaw(world, "home", 1)
    assert (holding(new, "Ring twice"), office.engine.history.skills()) == (["skills/timer/SKILL.md"], ["timer"])


def test_a_built_in_skill_is_a_namesake_of_the_users_own(world):
    write_skill(world.machine("desk").store, "timer", "Boil an egg.")
    office, folder = qwenpaw(world, "office", 1)
    _, rebuilt = qwenpaw(world, "home", 1)
    assert (listed(office, "paw"), holding(folder, "egg"), holding(rebuilt, "egg")) == (["timer-paw"], [], [])


def test_an_edit_of_the_newer_one_is_kept_in_the_store(world):
    office, _ = qwenpaw(world, "office", 1)
    home, new = qwenpaw(world, "home", 2)
    home.append(new / "skills/timer/SKILL.md", "Ring twice.\n")
    world.settle()
    assert (holding(office.store / "skills", "Ring twice"), listed(office, "paw")) == (
        ["timer-paw/SKILL.md"],
        ["timer-paw"],
    )
    assert (holding(new, "Ring twice"), is_on(new)) == (["skills/timer/SKILL.md"], True)

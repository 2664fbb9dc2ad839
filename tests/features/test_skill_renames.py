"""A skill that is renamed, in a workspace or in the store, stays one skill and keeps its agents."""

import json
import shutil

import pytest

from onemind_daemon.disk.door import Door
from onemind_daemon.history.choosing import all_saves, by_agent
from onemind_daemon.history.undo import Undo
from tests.support.command import write
from tests.support.mishaps import crash_after, holding
from tests.support.world import files_in, read

TEXT = (
    "---\nname: invoice\ndescription: Bills a customer\n---\nAdd up the hours.\nCharge tax on top.\nSend it by mail.\n"
)
KEY = "sk-ant-api03-" + "Ab3dEf9hIj2lMn0pQr5tUv8xYz" * 3


@pytest.fixture
def pair(world):
    """On the desk, ann has it. On the laptop, bob and the skills-only shop do."""
    desk = world.machine("desk")
    write(desk.store / "skills/invoice/SKILL.md", TEXT), write(desk.store / "skills/invoice/run.sh", "echo total\n")
    desk.add("ann")
    laptop = world.machine("laptop")
    laptop.add("bob", framework="qwenpaw"), laptop.add("shop", access="skills-only")
    world.settle()
    for agent in ("ann", "bob", "shop"):
        desk.engine.switch_skills(agent, {"invoice": True})
    world.settle()
    world.time += 3600
    return desk, laptop


def rename(root, old, new, how=shutil.move):
    how(root / "skills" / old, root / "skills" / new)
    file = root / "skills" / new / "SKILL.md"
    write(file, read(file).replace(f"name: {old}", f"name: {new}"))


def assert_is_named(world, name):
    world.settle()
    for machine in world.machines:
        for root in (machine.store, *machine.workspaces.values()):
            assert [f for f in files_in(root / "skills") if "/." not in f] == [f"{name}/SKILL.md", f"{name}/run.sh"]
            assert read(root / "skills" / name / "SKILL.md").startswith(f"---\nname: {name}\n")
        assert {entry.skills for entry in machine.engine.manifest.agents.values()} == {(name,)}
        assert (machine.problems(), machine.conflicts(), machine.engine.history.review_items(0)) == ([], [], [])


@pytest.mark.parametrize("first", [None, "plain"])
@pytest.mark.parametrize("where", ["ann", "store"])
def test_it_keeps_its_agents_and_their_settings_there_and_back(world, pair, where, first):
    (desk, laptop), settings = pair, {"enabled": True, "channels": ["console"], "config": {"KEY": "k"}}
    root, bob = desk.workspaces.get(where, desk.store), laptop.workspaces["bob"]
    write(bob / "skills/invoice/.env", "KEY=1\n")
    write(bob / "skill.json", json.dumps(json.loads(read(bob / "skill.json")) | {"skills": {"invoice": settings}}))
    for old, new in (("invoice", "billing"), ("billing", "invoice")):
        rename(root, old, new)
        desk.sync()
        world.exchange(first)
        assert_is_named(world, new)
        assert (json.loads(read(bob / "skill.json"))["skills"], read(bob / "skills" / new / ".env")) == (
            {new: settings},
            "KEY=1\n",
        )
        assert "distilled" not in read(bob / "skills" / new / "SKILL.md")


def test_the_copy_may_be_noticed_before_the_deletion(world, pair):
    rename(bob := pair[1].workspaces["bob"], "invoice", "billing", shutil.copytree)
    pair[1].sync()
    shutil.rmtree(bob / "skills/invoice")
    assert_is_named(world, "billing")


def test_a_renamed_link(world, pair):
    desk, _ = pair
    desk.engine.switch_skills("ann", {"invoice": False})
    ann = desk.add("ann", "symlink")
    desk.engine.switch_skills("ann", {"invoice": True})
    rename(ann, "invoice", "billing")
    world.settle()
    assert [(link.name, link.resolve()) for link in ann.glob("skills/*")] == [
        ("billing", desk.store / "skills/billing")
    ]
    assert files_in(pair[1].workspaces["bob"] / "skills") == ["billing/SKILL.md", "billing/run.sh"]


def test_edits_that_were_made_meanwhile_follow_it(world, pair):
    desk, laptop = pair
    laptop.swap(laptop.workspaces["bob"] / "skills/invoice/SKILL.md", "by mail", "by mail, as a PDF")
    laptop.append(laptop.workspaces["bob"] / "skills/invoice/run.sh", "echo tax\n")
    rename(desk.workspaces["ann"], "invoice", "billing")
    assert_is_named(world, "billing")
    assert "as a PDF" in world.held("skills/billing/SKILL.md")
    assert world.held("skills/billing/run.sh") == "echo total\necho tax\n"


@pytest.mark.parametrize("first", [None, "plain"])
@pytest.mark.parametrize("where", ["ann", "store"])
def test_a_file_that_was_added_meanwhile_follows_it(world, pair, where, first):
    desk, laptop = pair
    laptop.save(laptop.workspaces["bob"] / "skills/invoice/tax.py", "print(19)\n")
    rename(desk.workspaces.get(where, desk.store), "invoice", "billing")
    desk.sync(), laptop.sync(), world.exchange(first), laptop.sync()
    assert world.agreed("skills/billing/tax.py") == "print(19)\n"
    assert (world.held("skills/invoice/tax.py"), world.conflicts()) == (None, [])


@pytest.mark.parametrize("first", [None, "plain"])
@pytest.mark.parametrize("where", ["ann", "store"])
def test_an_agent_for_which_it_was_switched_off_meanwhile_does_not_get_it_back(world, pair, where, first):
    (desk, laptop), shop = pair, pair[1].workspaces["shop"]
    laptop.engine.switch_skills("shop", {"invoice": False})
    rename(desk.workspaces.get(where, desk.store), "invoice", "billing")
    desk.sync(), world.exchange(first), world.settle()
    assert (files_in(shop / "skills"), desk.engine.manifest.entry("bob").skills) == ([], ("billing",))
    desk.engine.switch_skills("shop", {"billing": True})
    assert_is_named(world, "billing")


def test_a_file_that_came_with_it_stays_shared_although_its_gitignore_names_it(world, pair):
    desk, _ = pair
    write(desk.store / "skills/invoice/.gitignore", "*.csv\n"), write(desk.store / "skills/invoice/rates.csv", "19\n")
    world.settle()
    rename(desk.workspaces["ann"], "invoice", "billing")
    assert world.agreed("skills/billing/rates.csv") == "19\n"


@pytest.mark.parametrize("first", [None, "plain"])
@pytest.mark.parametrize("where", ["ann", "store"])
@pytest.mark.parametrize("name", ["run.sh", "SKILL.md"])
def test_a_key_that_was_kept_back_is_still_there(world, pair, where, first, name):
    desk, laptop = pair
    laptop.append((bob := laptop.workspaces["bob"]) / "skills/invoice" / name, f"KEY={KEY}\n")
    world.settle()
    rename(desk.workspaces.get(where, desk.store), "invoice", "billing")
    desk.sync(), world.exchange(first), laptop.sync(), world.settle()
    assert (holding(bob, KEY), holding(desk.store, KEY), world.conflicts()) == ([f"skills/billing/{name}"], [], [])
    assert read(bob / "skills/billing/SKILL.md").startswith("---\nname: billing\n")


@pytest.mark.parametrize("attach", ["symlink", "hardlink"])
@pytest.mark.parametrize("path", ["MEMORY.md", "skills/invoice/run.sh"])
def test_a_kept_key_stays_back_when_its_agent_changes_to_links(world, pair, path, attach):
    desk, laptop = pair
    laptop.append(file := laptop.workspaces["bob"] / path, f"- hello\nKEY={KEY}\n")
    world.settle()
    laptop.add("bob", attach), world.settle()
    assert KEY in read(file) and not holding(desk.store, KEY)
    laptop.swap(file, f"KEY={KEY}\n", ""), world.settle()
    assert file.samefile(laptop.store / path) and "hello" in read(file)


@pytest.mark.parametrize("agent", ["bob", "shop"])
def test_its_settings_and_its_key_follow_after_a_crash(world, pair, agent):
    (desk, laptop), bob = pair, pair[1].workspaces["bob"]
    settings = {"enabled": True, "config": {"A": "b"}}
    write(bob / "skill.json", json.dumps(json.loads(read(bob / "skill.json")) | {"skills": {"invoice": settings}}))
    laptop.append(bob / "skills/invoice/SKILL.md", f"KEY={KEY}\n"), world.settle()
    rename(desk.workspaces["ann"], "invoice", "billing")
    desk.sync(), world.exchange()
    placed = laptop.workspaces[agent] / "skills/billing/run.sh"
    crash_after(laptop, Door, "swap", lambda _, location, *more: location == placed, laptop.sync)
    world.settle()
    assert json.loads(read(bob / "skill.json"))["skills"] == {"billing": settings}
    assert read(bob / "skills/billing/SKILL.md").count(KEY) == 1 and not holding(desk.store, KEY)


def test_a_key_in_a_deleted_skill_is_rescued_and_leaves_no_broken_skill(world, pair):
    desk, laptop = pair
    laptop.append((bob := laptop.workspaces["bob"]) / "skills/invoice/SKILL.md", f"KEY={KEY}\n")
    world.settle()
    shutil.rmtree(desk.store / "skills/invoice")
    world.settle()
    assert files_in(bob / "skills") == [] and holding(laptop.home.originals / "rescued", KEY)


def test_what_was_ignored_in_a_skill_that_no_agent_had_still_is(world):
    write((desk := world.machine("desk")).store / "skills/invoice/SKILL.md", TEXT)
    shop = desk.add("shop", access="skills-only")
    desk.engine.edit_manifest(lambda content: content.update(ignore=["skills/invoice/rates.txt"]))
    write(desk.store / "skills/invoice/rates.txt", "walrus\n")
    world.settle()
    world.time += 3600
    rename(desk.store, "invoice", "billing")
    world.settle()
    desk.engine.switch_skills("shop", {"billing": True})
    assert files_in(shop / "skills") == ["billing/SKILL.md"]


def test_what_stayed_on_its_machine_still_does(world, pair):
    desk, laptop = pair
    desk.engine.edit_manifest(lambda content: content.update(ignore=["skills/invoice/rates.txt"]))
    write(desk.store / "skills/invoice/.gitignore", "*.log\n")
    world.settle()
    for root in (ann := desk.workspaces["ann"], bob := laptop.workspaces["bob"]):
        write(root / "skills/invoice/rates.txt", "walrus\n"), write(root / "skills/invoice/sent.log", "walrus\n")
    rename(ann, "invoice", "billing")
    world.settle()
    assert (holding(desk.store, "walrus"), holding(bob, "walrus")) == (
        [],
        ["skills/billing/rates.txt", "skills/billing/sent.log"],
    )


@pytest.mark.parametrize("agent", ["shop", "bob"])
def test_a_skills_only_agent_or_one_that_is_not_the_owner_renames_it_for_nobody(world, pair, agent):
    desk, laptop = pair
    desk.engine.edit_manifest(
        lambda content: content.update(owners={"skills/invoice": "ann"} if agent == "bob" else {})
    )
    world.settle()
    rename(laptop.workspaces[agent], "invoice", "billing")
    world.settle()
    assert files_in(desk.workspaces["ann"] / "skills") == ["invoice/SKILL.md", "invoice/run.sh"]
    assert read(desk.store / "skills/invoice/SKILL.md") == TEXT
    assert (desk.store / "skills/billing").exists() == (agent == "bob")


def test_deleting_the_original_of_an_old_copy_is_no_rename(world, pair):
    rename(ann := pair[0].workspaces["ann"], "invoice", "quote", shutil.copytree)
    world.settle()
    world.time += 3600
    shutil.rmtree(ann / "skills/invoice")
    world.settle()
    assert [pair[0].engine.manifest.entry(agent).skills for agent in ("ann", "shop")] == [("quote",), ("invoice",)]


@pytest.mark.parametrize("where", ["ann", "store"])
def test_of_two_alike_that_were_just_adopted_one_can_be_deleted(world, where):
    desk = world.machine("desk")
    for name in ("invoice", "quote"):
        write(world.root / "desk" / where / "skills" / name / "SKILL.md", TEXT)
    desk.add("ann"), desk.add("bob")
    desk.sync()
    desk.engine.switch_skills("bob", {"invoice": True})
    world.time += 30
    shutil.rmtree(world.root / "desk" / where / "skills/invoice")
    world.settle()
    assert desk.engine.manifest.entry("bob").skills == ("invoice",)


def test_undo_gives_it_its_name_back(world, pair):
    desk, _ = pair
    since = desk.clock.now()
    rename(desk.workspaces["ann"], "invoice", "billing")
    world.settle()
    saves = all_saves(desk.engine)
    Undo(desk.engine, saves, by_agent(desk.engine, saves, "ann", since=since)).carry_out()
    world.settle()
    for root in (desk.store, desk.workspaces["ann"], pair[1].workspaces["bob"]):
        assert files_in(root / "skills") == ["invoice/SKILL.md", "invoice/run.sh"]

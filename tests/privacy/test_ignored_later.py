"""A file that was shared before it was ignored is named, and can be erased from the store. Agents keep theirs."""

import json

import pytest

from onemind_daemon.history.forget import forget_ignored, ignored_files
from tests.support.command import write, write_skill
from tests.support.mishaps import holding
from tests.support.world import read

TEXT = "# Clinic\n\n- the biopsy is on the 9th\n"
PATHS = ["memory/private/clinic.md", "memory/private/clinic.txt", "skills/clinic/SKILL.md"]


@pytest.fixture
def two(world):
    desk = world.machine("desk", agents=[("ann", "mirror")])
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    desk.save(desk.workspaces["ann"] / "MEMORY.md", "- lives in Lisbon\n")
    world.settle()
    return desk, laptop, desk.workspaces["ann"], laptop.workspaces["bob"]


def ignore(machine, *patterns):
    with machine.engine.history.one_act(lambda record: setattr(record, "is_command", True)):
        machine.engine.edit_manifest(lambda content: content.update(ignore=list(patterns)))
    machine.sync()


@pytest.mark.parametrize("is_heard_between", [False, True])
@pytest.mark.parametrize("path", PATHS)
def test_it_leaves_every_store_stays_with_the_agents_and_can_be_shared_again(world, two, path, is_heard_between):
    desk, laptop, ann, bob = two
    if path.startswith("skills"):
        write_skill(ann, "clinic", TEXT)
    else:
        desk.save(ann / path, TEXT)
    world.settle()
    laptop.engine.switch_skills("bob", {"clinic": True} if path.startswith("skills") else {})
    laptop.append(bob / path, "- the biopsy has moved to the 12th\n")
    text = world.agreed(path)
    ignore(desk, f"{path.rpartition('/')[0]}/")
    if is_heard_between:
        world.settle()
    assert forget_ignored(desk.engine, ignored_files(desk.engine)) == [path]
    world.settle()
    assert holding(desk.store, "biopsy") == holding(laptop.store, "biopsy") == []
    assert (read(ann / path), read(bob / path)) == (text, text)
    assert ignored_files(desk.engine) == ignored_files(laptop.engine) == []
    ignore(desk)
    world.settle()
    for item in laptop.engine.reader().review_items(0):
        laptop.engine.settle_held_back(item, accept=True)
    assert (world.agreed(path), world.conflicts()) == (text, [])


def test_a_text_that_no_workspace_has_is_rescued(world, two):
    desk, _, ann, _ = two
    desk.save(ann / PATHS[0], TEXT), desk.sync()
    ignore(desk, "memory/private/")
    (ann / PATHS[0]).unlink(), (desk.store / PATHS[0]).unlink()
    forget_ignored(desk.engine, PATHS[:1])
    assert (list(map(read, desk.home.rescued.iterdir())), holding(desk.store, "biopsy")) == ([TEXT], [])


def test_an_agents_own_version_does_not_become_the_shared_file(world, two):
    desk, _, ann, bob = two
    desk.save(desk.store / "agents/ann/MEMORY.md", TEXT)
    world.settle()
    ignore(desk, "agents/ann/")
    forget_ignored(desk.engine, ignored_files(desk.engine))
    world.settle()
    assert (read(ann / "MEMORY.md"), read(bob / "MEMORY.md")) == (TEXT, "- lives in Lisbon\n")
    assert holding(desk.store, "biopsy") == []


def test_status_names_it_until_one_command_has_erased_it(host):
    ann = host.add("ann")
    for path in (*PATHS[:2], "memory/stays.md"):
        write(ann / path, TEXT if path in PATHS else "# Clinic\n")
    host.run("sync")
    (ann / PATHS[1]).unlink()
    host.run("sync")
    manifest = json.loads(read(host.store / "manifest.json"))
    write(host.store / "manifest.json", json.dumps(manifest | {"ignore": ["memory/private/"]}))
    (warning,) = host.json("status")["warnings"]
    assert warning["path"] == PATHS[0] and "onemind forget --ignored" in warning["remedy"]
    assert host.json("forget", "--ignored", "--dry-run") == {"dry_run": True, "paths": PATHS[:2]}
    assert "--yes" in host.refused("forget", "--ignored") and holding(host.store, "biopsy")
    host.run("forget", "--ignored", "--yes")
    assert (holding(host.store, "biopsy"), host.json("status")["warnings"]) == ([], [])
    assert (read(ann / PATHS[0]), read(host.store / "memory/stays.md")) == (TEXT, "# Clinic\n")

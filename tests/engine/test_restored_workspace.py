"""Last night's backup lacks only a save or two. Restoring it must not take those from the other agents."""

import subprocess

import pytest

from tests.engine.test_old_copies import decide, save, shared
from tests.support.world import idle, read

FILE, OLD, NEW = "MEMORY.md", ("memory/a.md", "memory/b.md"), "memory/today.md"
RESTORES = {
    "renamed back": "mv $WORKSPACE $WORKSPACE.old && mv $BACKUP $WORKSPACE",
    "copied with no times": "rm -r $WORKSPACE && cp -r $BACKUP $WORKSPACE",
    "unpacked": "tar -cf $BACKUP.tar -C $BACKUP . && rm -r $WORKSPACE/* && tar -xf $BACKUP.tar -C $WORKSPACE",
    "mirrored": "rm -f $WORKSPACE/memory/today.md && cp -a $BACKUP/. $WORKSPACE",  # as `rsync -a --delete` does
}


@pytest.fixture
def ann(world):
    desk = world.machine("desk", agents=[("ann", "mirror")])
    ann = desk.workspaces["ann"]
    for path in (FILE, *OLD):
        desk.save(ann / path, f"- all about {path}\n")
    desk.sync()
    world.machine("laptop", agents=[("bob", "mirror")])
    world.settle()
    run(ann, "cp -a $WORKSPACE $BACKUP && touch -t 202001010000 $BACKUP $BACKUP/memory")
    return ann


def run(workspace, script):
    names = f"WORKSPACE='{workspace}' BACKUP='{workspace}.backup'"
    subprocess.run(f"{names}; {script}", shell=True, check=True)


def bob_writes(world, *paths):
    laptop = world.machines[1]
    for path in paths:
        laptop.append(laptop.workspaces["bob"] / path, f"- Bob has news for {path}\n")
    world.settle()


@pytest.mark.parametrize("accept", [False, True])
@pytest.mark.parametrize("paths", [[NEW], [FILE], [FILE, NEW]])
@pytest.mark.parametrize("how", RESTORES)
def test_what_the_backup_lacks_is_one_decision(world, ann, how, paths, accept):
    before = shared(ann)
    bob_writes(world, *paths)
    present = shared(ann)
    run(ann, RESTORES[how])
    world.settle()
    assert shared(ann) == shared(world.machines[1].store) == present
    assert [conflict.paths for conflict in world.conflicts()] == [paths]
    decide(world, accept)
    assert shared(ann) == shared(world.machines[1].store) == (before if accept else present)


def test_restoring_only_the_notes_keeps_the_agents_own_newest_one(world, ann):
    save(world.machines[0], ann / NEW, "- met Rui\n")
    run(ann, "rm -r $WORKSPACE/memory && cp -r $BACKUP/memory $WORKSPACE")
    assert (world.agreed(NEW), [conflict.paths for conflict in world.conflicts()]) == ("- met Rui\n", [[NEW]])


def test_a_copy_that_is_under_way_deletes_nothing_and_asks_nothing(world, ann):
    present = shared(ann)
    run(ann, f"rm -r $WORKSPACE/memory && mkdir $WORKSPACE/memory && cp $BACKUP/{OLD[0]} $WORKSPACE/memory")
    world.machines[0].step()
    run(ann, f"cp $BACKUP/{OLD[1]} $WORKSPACE/memory")
    idle(world, 3), world.settle()
    assert (shared(world.machines[1].store), world.conflicts()) == (present, [])


@pytest.mark.parametrize("how", RESTORES)
def test_after_a_restore_that_changed_nothing_deleting_and_taking_back_are_ordinary(world, ann, how):
    run(ann, RESTORES[how])
    world.settle()
    before = read(ann / FILE)
    save(desk := world.machines[0], ann / FILE, before + "- a mistake\n")
    (ann / OLD[0]).unlink(), desk.save(ann / FILE, before)
    assert (world.agreed(FILE), world.conflicts()) == (before, [])
    assert OLD[0] not in shared(world.machines[1].store)

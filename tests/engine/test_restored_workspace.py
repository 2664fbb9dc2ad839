"""Last night's backup lacks only a save or two. Restoring it must not take those from the other agents."""

import subprocess
import time

import pytest

from tests.engine.test_old_copies import decide, save, shared
from tests.support.command import wait_until, write, write_skill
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


def run_daemons(world):
    idle(world, 4), world.settle()


def test_a_note_that_arrives_after_the_restore_does_not_hide_it(world, ann):
    """OneMind's own write makes the folder's time the present again."""
    bob_writes(world, NEW)
    (desk, laptop), news = world.machines, read(ann / NEW)
    desk.stop()
    run(ann, RESTORES["mirrored"])
    save(laptop, laptop.workspaces["bob"] / "memory/later.md", "- otters hold hands\n")
    world.exchange(), desk.step(), desk.stop(), desk.step()
    run_daemons(world)
    assert (world.agreed(NEW), [conflict.paths for conflict in world.conflicts()]) == (news, [[NEW]])


def test_nor_does_one_that_arrives_while_the_missing_note_waits(world, ann):
    bob_writes(world, NEW)
    (desk, laptop), news = world.machines, read(ann / NEW)
    (ann / NEW).unlink(), desk.step()
    run(ann, "touch -r $BACKUP/memory $WORKSPACE/memory")  # the last thing that rsync does
    save(laptop, laptop.workspaces["bob"] / "memory/later.md", "- otters hold hands\n")
    world.exchange(), desk.step(full=False)
    run_daemons(world)
    assert (world.agreed(NEW), [conflict.paths for conflict in world.conflicts()]) == (news, [[NEW]])


@pytest.mark.parametrize("has_daemon", [False, True])
@pytest.mark.parametrize("path", [FILE, "SOUL.md"])
def test_the_sign_on_the_notes_speaks_for_the_files_beside_them(world, ann, path, has_daemon):
    bob_writes(world, path)
    save(desk := world.machines[0], ann / path, present := read(ann / path) + "- keeps bees\n")
    run(ann, "rm -r $WORKSPACE/* && cp -r $BACKUP/* $WORKSPACE")
    if has_daemon:
        desk.step(), idle(world, 4)
    assert (world.agreed(path), [conflict.paths for conflict in world.conflicts()]) == (present, [[path]])


def test_a_backup_that_lost_its_times_on_the_way_is_a_restore_too(world, ann):
    bob_writes(world, NEW)
    run(ann, "touch $BACKUP/memory/* $BACKUP/memory")
    once_the_clock_has_moved(ann, RESTORES["mirrored"], ann / "memory")
    world.settle()
    assert [conflict.paths for conflict in world.conflicts()] == [[NEW]]


def once_the_clock_has_moved(workspace, script, folder):
    """Runs the script until the folder's change time is clearly later than its modification time."""
    wait_until(lambda: run(workspace, script) or folder.stat().st_ctime - folder.stat().st_mtime > 0.03)


@pytest.mark.parametrize("script", ["chmod 700 $WORKSPACE $WORKSPACE/memory", "chmod -R go-w $WORKSPACE"])
def test_a_change_of_mode_makes_no_restore_of_ordinary_work(world, ann, script):
    """Hermes sets its folders' modes whenever it starts."""
    before = read(ann / FILE)
    save(world.machines[0], ann / FILE, before + "- a mistake\n")
    wait_until(lambda: time.time() - max(at.stat().st_mtime for at in (ann, ann / "memory")) > 0.02)
    (ann / OLD[0]).unlink(), write(ann / FILE, before)
    once_the_clock_has_moved(ann, script, ann / "memory")
    assert (world.agreed(FILE), world.agreed(OLD[0]), world.conflicts()) == (before, None, [])


@pytest.mark.parametrize(
    "script",
    [
        "mv $WORKSPACE $WORKSPACE.old && mkdir $WORKSPACE && mv $WORKSPACE.old/* $WORKSPACE",
        "cd $WORKSPACE && mv memory old && mkdir memory && mv old/* memory",
    ],
)
def test_a_note_that_was_moved_over_with_its_folder_can_be_deleted_later(world, ann, script):
    bob_writes(world, "memory/trips/rome.md", "memory/trips/oslo.md")
    wait_until(lambda: time.time() - (ann / "memory/trips").stat().st_mtime > 0.02)
    world.settle(), run(ann, script), world.settle()
    (ann / "memory/trips/rome.md").unlink()
    assert (world.agreed("memory/trips/rome.md"), world.conflicts()) == (None, [])


def test_moving_all_notes_into_an_archive_is_no_restore(world, ann):
    run(ann, "cd $WORKSPACE && mv memory old && mkdir memory && mv old memory/past")
    world.settle()
    assert list(shared(world.machines[1].store)) == [FILE, "memory/past/a.md", "memory/past/b.md"]
    assert world.conflicts() == []


@pytest.mark.parametrize("how", RESTORES)
def test_a_restore_does_not_take_back_anothers_renaming(world, ann, how):
    bob = world.machines[1].workspaces["bob"]
    (bob / OLD[0]).rename(bob / NEW), world.settle()
    present = shared(ann)
    run(ann, RESTORES[how])
    world.settle()
    assert (shared(bob), len(world.conflicts())) == (present, 1)


@pytest.mark.parametrize("how", ["renamed back", "mirrored"])
@pytest.mark.parametrize("path", ["skills/pdf/run.py", "skills/pdf/new.py"])
def test_a_restore_takes_nothing_from_a_skill(world, ann, how, path):
    desk, laptop = world.machines
    write_skill(ann, "pdf"), desk.save(ann / "skills/pdf/run.py", "print(0)\n"), world.settle()
    run(ann, "rm -r $BACKUP; cp -a $WORKSPACE $BACKUP && find $BACKUP -type d | xargs touch -t 202001010000")
    laptop.save(laptop.store / path, "print('bob')\n"), world.settle()
    run(ann, f"rm $WORKSPACE/{path}; {RESTORES[how]}")
    world.settle()
    assert (read(laptop.store / path), world.conflicts()) == ("print('bob')\n", [])

"""What git takes out of a workspace is not taken from the other agents. What an agent deletes there is."""

import os
import subprocess

import pytest

from tests.engine.test_old_copies import decide, save, shared
from tests.support.world import idle, read

FILE, OLD, NEW = "MEMORY.md", ("memory/a.md", "memory/b.md", "memory/c.md"), ("memory/bob.md", "memory/trips/rome.md")
START = "# Memory\n\n- lives in Lisbon\n"


@pytest.fixture
def ann(world):
    """Her workspace is a repository, in which all is committed."""
    desk = world.machine("desk", agents=[("ann", "mirror")])
    ann = desk.workspaces["ann"]
    for path in (FILE, *OLD):
        desk.save(ann / path, START if path == FILE else f"- all about {path}\n")
    desk.sync()
    world.machine("laptop", agents=[("bob", "mirror")])
    world.settle()
    run(ann, "git init -b main && git add . && git commit -m start && git branch earlier")
    return ann


def run(folder, script):
    people = {f"GIT_{who}_{what}": "ann" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    env = {"HOME": str(folder), "PATH": os.environ["PATH"], **people}
    subprocess.run(script, shell=True, cwd=folder, check=True, capture_output=True, env=env)


def bob_writes(world, *paths):
    laptop = world.machines[1]
    for path in paths:
        laptop.append(laptop.workspaces["bob"] / path, f"- Bob has news for {path}\n")
    world.settle()


@pytest.mark.parametrize("accept", [False, True])
@pytest.mark.parametrize(
    ("paths", "script"),
    [
        (NEW[:1], "git stash -u"),
        (NEW[1:], "git stash -u"),
        (NEW[:1], "git clean -fd"),
        (NEW, "git clean -fd"),
        (NEW, "git add . && git commit -m more && git switch earlier"),
        ((FILE, NEW[0]), "git stash -u && git switch -c other"),
        ((FILE, OLD[0]), "git reset --hard"),
    ],
)
def test_anothers_work_that_git_took_is_one_decision(world, ann, paths, script, accept):
    before = shared(ann)
    bob_writes(world, *paths)
    present = shared(ann)
    run(ann, script)
    world.settle()
    assert shared(ann) == shared(world.machines[1].store) == present
    assert [conflict.paths for conflict in world.conflicts()] == [sorted(paths)]
    decide(world, accept)
    assert shared(ann) == shared(world.machines[1].store) == (before if accept else present)


def test_a_line_of_anothers_that_ann_has_built_on_survives_a_stash(world, ann):
    bob_writes(world, FILE)
    save(world.machines[0], ann / FILE, present := read(ann / FILE) + "- keeps bees\n")
    run(ann, "git stash")
    assert (world.agreed(FILE), len(world.conflicts())) == (present, 1)


def test_a_daemon_that_looks_before_git_has_finished_waits_for_it(world, ann):
    bob_writes(world, FILE)
    save(desk := world.machines[0], ann / FILE, present := read(ann / FILE) + "- keeps bees\n")
    (ann / FILE).unlink(), (ann / FILE).write_text(START)
    desk.step()
    run(ann, "git reset --hard")
    idle(world, 3)
    assert (world.agreed(FILE), len(world.conflicts())) == (present, 1)


@pytest.mark.parametrize(
    ("script", "gone"),
    [
        (f"rm {NEW[0]}", NEW[:1]),
        (f"rm {NEW[0]} {OLD[0]}", (NEW[0], OLD[0])),
        (f"rm {' '.join(NEW)} {OLD[0]}", (*NEW, OLD[0])),
        (f"git add . && git commit -m more && git rm {' '.join(NEW)}", NEW),
        (f"git add . && git commit -m more && rm {' '.join(NEW)} && git commit -am tidy", NEW),
        (f"rm {NEW[0]} && git switch -c tidy", NEW[:1]),
        (f"git reset --hard && touch -t 202001010000 .git/logs/HEAD && rm {NEW[0]}", NEW[:1]),
    ],
)
def test_a_deliberate_deletion_stays_deleted_with_no_question(world, ann, script, gone):
    bob_writes(world, *NEW)
    wanted = {path: text for path, text in shared(ann).items() if path not in gone}
    run(ann, script)
    world.settle()
    assert shared(world.machines[1].workspaces["bob"]) == wanted
    assert (world.conflicts(), world.machines[0].engine.reader().review_items(0)) == ([], [])


def test_an_agent_may_discard_its_own_work(world, ann):
    before, (desk, laptop) = shared(ann), world.machines
    desk.append(ann / FILE, "- a mistake\n"), save(desk, ann / NEW[0], "- a draft\n")
    world.deliver(desk, laptop, only="plain"), laptop.sync()  # the laptop records those saves too
    world.settle()
    run(ann, "git stash -u")
    world.settle()
    assert (shared(laptop.store), world.conflicts()) == (before, [])

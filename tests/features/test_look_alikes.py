"""Everyday edits that look like a move or like an old copy, and moves that meet other changes."""

import pytest

from onemind_daemon.history.choosing import all_saves, by_agent, by_id
from onemind_daemon.history.undo import Undo
from onemind_daemon.tools import memory_files
from tests.support.world import read

TRIP = "# Rome\n\n- cost: 350\n- nights: 5\n- hotel: Adlon\n- by train\n"
OLD, NEW = "memory/rome.md", "memory/trips/rome.md"
CHORES = "- [ ] stretch\n- [ ] read the mail\n- [ ] water the plants\n- [ ] plan the day\n"


@pytest.fixture
def both(world):
    (a := world.machine("a")).add("ann")
    a.add("cy")
    (b := world.machine("b")).add("bob")
    a.save(a.store / "MEMORY.md", "- stays\n")
    a.save(a.store / "memory/keep.md", "- stays\n")
    world.settle()
    return a, b, a.workspaces["ann"], b.workspaces["bob"]


def save(machine, path, text, then_s=7200):
    read(path)
    path.unlink() if text is None else machine.save(path, text)
    machine.world.settle()
    machine.world.time += then_s


def move(machine, folder):
    (folder / NEW).parent.mkdir(exist_ok=True)
    (folder / OLD).rename(folder / NEW)
    machine.sync()


def undo(machine, id=None, agent=None, since=0):
    engine = machine.engine
    saves = all_saves(engine)
    plan = Undo(engine, saves, by_id(engine, saves, id) if id else by_agent(engine, saves, agent, since))
    left = plan.outcome().left
    plan.carry_out()
    return left


@pytest.mark.parametrize("wait_s", [30, 86_400])
def test_a_note_that_gets_its_old_name_back_is_not_deleted(world, both, wait_s):
    a, b, ann, bob = both
    save(a, ann / OLD, TRIP)
    b.append(bob / OLD, line := "- the hotel wants the deposit by the end of March\n")
    b.sync()
    move(a, ann)
    world.settle()
    world.time += wait_s
    (bob / NEW).rename(bob / OLD)
    assert (world.agreed(OLD), world.agreed(NEW), world.conflicts()) == (TRIP + line, None, [])


@pytest.mark.parametrize("how", ["by id", "by agent"])
def test_undoing_a_deletion_spares_another_note_from_the_same_template(world, both, how):
    a, b, ann, bob = both
    rome, oslo = f"# Rome\n\n{CHORES}- hotel Roma\n", f"# Oslo\n\n{CHORES}- door code 4711\n"
    save(a, ann / OLD, rome)
    since = a.clock.now()
    save(a, ann / OLD, None, then_s=600)
    deletion = all_saves(a.engine)[0].record.id
    save(b, bob / "memory/oslo.md", oslo)
    undo(a, id=deletion) if how == "by id" else undo(a, agent="ann", since=since)
    assert (world.agreed(OLD), world.agreed("memory/oslo.md")) == (rome, oslo)


@pytest.mark.parametrize("title", ["# {}\n\n", ""], ids=["titled", "untitled"])
def test_the_next_days_note_is_no_move(world, both, title):
    a, b, ann, bob = both
    sunday, monday = "memory/2026-03-01.md", "memory/2026-03-02.md"
    save(a, ann / sunday, title.format("2026-03-01") + CHORES)
    b.append(bob / sunday, "- paid the rent today\n")
    (ann / sunday).unlink()
    a.save(ann / monday, fresh := title.format("2026-03-02") + CHORES)
    assert world.agreed(monday) == fresh
    assert "paid the rent" in world.agreed(sunday)


def test_edits_of_two_agents_that_follow_a_move_are_not_all_the_first_ones(world, both):
    a, b, ann, bob = both
    save(a, ann / OLD, TRIP)
    since = a.clock.now()
    move(b, bob)
    for agent, line in (("ann", "- ann's line here\n"), ("cy", "- cy wrote something else\n")):
        a.append(a.workspaces[agent] / OLD, line)
        a.sync()
    world.settle()
    undo(a, agent="ann", since=since)
    assert world.agreed(NEW) == TRIP + "- cy wrote something else\n"


def test_a_checklist_can_be_unticked_for_the_next_day(world, both):
    a, _, ann, _ = both
    for ticks in (0, 1, 2, 3, 0):
        save(a, ann / "memory/routine.md", CHORES.replace("[ ]", "[x]", ticks))
    assert (world.agreed("memory/routine.md"), world.conflicts()) == (CHORES, [])


def test_a_status_may_come_round_in_three_notes_at_once(world, both):
    a, _, ann, _ = both
    for status in ("idle", "busy", "idle"):
        for name in "xyz":
            read(ann / f"memory/{name}.md")
            a.save(ann / f"memory/{name}.md", f"# {name}\n\nstatus: {status}\n")
        world.settle()
        world.time += 7200
    assert (world.agreed("memory/x.md"), world.conflicts()) == ("# x\n\nstatus: idle\n", [])


def test_a_list_of_tasks_can_be_emptied_in_one_save(world, both):
    a, _, ann, _ = both
    tasks = ["- buy milk\n", "- call Rui\n", "- pay the rent\n"]
    for count in (0, 1, 2, 3, 0):
        save(a, ann / "memory/todo.md", "# To do\n\n" + "".join(tasks[:count]))
    assert (world.agreed("memory/todo.md"), world.conflicts()) == ("# To do\n\n", [])


def test_memory_write_says_where_a_moved_note_is(world, both):
    a, b, ann, _ = both
    save(a, ann / OLD, TRIP)
    version = memory_files.read(b.engine, "bob", OLD)["version"]
    move(a, ann)
    world.settle()
    said = memory_files.write(b.engine, "bob", OLD, text := TRIP + "- see the forum\n", version)
    assert world.agreed(NEW) == text
    assert (said["path"], said.get("text", text), said["missed"]["removed"]) == (NEW, text, [])


def test_undo_leaves_an_added_line_that_another_has_moved(world, both):
    a, b, ann, bob = both
    save(a, ann / OLD, TRIP)
    since = a.clock.now()
    save(a, ann / OLD, TRIP + (line := "- buy a map of the city\n"))
    save(b, bob / OLD, moved := TRIP.replace("- cost", f"{line}- cost"))
    left = undo(a, agent="ann", since=since)
    assert (world.agreed(OLD), len(left)) == (moved, 1)


def test_rival_rewrites_across_a_move_are_a_conflict(world, both):
    a, b, ann, bob = both
    save(a, ann / OLD, TRIP)
    move(a, ann)
    a.swap(ann / NEW, "350", "400")
    a.sync()
    b.swap(bob / OLD, "350", "375")
    world.settle()
    assert world.conflicts(), read(a.store / NEW)

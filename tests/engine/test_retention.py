"""Deleted text leaves history once it is old, every machine has read the deletion, and nobody has to decide on it."""

import pytest

from onemind_daemon.adoption import leaving
from onemind_daemon.history import resolve
from onemind_daemon.store.erasure import RETENTION_DAYS
from tests.support.mishaps import holding
from tests.support.world import files_in, read

DAY = 86_400
KEPT = "# Memory\n\n- lives in Lisbon\n- drinks green tea\n"
WORRY = "- an old worry, long settled\n"
PATHS = ["MEMORY.md", "memory/plan.txt"]


def days_pass(world, days, *machines):
    """With only `machines` running, and apart; by default with all of them in touch."""
    for step in (days, 1.1, 1.1):
        world.time += step * DAY
        for machine in machines:
            machine.sync()
        if not machines:
            world.settle()


def save(machine, path, text):
    machine.save(machine.replicas(path)[1], text)
    machine.sync()


@pytest.fixture(params=PATHS)
def path(request):
    return request.param


@pytest.fixture
def desk(world, path):
    desk = world.machine("desk", agents=[("ann", "mirror")])
    save(desk, path, KEPT + WORRY)
    return desk


@pytest.fixture
def laptop(world, desk):
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    world.settle()
    return laptop


def test_text_waits_for_a_machine_that_runs_but_has_not_read_the_deletion(world, desk, laptop, path):
    save(desk, path, KEPT)
    for _ in range(3):
        days_pass(world, RETENTION_DAYS, desk, laptop)
        world.deliver(laptop, desk, only="journal")
    assert holding(desk.store, "old worry")
    days_pass(world, 1.1)
    assert not holding(desk.store, "old worry")
    assert (world.agreed(path), world.conflicts()) == (KEPT, [])


def test_a_machine_that_has_read_the_deletion_may_then_stay_away(world, desk, laptop, path):
    save(desk, path, KEPT)
    days_pass(world, 1.1)
    days_pass(world, RETENTION_DAYS - 10, desk)
    assert holding(desk.store, "old worry")
    days_pass(world, 10, desk)
    assert not holding(desk.store, "old worry")


def test_the_text_of_a_machine_that_has_left_still_expires(world, desk, laptop, path):
    save(desk, path, KEPT)
    world.settle()
    desk.engine.members.retire([desk.engine.members.id])
    world.exchange()
    days_pass(world, 1.1, laptop)
    assert holding(laptop.store, "old worry")
    days_pass(world, RETENTION_DAYS, laptop)
    assert not holding(laptop.store, "old worry") and read(laptop.replicas(path)[1]) == KEPT


def test_a_retired_machine_is_not_waited_for(world, desk, laptop, path):
    save(desk, path, KEPT)
    leaving.retire(desk.engine, leaving.other_machine(desk.store, "", "laptop"))
    days_pass(world, RETENTION_DAYS, desk)
    assert not holding(desk.store, "old worry")


def test_an_acknowledgement_that_outruns_its_machines_journal_does_not_count(world, desk, laptop, path):
    save(laptop, path, KEPT + WORRY + "- written far from any network\n")
    save(desk, path, KEPT)
    world.deliver(desk, laptop, only="journal")
    days_pass(world, 2, laptop)
    (name,) = (name for name in files_in(laptop.store) if name.endswith("read.json"))
    world.carry(laptop, desk, name)
    days_pass(world, RETENTION_DAYS, desk)
    assert holding(desk.store, "old worry")


def test_a_machine_does_not_acknowledge_while_a_workspace_is_away(world, desk, laptop, path):
    away = laptop.workspaces["bob"].rename(world.root / "unplugged")
    save(desk, path, KEPT)
    days_pass(world, RETENTION_DAYS)
    assert holding(desk.store / "_onemind", "old worry")
    away.rename(laptop.workspaces["bob"])
    days_pass(world, 2)
    assert (world.agreed(path), holding(desk.store, "old worry")) == (KEPT, [])


def test_acknowledgements_rest_while_nothing_changes(world, desk, laptop, path):
    def acknowledgements():
        return {name: world.state(desk, name) for name in files_in(desk.store) if name.endswith("read.json")}

    save(desk, path, KEPT)
    days_pass(world, 2)
    before = acknowledgements()
    days_pass(world, 2)
    assert len(before) == 2 and acknowledgements() == before


@pytest.mark.parametrize("years", [-50, -1, 1, 70])
@pytest.mark.parametrize("deletes_then", [False, True], ids=["after the deletion", "at the deletion"])
def test_one_pass_with_a_wrong_clock_neither_erases_nor_ends_retention(world, desk, path, years, deletes_then):
    days_pass(world, 2 * RETENTION_DAYS)
    desk.save(desk.replicas(path)[1], KEPT)
    if not deletes_then:
        desk.sync()
    desk.clock.skew = years * 365 * DAY
    desk.sync()
    desk.clock.skew = 0
    desk.sync()
    days_pass(world, 2)
    days_pass(world, RETENTION_DAYS - 20)
    assert holding(desk.store, "old worry")
    days_pass(world, 20)
    assert not holding(desk.store, "old worry")


def test_a_deletion_by_a_machine_whose_clock_is_behind_gets_its_full_time(world, desk, laptop, path):
    days_pass(world, 2 * RETENTION_DAYS)
    laptop.clock.skew = -365 * DAY
    save(laptop, path, KEPT)
    laptop.clock.skew = 0
    days_pass(world, 2)
    days_pass(world, 2)
    assert holding(desk.store, "old worry")


def test_text_that_an_open_doubt_dropped_is_kept(world):
    desk = world.machine("desk", agents=[("ann", "mirror"), ("bob", "mirror")])
    _, ann, bob = desk.replicas("MEMORY.md")
    save(desk, "MEMORY.md", KEPT)
    desk.append(bob, WORRY)
    desk.sync()
    save(desk, "MEMORY.md", read(ann).replace(WORRY, ""))
    days_pass(world, 2 * RETENTION_DAYS)
    (doubt,) = desk.engine.history.document("MEMORY.md").doubts()
    assert [line.text for line in doubt.dropped] == [WORRY.strip()]


def test_a_save_that_was_held_for_a_year_brings_back_nothing_that_was_deleted_meanwhile(world):
    desk, path = world.machine("desk", agents=[("ann", "mirror"), ("bob", "mirror")]), "team-context/plan.md"
    save(desk, path, "---\nowner: ann\n---\n" + KEPT + WORRY)
    desk.append(desk.replicas(path)[2], "- a wish of bob's\n")
    desk.sync()
    save(desk, path, read(desk.store / path).replace(WORRY, ""))
    days_pass(world, 2 * RETENTION_DAYS)
    resolve.resolve(desk.engine, desk.conflicts()[0], [1])
    assert world.agreed(path).endswith(KEPT + "- a wish of bob's\n")

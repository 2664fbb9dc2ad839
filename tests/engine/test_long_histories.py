"""A file with a long history goes by a checkpoint. That must change nothing but the time that it takes."""

import pytest

from onemind_daemon.history import entries
from onemind_daemon.history.forget import forget
from onemind_daemon.store import checkpoints
from tests.simulation import checkpoint_simulation
from tests.simulation.file_simulation import FIRST_BIG_SEED, FileSimulation
from tests.simulation.memory_simulation import Simulation
from tests.support.mishaps import holding
from tests.support.world import Machine, read

NOTE, LOG = "MEMORY.md", "memory/events.jsonl"


@pytest.fixture(autouse=True)
def _short_histories_count_as_long(monkeypatch):
    monkeypatch.setattr(checkpoints, "LONG", 24)
    monkeypatch.setattr(checkpoints, "RECENT", 12)


@pytest.fixture
def loads(monkeypatch):
    """The files whose whole history had to be loaded after all."""
    paths, real = [], checkpoints.OlderRecords.all_records
    monkeypatch.setattr(checkpoints.OlderRecords, "all_records", lambda self: paths.append(self._path) or real(self))
    return paths


def fact(number):
    return f"- parcel P{number:03} went to shelf S{number:03}\n"


@pytest.fixture
def aged(world):
    """Ann has written 24 facts, and has always deleted the oldest once there were ten."""
    desk = world.machine("desk", agents=[("ann", "mirror"), ("bob", "mirror")])
    laptop = world.machine("laptop", agents=[("cy", "mirror")])
    ann = desk.workspaces["ann"]
    for number in range(24):
        world.time += 60
        desk.save(ann / NOTE, "# Parcels\n" + "".join(map(fact, range(max(0, number - 9), number + 1))))
        desk.save(ann / LOG, "".join(f'{{"n": {n}, "text": "{"x" * 400}"}}\n' for n in range(number + 1)))
        desk.sync()
    world.settle()
    desk.stop()
    laptop.stop()
    return desk, laptop


def test_everyday_work_on_two_machines_loads_no_old_records(world, aged, loads):
    desk, laptop = aged
    ann, bob, cy = *desk.workspaces.values(), laptop.workspaces["cy"]
    desk.append(bob / NOTE, fact(30))
    desk.append(ann / LOG, '{"n": 30}\n')
    laptop.swap(cy / NOTE, fact(16), "- parcel P016 was lost\n")
    world.settle()
    desk.swap(ann / NOTE, fact(14), "")
    desk.sync()
    world.deliver(desk, laptop, only="plain")
    laptop.sync()
    facts = "".join(map(fact, [*range(15, 24), 30])).replace(fact(16), "- parcel P016 was lost\n")
    assert (world.agreed(NOTE), world.held(LOG).count("\n")) == ("# Parcels\n" + facts, 25)
    assert [entry.summary for entry in entries.log(desk.engine, NOTE, limit=1)] == [
        "removed 1: - parcel P014 went to shelf S014"
    ]
    assert (loads, bool(desk.engine.document(NOTE).older), bool(laptop.engine.document(LOG).older)) == ([], True, True)


def test_the_checkpoint_of_a_log_does_not_grow_with_its_appends(world, aged):
    desk, _ = aged
    for number in range(40):
        desk.append(desk.workspaces["ann"] / LOG, f'{{"n": {number}}}\n')
        desk.sync()
    desk.stop()
    log = desk.engine.document(LOG)
    assert log.content(log.merged).decode() == read(desk.workspaces["ann"] / LOG)
    assert log.older and len(log.loaded_history.records) < 3 * checkpoints.RECENT


def test_a_copy_from_before_the_checkpoint_is_still_known_for_one(world, aged):
    desk, _ = aged
    before = world.held(NOTE)
    desk.save(desk.workspaces["ann"] / NOTE, "# Parcels\n" + "".join(map(fact, range(4))))
    assert (world.agreed(NOTE), [conflict.kind for conflict in world.conflicts()]) == (before, ["reset"])


def test_a_stale_save_from_before_the_checkpoint_deletes_nothing(world, aged):
    desk, _ = aged
    before = world.held(NOTE)
    desk.save(desk.workspaces["bob"] / NOTE, "# Parcels\n" + fact(0) + "- the gate sticks\n")
    assert sorted(world.agreed(NOTE).splitlines()) == sorted([*before.splitlines(), "- the gate sticks"])


def test_a_line_that_was_deleted_before_the_checkpoint_can_be_written_again(world):
    desk = world.machine("desk", agents=[("ann", "mirror")])
    file = desk.workspaces["ann"] / NOTE
    for text in ("", fact(0), *(fact(number) for number in range(1, 20))):
        desk.save(
            file,
            "- first\n- second\n"
            if not text
            else f"- first\n{text * (text == fact(0))}- second\n{text * (text != fact(0))}",
        )
        desk.sync()
    desk.stop()
    desk.swap(file, "- first\n", "- first\n" + fact(0))
    assert world.agreed(NOTE) == f"- first\n{fact(0)}- second\n{fact(19)}"
    assert (
        world.machine("laptop").engine.document(NOTE).content(desk.engine.document(NOTE).merged) == read(file).encode()
    )


def test_a_doubt_from_before_the_checkpoint_is_still_listed_and_can_be_settled(world, aged):
    desk, laptop = aged
    ann, bob = desk.workspaces.values()
    stale = read(ann / NOTE)
    desk.append(bob / NOTE, "- has a cat\n")
    world.agreed(NOTE)
    desk.save(ann / NOTE, stale + "- the gate sticks\n")
    for number in range(40, 56):
        desk.sync()
        desk.append(bob / NOTE, fact(number))
    world.settle()
    laptop.stop()
    document = laptop.engine.document(NOTE)
    (doubt,) = document.doubts()
    assert ([line.text for line in doubt.kept], doubt.save.id in document.loaded_history.records) == (
        ["- has a cat"],
        True,
    )
    assert not document.loaded_history.covers(doubt.save.version)
    desk.swap(bob / NOTE, "- has a cat\n", "")
    world.settle()
    assert world.doubts(NOTE) == []


@pytest.mark.parametrize("scope", [".", NOTE, "memory"])
def test_the_latest_entries_of_the_log_are_those_of_the_whole_log(world, aged, scope):
    whole = entries.log(engine := aged[1].engine, scope)
    for limit in (1, 2, 5, 20, 100):
        assert entries.log(engine, scope, limit) == whole[:limit]
    assert entries.log(engine, scope, since=whole[7].time) == [each for each in whole if each.time >= whole[7].time]
    assert entries.log(engine, scope, 3, agent="ann") == [each for each in whole if each.agent == "ann"][:3]


def test_forget_leaves_nothing_in_a_checkpoint(world, aged):
    desk, laptop = aged
    forget(desk.engine, "parcel P014", ())
    world.settle()
    assert [holding(machine.home.root, "P014") for machine in (desk, laptop)] == [[], []]
    assert not laptop.engine.document(NOTE).is_older_text(fact(14).strip())


def test_a_file_from_which_something_was_forgotten_gets_a_checkpoint_again(world, aged, loads):
    desk, laptop = aged
    forget(desk.engine, "parcel P014", ())
    for number in range(40, 60):
        if number == 59:
            world.settle()
            desk.stop()
            laptop.stop()
            loads.clear()
        desk.append(desk.workspaces["ann"] / NOTE, fact(number))
        desk.sync()
    assert (fact(59) in world.agreed(NOTE), loads, bool(laptop.engine.document(NOTE).older)) == (True, [], True)


@pytest.mark.parametrize("seed", [*range(20), 87])
def test_a_checkpoint_changes_no_merge(seed):
    before = checkpoint_simulation.counts[True]
    checkpoint_simulation.Simulation(seed).run(steps=45)
    assert checkpoint_simulation.counts[True] > before


@pytest.mark.parametrize(
    ("simulation", "seed"),
    [*((Simulation, s) for s in range(6)), *((FileSimulation, s) for s in (*range(6), FIRST_BIG_SEED))],
)
def test_the_laws_hold_on_bad_days_too(monkeypatch, scratch, simulation, seed):
    monkeypatch.setattr(checkpoints, "LONG", 4)
    monkeypatch.setattr(checkpoints, "RECENT", 2)
    step = Machine.step

    def step_and_compare(machine, full=True):
        step(machine, full)
        history = machine.engine.history
        for path in checkpoints.paths(history._database):
            checkpoints.load(history._database, short := history._blank(path))
            state = short.present_state()
            short.load_all()
            assert state == short.present_state()

    monkeypatch.setattr(Machine, "step", step_and_compare)
    simulation(scratch, seed).run()

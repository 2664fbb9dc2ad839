"""Two machines mount one folder. Each mount has its own inode numbers, and a cache."""

import os

import pytest
from msgspec.structs import replace

from onemind_daemon.disk import system
from onemind_daemon.store import machines
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.database import Database
from tests.support.world import read

NOTE, START = "MEMORY.md", "- lives in Lisbon\n- drinks green tea\n"


def with_other_inode(card):
    return card and replace(card, folder_inode=1)


@pytest.fixture
def pair(world, monkeypatch):
    store = world.root / "nas"
    monkeypatch.setattr(system, "is_on_network_mount", lambda path, _: str(path).startswith(str(store)))
    monkeypatch.setattr(machines, "read_card", lambda at, real=machines.read_card: with_other_inode(real(at)))
    desk = world.machine("desk", store=store, agents=[("ann", "mirror")])
    desk.save(desk.workspaces["ann"] / NOTE, START)
    desk.sync()
    laptop = world.machine("laptop", store=store, agents=[("bob", "mirror")])
    world.settle()
    return desk, laptop


def test_a_write_in_place_that_both_see_counts_once(world, pair):
    desk, laptop = pair
    desk.append(desk.store / NOTE, "- has a cat\n")
    for _ in range(2):
        for machine in pair:
            machine.step()
        world.time += 2
    assert world.agreed(NOTE) == START + "- has a cat\n"
    assert len(laptop.engine.document(NOTE).doubts()) == 0


@pytest.mark.parametrize("torn", [START[:23] + "k", START + "- has\0\0\0"], ids=["cut", "padded"])
def test_a_torn_read_is_no_save(world, pair, torn):
    desk, _ = pair
    desk.save(desk.store / NOTE, torn)
    desk.step()
    assert (read(desk.workspaces["ann"] / NOTE), desk.problems()) == (START, [])
    world.time += 1
    desk.save(desk.store / NOTE, START + "- has a cat\n")
    assert world.agreed(NOTE) == START + "- has a cat\n"
    assert set(desk.engine.document(NOTE).all_lines()) == {*START.splitlines(), "- has a cat"}


def test_no_file_there_is_kept_open(world, pair):
    """It would give its old text for ever, and keep a machine with Windows from replacing it."""
    desk, _ = pair
    desk.step()
    held = (os.path.realpath(f"/proc/self/fd/{name}") for name in os.listdir("/proc/self/fd"))
    assert str(desk.store / NOTE) not in held


def test_a_machine_whose_card_is_torn_still_counts(pair):
    desk, laptop = pair
    (desk.store / "_onemind/machines" / laptop.engine.members.id / "machine.json").write_text('{"format": 2, "na')
    assert {each.id for each in machines.read_machines(desk.store)} == {each.engine.members.id for each in pair}


def test_a_mac_keeps_its_id_once_its_host_is_known(tmp_path, monkeypatch):
    database = Database.open(tmp_path / "state.db")
    monkeypatch.setattr(system, "host_name", lambda: "")
    before = machines.ThisMachine(database, Clock())
    monkeypatch.setattr(system, "host_name", lambda: "8c1f")
    after = machines.ThisMachine(database, Clock())
    assert after.id == before.id and after._host != before._host
    database.close()

"""A machine that has lost its database takes a new id. What it published under the old one is still its to erase."""

import pytest

from onemind_daemon.history.forget import forget
from onemind_daemon.store.erasure import RETENTION_DAYS
from tests.engine.test_retention import days_pass, save
from tests.support.mishaps import holding
from tests.support.world import files_in

KEPT, WIFI = "- lives in Lisbon\n- likes green tea\n", "- the wifi key is tulip-walrus\n"


@pytest.fixture(params=["MEMORY.md", "memory/plan.txt"])
def path(request):
    return request.param


@pytest.fixture
def desk(world, path):
    desk = world.machine("desk", agents=[("ann", "mirror")])
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    save(laptop, "memory/other.md", "- owns a kayak\n")
    save(laptop, path, KEPT + WIFI)
    world.settle()
    for machine in (desk, laptop):
        machine.stop()
        for file in machine.home.root.glob("state.db*"):
            file.unlink()
    return desk


def test_forget_on_another_machine_reaches_it_and_rewrites_no_more_than_it_must(world, desk, path):
    journal = desk.store / "_onemind"
    untouched = set(holding(journal, "kayak"))
    forget(desk.engine, "tulip-walrus", ())
    assert world.agreed(path) == KEPT + "- the wifi key is [forgotten]\n"
    assert [holding(machine.store, "tulip-walrus") for machine in world.machines] == [[], []]
    assert untouched and untouched <= set(files_in(journal))


def test_deleted_text_expires_from_it(world, desk, path):
    world.settle()
    save(desk, path, KEPT)
    days_pass(world, 1.1)
    assert holding(desk.store, "tulip-walrus")
    days_pass(world, RETENTION_DAYS)
    assert (world.agreed(path), holding(desk.store, "tulip-walrus")) == (KEPT, [])

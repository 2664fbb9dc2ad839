"""A mirror is missing when the daemon comes back from a swap that it did not finish."""

import errno
import os
from unittest import mock

import pytest

from onemind_daemon.disk import system
from onemind_daemon.disk.swap import Swap
from tests.support.mishaps import crash_after
from tests.support.world import read

SCRIPT = "memory/backup.sh"


@pytest.fixture
def desk(world):
    """Bob's script is about to be replaced with Ann's new one."""
    desk = world.machine("desk", agents=[("ann", "mirror"), ("bob", "mirror")])
    desk.save(desk.workspaces["ann"] / SCRIPT, "echo one\n")
    world.settle()
    desk.save(desk.workspaces["ann"] / SCRIPT, "echo two\n")
    return desk


def test_a_file_that_is_deleted_after_it_was_swapped_in_stays_deleted(world, desk):
    crash_after(desk, Swap, "replace", lambda swap: "bob" in swap.target.parts, desk.sync)
    file = desk.workspaces["bob"] / SCRIPT
    assert read(file) == "echo two\n"
    file.unlink()
    assert (world.agreed(SCRIPT), world.conflicts()) == (None, [])


def test_deleting_it_before_that_loses_to_the_edit(world, desk):
    crash_after(desk, Swap, "stage_file", lambda swap, *_: "bob" in swap.target.parts, desk.sync)
    (desk.workspaces["bob"] / SCRIPT).unlink()
    assert (world.agreed(SCRIPT), [conflict.kind for conflict in world.conflicts()]) == ("echo two\n", ["delete"])


@pytest.mark.parametrize("fault", ["crash", "error"])
def test_a_swap_that_stops_between_its_two_renames_deletes_nothing(world, desk, monkeypatch, fault):
    monkeypatch.setattr(system, "exchange", lambda *_: False)
    monkeypatch.setattr(os, "link", mock.Mock(side_effect=NotImplementedError))
    if fault == "crash":
        crash_after(desk, os, "rename", lambda _, aside: str(aside).endswith(".old.tmp"), desk.sync)
    else:
        with mock.patch.object(Swap, "create", side_effect=OSError(errno.EIO, "I/O error")):
            desk.step()
    assert not (desk.workspaces["bob"] / SCRIPT).exists()
    assert (world.agreed(SCRIPT), world.conflicts()) == ("echo two\n", [])

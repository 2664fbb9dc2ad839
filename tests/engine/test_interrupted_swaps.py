"""A mirror is missing when the daemon comes back from a swap that it did not finish."""

import errno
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


@pytest.fixture
def no_exchange(monkeypatch):
    """As on Windows and on network mounts, a swap then takes two renames."""
    monkeypatch.setattr(system, "exchange", lambda *_: False)


def test_a_crash_between_the_two_renames_deletes_nothing(world, desk, no_exchange):
    crash_after(desk, Swap, "remove", lambda swap: "bob" in swap.target.parts, desk.sync)
    assert not (desk.workspaces["bob"] / SCRIPT).exists()
    assert (world.agreed(SCRIPT), world.conflicts()) == ("echo two\n", [])


def test_if_the_second_rename_fails_the_old_file_is_put_back(world, desk, no_exchange):
    with mock.patch.object(Swap, "create", side_effect=OSError(errno.EIO, "I/O error")):
        desk.step()
    assert read(desk.workspaces["bob"] / SCRIPT) == "echo one\n"
    assert (world.agreed(SCRIPT), world.conflicts()) == ("echo two\n", [])


@pytest.mark.parametrize("moment", ["remove", "create"])
@pytest.mark.parametrize("save", ["append", "rewrite"])
def test_a_save_before_either_rename_means_what_it_says(world, desk, no_exchange, monkeypatch, moment, save):
    ann, bob = (desk.workspaces[name] / "MEMORY.md" for name in ("ann", "bob"))
    start = "- lives in Lisbon\n- drinks green tea\n- cycles to work\n"
    desk.save(ann, start)
    world.settle()
    real = getattr(Swap, moment)

    def after_a_save(swap):
        if swap.target == bob:
            monkeypatch.setattr(Swap, moment, real)
            if save == "append":
                desk.append(bob, "- keeps bees\n")
            else:
                desk.save(bob, start.replace("cycles to work", "keeps bees"), by_rename=True)
        real(swap)

    monkeypatch.setattr(Swap, moment, after_a_save)
    desk.save(ann, "- has a cat\n" + start)
    kept = start if save == "append" else start.replace("- cycles to work\n", "")
    assert sorted(world.agreed("MEMORY.md").splitlines()) == sorted([*kept.splitlines(), "- has a cat", "- keeps bees"])
    assert (world.conflicts(), list(bob.parent.glob(".*.tmp"))) == ([], [])

"""The store must suit the sync clients that carry it."""

import errno
from itertools import combinations
from unittest import mock

import pytest

from onemind_daemon.disk.swap import Swap
from onemind_daemon.store import segments
from tests.support.world import files_in, read

NOTE = "MEMORY.md"


@pytest.fixture
def pair(world):
    desk = world.machine("desk", agents=[("ann", "mirror")])
    desk.save(desk.workspaces["ann"] / NOTE, "- lives in Lisbon\n")
    world.settle()
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    world.settle()
    return desk, laptop


def test_packing_never_takes_half_of_the_files_that_a_client_last_saw(world, monkeypatch):
    monkeypatch.setattr(segments, "_PACK_AT", 6)
    desk, listings = world.machine("desk", agents=[("ann", "mirror")]), []
    for number in range(120):
        desk.append(desk.workspaces["ann"] / NOTE, f"- fact {number}\n")
        desk.sync()
        listings.append(set(files_in(desk.store)))
    assert max(len(earlier - later) / len(earlier) for earlier, later in combinations(listings, 2)) < 0.5
    assert len(listings[-1]) < 35


def rename_both_sides(machine):
    """As rclone bisync does."""
    plain = machine.store / NOTE
    machine.save(plain.with_name(f"{NOTE}.conflict2"), read(plain) + "- has a cat\n")
    plain.rename(plain.with_name(f"{NOTE}.conflict1"))


def test_a_file_that_a_client_has_renamed_away_is_back_at_once(pair):
    desk, _ = pair
    rename_both_sides(desk)
    desk.step()
    assert read(desk.store / NOTE) == "- lives in Lisbon\n- has a cat\n"
    assert not list(desk.store.glob("*conflict*"))


def test_its_copies_stay_until_it_is_back(pair):
    desk, _ = pair
    rename_both_sides(desk)
    with mock.patch.object(Swap, "create", side_effect=OSError(errno.EIO, "I/O error")):
        desk.step()
    assert sorted(file.name for file in desk.store.glob(f"{NOTE}*")) == [f"{NOTE}.conflict1", f"{NOTE}.conflict2"]

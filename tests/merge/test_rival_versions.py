"""A save may have been made from another machine's version, which grew beside this one's and not out of it."""

import pytest

from tests.support.turns import Note

FILE, COPY = "memory/note.md", "memory/note.sync-conflict-20260101-000000-ABCDEFG.md"
START = "# Notes\n- Marta lives in Lisbon\n- The invoice 4711 is open\n"
CAT, BIKE, TRAM = "- Her cat is called Miso\n", "- Rui cycles to the Baixa office\n", "- Tram 28 stops at the door\n"


@pytest.fixture
def pair(world):
    desk = world.machine("desk", agents=[("ann", "mirror")])
    desk.save(desk.store / FILE, START)
    desk.sync()
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    world.settle()
    return desk, laptop


def listed(world, fate):
    return [line.text + "\n" for doubt in world.doubts(FILE) for line in getattr(doubt, fate)]


def arrives(world, machine, text, path=FILE):
    world.time += 5
    world.put(machine, path, text.encode(), int(machine.clock.now() * 1e9))
    machine.sync()


def test_a_line_that_a_phone_added_and_deleted_is_listed_if_each_machine_found_one_of_its_saves(world, pair):
    desk, laptop = pair
    arrives(world, laptop, START + CAT)
    arrives(world, desk, START + BIKE)
    assert CAT in world.agreed(FILE)
    assert listed(world, "kept") == [CAT]


def test_two_saves_of_a_phone_that_only_add_leave_no_doubt(world, pair):
    desk, laptop = pair
    arrives(world, laptop, START + CAT)
    arrives(world, desk, START + CAT + BIKE)
    assert world.agreed(FILE) == START + CAT + BIKE
    assert not world.doubts(FILE)


def test_an_older_conflict_copy_lists_the_correction_that_it_replaces(world, pair):
    desk, _ = pair
    corrected = BIKE.replace("office", "office, on Mondays and Fridays")
    arrives(world, desk, START + CAT + corrected)
    arrives(world, desk, START + CAT + BIKE, COPY)
    assert corrected in world.agreed(FILE) or corrected in listed(world, "dropped")


def test_a_restyled_line_from_a_stale_copy_stays_deleted():
    note = Note(START + CAT)
    stale = note.read("ann")
    note.save("bob", note.read("bob").replace(CAT, ""))
    assert "Miso" not in note.save("ann", stale.replace(CAT, "*" + CAT[1:]) + BIKE)


def test_a_line_that_a_phone_restyles_stands_once(world, pair):
    desk, laptop = pair
    laptop.append(laptop.workspaces["bob"] / FILE, CAT)
    laptop.sync()
    arrives(world, desk, (START + CAT).replace("- ", "* "))
    assert world.agreed(FILE).count("Miso") == 1


def test_a_stale_save_does_not_bring_back_a_line_that_was_corrected_by_one_word():
    note = Note(START, knows_opening=False)
    note.save("bob", START + CAT + BIKE)
    stale = note.read("ann")
    note.save("bob", stale.replace("Miso", "Mochi") + TRAM)
    assert "Miso" not in note.save("ann", stale.replace(BIKE, ""))


def test_a_stale_save_that_differs_both_ways_is_not_taken_for_an_undo():
    note = Note(START + CAT + BIKE)
    stale = note.read("ann")
    note.save("bob", START)
    note.save("bob", START + TRAM)
    note.read("ann")  # an indexer
    assert TRAM in note.save("ann", stale.replace(CAT, ""))

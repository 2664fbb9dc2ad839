"""One Hermes agent on two machines, each with its own list."""

import random

import pytest

from tests.features.test_hermes import entries
from tests.support.world import read


def two_hermeses(world):
    a = world.machine("a")
    ann = a.add("ann") / "MEMORY.md"
    a.save(ann, "# Memory\n\n- lives in Lisbon\n")
    first = a.add("hermes", framework="hermes") / "memories/MEMORY.md"
    b = world.machine("b")
    second = b.add("hermes", framework="hermes") / "memories/MEMORY.md"
    world.settle()
    return a, b, ann, first, second


def test_making_room_on_two_machines_is_no_conflict(world):
    a, b, _ann, first, second = two_hermeses(world)
    a.save(first, entries("has a cat", "an old errand"))
    world.settle()
    a.save(first, entries("has a cat", "allergic to nuts"))
    b.save(second, entries("has a cat", "flies to Oslo in May"))
    world.settle()
    assert not world.conflicts()


def test_a_long_entry_that_two_machines_edit_stays_hermess(world):
    a, b, ann, first, second = two_hermeses(world)
    a.save(first, "Home server:\nruns Debian 12\nlistens on port 22\nis backed up nightly")
    world.settle()
    a.swap(first, "Debian 12", "Debian 13")
    b.swap(second, "port 22", "port 2222")
    world.settle()
    assert "Debian 13" in read(first) and "2222" in read(first), read(ann)


def test_an_entry_outlives_the_deletion_of_anothers_equal_line(world):
    a, b, ann, _first, second = two_hermeses(world)
    a.swap(ann, "- lives in Lisbon\n", "")
    a.sync()
    b.save(second, "lives in Lisbon")
    world.settle()
    assert "Lisbon" in read(ann) + read(second)


@pytest.mark.parametrize("after", [("has a cat",), ("has a cat", "moved to Porto")], ids=["remove", "replace"])
def test_hermes_can_delete_an_entry_that_came_from_its_other_machine(world, after):
    a, b, _ann, first, second = two_hermeses(world)
    b.save(second, "has a cat")
    world.settle()
    a.save(first, entries(read(first), "rents a flat in Braga"))
    world.settle()
    assert "Braga" in read(second)
    b.save(second, entries(*after))
    world.settle()
    assert read(second) == entries(*after)


def listed(file):
    return list(filter(None, (read(file) or "").split("\n§\n")))


@pytest.mark.parametrize("seed", range(12))
def test_random_changes_and_lost_databases_leave_both_lists_right(world, seed):
    a, b, ann, first, second = two_hermeses(world)
    chance, alive = random.Random(seed), set()
    for number in range(22):
        (machine, file), action = chance.choice([(a, first), (b, second)]), chance.random()
        if action < 0.6:
            texts = listed(file)
            if texts and chance.random() < 0.5:
                alive.discard(texts.pop(chance.randrange(len(texts))))
            if chance.random() < 0.8:
                texts.append(chance.choice(["", "Project:\n- status: ok\n- "]) + f"fact {chance.getrandbits(30):x}")
                alive.add(texts[-1])
            machine.save(file, entries(*texts))
        elif action < 0.7:
            a.append(ann, f"- ann {number}\n")
        elif action < 0.8:
            machine.stop()
            machine.home.database.unlink()
        else:
            world.settle()
        a.sync(), b.sync()
    world.settle()
    assert set(listed(first)) == set(listed(second)) == alive
    assert read(ann).count("<!--") == len(alive)


def test_first_entries_written_at_once_end_up_under_one_heading(world):
    a, b, ann, first, second = two_hermeses(world)
    a.save(first, "has a cat")
    b.save(second, "keeps bees")
    world.settle()
    assert read(ann).count("## Noted by hermes") == 1
    a.save(first, entries(*listed(first), "allergic to nuts"))
    b.save(second, entries(*listed(second), "flies to Oslo in May"))
    world.settle()
    assert read(ann).startswith("# Memory\n\n- lives in Lisbon\n\n## Noted by hermes\n- ")
    assert (len(read(ann).splitlines()), len(listed(first)), world.conflicts()) == (9, 4, [])

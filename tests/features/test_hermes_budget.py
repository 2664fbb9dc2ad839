"""Hermes's lists have a budget, and the shared memory has none."""

import random

import pytest

from onemind_daemon.disk.door import Door
from tests.features.test_hermes import entries
from tests.features.test_hermes_on_two_machines import listed, two_hermeses
from tests.support.command import write
from tests.support.world import read


def facts(place, count=9):
    return [f"Fact {number} from {place}: " + "some detail " * 10 + "ends" for number in range(count)]


def set_budget(machine, memory, **limits):
    machine.save(memory.parent.parent / "config.yaml", f"memory: {limits}\n")


def two_full_lists(world):
    a, b, ann, first, second = two_hermeses(world)
    a.save(first, entries(*facts("the office")))
    b.save(second, entries(*facts("home")))
    world.settle()
    return a, b, ann, first, second


def test_two_lists_leave_room_to_add_and_nothing_leaves_the_shared_memory(world):
    a, _b, ann, first, second = two_full_lists(world)
    for file, place in ((first, "the office"), (second, "home")):
        assert set(facts(place)) < set(listed(file)) and len(read(file)) <= 1650
    a.save(first, entries(*listed(first)[1:], "keeps bees"))
    world.settle()
    assert (read(ann).count("Fact "), read(ann).count("keeps bees"), world.conflicts()) == (17, 1, [])


def test_hermes_may_use_its_whole_budget_and_keeps_the_room_that_it_makes(world):
    a, _b, ann, first, _second = two_full_lists(world)
    full = entries(*listed(first), "x" * (2197 - len(read(first))))
    a.save(first, full)
    world.settle()
    assert read(first) == full
    removed = sum(text.startswith("Fact") for text in listed(first)[6:])
    a.save(first, entries(*(few := listed(first)[:6])))
    world.settle()
    assert (listed(first), read(ann).count("Fact ")) == (few, 18 - removed)


def test_a_correction_takes_its_entrys_place_in_a_full_list(world):
    a, b, _ann, first, second = two_hermeses(world)
    a.save(first, "The dentist is Dr Silva in Porto")
    world.settle()
    a.save(first, entries(read(first), *facts("the office", 14)))
    world.settle()
    b.swap(second, "Silva", "Sousa")
    world.settle()
    assert "Dr Sousa" in read(first)


@pytest.mark.parametrize(("name", "key"), [("MEMORY.md", "memory_char_limit"), ("USER.md", "user_char_limit")])
def test_the_list_follows_the_budget_in_the_config(world, name, key):
    desk = world.machine("desk")
    own = desk.add("hermes", framework="hermes") / "memories" / name
    set_budget(desk, own, **{key: 5000})
    desk.save(own, entries(*facts("home", 20)))
    desk.sync()
    assert listed(own) == facts("home", 20)
    desk.save(own.parent.parent / "config.yaml", "memory: [unclosed\n")
    desk.save(own, entries(*facts("home", 21)))
    desk.sync()
    assert listed(own) == facts("home", 21)
    set_budget(desk, own, **{key: 600})
    desk.sync()
    assert listed(own) == facts("home", 21)[-3:]
    set_budget(desk, own, **{key: 5000})
    desk.sync()
    assert listed(own) == facts("home", 21)


def test_a_crash_while_the_list_is_shortened_deletes_nothing(world, monkeypatch):
    a, _b, ann, first, _second = two_full_lists(world)
    set_budget(a, first, memory_char_limit=600)
    swap = Door.swap

    def swap_and_die(*arguments):
        swap(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Door, "swap", swap_and_die)
        a.sync()
    a.stop()
    assert len(listed(first)) == 3
    a.save(first, entries(*listed(first), "keeps bees"))
    world.settle()
    assert (read(ann).count("Fact "), read(ann).count("keeps bees")) == (18, 1)


def test_an_entry_that_is_kept_back_is_never_left_out(world):
    a, _b, ann, first, _second = two_full_lists(world)
    secret = "The deploy token is ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    a.save(first, entries(secret, *listed(first)))
    world.settle()
    set_budget(a, first, memory_char_limit=300)
    world.settle()
    assert secret in listed(first) and len(read(first)) <= 300
    assert ("ghp_" in read(ann), read(ann).count("Fact ")) == (False, 18)


def test_the_briefing_has_the_entries_that_the_list_lacks(host):
    home = write(host.user / "hermes/config.yaml", "memory: {memory_char_limit: 600}\n").parent
    own = write(home / "memories/MEMORY.md", entries(*facts("home")))
    host.add("hermes", "--framework", "hermes")
    told = host.run("brief", "--agent", "hermes").stdout
    assert len(read(own)) <= 600
    assert [(fact in told) + (fact in listed(own)) for fact in facts("home")] == [1] * 9


@pytest.mark.parametrize("seed", range(4))
def test_only_what_hermes_removes_leaves_the_shared_memory(world, seed):
    a, b, ann, first, second = two_hermeses(world)
    chance, alive = random.Random(seed), set()
    for _ in range(25):
        (machine, file), action = chance.choice([(a, first), (b, second)]), chance.random()
        if action < 0.65:
            texts = listed(file)
            if texts and chance.random() < 0.3:
                alive.discard(texts.pop(chance.randrange(len(texts))))
            alive.add(new := chance.randbytes(chance.randrange(20, 60)).hex(" ", 3))
            machine.save(file, entries(*texts, new))
        elif action < 0.75:
            set_budget(machine, file, memory_char_limit=chance.choice([200, 400, 800]))
        elif action < 0.8:
            machine.stop()
            machine.home.database.unlink()
        else:
            world.settle()
        a.sync(), b.sync()
    world.settle()
    assert {line[2:].partition(" <!--")[0] for line in read(ann).splitlines() if "<!--" in line} == alive

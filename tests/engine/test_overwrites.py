"""Saves that may be older than all that their replica remembers. They stand, and list what others had written."""

import pytest

from tests.support.world import read

NOTE = "memory/car.md"
START = "# Car\n\n- the Skoda is insured with Fidelidade until March\n- winter tyres are in the cellar\n"
BOBS, ANNS, YOURS = "- the garage is run by Dona Amelia\n", "- needs new wipers\n", "- parks behind the bakery\n"


@pytest.fixture
def desk(world):
    desk = world.machine("desk")
    desk.save(desk.store / NOTE, START)
    ann, bob = desk.add("ann"), desk.add("bob")
    world.agreed(NOTE)  # which opens every copy, as far as Windows can tell
    world.time += 30 * 86_400
    return desk, ann / NOTE, bob / NOTE


def after(world, machine, file, text):
    machine.save(file, text)
    assert world.agreed(NOTE) == text
    return [f"{line.text}\n" for doubt in world.doubts(NOTE) for line in doubt.dropped]


@pytest.mark.parametrize("line", [ANNS, "- sent Fidelidade a photo of the Skoda\n"])
def test_a_note_that_is_begun_without_looking_lists_the_one_that_was_there(world, desk, line):
    machine, anns, _ = desk
    assert after(world, machine, anns, "# Car\n\n" + line) == START.splitlines(keepends=True)[2:]


@pytest.mark.parametrize(
    "text",
    [
        "# Car\n\n- winter tyres are in the cellar\n" + ANNS,
        "# Car\n\n- Skoda insured: Fidelidade. Winter tyres: cellar\n",
    ],
)
def test_a_first_save_that_shows_something_of_the_note_is_no_doubt(world, desk, text):
    machine, anns, _ = desk
    assert after(world, machine, anns, text) == []


@pytest.fixture
def grown(world, desk):
    machine, anns, bobs = desk
    for file, line in ((bobs, BOBS), (anns, ANNS)):
        machine.save(file, read(file) + line)
        world.agreed(NOTE)
    return machine, anns


def test_an_editor_that_overwrites_an_agents_save_lists_what_others_had_added_before_that(world, grown):
    assert after(world, *grown, START + YOURS) == [BOBS]


@pytest.mark.parametrize(
    "text", [START + BOBS + YOURS, START + ANNS + YOURS, START + "- needs new wipers, front and back\n", START]
)
def test_an_agent_may_take_back_its_own_line_or_build_on_it_or_merely_delete(world, grown, text):
    assert after(world, *grown, text) == []

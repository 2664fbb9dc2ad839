"""Ann and Bob each make a `report`. Ann's is to move, and Bob's machine meets both before that."""

import pytest

from onemind_daemon.history import review
from onemind_daemon.store.review_items import Answer
from tests.features.test_skill_namesakes import BUGS, SALES, make, skills_in
from tests.support.world import read

MAIN, SCRIPT = "skills/report/SKILL.md", "skills/report/run.sh"


@pytest.fixture
def made(world):
    ann = (a := world.machine("a")).add("ann")
    bob = (b := world.machine("b")).add("bob")
    world.settle()
    make(a, ann, SALES), make(b, bob, BUGS)
    return a, b, bob


def bring_ahead_of_its_journal(world, a, b, path):
    world.put(b, path, (a.store / path).read_bytes(), world.state(a, path)[0])
    b.step()
    world.time += 2


@pytest.mark.parametrize("only", ["journal", None])
def test_an_agent_is_not_shown_the_other_skill_while_that_is_yet_to_move(world, made, only):
    a, b, bob = made
    world.deliver(a, b, only)
    b.sync()
    assert skills_in(bob)["report"].items() >= BUGS.items()
    b.append(bob / SCRIPT, "echo more\n")
    world.settle()
    assert skills_in(b.store) == {"report": BUGS | {"run.sh": "echo bugs\necho more\n"}, "report-ann": SALES}


def test_the_skill_is_not_left_waiting_for_a_machine_that_has_fallen_silent(world, made):
    a, b, bob = made
    world.deliver(a, b, "journal")
    world.time += 8 * 86_400
    b.append(bob / SCRIPT, "echo more\n")
    b.sync()
    assert read(b.store / SCRIPT) == "echo bugs\necho more\n"


@pytest.mark.parametrize("has_moved", [False, True])
def test_an_edit_of_the_other_skill_s_script_goes_with_that_script(world, made, has_moved):
    a, b, _ = made
    bring_ahead_of_its_journal(world, a, b, SCRIPT)
    if has_moved:
        world.deliver(b, a, "journal")
        a.sync()
    b.append(b.store / SCRIPT, "echo more\n")  # as through a symlink
    b.sync()
    world.settle()
    assert skills_in(b.store) == {"report": BUGS, "report-ann": SALES | {"run.sh": "echo sales\necho more\n"}}
    assert not world.conflicts()


def test_a_script_is_known_by_its_content_where_it_passed_for_an_edit_of_the_other(world, made):
    a, b, bob = made
    world.time += 7200
    b.save(b.store / SCRIPT, SALES["run.sh"], by_rename=True)  # as a sync client that sets its own time brings it
    b.sync()
    b.append(bob / SCRIPT, "echo more\n")
    b.sync()
    world.settle()
    assert skills_in(a.store) == {"report": BUGS, "report-ann": SALES | {"run.sh": "echo sales\necho more\n"}}


def test_a_script_that_is_deleted_just_before_its_skill_moves_stays_deleted(world, made):
    a, b, _ = made
    world.deliver(b, a, "journal")
    (a.workspaces["ann"] / SCRIPT).unlink()
    for _ in range(8):
        world.time += 0.3
        a.step()
    world.settle()
    assert skills_in(a.store) == {"report": BUGS, "report-ann": {n: t for n, t in SALES.items() if n != "run.sh"}}


def test_a_script_that_is_later_copied_from_the_moved_skill_stays_in_both(world, made):
    _, b, bob = made
    world.settle()
    b.save(bob / SCRIPT, SALES["run.sh"])
    world.settle()
    assert skills_in(b.store) == {"report": BUGS | {"run.sh": SALES["run.sh"]}, "report-ann": SALES}


def test_a_line_of_the_other_skill_that_an_agent_took_out_is_a_doubt_there(world, made):
    a, b, bob = made
    bring_ahead_of_its_journal(world, a, b, MAIN)
    b.swap(bob / MAIN, "1. Query the shop.\n", "")
    world.settle()
    assert skills_in(b.store)["report-ann"] == SALES
    (doubt,) = world.doubts("skills/report-ann/SKILL.md")
    assert [line.text for line in doubt.kept] == ["1. Query the shop."]
    review.settle(b.engine, review.find(b.engine, doubt.save.id), Answer.AS_WRITTEN)
    world.settle()
    assert "Query" not in read(a.store / "skills/report-ann/SKILL.md")
    assert not world.doubts("skills/report-ann/SKILL.md")


@pytest.mark.parametrize("met_first", [0, 1])
def test_a_skill_moves_once_although_it_meets_two_namesakes_in_turn(world, met_first):
    machines = [world.machine(name) for name in "abc"]
    folders = [machine.add(f"agent-{machine.name}") for machine in machines]
    world.settle()
    text = "---\nname: report\ndescription: {0}\n---\nSum up the {0}.\n"
    skills = [{"SKILL.md": text.format(topic), "run.sh": f"echo {topic}\n"} for topic in ("sales", "bugs", "rain")]
    for machine, folder, files in zip(machines, folders, skills, strict=True):
        make(machine, folder, files)
    *others, last = sorted(machines, key=lambda m: min(m.engine.document(MAIN).history.records))
    for other in (others[met_first], others[1 - met_first]):
        world.deliver(other, last, "journal")
        last.sync()
    world.settle()
    assert sorted(skills_in(last.store).values(), key=str) == sorted(skills, key=str)

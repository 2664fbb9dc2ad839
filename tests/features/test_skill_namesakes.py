"""Two machines each make a skill of one name before they have heard of each other's."""

import json

import pytest

from onemind_daemon.history.choosing import all_saves, by_agent
from onemind_daemon.history.undo import Undo
from tests.support.world import files_in, read

SALES = {
    "SKILL.md": "---\nname: report\ndescription: Weekly sales figures\n---\n# Report\n\n1. Query the shop.\n",
    "run.sh": "echo sales\n",
    "LICENSE": "MIT\n",
    "config.json": '{"shop": 1}',
    "notes/how.md": "# How\n\n- sum up the week\n",
    "sales.csv": "1,2\n",
}
BUGS = {
    "SKILL.md": "---\nname: report\ndescription: 提交缺陷\n---\n# Report\n\n1. 新建一张工单。\n",
    "run.sh": "echo bugs\n",
    "LICENSE": "MIT\n",
    "config.json": '{"tracker": 1}',
    "notes/how.md": "# How\n\n- 附上截图\n",
    "labels.md": "- crash\n",
}


@pytest.fixture
def pair(world):
    (a := world.machine("a")).add("ann")
    (b := world.machine("b")).add("bob")
    world.settle()
    return a, b


def make(machine, root, files):
    for name, text in files.items():
        machine.save(root / "skills/report" / name, text)
    machine.sync()


def skills_in(root):
    """By name, as their makers wrote them."""

    def as_made(folder, name):
        return read(folder / name).replace('metadata:\n  distilled: "true"\n', "")

    return {f.name: {name: as_made(f, name) for name in files_in(f)} for f in sorted(root.glob("skills/*"))}


@pytest.mark.parametrize("with_copies", [False, True])
@pytest.mark.parametrize("first", [None, "plain", "journal"])
def test_unrelated_skills_stay_two_each_with_its_maker(world, pair, first, with_copies):
    (a, b), world.keeps_conflict_copies = pair, with_copies
    ann, bob = a.workspaces["ann"], b.workspaces["bob"]
    make(a, ann, SALES), make(b, bob, BUGS)
    world.exchange(first)
    world.settle()
    assert [skills_in(folder) for folder in (ann, bob)] == [{"report": SALES}, {"report": BUGS}]
    assert skills_in(a.store) == skills_in(b.store) == {"report": BUGS, "report-ann": SALES}
    assert (world.conflicts(), a.problems(), b.problems()) == ([], [], [])


def test_saves_that_are_found_along_with_the_other_skill_go_with_their_own(world, pair):
    made = list(zip(pair, (pair[0].workspaces["ann"], pair[1].workspaces["bob"]), (SALES, BUGS), strict=True))
    for machine, folder, files in made:
        make(machine, folder, files)
    world.exchange("journal")
    for machine, folder, _ in made:
        for name in ("SKILL.md", "run.sh"):
            machine.append(folder / "skills/report" / name, f"More from {folder.name}\n")
    world.settle()
    for _, folder, files in made:
        more = {name: f"{files[name]}More from {folder.name}\n" for name in ("SKILL.md", "run.sh")}
        assert list(skills_in(folder).values()) == [files | more]


def test_unrelated_skills_that_were_put_into_the_store_stay_two(world, pair):
    a, b = pair
    make(a, a.store, SALES), make(b, b.store, BUGS)
    world.settle()
    assert sorted(skills_in(a.store).values(), key=str) == sorted([SALES, BUGS], key=str)
    assert not world.conflicts()


@pytest.mark.parametrize("more", ["", "2. Mail the result.\n"])
def test_the_same_skill_on_both_machines_stays_one(world, pair, more):
    a, b = pair
    make(a, a.workspaces["ann"], SALES), make(b, b.workspaces["bob"], SALES | {"SKILL.md": SALES["SKILL.md"] + more})
    world.settle()
    agents = json.loads(read(a.store / "manifest.json"))["agents"]
    assert (list(skills_in(a.store)), agents["ann"]["skills"], agents["bob"]["skills"]) == (["report"],) * 3
    assert not world.conflicts()


def test_an_agent_that_made_one_on_each_machine_keeps_both(world):
    a, b = world.machine("a"), world.machine("b")
    folders = [a.add("ann"), world.settle() or b.add("ann")]
    world.settle()
    make(a, folders[0], SALES), make(b, folders[1], BUGS)
    world.settle()
    assert skills_in(folders[0]) == {"report": SALES, "report-ann": BUGS}
    assert skills_in(folders[1]) == {"report": BUGS, "report-shared": SALES}


@pytest.mark.parametrize(("agent", "other", "left"), [("ann", "bob", BUGS), ("bob", "ann", SALES)])
def test_undo_takes_back_one_of_the_two_and_leaves_the_other(world, pair, agent, other, left):
    a, b = pair
    folders = a.workspaces | b.workspaces
    make(a, folders["ann"], SALES), make(b, folders["bob"], BUGS)
    world.settle()
    saves = all_saves(a.engine)
    Undo(a.engine, saves, by_agent(a.engine, saves, agent, since=0)).carry_out()
    world.settle()
    assert [list(skills_in(root).values()) for root in (a.store, folders[other], folders[agent])] == [[left]] * 2 + [[]]


@pytest.mark.parametrize("name", ["SKILL.md", "run.sh"])
def test_a_save_just_after_its_skill_has_moved_follows_it(world, pair, name):
    (a, b), ann, bob = pair, pair[0].workspaces["ann"], pair[1].workspaces["bob"]
    make(a, ann, SALES), make(b, bob, BUGS)
    world.exchange("journal")
    while not a.engine.history.document("skills/report-ann/SKILL.md").history.records:
        world.time += 0.1
        a.step(full=False)
    a.save(file := ann / "skills/report" / name, read(file) + "Round to cents.\n")
    world.settle()
    edited = SALES | {name: SALES[name] + "Round to cents.\n"}
    assert [list(skills_in(folder).values()) for folder in (ann, bob)] == [[edited], [BUGS]]


def test_a_script_that_comes_ahead_of_its_journal_stays_with_its_own_skill(world, pair):
    (a, b), ann, bob = pair, pair[0].workspaces["ann"], pair[1].workspaces["bob"]
    make(a, ann, SALES), make(b, bob, BUGS)
    for source, target in (pair, pair[::-1]):
        world.carry(source, target, "skills/report/run.sh")
        target.sync()
    world.settle()
    assert [list(skills_in(folder).values()) for folder in (ann, bob)] == [[SALES], [BUGS]]

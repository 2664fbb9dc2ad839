"""Which file a conflict copy is of, and telling it from an honest note with such a name."""

import os
import shutil

import pytest

from onemind_daemon.disk import reading
from onemind_daemon.store.conflict_names import Copy, Suspect, lookalike, suspect
from tests.support.world import files_in, read

START = "# Thursday\n\n- the boiler was serviced\n- rang the bank about the card\n"
ANNS, BOBS = "- booked the train to Porto\n", "- the cat is called Miso\n"
NOTE = "memory/2026-12-31.md"
COPIES = [
    "memory/2026-12-31-DESKTOP-AB12CD3.md",
    "memory/2026-12-31-STUDY-PC.md",
    "memory/2026-12-31 2.md",
    "memory/2026-12-31 (Ann, in a language that we lack 2026-12-31).md",
]


@pytest.mark.parametrize(
    ("name", "original"),
    [
        ("a (conflict_on_2026-01-02).md", "a.md"),
        ("a (conflict #12_on_2026-01-02).md", "a.md"),
        ("a (conflict_on_2026-01-02_was_deleted).md", "a.md"),
        ("a.tar (conflict_on_2026-01-02).gz", "a.tar.gz"),
        ("pdf (conflict_on_2026-01-02)/Makefile (conflict_on_2026-01-02)", "pdf/Makefile"),
        (f"a{' (conflict_on_2026-01-02)' * 6}.md", "a.md"),
        ("a.md.conflict1.conflict2", "a.md"),
        ("a (Exemplaar met conflict van Jo 2026-01-02).md", "a.md"),
        ("a (Jos modstridende kopi 2026-01-02).md", "a.md"),
        ("a (與 Jo 衝突的複本 2026-01-02).md", "a.md"),
        ("a (Jo의 충돌된 사본 2026-01-02).md", "a.md"),
        ("a (Jo's conflicting copy 2026-01-02).md", "a.md"),
        ("a-pc-safeBackup-0001.md", "a.md"),
        ("x/plan-b-old-pc-safeBackup-0001.md", "x/plan-b.md"),
        ("x/plan-b-old-pc-safeBackup-0001-old-pc-safeBackup-0002.md", "x/plan-b.md"),
        ("x/plan-b-pc-safeBackup-0001.md", "x/plan-b.md"),
        ("x/plan-c-study-pc-safeBackup-0001.md", "x/plan-c.md"),
    ],
)
def test_the_original_of_a_certain_copy(name, original):
    exists = {"x/plan.md", "x/plan-b.md"}.__contains__
    assert suspect(name, ["STUDY-PC"], exists) == Suspect(Copy.CERTAIN, original)


def test_a_lookalike_is_of_the_nearest_original_that_exists():
    assert lookalike("part 1 2.md", [], {"part.md", "part 1.md"}.__contains__).original == "part 1.md"
    assert lookalike("a-pc-DESKTOP-AB12CD3-2.md", ["pc"], {"a.md"}.__contains__).original == "a.md"


@pytest.fixture
def both(world, monkeypatch):
    monkeypatch.setenv("COMPUTERNAME", "STUDY-PC")
    desk = world.machine("desk", agents=[("ann", "mirror")])
    monkeypatch.setenv("COMPUTERNAME", "TRAVEL")
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    for path in (NOTE, "MEMORY.md"):
        desk.save(desk.store / path, START)
    world.settle()
    return desk, laptop


def run(machine, seconds):
    """As a daemon that has nothing but events and timers to go by."""
    for _ in range(seconds):
        machine.step(full=False)
        machine.world.time += 1


def arrives(machine, path, text):
    machine.world.put(machine, path, text.encode(), int(machine.clock.now() * 1e9))


def clash(desk, laptop, copy, line=ANNS):
    """Both change the note. The laptop gets the desk's version as `copy`, and not yet the desk's journal."""
    for machine, agent, added in ((desk, "ann", line), (laptop, "bob", BOBS)):
        machine.append(machine.workspaces[agent] / NOTE, added)
        machine.sync()
    loser = desk.store / NOTE
    desk.world.put(laptop, copy, loser.read_bytes(), loser.stat().st_mtime_ns)


def journal_arrives(desk, laptop):
    desk.world.deliver(desk, laptop, only="journal")
    run(laptop, 20)


def notes(*machines):
    (found,) = {tuple(files_in(folder)) for machine in machines for folder in machine.replicas("memory")}
    return [f"memory/{name}" for name in found]


def notices(machine):
    return [notice.path for notice in machine.engine.reader().files.notices(machine.clock.now())]


OWN_DAY = "".join(f"- errand number {number} is done\n" for number in range(9))
"""With these, a copy shares too few lines with the original to be known by them."""


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("lag_s", [5, 60])
def test_a_copy_that_comes_before_its_proof_does_not_stay_a_note(world, both, copy, lag_s):
    desk, laptop = both
    clash(desk, laptop, copy, OWN_DAY)
    run(laptop, lag_s)
    assert (laptop.workspaces["bob"] / copy).exists() == (lag_s > 15)
    journal_arrives(desk, laptop)
    assert (notes(laptop), notices(laptop)) == ([NOTE], [])
    assert sorted(world.agreed(NOTE).splitlines()) == sorted((START + OWN_DAY + BOBS).splitlines())
    assert (notes(desk, laptop), world.conflicts()) == ([NOTE], [])


def test_nor_does_one_that_a_command_took_in_and_passed_on(world, both):
    desk, laptop = both
    clash(desk, laptop, COPIES[0], OWN_DAY)
    laptop.sync()
    laptop.stop()
    world.deliver(laptop, desk)
    desk.sync()
    assert COPIES[0] in notes(desk)
    world.settle()
    assert (notes(desk, laptop), world.conflicts()) == ([NOTE], [])


def test_the_next_copy_of_that_name_is_merged_too(world, both):
    desk, laptop = both
    clash(desk, laptop, COPIES[0], OWN_DAY)
    laptop.sync()
    world.settle()
    arrives(laptop, COPIES[0], read(laptop.store / NOTE) + ANNS)
    assert ANNS in world.agreed(NOTE)
    assert notes(desk, laptop) == [NOTE]


def test_one_that_an_agent_has_written_to_meanwhile_stays(world, both):
    desk, laptop = both
    clash(desk, laptop, COPIES[0], OWN_DAY)
    laptop.sync()
    laptop.append(laptop.workspaces["bob"] / COPIES[0], "- and one more thing\n")
    laptop.sync()
    assert world.agreed(COPIES[0]) == START + OWN_DAY + "- and one more thing\n"


@pytest.mark.parametrize("copy", COPIES)
def test_a_loser_that_already_had_everything_is_a_copy_too(world, both, copy):
    desk, laptop = both
    laptop.append(laptop.workspaces["bob"] / NOTE, BOBS)
    laptop.sync()
    world.deliver(laptop, desk, only="journal")
    desk.append(desk.workspaces["ann"] / NOTE, ANNS)
    desk.sync()
    (desk.store / NOTE).rename(desk.store / copy)
    shutil.copy2(laptop.store / NOTE, desk.store / NOTE)
    assert sorted(world.agreed(NOTE).splitlines()) == sorted((START + ANNS + BOBS).splitlines())
    assert notes(desk, laptop) == [NOTE]


def test_a_copy_from_a_windows_computer_with_no_daemon_is_known_by_its_lines(world, both):
    desk, _ = both
    arrives(desk, "memory/2026-12-31-LAPTOP-AB12CD34.md", START + ANNS)
    run(desk, 25)
    assert (notes(desk), world.agreed(NOTE)) == ([NOTE], START + ANNS)


@pytest.mark.parametrize("name", COPIES)
def test_an_agents_note_is_never_a_copy_though_it_comes_before_its_journal(world, both, name):
    desk, laptop = both
    desk.save(desk.workspaces["ann"] / name, START + ANNS)
    desk.sync()
    world.deliver(desk, laptop, only="plain")
    run(laptop, 5)
    journal_arrives(desk, laptop)
    assert (world.agreed(name), world.agreed(NOTE), notices(laptop)) == (START + ANNS, START, [])


@pytest.mark.parametrize("name", COPIES[1:])
@pytest.mark.parametrize("comes_first", [False, True])
def test_a_duplicate_stays_when_the_original_moves_on(world, both, name, comes_first):
    desk, laptop = both
    desk.append(desk.workspaces["ann"] / NOTE, ANNS)
    desk.sync()
    shutil.copy2(desk.store / NOTE, desk.store / name)
    desk.sync()
    if comes_first:
        world.carry(desk, laptop, name)
        run(laptop, 20)
    desk.append(desk.workspaces["ann"] / NOTE, BOBS)
    assert (world.agreed(name), world.agreed(NOTE)) == (START + ANNS, START + ANNS + BOBS)


@pytest.mark.parametrize(
    "name", ["memory/2026-12-31 (Bob 2026-01-02).md", "memory/2026-12-31-laptop.md", COPIES[0], "MEMORY-laptop.md"]
)
def test_an_honest_name_is_kept_and_reported_once(world, both, name):
    desk, _ = both
    arrives(desk, name, OWN_DAY)
    run(desk, 20)
    assert (notices(desk), desk.problems()) == ([name], [])
    world.time += 8 * 86_400
    desk.stop()
    desk.append(desk.store / name, ANNS)
    assert (world.agreed(NOTE), world.agreed("MEMORY.md")) == (START, START)
    assert (read(desk.store / name), notices(desk)) == (OWN_DAY + ANNS, [])


def test_a_copy_at_the_top_is_merged_when_its_proof_comes(world, both):
    desk, laptop = both
    desk.append(desk.workspaces["ann"] / "MEMORY.md", OWN_DAY)
    desk.sync()
    world.put(laptop, "MEMORY-STUDY-PC.md", (START + OWN_DAY).encode(), (desk.store / "MEMORY.md").stat().st_mtime_ns)
    run(laptop, 20)
    assert notices(laptop) == ["MEMORY-STUDY-PC.md"]
    journal_arrives(desk, laptop)
    assert (os.path.exists(laptop.store / "MEMORY-STUDY-PC.md"), notices(laptop)) == (False, [])


def test_a_lookalike_that_cannot_be_read_yet_is_judged_once_it_can(both, monkeypatch):
    desk, _ = both
    arrives(desk, COPIES[0], START + ANNS)
    with monkeypatch.context() as patch:
        open_file, not_here = reading.open_file, reading.Unreadable("it is not downloaded")
        patch.setattr(reading, "open_file", lambda path: not_here if "DESKTOP" in str(path) else open_file(path))
        run(desk, 20)
        assert [problem.path for problem in desk.problems()] == [COPIES[0]]
    run(desk, 40)
    assert (notes(desk), read(desk.store / NOTE), desk.problems()) == ([NOTE], START + ANNS, [])


def test_a_safe_backup_of_no_known_file_is_reported_until_that_is_there(world, both):
    desk, _ = both
    arrives(desk, name := "memory/plan-b-old-pc-safeBackup-0001.md", START + ANNS)
    desk.sync()
    assert ([problem.path for problem in desk.problems()], files_in(desk.workspaces["ann"] / "memory")) == (
        [name],
        ["2026-12-31.md"],
    )
    arrives(desk, "memory/plan-b.md", START)
    assert (world.agreed("memory/plan-b.md"), desk.problems()) == (START + ANNS, [])


@pytest.mark.parametrize("copy", COPIES)
def test_the_losing_machine_sees_its_file_renamed_then_the_winner_then_the_journal(world, both, copy):
    desk, laptop = both
    for machine, agent, added in ((desk, "ann", OWN_DAY), (laptop, "bob", BOBS)):
        machine.append(machine.workspaces[agent] / NOTE, added)
        machine.sync()
    desk.events |= {desk.store / NOTE, (desk.store / NOTE).rename(desk.store / copy)}
    run(desk, 2)
    world.put(desk, NOTE, (laptop.store / NOTE).read_bytes(), (laptop.store / NOTE).stat().st_mtime_ns)
    run(desk, 2)
    journal_arrives(laptop, desk)
    assert notes(desk) == [NOTE]
    assert sorted(world.agreed(NOTE).splitlines()) == sorted((START + OWN_DAY + BOBS).splitlines())


@pytest.mark.parametrize("name", COPIES)
def test_a_note_that_is_renamed_to_such_a_name_keeps_it(world, both, name):
    desk, laptop = both
    desk.events |= {desk.store / NOTE, (desk.store / NOTE).rename(desk.store / name)}
    run(desk, 40)
    assert (world.agreed(name), notes(desk, laptop), notices(desk)) == (START, [name], [])


@pytest.mark.parametrize("name", COPIES[2:])
def test_a_backup_stays_though_the_original_was_edited_before_the_daemon_looked(world, both, name):
    desk, _ = both
    shutil.copy2(desk.store / NOTE, desk.store / name)
    desk.append(desk.store / NOTE, ANNS)
    assert (world.agreed(name), world.agreed(NOTE)) == (START, START + ANNS)

"""Settling conflicts, and sync clients' conflict copies."""

import os
import shutil
import sys

import pytest

from onemind_daemon.history import resolve
from tests.support.command import Pair, write, write_skill
from tests.support.world import files_in, read

START = "# Memory\n\n- lives in Lisbon\n- drinks green tea every morning\n"
PORTO, FARO = START.replace("Lisbon", "Porto"), START.replace("Lisbon", "Faro")
SCRIPT = "memory/backup.sh"


@pytest.fixture
def pair(hosts):
    return Pair(hosts, {"MEMORY.md": START, SCRIPT: "echo one\n"})


def disagree(pair, path, at_desk, at_laptop):
    for folder, text in ((pair.ann, at_desk), (pair.bob, at_laptop)):
        (folder / path).unlink() if text is None else write(folder / path, text)
    assert "<<<" not in pair.agreed(path)
    (conflict,) = pair.conflicts()
    return conflict


KINDS = {
    "edit": ("MEMORY.md", PORTO, FARO),
    "delete": ("MEMORY.md", None, FARO),
    "binary": (SCRIPT, "echo desk\n", "echo laptop\0\n"),
    "delete whole": (SCRIPT, "echo desk\n", None),
    "edit key": ("MEMORY.md", f"---\nmood: calm\n---\n{START}", f"---\nmood: wild\n---\n{START}"),
}


@pytest.mark.parametrize("keep", ["desk", "laptop/bob"])
@pytest.mark.parametrize("kind", KINDS)
def test_resolved_on_one_machine_it_is_closed_on_all(pair, kind, keep):
    path, at_desk, at_laptop = KINDS[kind]
    conflict = disagree(pair, path, at_desk, at_laptop)
    assert conflict["kind"] == kind.split()[0]
    pair.laptop.run("resolve", conflict["id"], "--keep", keep)
    wanted = at_desk if keep == "desk" else at_laptop
    assert read(pair.bob / path) == wanted
    assert (pair.agreed(path), pair.conflicts()) == (wanted, [])


@pytest.mark.parametrize("kind", KINDS)
def test_opposite_resolutions_converge_and_keep_text(pair, kind):
    path, at_desk, at_laptop = KINDS[kind]
    conflict = disagree(pair, path, at_desk, at_laptop)
    pair.desk.run("resolve", conflict["id"], "--keep", "desk")
    pair.laptop.run("resolve", conflict["id"], "--keep", "laptop")
    merged = pair.agreed(path)
    assert (
        set(merged.splitlines()) == set((PORTO + FARO).splitlines())
        if kind == "edit"
        else merged in {at_desk, at_laptop} - {None}
    )
    assert not pair.conflicts()


def test_keeping_both_lines(pair):
    pair.desk.run("resolve", disagree(pair, *KINDS["edit"])["id"][:6], "--keep", "both")
    assert all(town in pair.agreed("MEMORY.md") for town in ("Porto", "Faro"))
    assert not pair.conflicts()


def test_keeping_both_scripts_puts_one_beside_the_other(pair):
    disagree(pair, *KINDS["binary"])
    pair.desk.run("resolve", "--keep", "both")
    assert {pair.agreed(SCRIPT), pair.agreed("memory/backup.other.sh")} == set(KINDS["binary"][1:])


def test_a_wrong_choice_is_refused_with_the_options(pair):
    conflict = disagree(pair, *KINDS["edit key"])
    assert "desk/ann" in pair.desk.refused("resolve", "--keep", "nowhere")
    assert "Only one" in pair.desk.refused("resolve", "--keep", "both")
    assert "no single" in pair.desk.refused("resolve", "zzz", "--keep", "desk")
    assert f"onemind resolve {conflict['id']} --keep" in pair.desk.run("resolve", expect=1).stdout


def test_at_a_terminal_the_sides_stand_next_to_each_other(pair):
    sides = disagree(pair, *KINDS["edit"])["sides"]
    shown = pair.desk.at_a_terminal("resolve", keys="2\n").splitlines()
    assert any("desk/ann, just now" in line and "laptop/bob, just now" in line for line in shown)
    assert any("Porto" in line and "Faro" in line for line in shown)
    assert pair.agreed("MEMORY.md") == (PORTO if sides[1]["machine"] == "desk" else FARO)


def test_an_editor_can_write_a_third_answer(pair, tmp_path):
    disagree(pair, *KINDS["edit"])
    third = START.replace("Lisbon", "Porto in winter, Faro in summer")
    editor = write(tmp_path / "editor.py", f"import sys; open(sys.argv[1], 'w').write({third!r})")
    assert "Resolved" in pair.desk.at_a_terminal("resolve", keys="edit\n", EDITOR=f"{sys.executable} {editor}")
    assert (pair.agreed("MEMORY.md"), pair.conflicts()) == (third, [])


def test_an_editors_text_is_kept_if_the_conflict_was_settled_meanwhile(pair, tmp_path):
    disagree(pair, *KINDS["edit"])
    settling = [*pair.desk.command, "resolve", "--keep", "desk"]
    script = f"import subprocess, sys; subprocess.run({settling!r}); open(sys.argv[1], 'w').write('- my answer')"
    editor = write(tmp_path / "editor.py", script)
    shown = pair.desk.at_a_terminal("resolve", keys="edit\n", EDITOR=f"{sys.executable} {editor}")
    (copy,) = pair.desk.home.glob("originals/rescued/*")
    assert (read(copy), f"Your text is in {copy}" in shown) == ("- my answer", True)


COPIES = [
    "MEMORY.sync-conflict-20260102-030405-ABCDEFG.md",
    "MEMORY (Desk's conflicted copy 2026-01-02).md",
    "MEMORY (Desk's conflicted copy 2026-01-02 (1)).md",
    "MEMORY (In Konflikt stehende Kopie von Desk 2026-01-02).md",
    "MEMORY (Copia conflictiva de Desk 2026-01-02).md",
    "MEMORY (Copie de Desk en conflit 2026-01-02).md",
    "MEMORY (Desk 的冲突副本 2026-01-02).md",
    "MEMORY (Desk の競合コピー 2026-01-02).md",
    "MEMORY (Copia in conflitto di Desk 2026-01-02).md",
    "MEMORY (Cópia em conflito de Desk 2026-01-02 1).md",
    "MEMORY (Конфликтующая копия с компьютера DESK 2026-01-02).md",
    "MEMORY (Desk, in a language that we lack 2026-01-02).md",
    "MEMORY (conflicted copy 2026-01-02 030405).md",
    "MEMORY (conflict_on_2026-01-02).md",
    "MEMORY_conflict-20260102-030405.md",
    "MEMORY_DESK_Jan-03-0901-2026_Conflict_1.md",
    "MEMORY (SFConflict me@example.test 2026-01-02-03-04-05).md",
    "MEMORY [Conflict].md",
    "MEMORY.md.conflict1",
    "MEMORY.md..path2",
    "MEMORY-NSConflict-user-mac.md",
    "MEMORY-冲突-user_Win10.md",
    "MEMORY-desk-safeBackup-0001.md",
    "MEMORY-ann-thinkpad-safeBackup-0001.md",
    "MEMORY-DESKTOP-AB12CD3.md",
    "MEMORY-DESK.md",
    "MEMORY-desk-2.md",
    "MEMORY 2.md",
    "MEMORY (1).md",
]


@pytest.mark.parametrize("name", COPIES)
def test_a_conflict_copy_is_merged_kept_in_history_and_removed(pair, name):
    write(pair.desk.store / name, START + "- has a cat called Miso\n")
    pair.deliver()
    assert pair.agreed("MEMORY.md") == START + "- has a cat called Miso\n"
    assert not [folder for folder in (pair.desk.store, pair.laptop.store, pair.bob) if (folder / name).exists()]
    assert pair.laptop.json("log", "MEMORY.md")[0]["added"] == 1


def test_rclone_renames_both_sides_and_that_deletes_nothing(pair):
    (pair.desk.store / "MEMORY.md").unlink()
    for number, line in enumerate(("- has a cat called Miso\n", "- cycles to the office\n"), 1):
        write(pair.desk.store / f"MEMORY.md.conflict{number}", START + line)
    assert all(part in pair.agreed("MEMORY.md") for part in (START, "Miso", "cycles"))
    assert not pair.conflicts()


def test_a_copy_of_a_script_becomes_a_conflict(pair):
    write(pair.desk.store / "memory/backup.sync-conflict-20260102-030405-ABCDEFG.sh", "echo two\n")
    pair.settle()
    assert files_in(pair.bob / "memory") == files_in(pair.laptop.store / "memory") == ["backup.sh"]
    assert {side["text"] for side in pair.conflicts()[0]["sides"]} == {"echo one\n", "echo two\n"}


def test_a_copy_of_a_folder_is_merged_into_it(pair):
    original = write_skill(pair.laptop.store, "pdf")
    pair.settle()
    copy = shutil.copytree(original.parent, pair.desk.store / "skills/pdf (Desk's conflicted copy 2026-01-02)")
    write(copy / "SKILL.md", text := read(original) + "Also split pages.\n")
    write(copy / "scripts/split.py", "print()\n")
    pair.settle()
    assert (os.listdir(pair.laptop.store / "skills"), read(original)) == (["pdf"], text)
    assert files_in(original.parent) == ["SKILL.md", "scripts/split.py"]


@pytest.mark.parametrize(
    "name", ["notes 2.md", "notes (1).md", "notes-desk.md", "clients (dossiers en conflit).md", "团队-冲突-处理.md"]
)
def test_a_name_that_may_be_honest_is_taken_only_on_evidence(host, name):
    write(host.store / "memory/notes.md", START)
    ann = host.add("ann")
    write(host.store / "memory" / name, START + "- a variant of the other note\n")
    host.run("sync")
    assert (files_in(ann / "memory"), read(ann / "memory/notes.md")) == (sorted([name, "notes.md"]), START)


def test_a_numbered_copy_that_a_machine_once_wrote_is_evidence(host):
    write(host.add("ann") / "memory/notes.md", START)
    host.run("sync")
    loser = shutil.copy2(host.store / "memory/notes.md", host.user)
    write(host.user / "ann/memory/notes.md", PORTO)
    host.run("sync")
    shutil.copy2(loser, host.store / "memory/notes 2.md")
    host.run("sync")
    assert (files_in(host.store / "memory"), read(host.store / "memory/notes.md")) == (["notes.md"], PORTO)


@pytest.mark.parametrize(
    "name",
    [
        "memory/notes (Case Conflict).md",
        "memory/notes (case clash from 2026-01-02 030405).md",
        "memory/notes_DESK_Jan-03-0901-2026_CaseConflict_1.md",
        "memory/notes.Conflict.md",
        "memory/notes.Conflict1.md",
        "skills/pdf (conflicted copy)/SKILL.md",
    ],
)
def test_case_clashes_and_resilios_copies_are_reported_and_left_alone(host, name):
    write(host.store / "memory/notes.md", START)
    ann = host.add("ann")
    write(host.store / name, PORTO)
    host.run("sync", expect=1)
    assert name in host.problems()
    assert (read(host.store / name), files_in(ann), read(ann / "memory/notes.md")) == (
        PORTO,
        ["memory/notes.md"],
        START,
    )


def test_a_merge_that_crosses_the_verdict_with_its_time_unset_doubles_nothing(world):
    """Syncthing renames a file into place before it sets its time."""
    a = world.machine("a")
    a.save(a.store / "MEMORY.md", START)
    ann = a.add("ann") / "MEMORY.md"
    b = world.machine("b")
    bob = b.add("bob") / "MEMORY.md"
    world.settle()
    a.swap(ann, "Lisbon", "Porto"), b.swap(bob, "Lisbon", "Faro")
    a.sync(), b.sync()
    world.exchange(only="journal")
    a.sync(), b.sync()
    (conflict,) = a.conflicts()
    resolve.resolve(a.engine, conflict, resolve.choose(conflict, "b"))
    world.deliver(b, a, only="journal")
    world.time += 5
    world.put(a, "MEMORY.md", (b.store / "MEMORY.md").read_bytes(), int(a.clock.now() * 1e9))
    assert world.agreed("MEMORY.md") == START.replace("Lisbon", "Faro")


@pytest.mark.parametrize("path", ["MEMORY.md", "memory/run.sh"])
def test_a_late_file_that_is_found_before_its_time_is_set_does_not_undo_the_verdict(world, path):
    a = world.machine("a")
    a.save(a.store / path, START)
    ann, b = a.add("ann") / path, world.machine("b")
    bob = b.add("bob") / path
    world.settle()
    world.time += 0.25
    b.append(bob, "- shows that the client keeps times\n"), b.sync(), world.settle()
    a.swap(ann, "Lisbon", "Porto"), b.swap(bob, "Lisbon", "Faro")
    a.sync(), b.sync(), world.exchange(only="journal"), a.sync(), b.sync()
    late, its_time = (b.store / path).read_bytes(), (b.store / path).stat().st_mtime_ns
    (conflict,) = a.conflicts()
    losers = (n for n, side in enumerate(conflict.sides) if (side.machine == "a") != (b"Porto" in late))
    resolve.resolve(a.engine, conflict, [next(losers)])
    wanted = read(ann)
    world.deliver(b, a, only="journal")
    world.time += 10
    world.put(a, path, late, int(a.clock.now() * 1e9))
    a.step()
    os.utime(a.store / path, ns=(its_time, its_time))
    assert world.agreed(path) == wanted != late.decode()


def test_two_winners_of_different_verdicts_are_a_conflict_again(world):
    machines = [world.machine(name, agents=[(f"at-{name}", "mirror")]) for name in "abc"]
    a, b, c = machines
    a.save(a.store / "MEMORY.md", START)
    a.sync()
    world.settle()
    for machine, town in zip(machines, ("Braga", "Porto", "Faro"), strict=True):
        machine.swap(machine.workspaces[f"at-{machine.name}"] / "MEMORY.md", "Lisbon", town)
        machine.sync()
    for machine in (b, c):
        world.deliver(a, machine, only="journal")
        machine.sync()
        (conflict,) = machine.conflicts()
        resolve.resolve(machine.engine, conflict, [[side.machine for side in conflict.sides].index(machine.name)])
    assert "Braga" not in world.agreed("MEMORY.md")
    (conflict,) = world.conflicts()
    assert {side.machine for side in conflict.sides} == {"b", "c"}

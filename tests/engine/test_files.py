"""Files being created, deleted, renamed and saved in odd ways; links breaking and healing."""

import os
import shutil

import pytest

from onemind_daemon.disk import reading, system
from onemind_daemon.disk.reading import OpenFile
from onemind_daemon.errors import silent
from onemind_daemon.sync.observe.late_writes import LateWrites
from tests.support.world import files_in, read

NOTE, SCRIPT = "memory/plans.md", "memory/tools/backup.sh"
TEXT = "# Plans\n\n- visit the lighthouse in spring\n- repaint the garden fence\n"


@pytest.fixture(params=["mirror", "hardlink", "symlink"])
def pair(request, world):
    a = world.machine("a")
    a.save(a.store / NOTE, TEXT)
    a.save(a.store / SCRIPT, "echo one\n")
    ann = a.add("ann", request.param)
    b = world.machine("b")
    bob = b.add("bob", request.param)
    world.settle()
    return a, ann, b, bob


def test_creation_deletion_and_renaming_travel(world, pair):
    a, ann, b, bob = pair
    a.save(ann / "memory/新/照片.bin", b"\x00\xff" * 200_000)
    (ann / NOTE).rename(ann / "memory/later.md")
    (bob / SCRIPT).unlink()
    world.settle()
    for folder in (a.store, ann, b.store, bob):
        assert files_in(folder / "memory") == ["later.md", "新/照片.bin"]
        assert read(folder / "memory/later.md") == TEXT
        assert (folder / "memory/新/照片.bin").read_bytes() == b"\x00\xff" * 200_000
    assert not world.conflicts()


def test_the_executable_bit_travels_both_ways(world, pair):
    a, ann, b, bob = pair
    for folder, mode in ((ann, 0o755), (bob, 0o644)):
        (folder / SCRIPT).chmod(mode)
        world.settle()
        assert {replica.stat().st_mode & 0o100 for replica in a.replicas(SCRIPT) + b.replicas(SCRIPT)} == {mode & 0o100}


def test_a_new_script_arrives_executable(world, pair):
    a, ann, _, bob = pair
    a.save(ann / "memory/run.sh", "echo hello\n")
    (ann / "memory/run.sh").chmod(0o755)
    world.settle()
    assert os.access(bob / "memory/run.sh", os.X_OK)


@pytest.mark.parametrize(("path", "content"), [(NOTE, TEXT), (SCRIPT, "echo one\n")])
def test_a_deleted_file_can_be_made_again(world, pair, path, content):
    _, ann, b, bob = pair
    (ann / path).unlink()
    assert world.agreed(path) is None
    b.save(bob / path, content)
    assert world.agreed(path) == content
    assert not world.conflicts()


@pytest.mark.parametrize("path", [NOTE, SCRIPT])
@pytest.mark.parametrize("deletion_arrives_first", [False, True])
def test_an_edit_outlives_a_deletion_and_is_a_conflict(world, pair, path, deletion_arrives_first):
    a, ann, b, bob = pair
    edited = read(bob / path) + "# one more thing to remember\n"
    (ann / path).unlink()
    b.save(bob / path, edited, by_rename=True)
    if deletion_arrives_first:
        a.sync()
        world.deliver(a, b, only="journal")
    assert world.agreed(path) == edited
    assert [conflict.kind for conflict in world.conflicts()] == ["delete"]


def test_two_versions_of_a_script_are_never_blended(world, pair):
    a, ann, b, bob = pair
    a.save(ann / SCRIPT, "echo one\necho from a\n")
    b.save(bob / SCRIPT, "echo from b\necho one\n")
    assert world.agreed(SCRIPT) in ("echo one\necho from a\n", "echo from b\necho one\n")
    (conflict,) = world.conflicts()
    assert conflict.kind == "binary"
    assert {side.text for side in conflict.sides} == {"echo one\necho from a\n", "echo from b\necho one\n"}


def test_a_script_that_arrives_ahead_of_its_journal_is_no_conflict(world, pair):
    a, ann, b, _ = pair
    for text in ("echo two\n", "echo three\n"):
        a.save(ann / SCRIPT, text)
        a.sync()
        world.deliver(a, b, only="plain")
        b.sync()
    assert world.agreed(SCRIPT) == "echo three\n"
    assert not world.conflicts()


def write_out_late(world, pair):
    """b has a's first change from the journal, and writes it to its store just as a has made a second one."""
    a, ann, b, _ = pair
    a.save(ann / SCRIPT, "echo two\n")
    a.sync()
    world.deliver(a, b, only="journal")
    a.save(ann / SCRIPT, "echo three\n")
    a.sync()
    b.sync()


def test_an_old_script_that_arrives_ahead_of_its_journal_undoes_nothing(world, pair):
    a, _, b, _ = pair
    write_out_late(world, pair)
    world.deliver(b, a, only="plain")
    a.sync()
    assert read(a.store / SCRIPT) == "echo two\n"  # so far it looks like someone's undo
    assert world.agreed(SCRIPT) == "echo three\n"
    assert not world.conflicts()


def test_a_script_saved_over_a_link_is_no_echo_of_its_own_sighting(world, pair):
    a, ann, b, _ = pair
    for text in ("echo two\n", "echo three\n", "echo four\n"):
        a.save(ann / SCRIPT, text, by_rename=True)
        a.sync()
    world.deliver(a, b, only="plain")
    b.sync()
    assert world.agreed(SCRIPT) == "echo four\n"
    assert not world.conflicts()


@pytest.mark.parametrize("pair", ["hardlink"], indirect=True)
def test_a_script_that_was_seen_before_its_own_daemon_looked_replaces_only_what_its_writer_had(world, pair):
    a, ann, b, bob = pair
    b.save(bob / SCRIPT, "echo from b\n")
    b.sync()
    a.save(ann / SCRIPT, "echo from a\n")
    world.deliver(a, b, only="plain")
    b.sync()
    b.save(bob / SCRIPT, "echo from a, and more\n")
    b.sync()
    world.deliver(b, a)
    world.settle()
    (conflict,) = world.conflicts()
    assert {side.text for side in conflict.sides} == {"echo from b\n", "echo from a, and more\n"}


def test_a_conflict_copy_of_a_script_is_no_rival_once_the_journal_explains_it(world, pair):
    a, ann, b, _ = pair
    a.save(ann / SCRIPT, "echo two\n")
    a.sync()
    b.save(b.store / "memory/tools/backup.sync-conflict-20260101-000000-ABCDEFG.sh", "echo one\n")
    world.deliver(a, b, only="plain")
    b.sync()
    assert [conflict.kind for conflict in b.conflicts()] == ["binary"]
    assert world.agreed(SCRIPT) == "echo two\n"
    assert not world.conflicts()


def test_a_script_that_two_machines_flip_both_ways_is_a_conflict(world, pair):
    a, ann, b, bob = pair
    for device, text in ((a, "echo on\n"), (b, "echo off\n")):
        device.save(device.store / SCRIPT, text, by_rename=True)
        device.sync()
    for device, folder, text in ((a, ann, "echo off\n"), (b, bob, "echo on\n")):
        device.save(folder / SCRIPT, text)
        device.sync()
    assert world.agreed(SCRIPT) in ("echo on\n", "echo off\n")
    (conflict,) = world.conflicts()
    assert {side.text for side in conflict.sides} >= {"echo on\n", "echo off\n"}


def test_deleting_a_note_spares_what_only_its_machine_had_heard_of(world):
    a = world.machine("a")
    a.save(a.store / NOTE, TEXT)
    ann, b = a.add("ann"), world.machine("b")
    bob = b.add("bob")
    world.settle()
    b.append(bob / NOTE, "- book the ferry to the island\n")
    b.sync()
    a.append(ann / NOTE, "- a first thought\n")
    a.sync()
    a.append(ann / NOTE, "- a second thought, soon dropped\n")
    (ann / NOTE).unlink()
    world.deliver(b, a, only="journal")
    a.sync()
    assert "ferry" in world.agreed(NOTE)
    assert [conflict.kind for conflict in world.conflicts()] == ["delete"]


@pytest.mark.parametrize("path", [NOTE, SCRIPT])
def test_a_beaten_deletion_that_still_reaches_the_store_is_not_a_second_one(world, pair, path):
    a, ann, b, bob = pair
    edited = read(bob / path) + "# one more thing to remember\n"
    (ann / path).unlink()
    a.sync()
    b.save(bob / path, edited, by_rename=True)
    world.deliver(a, b, only="journal")
    b.sync()
    (b.store / path).unlink()
    assert world.agreed(path) == edited
    assert [conflict.kind for conflict in world.conflicts()] == ["delete"]


def test_a_note_that_was_seen_early_elsewhere_stays_deleted(world, pair):
    a, ann, b, _ = pair
    (ann / NOTE).chmod(0o755)  # one more record, so that b's sighting is the earlier by the logical clock
    a.sync()
    a.append(ann / NOTE, "- book the ferry to the island\n")
    a.sync()
    world.deliver(a, b, only="plain")
    b.sync()
    (ann / NOTE).unlink()
    assert world.agreed(NOTE) is None
    assert not world.conflicts()


def test_a_script_can_be_changed_back(world, pair):
    a, ann, b, _ = pair
    a.save(ann / SCRIPT, "echo two\n")
    world.settle()
    b.save(b.store / SCRIPT, "echo one\n", by_rename=True)
    assert world.agreed(SCRIPT) == "echo one\n"


@pytest.mark.parametrize("attach", ["hardlink", "symlink"])
def test_a_link_is_repaired_after_its_edit_was_captured(world, attach):
    a = world.machine("a")
    a.save(a.store / NOTE, TEXT)
    link = a.add("ann", attach) / NOTE
    a.save(link, TEXT + "- saved by an editor that renames\n", by_rename=True)
    a.save(a.store / NOTE, "- brought by the sync client\n" + TEXT, by_rename=True)
    a.sync()
    assert read(link) == f"- brought by the sync client\n{TEXT}- saved by an editor that renames\n"
    assert link.samefile(a.store / NOTE)
    assert link.is_symlink() == (attach == "symlink")


def test_changing_to_mirrors_breaks_the_links(world, pair):
    a, ann, *_ = pair
    a.add("ann", "mirror")
    assert not (ann / NOTE).samefile(a.store / NOTE)
    assert read(ann / NOTE) == TEXT


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_slow_writer_may_finish_after_its_file_was_replaced(world, pair, monkeypatch, can_exchange):
    a, ann, b, bob = pair
    if not can_exchange:
        monkeypatch.setattr(system, "exchange", lambda *_: False)
    monkeypatch.setattr(system, "open_for_writing_elsewhere", lambda _: False)  # as on macOS, which cannot tell
    with open(ann / NOTE, "a") as slow:
        b.save(bob / NOTE, "- written elsewhere meanwhile\n" + TEXT)
        b.sync()
        world.deliver(b, a)
        a.sync()
        assert "elsewhere" in read(ann / NOTE)
        slow.write("- written slowly, into the old file\n")
    assert world.agreed(NOTE) == f"- written elsewhere meanwhile\n{TEXT}- written slowly, into the old file\n"


def test_a_save_that_lands_during_the_swap_is_kept(world, monkeypatch):
    a = world.machine("a")
    a.save(a.store / NOTE, TEXT)
    mirror, exchange = a.add("ann") / NOTE, system.exchange

    def save_first(one, other):
        monkeypatch.undo()
        a.save(mirror, TEXT + "- at the very last moment\n", by_rename=True)
        return exchange(one, other)

    a.save(a.store / NOTE, "- typed into the store\n" + TEXT)
    monkeypatch.setattr(system, "exchange", save_first)
    assert world.agreed(NOTE) == f"- typed into the store\n{TEXT}- at the very last moment\n"


SAVED_AS = {
    "BOM": lambda text: b"\xef\xbb\xbf" + text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("style", SAVED_AS)
def test_how_a_file_is_saved_changes_nothing(world, style):
    a = world.machine("a")
    a.save(a.store / NOTE, TEXT)
    ann, bob = a.add("ann"), a.add("bob")
    a.save(ann / NOTE, SAVED_AS[style](TEXT + "- one new line of text\n"))
    a.save(bob / NOTE, "- another, at the top\n" + TEXT)
    a.sync()
    merged = f"- another, at the top\n{TEXT}- one new line of text\n"
    assert read(bob / NOTE) == read(a.store / NOTE) == merged
    assert (ann / NOTE).read_bytes() == (merged.encode() if style == "no final newline" else SAVED_AS[style](merged))


@pytest.mark.parametrize("fault", ["refused", "fifo", "folder", "link elsewhere"])
def test_an_unreadable_file_is_neither_empty_nor_deleted_and_stops_no_other(world, monkeypatch, fault):
    a = world.machine("a")
    a.save(a.store / NOTE, TEXT)
    ann, bob = a.add("ann"), a.add("bob")
    a.stop()
    (ann / NOTE).unlink()
    a.save(outside := world.root / "outside.md", "private\n")
    make = {"fifo": os.mkfifo, "folder": os.mkdir, "link elsewhere": lambda path: path.symlink_to(outside)}
    make.get(fault, lambda path: a.save(path, TEXT))(ann / NOTE)
    opens = OpenFile.__init__

    def refuse(pin, path, status):  # file modes do not stop root, who runs CI
        if path == ann / NOTE and fault == "refused":
            raise PermissionError(13, "Permission denied")
        opens(pin, path, status)

    monkeypatch.setattr(OpenFile, "__init__", refuse)
    a.save(ann / "MEMORY.md", "- still travels\n")
    a.sync()
    assert (read(bob / NOTE), read(bob / "MEMORY.md"), read(outside)) == (TEXT, "- still travels\n", "private\n")
    assert [problem.path for problem in a.problems()] == [str(ann / NOTE)]


@pytest.mark.parametrize(
    "name", ["plans.sync-conflict-20260102-030405-ABCDEFG.md", "plans (Desk's conflicted copy 2026-01-02).md"]
)
def test_a_conflict_copy_is_merged_in_and_removed(world, pair, name):
    a, _, _, bob = pair
    a.save(a.store / "memory" / name, TEXT.replace("- repaint the garden fence", "- buy a new kettle"))
    assert sorted(world.agreed(NOTE).splitlines()) == sorted([*TEXT.splitlines(), "- buy a new kettle"])
    assert files_in(a.store / "memory") == files_in(bob / "memory") == ["plans.md", "tools/backup.sh"]


@pytest.mark.parametrize("left_behind", ["nothing", "an empty mount point"])
def test_a_store_that_vanishes_and_returns_in_part(world, left_behind):
    a = world.machine("a")
    a.save(a.store / NOTE, TEXT)
    a.save(a.store / SCRIPT, "echo one\n")
    ann, bob = a.add("ann"), a.add("bob")
    away = a.store.rename(world.root / "away")
    if left_behind != "nothing":
        a.store.mkdir()
    a.append(ann / NOTE, "- written while it was away\n")
    a.sync()
    assert "away" in read(bob / NOTE)
    assert "missing" in a.problems()[0].message
    assert not a.store.exists() or not os.listdir(a.store)

    (away / SCRIPT).unlink()
    away.replace(a.store)
    assert world.agreed(NOTE) == TEXT + "- written while it was away\n"
    assert world.agreed(SCRIPT) == "echo one\n"
    assert not a.problems()


def test_a_workspace_that_vanishes_deletes_nothing(world, pair):
    a, ann, _, bob = pair
    shutil.rmtree(ann)
    for _ in ("gone", "an empty mount point"):
        world.settle()
        assert read(bob / NOTE) == TEXT
        assert [problem.path for problem in a.problems()] == [str(ann)]
        ann.mkdir(exist_ok=True)
    assert not os.listdir(ann)


@pytest.mark.parametrize("fault", ["deleted", "garbage"])
def test_a_lost_database_is_rebuilt_from_the_store(world, pair, fault):
    a, ann, b, bob = pair
    b.swap(bob / NOTE, "- repaint the garden fence\n", "")
    b.sync()
    world.deliver(b, a)
    a.stop()
    a.home.database.unlink() if fault == "deleted" else a.home.database.write_bytes(b"garbage" * 1000)
    a.save(ann / "MEMORY.md", "- written with no database\n")
    assert world.agreed(NOTE) == TEXT.replace("- repaint the garden fence\n", "")
    assert world.agreed("MEMORY.md") == "- written with no database\n"
    assert not world.conflicts()
    assert not a.problems()


@pytest.mark.parametrize("fault", ["missing", "truncated"])
def test_a_machine_publishes_its_damaged_journal_again(world, fault):
    a = world.machine("a")
    a.save(a.add("ann") / NOTE, TEXT)
    a.sync()
    for segment in a.store.rglob("*.jsonl"):
        segment.unlink() if fault == "missing" else segment.write_bytes(segment.read_bytes()[:40])
    a.sync()
    b = world.machine("b", store=world.root / "journal only")
    world.deliver(a, b, only="journal")
    assert read(b.add("bob") / NOTE) == TEXT


def test_nothing_in_the_journal_can_name_a_path_outside(world):
    a = world.machine("a")
    ann = a.add("ann")
    paths = [
        "../escaped.txt",
        "memory/../../escaped.txt",
        str(world.root / "escaped.txt"),
        "agent.json",
        "memory/.git/x",
    ]
    lines = [f'{{"id":"{n}","kind":"edit","path":"{path}","digest":"d","text":"x"}}\n' for n, path in enumerate(paths)]
    a.save(a.store / "_onemind/machines/other/journal/1-a.jsonl", "".join(lines))
    a.sync()
    assert not list(world.root.rglob("escaped.txt"))
    assert files_in(ann) == []


def test_a_write_between_two_looks_deletes_nothing_that_only_a_broken_link_held(world, monkeypatch):
    a = world.machine("a")
    a.save(plain := a.store / NOTE, TEXT)
    hard, soft = a.add("ann", "hardlink") / NOTE, a.add("bob", "symlink") / NOTE
    world.machine("b")
    world.settle()
    a.save(plain, TEXT + "- a first change, so that it is looked at\n")
    pin = reading.open_file

    def write_first(path):
        if path == soft:
            monkeypatch.undo()
            a.append(hard, "- appended through the hard link\n")
            a.save(soft, read(soft) + "- saved over the symlink just after\n", by_rename=True)
        return pin(path)

    monkeypatch.setattr(reading, "open_file", write_first)
    a.step()
    assert [world.agreed(NOTE).count(part) for part in ("first change", "hard link", "symlink")] == [1, 1, 1]


def test_a_displaced_save_stays_on_disk_if_inspecting_it_fails(world, monkeypatch):
    a = world.machine("a")
    a.save(a.store / NOTE, TEXT)
    mirror, exchange = a.add("ann") / NOTE, system.exchange

    def fail(*_):
        raise OSError(5, "Input/output error")

    def save_first(one, other):
        a.save(mirror, TEXT + "- at the very last moment\n", by_rename=True)
        monkeypatch.setattr(LateWrites, "read_displaced", fail)
        return exchange(one, other)

    a.save(a.store / NOTE, "- typed into the store\n" + TEXT)
    monkeypatch.setattr(system, "exchange", save_first)
    monkeypatch.setattr(a.engine._context, "log", silent)
    a.step()
    a.stop()
    monkeypatch.undo()
    assert world.agreed(NOTE) == f"- typed into the store\n{TEXT}- at the very last moment\n"


def test_of_ids_taken_within_one_second_the_newest_is_the_machine(world):
    a = world.machine("a")
    for _ in range(6):
        a.stop()
        a.home.database.unlink()
        a.step()
        context = a.engine._context
        assert [machine.id for machine in context.machines] == [context.journal.machine.id]

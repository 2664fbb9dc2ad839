"""Commands and the daemon taking turns at one database."""

import contextlib
import errno
import sqlite3

import pytest

from onemind_daemon.history.forget import forget
from onemind_daemon.store import checkpoints, journal, record_index
from onemind_daemon.sync.batch import Batches
from onemind_daemon.sync.session import engine_for, open_engine
from tests.support.world import read

NOTE = "memory/plans.md"
TEXT = "# Memory\n\n- lives in Lisbon by the river\n"
CAT, DOG = "- has a cat called Miso\n", "- walks the neighbour's dog\n"


@pytest.fixture
def desk(world):
    desk = world.machine("desk")
    desk.save(desk.store / "MEMORY.md", TEXT)
    desk.save(desk.store / NOTE, TEXT)
    desk.add("ann")
    desk.sync()
    return desk


def command(machine):
    return engine_for(machine.home, clock=machine.clock)


def test_catching_up_visits_the_named_files_alone_and_keeps_the_known_problems(desk):
    desk.save(desk.store / "memory/aux.md", TEXT)
    desk.sync()
    for path in ("MEMORY.md", NOTE):
        desk.append(desk.workspaces["ann"] / path, CAT)
    with command(desk) as engine:
        engine.catch_up(["MEMORY.md"])
        assert "Windows forbids" in str(engine.reader().problems())
    assert (read(desk.store / "MEMORY.md"), read(desk.store / NOTE)) == (TEXT + CAT, TEXT)


def test_catching_up_follows_a_new_manifest(desk):
    desk.swap(desk.store / "manifest.json", '"ignore": []', '"ignore": ["MEMORY.md"]')
    desk.append(desk.workspaces["ann"] / "MEMORY.md", CAT)
    with command(desk) as engine:
        engine.catch_up(["MEMORY.md"])
    assert read(desk.store / "MEMORY.md") == TEXT


def test_catching_up_does_not_take_a_conflict_copy_for_a_deletion(desk):
    (desk.store / NOTE).rename(desk.store / "memory/plans.sync-conflict-20260101-120000-ABCDEFG.md")
    with command(desk) as engine:
        engine.catch_up([NOTE])
    assert read(desk.store / NOTE) == read(desk.workspaces["ann"] / NOTE) == TEXT


def test_after_a_command_the_daemon_reads_only_the_new_records(world, desk, monkeypatch):
    for number in range(30):
        desk.append(desk.workspaces["ann"] / "MEMORY.md", f"- fact number {number} of many\n")
        desk.sync()
    before, decoded, decode = read(desk.store / "MEMORY.md"), [], record_index.decode_record
    for line in (CAT, DOG):
        with command(desk) as engine:
            engine.document("MEMORY.md").overwrite((before := before + line).encode())
            engine.spread(["MEMORY.md"])
        decoded.clear()
        with monkeypatch.context() as patch:
            for reader in (checkpoints, journal, record_index):
                patch.setattr(reader, "decode_record", lambda line: decoded.append(line) or decode(line))
            desk.sync()
    assert 0 < len(decoded) < 5
    desk.append(desk.workspaces["ann"] / "MEMORY.md", "- and one more line\n")
    assert world.agreed("MEMORY.md") == before + "- and one more line\n"


def test_the_daemon_drops_what_a_command_has_erased(desk):
    with command(desk) as engine:
        engine.sync()
        forget(engine, "Lisbon", take_over=())
    assert "Lisbon" not in "".join(desk.engine.document("MEMORY.md").all_lines())


def test_an_engine_that_fails_to_start_leaves_the_database_unlocked(desk, monkeypatch):
    def full_disk(files):
        files._context.database.note("half", "written")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Batches, "tidy_after_crash", full_disk)
    with pytest.raises(OSError, match="No space") as still_referenced:
        open_engine(desk.home)
    with contextlib.closing(sqlite3.connect(desk.home.database, timeout=0)) as other:
        assert other.execute("BEGIN IMMEDIATE"), still_referenced

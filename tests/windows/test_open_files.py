"""On Windows an open file can be neither replaced nor removed."""

import os
import queue
import time

import pytest
from watchdog.observers.read_directory_changes import DirectoryChangeReader

from onemind_daemon.daemon.watcher import Watched, Watcher
from onemind_daemon.disk import cloud, reading, sharing
from onemind_daemon.sync.observe.identify import Identifier
from tests.support.command import wait_until, write
from tests.support.world import files_in, read

NOTE, START = "MEMORY.md", "- lives in Lisbon\n"


@pytest.fixture
def desk(world):
    desk = world.machine("desk", agents=[("ann", "mirror"), ("bob", "mirror"), ("cy", "mirror")])
    desk.save(desk.workspaces["ann"] / NOTE, START)
    world.settle()
    return desk


def seconds_pass(world, desk, seconds):
    """With no events and no full pass, as the daemon has it."""
    for _ in range(2 * seconds):
        desk.step(full=False)
        world.time += 0.5


def open_for_nobody_else(path):
    import _winapi
    import msvcrt

    handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 0, _winapi.NULL, _winapi.OPEN_EXISTING, 0, 0)
    return open(msvcrt.open_osfhandle(handle, os.O_RDONLY), "rb")


@pytest.mark.parametrize("hold", [open, open_for_nobody_else])
@pytest.mark.parametrize("which", [0, 2], ids=["the store's", "an agent's"])
def test_only_the_copy_that_is_held_open_waits(world, desk, hold, which):
    copies = desk.replicas(NOTE)
    held = copies.pop(which)
    with hold(held):
        desk.append(desk.workspaces["ann"] / NOTE, "- has a cat\n")
        seconds_pass(world, desk, 4)
        assert {read(copy) for copy in copies} == {START + "- has a cat\n"}
        assert [(each.path, "holds this file open" in each.message) for each in desk.problems()] == [(str(held), True)]
        records = desk.engine._context.journal.count_records(NOTE)
        seconds_pass(world, desk, 4)
        assert desk.engine._context.journal.count_records(NOTE) == records
    seconds_pass(world, desk, 1)
    assert (world.held(NOTE), desk.problems()) == (START + "- has a cat\n", [])
    assert [name for name in files_in(world.root) if name.endswith(".tmp")] == []


def test_a_save_by_rename_works_while_the_last_one_is_being_merged(world, desk, monkeypatch):
    ann, identify = desk.workspaces["ann"] / NOTE, Identifier.identify

    def during_a_save(*arguments):
        monkeypatch.setattr(Identifier, "identify", identify)
        desk.save(ann, START + "- has a cat\n- keeps bees\n", by_rename=True)
        return identify(*arguments)

    monkeypatch.setattr(Identifier, "identify", during_a_save)
    desk.append(ann, "- has a cat\n")
    desk.sync()
    assert world.agreed(NOTE) == START + "- has a cat\n- keeps bees\n"


def test_a_file_can_be_renamed_and_removed_while_it_is_read(tmp_path):
    descriptor = sharing.open_shared(draft := write(tmp_path / "草稿", "text"))
    draft.rename(tmp_path / "note.md").unlink()
    assert os.read(descriptor, 10) == b"text"
    os.close(descriptor)


def test_what_was_read_has_the_signature_that_a_scan_gives(tmp_path):
    note = write(tmp_path / "note.md", "text")
    os.utime(note, (1e9, 1e9))
    assert dict(reading.walk(tmp_path, "note.md", bool, print)) == {"note.md": reading.look(note).signature}


def test_pinning_keeps_each_files_other_attributes(tmp_path):
    """Wine takes the pin, and does not keep it."""
    note = write(tmp_path / "记忆/note.md", "text")
    note.chmod(0o444)
    cloud.Client().pin(tmp_path)
    assert reading.look(note).is_read_only


def test_an_event_is_not_held_back_for_the_observers_timeout(tmp_path):
    hints = queue.SimpleQueue()
    watcher = Watcher(hints.put, tmp_path / "home", set())
    watcher._observer._timeout = 3600
    watcher.follow({Watched(tmp_path, True)})
    try:
        wait_until(lambda: write(tmp_path / NOTE, str(time.time())) and not hints.empty())
        assert hints.get() == tmp_path / NOTE
    finally:
        watcher.stop()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_folder_that_cannot_be_opened_is_polled(tmp_path, monkeypatch):
    monkeypatch.setattr(DirectoryChangeReader, "_run", lambda _: os.listdir(tmp_path / "denied"))
    watcher = Watcher(print, tmp_path / "home", set())
    watcher.follow({Watched(tmp_path, True)})
    watcher.stop()
    assert watcher.needs_polling
    assert "cannot be opened" in watcher.problems()[0].message

"""Editing a framework's own file while its user, or the framework, writes it too."""

import os
from types import SimpleNamespace

import pytest

from onemind_daemon.adapters.qwenpaw import skill_json
from onemind_daemon.adapters.terminal.entries import Block
from onemind_daemon.disk import system
from onemind_daemon.disk.door import Door
from onemind_daemon.disk.swap import Swap
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home
from onemind_daemon.store.rescue import Rescue
from tests.support.command import write
from tests.support.world import read


class Crash(BaseException):
    pass


@pytest.fixture
def file(tmp_path):
    return write(tmp_path / "claude/CLAUDE.md", "mine\n")


@pytest.fixture
def block(file):
    return Block(file, "claude-code", "ours")


@pytest.fixture
def originals(tmp_path):
    rescue = Rescue(Home(tmp_path))
    return SimpleNamespace(rescue=rescue, texts=lambda: set(map(read, tmp_path.glob("originals/rescued/*"))))


@pytest.fixture(params=["with exchange", "without"])
def any_system(request, monkeypatch):
    if request.param == "without":
        monkeypatch.setattr(system, "exchange", lambda *_: False)


def around(monkeypatch, step, *moments):
    """Calls one of `moments` before the step, the next after it, the third before its next call, and so on."""
    original, waiting = getattr(Swap, step), list(moments)

    def interrupt():
        if waiting and (happening := waiting.pop(0)):
            happening()

    def interrupted(swap):
        interrupt()
        original(swap)
        interrupt()

    monkeypatch.setattr(Swap, step, interrupted)


def saving(file, text):
    return lambda: write(file.with_name("draft"), text).replace(file)


def crash():
    raise Crash


def test_a_write_just_before_the_swap_stays_in_place(file, block, originals, monkeypatch, any_system):
    around(monkeypatch, "replace", saving(file, "first\n"))
    with pytest.raises(Refusal, match="changed while"):
        block.install(Door(), originals.rescue)
    assert (read(file), os.listdir(file.parent)) == ("first\n", [file.name])


@pytest.mark.parametrize("delay", [0, 1, 2], ids=["after the swap", "before the way back", "after the way back"])
def test_a_second_write_is_kept_too(file, block, originals, monkeypatch, any_system, delay):
    around(monkeypatch, "replace", saving(file, "first\n"), *[None] * delay, saving(file, "second\n"))
    with pytest.raises(Refusal, match="changed while"):
        block.install(Door(), originals.rescue)
    assert {"first\n", "second\n"} <= {read(file), *originals.texts()}
    assert (read(file), os.listdir(file.parent)) == ("first\n" if delay == 1 else "second\n", [file.name])


def test_writes_around_a_removal_are_kept(file, block, originals, monkeypatch):
    file.unlink()
    block.install(Door(), originals.rescue)
    around(monkeypatch, "remove", saving(file, "first\n"), saving(file, "second\n"))
    with pytest.raises(Refusal, match="changed while"):
        block.remove(Door(), originals.rescue)
    assert (read(file), "first\n" in originals.texts()) == ("second\n", True)


def test_a_file_that_is_open_for_writing_is_left_to_its_writer(file, block, originals):
    with open(file, "a") as writer:
        with pytest.raises(Refusal, match="changed while"):
            block.install(Door(), originals.rescue)
        writer.write("slowly\n")
    assert read(file) == "mine\nslowly\n"


def test_what_a_crash_left_aside_is_rescued(file, block, originals, monkeypatch, any_system):
    around(monkeypatch, "replace", saving(file, "first\n"), crash)
    with pytest.raises(Crash):
        block.install(Door(), originals.rescue)
    block.install(Door(), originals.rescue)
    assert ("first\n" in originals.texts(), os.listdir(file.parent)) == (True, [file.name])


def test_a_file_that_a_crash_left_without_its_name_gets_it_back(file, block, originals, monkeypatch):
    def no_links(*_, **__):
        raise NotImplementedError

    monkeypatch.setattr(system, "exchange", lambda *_: False)
    monkeypatch.setattr(os, "link", no_links)
    around(monkeypatch, "create", crash)
    with pytest.raises(Crash):
        block.install(Door(), originals.rescue)
    block.install(Door(), originals.rescue)
    assert read(file) == block.added_to("mine\n")


def test_a_write_through_a_hard_link_just_before_the_edit_stays(file, block, originals, monkeypatch):
    os.link(file, other := file.with_name("other"))
    keep = originals.rescue.keep
    monkeypatch.setattr(originals.rescue, "keep", lambda *kept: write(other, "first\n") and keep(*kept))
    with pytest.raises(Refusal, match="changed while"):
        block.install(Door(), originals.rescue)
    assert read(file) == "first\n"


def test_a_write_to_skill_json_that_ignores_the_lock_stays(tmp_path, originals):
    file = write(tmp_path / "skill.json", '{"skills": {}}')
    with skill_json.opened(tmp_path, Door(), originals.rescue) as switches:
        write(file, by_hand := '{"skills": {"pdf": {"config": {"key": "by hand"}}}}')
        with pytest.raises(BlockingIOError):
            switches.save({"pdf": True})
    assert read(file) == by_hand

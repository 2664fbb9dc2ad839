"""`sync --dry-run` and `status` change nothing, and a dry run announces only what then happens."""

import json
import os
import shutil

import pytest

from tests.support.command import write, write_skill
from tests.support.mishaps import lose_database, set_in_manifest
from tests.support.world import read

COPY = "MEMORY.sync-conflict-20260101-120000-ABCDEFG.md"


def everything(folder):
    """All but the log, and the index that SQLite's readers keep beside a database that is in use."""
    paths = (path for path in folder.rglob("*") if not path.name.endswith((".log", ".db-shm")))
    return {
        path: os.readlink(path)
        if path.is_symlink()
        else path.is_dir() or (path.read_bytes(), *path.stat()[:2], path.stat().st_mtime_ns)
        for path in paths
    }


def switch(host, agent, *skills):
    agents = json.loads(read(host.store / "manifest.json"))["agents"]
    set_in_manifest(host, agents=agents | {agent: agents[agent] | {"skills": list(skills)}})


def read_only(host):
    write(host.user / "ann/MEMORY.md", "- first\n- second\n")
    for file in ("paw/MEMORY.md", "paw/skill.json"):
        (host.user / file).chmod(0o444)
    switch(host, "paw")


def unlock_and_switch(host):
    (host.user / "paw/.skill.json.lock").unlink()
    switch(host, "paw", "news")


def edit_the_settings(host):
    write(file := host.home / "agents.json", "// mine\n" + read(file).replace('"symlink"', '"auto"'))


HAPPENINGS = {
    "an edit": lambda host: write(host.user / "ann/MEMORY.md", "- first\n- second\n"),
    "a binary": lambda host: write(host.user / "ann/memory/scan.bin", b"\0\1" * 1000),
    "a deletion": lambda host: (host.user / "ann/memory/note.md").unlink(),
    "a conflict copy": lambda host: write(host.store / COPY, "- first\n- from elsewhere\n"),
    "a new skill": lambda host: write_skill(host.user / "ann", "tides"),
    "a skill whose name is taken": lambda host: write_skill(host.user / "paw", "news", "Something else."),
    "a deleted skill": lambda host: shutil.rmtree(host.user / "ann/skills/pdf"),
    "switches in QwenPaw": unlock_and_switch,
    "switches of links": lambda host: switch(host, "lin", "news"),
    "read-only files": read_only,
    "edited settings": edit_the_settings,
    "a lost database": lambda host: [lose_database(host), write(host.user / "ann/memory/new.md", "- new\n")],
}


@pytest.fixture
def busy(host):
    write(host.store / "MEMORY.md", "- first\n"), write(host.store / "memory/note.md", "- a note\n")
    write_skill(host.store, "pdf"), write_skill(host.store, "news")
    for agent, options in {"ann": (), "paw": ("--framework", "qwenpaw"), "lin": ("--attach", "symlink")}.items():
        host.add(agent, *options)
        host.run("skills", "enable", "pdf", "--agent", agent)
    return host


@pytest.mark.parametrize("happening", HAPPENINGS)
def test_nothing_in_the_whole_home_changes_and_all_that_is_announced_happens(busy, happening):
    HAPPENINGS[happening](busy)
    before = everything(busy.user)
    announced = busy.json("sync", "--dry-run")
    busy.run("status", expect=None)
    assert everything(busy.user) == before
    done = busy.json("sync")
    assert announced["changes"]
    assert [change for change in announced["changes"] if change not in done["changes"]] == []
    assert sorted(announced["problems"], key=str) == sorted(done["problems"], key=str)


def test_nor_after_a_daemon_was_killed(busy):
    busy.start()
    busy.daemon.kill()
    busy.stop()
    write(busy.user / "ann/MEMORY.md", "- first\n- second\n")
    before = everything(busy.user)
    assert busy.json("sync", "--dry-run")["changes"] and busy.json("status")["store"]["unsynced"]
    assert everything(busy.user) == before

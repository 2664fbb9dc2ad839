"""A file that is online only, held open or being saved is never taken for a missing or an empty one."""

import errno
import json
import os
from pathlib import Path
from unittest import mock

import pytest

from onemind_daemon.disk import cloud, reading, system
from onemind_daemon.disk import downloads as downloading
from onemind_daemon.disk.downloads import Download, Downloads, downloads
from onemind_daemon.disk.swap import Swap
from onemind_daemon.errors import Refusal
from onemind_daemon.history.forget import forget
from tests.support.cloud import FakeClient, evict, evict_all
from tests.support.command import wait_until
from tests.support.mishaps import crash_after, set_in_manifest
from tests.support.world import Device, read

NOTES = "- lives in Lisbon\n- drinks green tea\n- cycles to work\n"
SKILL = "---\nname: helm\ndescription: Steers\n---\nSteer.\n"


class Cloud:
    """Downloads happen when the test says so."""

    def __init__(self):
        self.asked = {}

    def start(self, path):
        return self.asked.setdefault(path, Download(path))

    def deliver(self):
        for path in self.asked:
            os.chmod(path, 0o644) if path.exists() else os.rename(cloud.stub_of(path), path)
        self.asked.clear()


@pytest.fixture
def client(monkeypatch, scratch):
    made = Cloud()
    monkeypatch.setattr(cloud, "client", FakeClient(scratch))
    monkeypatch.setattr(downloads, "start", made.start)
    monkeypatch.setattr(downloads, "waiting", lambda: list(made.asked.values()))
    monkeypatch.setattr(downloads, "waiting_left_s", 0)
    return made


@pytest.fixture
def desk(world, client):
    desk = world.machine("desk", agents=[("ann", "mirror"), ("bob", "mirror")])
    desk.save(desk.workspaces["ann"] / "MEMORY.md", NOTES)
    desk.save(desk.workspaces["ann"] / "memory/trip.md", "- to Porto\n- by train\n")
    desk.save(desk.workspaces["ann"] / "skills/helm/SKILL.md", SKILL)
    desk.save(desk.workspaces["ann"] / "skills/helm/run.sh", "echo ann\n")
    world.settle()
    return desk


def holding_open(is_held):
    real = reading.open_file
    return mock.patch.object(reading, "open_file", lambda at: reading.HELD_OPEN if is_held(Path(at)) else real(at))


def test_no_agent_is_added_before_the_manifest_has_been_read(world, desk, client):
    set_in_manifest(desk, ignore=["memory/diary.md"])
    world.settle()
    world.deliver(desk, new := Device(world, "laptop"))
    evict_all(new.store)
    laptop = world.machine("laptop", store=new.store)
    assert not laptop.engine.history.has("manifest.json")
    laptop.save(world.root / "laptop/cy/memory/diary.md", "- for nobody\n")
    with pytest.raises(Refusal, match="online only"):
        laptop.add("cy")
    client.deliver()
    laptop.add("cy")
    assert (world.agreed("MEMORY.md"), read(desk.store / "memory/diary.md")) == (NOTES, None)


@pytest.mark.parametrize("is_new_skill", [False, True])
def test_nothing_new_leaves_a_skill_whose_gitignore_cannot_be_read(world, desk, client, is_new_skill):
    skill = f"skills/{'sail' if is_new_skill else 'helm'}"
    ann = desk.workspaces["ann"] / skill
    for name, text in {"SKILL.md": SKILL, ".gitignore": "mine.txt\n", "mine.txt": "mine\n", "new.txt": "new\n"}.items():
        desk.save(ann / name, text)
    evict(ann / ".gitignore")
    desk.sync()
    client.deliver()
    world.settle()
    assert [read(desk.store / skill / name) for name in ("mine.txt", "new.txt")] == [None, "new\n"]


def test_a_skill_is_compared_with_its_namesake_only_once_all_of_it_is_here(world, desk, client):
    bob = desk.workspaces["bob"] / "skills/helm"
    desk.save(bob / "SKILL.md", SKILL), desk.save(bob / "run.sh", "echo bob\n")
    evict(bob / "run.sh")
    desk.sync()
    client.deliver()
    world.settle()
    scripts = [read(desk.store / f"skills/{name}/run.sh") for name in ("helm", "helm-bob")]
    assert (scripts, world.conflicts()) == (["echo ann\n", "echo bob\n"], [])


def test_a_stub_in_place_of_its_main_file_does_not_switch_a_skill_off(world, desk, client):
    evict(desk.workspaces["ann"] / "skills/helm/SKILL.md", as_stub=True)
    desk.sync()
    assert json.loads(read(desk.store / "manifest.json"))["agents"]["ann"]["skills"] == ["helm"]


def test_an_online_only_journal_is_not_taken_for_a_rewound_one(world, desk, client):
    laptop = world.machine("laptop", agents=[("cy", "mirror")])
    world.settle()
    before = set(laptop.store.glob("_onemind/machines/*/*/*.jsonl*"))
    desk.append(desk.workspaces["ann"] / "MEMORY.md", "- keeps bees\n")
    world.settle()
    for segment in laptop.store.glob("_onemind/machines/*/*/*.jsonl*"):
        evict(segment) if segment in before else segment.unlink()  # packed, and the new file has yet to come
    laptop.sync()
    client.deliver()
    (laptop.store / "memory/trip.md").unlink()
    laptop.sync()
    assert [read(replica) for replica in laptop.replicas("memory/trip.md")] == [None, None]


def test_a_conflict_copy_waits_for_the_online_only_file_that_beat_it(world, desk, client):
    plain, copy = desk.store / "memory/trip.md", desk.store / "memory/trip-desk.md"
    desk.append(desk.workspaces["ann"] / "memory/trip.md", "- in May\n")
    desk.sync()
    plain.rename(copy)
    desk.save(plain, "- with Eva\n- to Porto\n- by train\n")
    evict(plain)
    desk.sync()
    client.deliver()
    world.settle()
    assert (read(copy), sorted(read(plain).splitlines())) == (
        None,
        ["- by train", "- in May", "- to Porto", "- with Eva"],
    )


def test_a_forgotten_phrase_leaves_a_file_that_was_held_open(world, desk):
    stray = desk.store / "notes.txt"
    desk.save(stray, "tulip-walrus\n")
    desk.append(desk.workspaces["ann"] / "MEMORY.md", "- the safe opens with tulip-walrus\n")
    desk.sync()
    with holding_open(stray.__eq__):
        forget(desk.engine, "tulip-walrus", ())
    desk.sync()
    assert "walrus" not in read(stray)


def test_agents_are_told_of_notes_that_are_online_only(desk):
    evict_all(desk.store)
    assert desk.engine.reader().text("MEMORY.md") == NOTES


def test_a_file_that_was_only_evicted_is_not_downloaded_again(desk, client):
    desk.stop()  # no client evicts a file that is open
    evict_all(desk.store / "memory"), evict_all(desk.store / "skills")
    desk.sync()
    assert not client.asked


def test_the_daemon_rests_while_the_client_is_offline(world, desk, client):
    desk.save(desk.store / "memory/new.md", "- from the phone\n"), evict(desk.store / "memory/new.md")
    desk.step()
    client.asked[desk.store / "memory/new.md"].error = OSError(errno.EIO, "offline")
    for _ in range(3):
        world.time += 10
        desk.step(full=False)
    assert ([problem.kind for problem in desk.problems()], desk.engine.due_in()) == (["online only"], None)
    client.deliver()
    desk.step(full=False), desk.step(full=False)
    assert read(desk.workspaces["bob"] / "memory/new.md") == "- from the phone\n"


def test_a_placeholder_whose_content_is_gone_has_not_arrived(client, scratch, monkeypatch):
    """Or the daemon would ask for it again at once, without end."""
    (file := scratch / "note.md").touch(), evict(file)
    monkeypatch.setattr(cloud.client, "download", mock.Mock(side_effect=FileNotFoundError))
    assert not Downloads().fetch(file)
    file.unlink()


def test_a_file_whose_flag_outlasted_its_download_is_not_trusted_for_ever(client, scratch, monkeypatch):
    (file := scratch / "note.md").touch(), evict(file)
    monkeypatch.setattr(cloud.client, "download", lambda _: None)
    own = Downloads()
    assert own.fetch(file)
    assert not own.is_needed(file, file.stat())
    monkeypatch.setattr(downloading, "STAYS_READABLE_S", 0)
    wait_until(lambda: own.is_needed(file, file.stat()))


def test_an_append_in_the_gap_of_a_swap_only_adds_though_it_is_read_late(world, desk, monkeypatch):
    monkeypatch.setattr(system, "exchange", lambda *_: False)
    bob = desk.workspaces["bob"] / "MEMORY.md"
    desk.append(desk.workspaces["ann"] / "MEMORY.md", "- has a cat\n")
    crash_after(desk, Swap, "remove", lambda swap: swap.target == bob, desk.sync)
    desk.append(bob, "- keeps bees\n")
    with holding_open(bob.__eq__):
        desk.step()
    assert sorted(world.agreed("MEMORY.md").splitlines()) == sorted(
        [*NOTES.splitlines(), "- has a cat", "- keeps bees"]
    )
    assert world.conflicts() == []


def test_a_save_that_a_crash_left_aside_is_merged_once_it_can_be_read(world, desk):
    bob = desk.workspaces["bob"] / "MEMORY.md"
    desk.save(desk.workspaces["ann"] / "MEMORY.md", "- has a cat\n" + NOTES)
    crash_after(desk, Swap, "replace", lambda swap: swap.target == bob, desk.sync)
    [aside] = bob.parent.glob(".*.old.tmp")
    desk.append(aside, "- keeps bees\n")
    with holding_open(aside.__eq__):
        desk.step()
    assert (world.agreed("MEMORY.md"), aside.exists()) == (f"- has a cat\n{NOTES}- keeps bees\n", False)


def test_a_displaced_file_that_a_scanner_holds_is_removed_later(world, desk):
    desk.append(desk.workspaces["ann"] / "MEMORY.md", "- has a cat\n")
    with holding_open(lambda file: file.name.endswith(".old.tmp") and file.exists()):
        desk.sync()
    desk.sync()
    assert (list(world.root.rglob(".*.tmp")), desk.problems()) == ([], [])

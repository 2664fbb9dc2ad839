"""Files that the sync client keeps online only are fetched, and never pass for missing."""

import os
import shutil
import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from onemind_daemon.disk import cloud
from tests.recall.scenes import call
from tests.support.cloud import HANGING, OFFLINE, ONLINE, evict, evict_all, set_state
from tests.support.command import Pair, wait_until, write, write_skill
from tests.support.mishaps import holding
from tests.support.world import files_in, read

MEMORY, PICTURE = "- lives in Lisbon\n- the safe opens with tulip-walrus\n", b"\0picture" * 9000

both_kinds = pytest.mark.parametrize("as_stub", [False, True], ids=["placeholder", "stub"])


def with_client(host):
    host.command = [sys.executable, "-m", "tests.support.cloud"]
    host.env["PYTHONPATH"] = str(Path(__file__).parents[2])
    return host


@pytest.fixture
def pair(hosts):
    pair = Pair(hosts, {"MEMORY.md": MEMORY})
    with_client(pair.laptop)
    return pair


@pytest.fixture
def newcomer(host, hosts):
    """Its OneDrive has the desk's store."""
    ann = host.add("ann")
    write(ann / "MEMORY.md", MEMORY), write(ann / "memory/chart.png", PICTURE), write_skill(ann, "helm")
    host.run("sync")
    laptop = with_client(hosts("laptop"))
    laptop.store = shutil.copytree(host.store, laptop.user / "OneDrive/OneMind")
    return laptop


@both_kinds
def test_a_second_machine_joins_a_store_that_is_all_online_only(host, newcomer, as_stub):
    evict_all(newcomer.store, as_stub)
    newcomer.start("up", newcomer.store, "--yes", "--machine", "laptop")
    bob = newcomer.add("bob")
    assert (read(bob / "MEMORY.md"), (bob / "memory/chart.png").read_bytes()) == (MEMORY, PICTURE)
    assert [each["name"] for each in newcomer.json("skills", "list") if each["name"] == "helm"] == ["helm"]
    assert newcomer.json("log", "MEMORY.md") == host.json("log", "MEMORY.md")
    assert (newcomer.problems(), read(newcomer.user / "client.pinned")) == ("", str(newcomer.store))


@pytest.mark.parametrize(("state", "why"), [(OFFLINE, "provider is not running"), (HANGING, "does not answer")])
def test_up_says_why_the_store_does_not_come(newcomer, state, why):
    evict_all(newcomer.store), set_state(newcomer.user, state)
    assert why in newcomer.refused("up", newcomer.store, "--yes")
    assert not newcomer.home.exists()


def test_doctor_pins_the_store(newcomer):
    newcomer.init()
    assert "online only" in newcomer.run("doctor", expect=None).stdout
    newcomer.run("doctor", "--fix", expect=None)
    assert read(newcomer.user / "client.pinned") == str(newcomer.store)
    assert "online only" not in newcomer.run("doctor", expect=None).stdout


@both_kinds
@pytest.mark.parametrize("state", [OFFLINE, HANGING])
def test_the_daemon_goes_on_without_the_client_and_catches_up(pair, as_stub, state):
    laptop, bob = pair.laptop, pair.bob
    cy = laptop.add("cy")
    write(pair.ann / "memory/new.md", "- from the desk\n"), write(pair.ann / "memory/chart.png", PICTURE)
    pair.desk.run("sync"), pair.deliver()
    evict_all(laptop.store, as_stub), set_state(laptop.user, state)
    laptop.start()
    write(bob / "MEMORY.md", MEMORY + "- written meanwhile\n")
    wait_until(lambda: read(cy / "MEMORY.md") == MEMORY + "- written meanwhile\n")
    wait_until(lambda: [each.get("kind") for each in laptop.json("status")["problems"]] == ["online only"])
    assert len(laptop.json("status")["machines"]) == 2
    set_state(laptop.user, ONLINE)
    wait_until(lambda: read(bob / "memory/new.md") and (bob / "memory/chart.png").exists() and not laptop.problems())
    wait_until(lambda: read(laptop.store / "MEMORY.md") == MEMORY + "- written meanwhile\n")
    assert laptop.json("conflicts") == []


@both_kinds
def test_an_evicted_store_is_no_deletion(pair, as_stub):
    before = files_in(pair.laptop.store)
    evict_all(pair.laptop.store, as_stub), set_state(pair.laptop.user, OFFLINE)
    assert "cannot be downloaded" in pair.laptop.run("sync", expect=1).stdout
    assert read(pair.bob / "MEMORY.md") == MEMORY
    set_state(pair.laptop.user, ONLINE)
    pair.laptop.run("sync")
    assert {Path(name).with_name(cloud.real_name(Path(name).name)) for name in files_in(pair.laptop.store)} >= {
        *map(Path, before)
    }
    assert [entry["action"] for entry in pair.laptop.json("log", "MEMORY.md")] == [
        entry["action"] for entry in pair.desk.json("log", "MEMORY.md")
    ]


@both_kinds
def test_a_forget_takes_on_a_machine_where_all_is_online_only(pair, as_stub):
    laptop = pair.laptop
    write(pair.bob / "memory/keys.jsonl", '{"safe": "tulip-walrus"}\n' + '{"n": 1}\n' * 40_000)
    pair.settle()
    pair.desk.run("forget", "tulip-walrus"), pair.deliver()
    stray = write(laptop.store / "notes.txt", "tulip-walrus\n")
    evict_all(laptop.store, as_stub)
    laptop.start()
    wait_until(lambda: "walrus" not in (read(stray) or "walrus") and not holding(pair.bob, "tulip-walrus"))
    wait_until(lambda: not holding(laptop.store, "tulip-walrus"))  # the downloads arrive in any order
    laptop.stop()
    assert holding(laptop.user, "tulip-walrus") == []


def test_an_agents_own_note_that_is_online_only_is_fetched(pair):
    evict(write(pair.bob / "memory/new.md", "- from Documents\n"))
    pair.laptop.run("sync")
    assert read(pair.laptop.store / "memory/new.md") == "- from Documents\n"


@pytest.mark.parametrize(
    ("status", "is_online_only"),
    [
        ({"st_file_attributes": 0x501620}, True),  # OneDrive: online only
        ({"st_file_attributes": 0x400020}, True),  # the same, as Windows disguises it for most programs
        ({"st_file_attributes": 0x420}, False),  # locally available
        ({"st_file_attributes": 0x80420}, False),  # always available
        ({"st_file_attributes": 0x40020}, False),  # it has extended attributes, as after WSL has written it
        ({"st_flags": 0x40000060}, True),  # macOS: dataless
        ({"st_flags": 0x20}, False),  # compressed
    ],
)
def test_the_systems_flags_are_understood(status, is_online_only):
    assert cloud.Client().is_online_only(SimpleNamespace(**status)) is is_online_only


@pytest.mark.parametrize("has_index", [False, True])
def test_a_search_downloads_no_note_that_history_has(pair, has_index):
    laptop = pair.laptop
    note = write(laptop.store / "memory/bees.md", "- keeps bees\n")
    os.utime(note, (1e9, 1e9))
    laptop.run("sync")
    if has_index:
        laptop.run("recall", "bees")
    evict(note)
    assert [hit["text"] for hit in laptop.json("recall", "bees")] == ["- keeps bees"]
    assert note.stat().st_mode & stat.S_ISVTX
    evict(write(note, "- keeps bees and hens\n"))  # as when a phone's edit arrives
    assert [hit["text"] for hit in call(laptop, "bob", "memory_search", query="hens")] == ["- keeps bees and hens"]

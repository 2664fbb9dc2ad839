"""The real Syncthing calls most of these folders up to date."""

import contextlib
import os
import shutil

import pytest

from onemind_daemon.adoption.syncthing_ignores import line_that_ignores
from onemind_daemon.daemon import syncthing
from tests.features.test_standstills import briefing, start_quick
from tests.support.command import Host, wait_until, write
from tests.support.syncthing import ask, have_same_files, syncing
from tests.support.world import read

pytestmark = pytest.mark.real
FOLDER, SCAN = "config/folders/shared", "db/scan?folder=shared"


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    root = tmp_path_factory.mktemp("standstills").resolve()
    desk, laptop = both = [Host(root, name, store=root / name / "Sync/OneMind") for name in ("desk", "laptop")]
    desk.init().add("ann")
    with syncing(root / "syncthing", [host.store.parent for host in both], 0.1, "http") as (here, there):
        wait_until(lambda: have_same_files(laptop.store, desk.store), 120)
        laptop.init()
        wait_until(lambda: have_same_files(laptop.store, desk.store), 120)
        desk.env["STHOMEDIR"] = str(here)
        yield desk, laptop, here, there
        desk.stop()


@pytest.fixture
def desk(pair):
    desk = pair[0]
    wait_until(lambda: "connected to device" in desk.run("syncthing", "on").stdout and not desk.problems())
    return desk


@contextlib.contextmanager
def setting(home, **changes):
    before = ask(home, "GET", FOLDER)
    ask(home, "PATCH", FOLDER, changes)
    yield
    ask(home, "PUT", FOLDER, before)


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"type": "receiveonly"}, "Receive Only"), ({"type": "sendonly"}, "Send Only"), ({"paused": True}, "is paused")],
)
def test_a_setting_is_reported_with_the_api_and_without(pair, desk, changes, words):
    with setting(pair[2], **changes):
        assert words in desk.problems()
        desk.run("syncthing", "off")
        wait_until(lambda: words in desk.problems())
    wait_until(lambda: not desk.problems())


def test_the_store_in_stignore(pair, desk):
    ignores = write(desk.store.parent / ".stignore", "// junk\n*.bak\n(?i)/onemind\n")
    assert "the line `(?i)/onemind`" in desk.problems()
    (remedy,) = (problem["remedy"] for problem in desk.json("status")["problems"])
    write(ignores, f"{remedy.split('`')[1]}\n(?i)/onemind\n")
    assert not desk.problems()
    ignores.unlink()


PATTERNS = [
    *(
        "OneMind",
        "/OneMind/",
        "onemind",
        "(?i)onemind",
        "(?d)(?i)ONE*",
        "One?ind",
        "/_onemind",
        "_*",
        "*.gz",
        "*.jsonl",
    ),
    *("**/machines", "OneMind/*/x", "/OneMind/**/x", "OneMind/*/machines", "*.{md,gz}", "[M-P]neMind", "[!O]neMind"),
    *("!OneMind\n*", "*\n!OneMind", "!*.md\n*", "!/Other\n*", "// OneMind", "#include more", "Mind", "journal-2/"),
]


def test_ignore_patterns_are_read_as_syncthing_reads_them(tmp_path):
    path = "OneMind/_onemind/machines/x/journal-2/1-a.jsonl.gz"
    write(tmp_path / "Sync" / path, ""), write(tmp_path / "Sync/more", "machines\n")
    with syncing(tmp_path / "syncthing", [tmp_path / "Sync"], 3000, "http") as (home,):

        def is_ignored():
            with contextlib.suppress(OSError, AssertionError):  # while it starts
                ask(home, "POST", SCAN)
                return [ask(home, "GET", f"db/file?folder=shared&file={path}")["local"]["ignored"]]

        wait_until(is_ignored)
        for number, pattern in enumerate(PATTERNS, 1):
            # Syncthing reads it again only if its time has changed, and two rounds may fit into one tick of the clock.
            os.utime(write(tmp_path / "Sync/.stignore", f"{pattern}\n"), (number, number))
            assert [bool(line_that_ignores(tmp_path / "Sync", [path]))] == is_ignored(), pattern


def test_after_a_deleted_history_the_journal_travels_again_without_the_api(hosts, tmp_path):
    desk, laptop = both = [hosts(name, store=tmp_path / name / "Sync/OneMind") for name in ("desk", "laptop")]

    def in_step():
        return have_same_files(laptop.store, desk.store)

    ann = desk.init().add("ann")
    with syncing(tmp_path / "syncthing", [host.store.parent for host in both], 0.1):
        wait_until(in_step, 120)
        bob = laptop.init().add("bob")
        wait_until(in_step)
        for host in both:
            start_quick(host, setting="from onemind_daemon.sync.layout import healing; healing.QUIET_S = 3; ")
        wait_until(lambda: shutil.rmtree(desk.store / "_onemind", True) or not (desk.store / "_onemind").exists())
        # The laptop has nothing to put back but its journal, if it wrote its card just as the deletion came.
        wait_until(lambda: '"healed"' in read(desk.home / "onemind.log"))
        wait_until(lambda: len(list(desk.store.glob("_onemind/machines/*/machine.json"))) == 2 and in_step())
        for writer, reader, note in ((ann, bob, "memory/a.md"), (bob, ann, "memory/b.md")):
            write(writer / note, "- again\n")
            wait_until(lambda reader=reader, note=note: read(reader / note) and in_step())


def test_no_space_and_a_stopped_folder(pair, desk):
    _, laptop, here, _ = pair
    write(laptop.store.parent / "holiday.jpg", "no part of the store")
    with setting(here, minDiskFree={"value": 100, "unit": "%"}):
        write(laptop.store / "memory/new.md", "- new\n")
        wait_until(lambda: "OneMind/memory" in (said := desk.problems()) and "insufficient space" in said)
    wait_until(lambda: not desk.problems())
    (marker := desk.store.parent / ".stfolder").rename(aside := desk.user / "marker")
    with contextlib.suppress(AssertionError):
        ask(here, "POST", SCAN)
    wait_until(lambda: "folder marker missing" in desk.problems())
    aside.rename(marker)
    ask(here, "POST", SCAN)


def test_a_peer_that_fetches_nothing(pair, desk, monkeypatch):
    with setting(pair[3], type="sendonly"):
        write(desk.user / "ann/MEMORY.md", "- unfetched\n")
        desk.run("sync")
        with monkeypatch.context() as later:
            later.setattr(syncthing, "STUCK_AFTER_S", -1)  # the command runs in a fork
            wait_until(lambda: "does not fetch" in desk.problems())
        assert not desk.problems()


def test_the_daemon_announces_a_paused_peer_paused_devices_and_a_stopped_syncthing(pair, desk):
    _, _, here, there = pair
    told = start_quick(desk)

    def story(length):
        wait_until(lambda: len(told()) >= length)
        return [(each["kind"].split("/")[:2][-1], bool(each["ended"])) for each in told()[length - 1 :]]

    with setting(there, paused=True):
        assert story(1) == [("device", False)]
        assert "device1 has paused" in briefing(desk, "ann")
        ask(there, "POST", "system/pause")  # as if it were switched off
        wait_until(lambda: not desk.json("status")["syncthing"]["connected"])
        (peer,) = ask(here, "GET", "system/connections")["connections"]
        wait_until(lambda: ask(here, "GET", f"db/completion?folder=shared&device={peer}")["remoteState"] == "unknown")
        assert "device1 has paused" in desk.problems() and len(told()) == 1
    ask(there, "POST", "system/resume")
    assert story(2) == [("device", True)]
    ask(there, "POST", "system/shutdown")
    wait_until(lambda: not desk.json("status")["syncthing"]["connected"])
    assert not desk.problems()
    ask(here, "POST", "system/pause")
    assert story(3) == [("devices paused", False)]
    wait_until(lambda: "<paused>true" in read(here / "config.xml"))
    settings = (desk.home / "syncthing.json").rename(desk.user / "opted in")
    assert "Every device" in desk.problems()
    settings.rename(desk.home / "syncthing.json")
    ask(here, "POST", "system/shutdown")
    assert story(4) == [("syncthing", False)]
    wait_until(lambda: "Start it" in desk.run("status", expect=1).stdout)  # on its way down it answers with errors
    desk.run("syncthing", "off")
    wait_until(lambda: "Syncthing is not running" in desk.problems())

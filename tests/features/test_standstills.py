"""Whenever edits do not travel, `status` says so, and the user and the agents are told once, and of the end too."""

import contextlib
import errno
import json
import os
import shutil
import subprocess
import sys
import time
from unittest import mock

import psutil
import pytest

from onemind_daemon.adoption import leaving
from onemind_daemon.daemon.syncthing import Syncthing, _Slow
from onemind_daemon.disk import own_files
from onemind_daemon.disk.door import Door
from onemind_daemon.errors import Refusal, Standstill
from onemind_daemon.history.forget import forget
from onemind_daemon.store.erasure import RETENTION_DAYS
from onemind_daemon.store.home import Home
from tests.features.test_big_files import days_pass
from tests.features.test_notifications import on_conflict
from tests.support.command import wait_until, write
from tests.support.mishaps import holding
from tests.support.person import Person
from tests.support.world import files_in, read

MEMORY = "- lives in Lisbon\n"
HOUR = 3601


@pytest.fixture
def desk(world):
    desk = world.machine("desk", agents=[("ann", "mirror"), ("cy", "mirror")])
    for path in ("MEMORY.md", "memory/a.md", "memory/b.md", "memory/c.md"):
        desk.save(desk.workspaces["ann"] / path, MEMORY)
    desk.sync()
    return desk


@pytest.fixture
def person(desk, monkeypatch):
    return Person(desk, monkeypatch)


def kinds(machine):
    return [problem.kind for problem in machine.problems() if isinstance(problem, Standstill)]


@contextlib.contextmanager
def away(folder):
    moved = folder.rename(folder.with_name("away"))
    yield
    moved.rename(folder)


@contextlib.contextmanager
def newer_machine(desk):
    card = write(desk.store / "_onemind/machines/future/machine.json", '{"format": 3}')
    yield
    shutil.rmtree(card.parent)


def full(owner, name, folder):
    real = getattr(owner, name)

    def call(*args, **options):
        if any(isinstance(each, os.PathLike) and folder in each.parents for each in args):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(*args, **options)

    return mock.patch.object(owner, name, call)


CAUSES = {
    "store gone": ("store", lambda desk: away(desk.store)),
    "newer format": ("store/newer format", newer_machine),
    "store full": ("store/unwritable", lambda desk: full(own_files, "write", desk.store)),
    "workspace gone": ("workspace/cy", lambda desk: away(desk.workspaces["cy"])),
    "workspace full": ("workspace/cy/unwritable", lambda desk: full(Door, "swap", desk.workspaces["cy"])),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_it_is_announced_once_across_restarts_and_so_is_its_end(world, desk, person, cause):
    kind, lasting = CAUSES[cause]
    with lasting(desk):
        desk.append(desk.workspaces["ann"] / "MEMORY.md", "- owns a kayak\n")
        for _ in range(2):
            person.wait(40)
            assert person.story() == [kind]
            desk.stop(), person.restart()
            person.wait(40, steps=False)  # a first pass that takes long
    for _ in range(2):
        person.wait(40)
        assert person.story() == [kind, f"{kind} is over"]
        person.restart()
    (begun,) = person.letters()[0]["standstills"]
    assert begun["remedy"] in person.letters()[0]["message"] and "kayak" in world.agreed("MEMORY.md")


def test_a_paused_daemon_is_announced_and_ends_no_other_standstill(desk, person):
    with away(desk.store):
        person.wait(30)
        person.notifier.note_pause("database or disk is full")
        person.wait(60, steps=False)
        person.wait(30)
    assert person.story() == ["store", "daemon", "daemon is over"]


def test_a_loop_that_hangs_is_announced(person):
    person.wait(10)
    person.hung_for = 100
    person.wait(30, steps=False)
    person.hung_for = 0
    person.wait(30)
    assert person.story() == ["daemon/stuck", "daemon/stuck is over"]


def test_a_store_that_goes_away_while_full_is_not_said_to_have_room(desk, person):
    with full(own_files, "write", desk.store):
        desk.append(desk.workspaces["ann"] / "MEMORY.md", "- owns a kayak\n")
        person.wait(30)
        with away(desk.store):
            desk.stop()
            person.wait(60)
    assert person.story() == ["store/unwritable", "store"]


def test_a_blink_is_no_news_and_what_comes_and_goes_is_soon_told_no_more(desk, person):
    def flap(times, seconds):
        for _ in range(times):
            with away(desk.store):
                person.wait(seconds, every=10)
            person.wait(seconds, every=10)

    flap(5, 10)
    assert person.story() == []
    flap(10, 40)
    assert person.story() == ["store", "store is over", "store"]
    person.wait(100)
    assert person.story()[3:] == ["store is over"]


@pytest.mark.parametrize("down", ["hook", "desktop"])
@pytest.mark.parametrize("news", ["conflict", "standstill"])
def test_a_notification_that_fails_is_tried_again_also_after_a_restart(desk, person, news, down):
    broken = write(person.folder / f"{down}.down", "")
    for agent, town in (("ann", "Porto"), ("cy", "Faro")) if news == "conflict" else ():
        desk.swap(desk.workspaces[agent] / "MEMORY.md", "Lisbon", town)
    if news == "standstill":
        shutil.rmtree(desk.workspaces["cy"])
    person.wait(600, every=10)
    assert 3 <= len(read(person.folder / f"{down}.tries")) <= 12
    assert [event for event, _ in person.log] == [news, "notification failed"]
    person.restart()
    person.wait(10)
    broken.unlink()
    person.wait(60, every=10)
    assert (len(person.letters()), len(person.popups()), len(person.letters()[0][f"{news}s"])) == (1, 1, 1)


def test_what_ended_before_it_could_be_sent_is_told_as_over(desk, person):
    broken = write(person.folder / "hook.down", "")
    with away(desk.store):
        person.wait(30)
    person.wait(30)
    broken.unlink()
    person.wait(60)
    assert [letter["title"] for letter in person.letters()] == ["OneMind: a standstill is over"]


def run_for(world, seconds, every=5):
    for _ in range(seconds // every):
        world.time += every
        for machine in world.machines:
            machine.step()


@pytest.mark.parametrize("at_once", [True, False])
def test_a_deleted_history_is_put_back_by_each_machine(world, desk, at_once):
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    ann, bob, picture = desk.workspaces["ann"], laptop.workspaces["bob"], bytes(range(256))
    world.settle()
    laptop.save(bob / "memory/picture.bin", picture)
    world.settle()
    shutil.rmtree(desk.store / "_onemind/machines" / desk.engine.members.id)  # a client deletes it piece by piece
    world.exchange(), laptop.step()
    shutil.rmtree(desk.store / "_onemind")
    world.exchange()
    desk.swap(ann / "MEMORY.md", MEMORY, f"{MEMORY}- owns a kayak\n")
    laptop.swap(bob / "MEMORY.md", MEMORY, f"- has a cat\n{MEMORY}")
    for _ in range(0 if at_once else 6):  # the laptop is off meanwhile
        world.time += 5
        desk.step(), world.exchange()
    run_for(world, 30)
    assert kinds(desk) == kinds(laptop) == []
    assert world.agreed("MEMORY.md") == f"- has a cat\n{MEMORY}- owns a kayak\n"
    assert (desk.problems(), laptop.problems(), world.conflicts()) == ([], [], [])
    shutil.copytree(desk.store / "_onemind", world.root / "bare/_onemind")
    new = world.machine("new", store=world.root / "bare", agents=[("dee", "mirror")])
    assert (new.workspaces["dee"] / "memory/picture.bin").read_bytes() == picture


@pytest.mark.parametrize("lost", ["", "journal-2"], ids=["all", "all but a card that had just changed"])
def test_a_machine_knows_that_it_has_made_its_folder_anew(world, desk, lost):
    run_for(world, 30)
    assert not desk.home.remade.exists()
    shutil.rmtree(desk.store / "_onemind/machines" / desk.engine.members.id / lost)
    run_for(world, 30)
    assert desk.home.remade.exists()


def test_history_is_put_back_for_a_machine_that_is_gone_too(world, desk):
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    laptop.save(laptop.workspaces["bob"] / "memory/trip.md", "- to Faro\n")
    world.settle()
    laptop.stop(), world.devices.remove(laptop)
    shutil.rmtree(desk.store / "_onemind")
    run_for(world, 30)
    assert "put back" in desk.engine.reader().files.notices(desk.clock.now())[0].message
    shutil.copytree(desk.store / "_onemind", world.root / "bare/_onemind")
    new = world.machine("new", store=world.root / "bare", agents=[("dee", "mirror")])
    assert read(new.workspaces["dee"] / "memory/trip.md") == "- to Faro\n"


@pytest.mark.parametrize("case", ["being deleted", "downloaded anew", "another folder", "made anew by others"])
def test_history_is_not_put_back_where_that_is_not_safe(world, desk, case):
    store, copy = desk.store, world.root / "copy"
    shutil.rmtree(store / "_onemind")
    shutil.copytree(store, copy)
    if case == "being deleted":
        for path in reversed(files_in(store)):
            run_for(world, 5)
            (store / path).unlink()
    elif case == "downloaded anew":
        for path in files_in(store):
            (store / path).unlink()
        run_for(world, 5)
        shutil.copytree(copy, store, dirs_exist_ok=True)
    elif case == "another folder":
        store.rename(world.root / "unmounted"), copy.rename(store)
    else:
        write(store / "_onemind/machines/stranger/machine.json", '{"format": 2, "name": "stranger"}')
    before = files_in(store)
    run_for(world, 60)
    assert (files_in(store), kinds(desk), read(desk.workspaces["ann"] / "memory/c.md")) == (before, ["store"], MEMORY)


@pytest.mark.parametrize("case", ["notes arrive", "own folder arrives", "own folder goes"])
def test_history_is_not_put_back_while_the_sync_client_is_at_work(world, desk, case):
    for number in range(6):
        desk.save(desk.workspaces["ann"] / f"memory/{number}.bin", f"\0{number}")
    desk.sync()
    own = desk.store / "_onemind/machines" / desk.engine.members.id
    (card := own / "machine.json").unlink()
    files = {
        file: file.read_bytes() for file in (desk.store.rglob("*.bin") if "notes" in case else own.glob("blobs/*"))
    }
    files = dict(list(files.items())[:5])
    for file in files if "arrive" in case else ():
        file.unlink()
    for file, data in files.items():
        file.write_bytes(data) if "arrive" in case else file.unlink()
        run_for(world, 5)
        assert not card.exists()
    run_for(world, 15)
    assert (card.exists(), len(files_in(own / "blobs"))) == (True, 6)


def test_an_empty_folder_that_the_sync_client_left_does_not_make_a_new_store_ours(world, desk):
    for name in files_in(desk.store / "_onemind"):
        (desk.store / "_onemind" / name).unlink()
    write(desk.store / "_onemind/machines/stranger/machine.json", '{"format": 2, "name": "stranger"}')
    run_for(world, 30)
    assert files_in(desk.store / "_onemind") == ["machines/stranger/machine.json"]


@pytest.mark.parametrize("erased_by, taken_on_by", [("forget", "healing"), ("age", "healing"), ("age", "retiring")])
def test_erased_text_that_another_machine_puts_back_goes_again(world, desk, erased_by, taken_on_by):
    laptop, file = world.machine("laptop", agents=[("bob", "mirror")]), desk.workspaces["ann"] / "MEMORY.md"
    desk.append(file, "- the code is tulip-walrus\n")
    world.settle()
    if erased_by == "forget":
        forget(desk.engine, "tulip-walrus", ())
    else:
        desk.swap(file, "- the code is tulip-walrus\n", "")
        world.settle()
        days_pass(world, RETENTION_DAYS + 2)
    assert holding(desk.store, "tulip-walrus") == []
    if taken_on_by == "retiring":
        desk.stop(), world.devices.remove(desk)
        leaving.retire(laptop.engine, leaving.other_machine(laptop.store, "", "desk"))
    else:
        for machine in world.machines:
            shutil.rmtree(machine.store / "_onemind")
    run_for(world, 30)
    world.settle()
    if erased_by == "age":
        days_pass(world, 1)
    assert (kinds(laptop), holding(laptop.store, "tulip-walrus")) == ([], [])


def test_with_any_client_a_machine_that_is_on_and_gets_nothing_is_noticed(world, desk, person):
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    world.settle()
    for _ in range(4):
        run_for(world, HOUR, every=HOUR)
        for path in files_in(laptop.store):  # the desk's cloud is full: it only downloads
            world.carry(laptop, desk, path)
        person.wait(20)
    assert (person.story(), kinds(laptop)) == ([kind := f"store/unheard/{laptop.engine.members.id}"], [])
    world.settle()
    person.wait(30)
    assert person.story() == [kind, f"{kind} is over"]


@pytest.mark.parametrize("habit", ["off", "on a train", "opened for a moment"])
def test_a_laptop_that_is_away_is_no_standstill(world, desk, habit):
    laptop = world.machine("laptop", skew=-2 * HOUR, agents=[("bob", "mirror")])
    world.settle()
    for hour in range(1, 25):
        world.time += HOUR
        desk.step()
        if habit == "on a train" or (habit != "off" and hour % 4 == 0):
            laptop.step()  # before its client has caught up
        if habit != "off" and hour % 4 == 0:
            world.exchange()
            desk.step()
        assert kinds(desk) == kinds(laptop) == []


def briefing(host, agent, first=True, channel="console"):
    question = {"version": 1, "ask": "brief", "workspace": str(host.user / agent), "channel": channel, "first": first}
    return host.run("hook", stdin=json.dumps(question)).stdout


QUICK = "from onemind_daemon.daemon import episodes, lookout; episodes.STEADY_S = 0.3; lookout.EVERY_S = 0.2; "
QUICK += "from onemind_daemon.cli import main; main()"


def start_quick(host, prefix=(), setting=""):
    """Returns a function that lists the standstills which `on_conflict` has been told of."""
    told, usual = host.user / "told", host.command
    on_conflict(host, f"print(input(), file=open({str(told)!r}, 'a'))")
    host.command = [*prefix, sys.executable, "-c", setting + QUICK]
    host.start()
    host.command = usual
    return lambda: [each for line in (read(told) or "").split("\n")[:-1] for each in json.loads(line)["standstills"]]


def test_the_real_daemon_tells_the_user_and_each_agent(host):
    host.add("ann"), host.add("tia", "--access", "team-only")
    told = start_quick(host)
    with away(host.store):
        wait_until(told)
        assert "The store is missing" in briefing(host, "ann", first=False)
        assert "do not travel" not in briefing(host, "ann", first=False)
        assert "onemind init STORE" in briefing(host, "ann")
        assert "do not travel" not in briefing(host, "ann", channel="discord")
        assert "do not travel" in (limited := briefing(host, "tia")) and "store is missing" not in limited
    wait_until(lambda: len(told()) == 2)
    assert "is over" in briefing(host, "ann", first=False)
    assert "travel" not in briefing(host, "ann")
    assert read(host.home / "onemind.log").count('"event": "standstill') == 2


def test_a_command_that_keeps_the_daemon_waiting_is_announced(host):
    ann = host.add("ann")
    setting = "from onemind_daemon.daemon import notifications as n; n.HELD_UP_S = 3; n.IDLE_TICK_S = 0.2; "
    told = start_quick(host, setting=setting)
    with Home(host.home).work_lock():
        write(ann / "MEMORY.md", MEMORY)
        wait_until(lambda: told() and "held up" in host.problems())
    wait_until(lambda: told()[-1]["ended"])


def test_a_bug_pauses_the_daemon_and_is_announced(host):
    setting = "from onemind_daemon.sync.engine import Engine; Engine.step = lambda *_: 1 / 0; "
    (told,) = wait_until(start_quick(host, setting=setting))
    assert "ZeroDivisionError" in told["message"] and "ZeroDivisionError" in host.problems()
    assert read(host.home / "onemind.log").count("Traceback") == 1


@pytest.mark.parametrize(
    "error, is_standstill",
    [
        ("syncing: finishing: pull: no such file", False),
        ("syncing: shortcut file (setting permissions): chmod memory/a.md: no such file or directory", False),
        ("syncing: file modified but not rescanned; will try again later", False),
        ("syncing: insufficient space in folder", True),
        ("syncing: opening temp file: open .syncthing.a.md.tmp: no such file or directory", True),
    ],
)
def test_a_file_that_went_while_syncthing_fetched_it_is_no_standstill(tmp_path, monkeypatch, error, is_standstill):
    answers = {
        "db/status": {"state": "idle", "pullErrors": 1},
        "folder/errors": {"errors": [{"path": "memory/a.md", "error": error}]},
    }
    found, _, _ = examined(tmp_path, monkeypatch, answers)
    assert [standstill.kind for standstill in found] == ["syncthing/error"] * is_standstill


def examined(folder, monkeypatch, answers, takes_s=0):
    answers = {
        "config/folders/notes": {"devices": [{"deviceID": "HERE"}, {"deviceID": "THERE"}], "type": "sendreceive"},
        "config/devices": [{"deviceID": "THERE"}],
        "system/connections": {"connections": {}},
        "db/status": {"state": "idle"},
    } | answers

    def request(_, method, endpoint, query, patience_s):
        if takes_s > patience_s:
            raise _Slow("Syncthing does not answer.", "Start it.")
        return json.dumps(answers[endpoint]), "HERE"

    monkeypatch.setattr(Syncthing, "_request", request)
    return Syncthing("", "", "notes", str(folder)).examine(folder, "desk")


def test_a_slow_syncthing_is_busy_and_only_one_that_hangs_does_not_answer(tmp_path, monkeypatch):
    found, _, status = examined(tmp_path, monkeypatch, {}, takes_s=5)
    assert (found, status.state) == ([], "busy")
    with pytest.raises(Refusal, match="does not answer"):
        examined(tmp_path, monkeypatch, {}, takes_s=60)


@pytest.mark.parametrize(("state", "unknown"), [("valid", []), ("unknown", ["syncthing/device/THERE"])])
def test_a_peer_that_leaves_between_two_questions_is_not_taken_to_be_well(tmp_path, monkeypatch, state, unknown):
    online = {"connections": {"THERE": {"connected": True}}}
    answers = {"system/connections": online, "db/completion": {"remoteState": state}}
    assert examined(tmp_path, monkeypatch, answers)[:2] == ([], unknown)


def test_without_a_daemon_agents_hear_of_the_last_pass_and_of_a_daemon_that_stopped(host):
    host.add("ann")
    with away(host.store):
        host.run("sync", expect=1)
        assert "The store is missing" in briefing(host, "ann")
    host.run("sync")
    log = write(host.home / "onemind.log", "")
    assert "do not travel" not in briefing(host, "ann")
    os.utime(log, (time.time() - 600,) * 2)
    assert "daemon is not running" in briefing(host, "ann")


def test_without_a_daemon_status_does_not_call_waiting_edits_or_a_full_store_fine(host, monkeypatch):
    write(host.add("ann") / "MEMORY.md", MEMORY)
    assert "Changes wait" in (shown := host.run("status").stdout) and "No problems" not in shown
    monkeypatch.setattr(shutil, "disk_usage", lambda _: mock.Mock(used=1, free=0))  # the command runs in a fork
    assert "no space left" in host.problems()


@pytest.mark.parametrize("rest_arrives", [True, False])
def test_a_file_that_is_ahead_of_its_journal_is_no_conflict_to_announce(world, desk, person, rest_arrives):
    laptop = world.machine("laptop", agents=[("bob", "mirror")])
    for number in range(4):
        laptop.save(laptop.workspaces["bob"] / "memory/chart.bin", f"\0{number}")
        laptop.sync()
        if not number:
            world.settle()
        elif number == 1:
            early = {path: (laptop.store / path).read_bytes() for path in world.differing(laptop, desk)}
    world.deliver(laptop, desk, only="plain")
    desk.sync()
    for path in (path for path in early if path.startswith("_onemind")):
        world.put(desk, path, early[path], 0)
    person.wait(60)
    assert [conflict.kind for conflict in desk.conflicts()] == ["binary"]
    if rest_arrives:
        world.settle()
    person.wait(120)
    assert sum(len(letter["conflicts"]) for letter in person.letters()) == (not rest_arrives)


@pytest.fixture
def dropbox(world, desk, tmp_path, monkeypatch):
    """Starts a stand-in for the client, in whose folder the store lies."""
    (desk.store.parent / ".dropbox.cache").mkdir()
    world.machine("laptop"), world.settle()
    (program := tmp_path / "dropbox").symlink_to(shutil.which("cat"))

    def children(attributes, everything=psutil.process_iter):
        """Not the stand-in of a test that runs beside this one, nor the developer's own Dropbox."""
        return (each for each in everything([*attributes, "ppid"]) if each.info["ppid"] == os.getpid())

    monkeypatch.setattr(psutil, "process_iter", children)

    @contextlib.contextmanager
    def running():
        with subprocess.Popen([program], stdin=subprocess.PIPE):
            yield

    return running


def watch(person, minutes):
    for _ in range(minutes):
        person.wait(60, every=60)
        person.notifier.lookout.look()
    person.wait(60, every=20)


def test_a_sync_client_that_has_quit_is_announced_and_one_that_was_never_seen_is_not(desk, dropbox, person):
    watch(person, 7)
    with dropbox():
        watch(person, 4)
    watch(person, 3)  # as during an update
    with dropbox():
        watch(person, 1)
    assert person.story() == []
    watch(person, 5)
    assert person.story() == ["sync client"] and "Dropbox is not running" in person.popups()[0][1]
    person.restart()
    watch(person, 2)
    assert person.story() == ["sync client"]
    with dropbox():
        watch(person, 1)
    assert person.story() == ["sync client", "sync client is over"]


def test_a_client_that_no_longer_carries_the_store_is_not_missed(desk, dropbox, person):
    with dropbox():
        watch(person, 1)
    watch(person, 5)
    desk.home.sync_client.unlink()
    watch(person, 1)
    assert person.story() == ["sync client", "sync client is over"]

"""The real daemon, as a process."""

import json
import shutil
from types import SimpleNamespace

import pytest
from watchdog.observers.api import EventEmitter, EventQueue, ObservedWatch

from onemind_daemon.daemon import logs
from onemind_daemon.daemon.observers import telling_of_losses
from onemind_daemon.daemon.watcher import _EVENTS, Watched, Watcher
from onemind_daemon.disk import system
from tests.support.command import wait_until, write, write_skill
from tests.support.world import read


@pytest.mark.parametrize("attach", ["mirror", "hardlink", "symlink"])
def test_edits_travel_and_links_heal(host, attach):
    write(host.store / "MEMORY.md", "- first\n")
    ann, bob = host.add("ann", "--attach", attach), host.add("bob")
    host.start()
    write(ann / "new.tmp", "- first\n- second\n").replace(ann / "MEMORY.md")
    wait_until(lambda: read(bob / "MEMORY.md") == "- first\n- second\n")
    wait_until(lambda: attach == "mirror" or (ann / "MEMORY.md").samefile(host.store / "MEMORY.md"))
    write(bob / "memory/deep/er/note.md", "- a new folder\n")
    wait_until(lambda: read(ann / "memory/deep/er/note.md") == "- a new folder\n")
    (bob / "memory/deep").rename(bob / "memory/moved")
    wait_until(lambda: (ann / "memory/moved/er/note.md").exists() and not (ann / "memory/deep").exists())


def test_one_daemon_a_machine_and_a_clean_stop(host):
    host.start()
    assert "already running" in host.refused("run")
    assert host.stop() == 0
    assert not host.json("status")["daemon"]["running"]
    events = [json.loads(line)["event"] for line in read(host.home / "onemind.log").splitlines()]
    assert (events[0], events[-1]) == ("started", "stopped")


def test_after_sigkill_it_is_not_running_and_starts_again(host):
    ann = host.add("ann")
    host.start()
    host.daemon.kill()
    host.stop()
    assert not host.json("status")["daemon"]["running"]
    write(ann / "MEMORY.md", "- while it was dead\n")
    host.start()
    assert read(host.store / "MEMORY.md") == "- while it was dead\n"


def test_commands_work_beside_the_daemon_and_it_follows_them(host):
    write_skill(host.store, "pdf")
    host.start()
    ann = host.add("ann")
    host.run("skills", "enable", "pdf", "--agent", "ann")
    assert (ann / "skills/pdf/SKILL.md").exists()
    write(ann / "MEMORY.md", "- from the new agent\n")
    wait_until(lambda: read(host.store / "MEMORY.md") == "- from the new agent\n")
    write(host.store / "manifest.json", '{"version": 1, "agents": {"ann": {"skills": []}}}')
    wait_until(lambda: not (ann / "skills/pdf").exists())


def test_it_renders_again_when_the_identity_changes(host):
    ann = host.add("ann")
    write(host.store / "config/env.txt", "{EDITOR}\n")
    host.start()
    share = {"from": "config/env.txt", "to": "{WORKSPACE}/etc/env.txt", "render": True}
    write(
        host.store / "manifest.json", json.dumps({"version": 1, "agents": {"ann": {"skills": []}}, "shares": [share]})
    )
    wait_until(lambda: "placeholder set EDITOR" in host.run("status", expect=None).stdout)
    identity = {"machine": "desk", "placeholders": {"CLOUD": "~/cloud", "EDITOR": "vi"}}
    write(host.home / "machine_identity.json", json.dumps(identity))
    wait_until(lambda: read(ann / "etc/env.txt") == "vi\n")
    write(ann / "etc/env.txt", "vi -n\n")
    wait_until(lambda: read(host.store / "config/env.txt") == "{EDITOR} -n\n")


@pytest.mark.parametrize("how", ["renamed", "deleted and copied back"])
def test_it_survives_a_store_that_vanishes_and_returns(host, how):
    write(host.store / "memory/note.md", "- first\n")
    ann = host.add("ann")
    host.start()
    away = host.user / "away"
    if how == "renamed":
        host.store.rename(away)
    else:
        shutil.copytree(host.store, away)
        wait_until(lambda: shutil.rmtree(host.store, True) or not host.store.exists())  # it may write meanwhile
    wait_until(lambda: "missing" in host.problems())
    write(ann / "memory/note.md", "- first\n- while it was away\n")
    away.rename(host.store)
    wait_until(lambda: read(host.store / "memory/note.md") == "- first\n- while it was away\n")
    write(host.store / "memory/other.md", "- watched again\n")
    wait_until(lambda: read(ann / "memory/other.md") == "- watched again\n")
    wait_until(lambda: not host.problems())


def test_it_pauses_for_a_newer_store_and_resumes(host):
    ann = host.add("ann")
    host.start()
    card = write(host.store / "_onemind/machines/future/machine.json", '{"format": 3}')
    wait_until(lambda: "paused" in read(host.home / "onemind.log"))
    write(ann / "MEMORY.md", "- meanwhile\n")
    assert "Upgrade" in host.run("status", expect=None).stdout + host.run("status", expect=None).stderr
    assert not (host.store / "MEMORY.md").exists()
    card.unlink()
    wait_until(lambda: read(host.store / "MEMORY.md") == "- meanwhile\n")


DEAF = "import sys; from onemind_daemon.daemon import watcher, loop; from onemind_daemon.disk import system; {}; "
DEAF += "watcher.Watcher.on_any_event = lambda *_: None; from onemind_daemon.cli import main; main()"


@pytest.mark.parametrize("setting", ["loop.FULL_PASS_S = 0.2", "system.is_network_mount = lambda _: True"])
def test_without_events_a_full_pass_or_polling_finds_the_change(host, setting):
    ann = host.add("ann")
    write(host.store / "MEMORY.md", "- first\n")
    host.command = [host.command[0], "-c", DEAF.format(setting)]
    host.start()
    write(ann / "MEMORY.md", "- first\n- unannounced\n")
    wait_until(lambda: "unannounced" in read(host.store / "MEMORY.md"))


def test_a_folder_that_cannot_be_watched_is_polled_and_reported(tmp_path, monkeypatch):
    watcher = Watcher(lambda _: None, tmp_path, set())

    def exhausted(*_, **__):
        raise OSError(28, "inotify watch limit reached")

    monkeypatch.setattr(watcher._observer, "schedule", exhausted)
    watcher.follow({Watched(tmp_path, True)})
    watcher.stop()
    assert watcher.needs_polling
    assert "watch limit" in watcher.problems()[0].message


def test_events_that_macos_has_dropped_ask_for_a_full_pass(tmp_path):
    class FSEventsEmitter(EventEmitter):
        """watchdog's own loads only on a Mac."""

        def queue_events(self, timeout, events):
            events.clear()

    hints, events = [], EventQueue()
    watcher = Watcher(hints.append, tmp_path, set())
    emitter = telling_of_losses(FSEventsEmitter)(events, ObservedWatch(tmp_path, recursive=True), event_filter=_EVENTS)
    for must_scan in (False, True):
        emitter.queue_events(1, [SimpleNamespace(must_scan_subdirs=must_scan)])
    while not events.empty():
        watcher.dispatch(events.get()[0])
    watcher.stop()
    assert hints == [None]


def test_the_real_table_of_mounts_is_read(scratch):
    assert "/" in dict(system._mounts())
    assert not system.is_network_mount(scratch)


def test_network_mounts_are_recognised_by_the_innermost_mount(monkeypatch, tmp_path):
    mounts = [("/", "ext4"), (f"{tmp_path}/my nas", "nfs4"), (f"{tmp_path}/my nas/local", "tmpfs")]
    monkeypatch.setattr(system, "_mounts", lambda: iter(mounts))
    found = [system.is_network_mount(tmp_path / name) for name in ("my nas/store", "my nas/local/x", "my nas2")]
    assert found == [True, False, False]


def test_the_log_is_capped(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "LARGEST_LOG", 2000)
    log = logs.open_log(tmp_path / "onemind.log")
    for number in range(500):
        log("event", number=number)
    assert sum(file.stat().st_size for file in tmp_path.glob("onemind.log*")) <= 4000
    assert json.loads(read(tmp_path / "onemind.log").splitlines()[-1])["number"] == 499


def test_up_with_no_agents_makes_the_store_runs_and_says_how_to_add_one(hosts):
    host = hosts()
    host.start("up")
    assert (host.user / "OneMind/manifest.json").exists()
    assert "onemind agent add" in host.output()

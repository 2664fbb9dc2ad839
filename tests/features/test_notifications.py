"""Notifications, from the real daemon."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import urllib.request

import pytest

from onemind_daemon.store.home import Home
from tests.support.command import Pair, wait_until, write
from tests.support.world import read

AWKWARD = "memory/<b>&amp; $(touch planted) 会议.md"


def disagree(host, *paths):
    """With the daemon stopped, so that all of it is found in one burst."""
    for path in paths:
        write(host.store / path, "- lives in Lisbon\n")
    for agent, town in ((host.add("ann"), "Porto"), (host.add("bob"), "Faro")):
        for path in paths:
            write(agent / path, f"- lives in {town}\n")


def on_conflict(host, script):
    identity = json.loads(read(host.home / "machine_identity.json"))
    write(host.home / "machine_identity.json", json.dumps(identity | {"on_conflict": [sys.executable, "-c", script]}))


def wait_for_receipt(host, courier):
    """A notification shows a moment before its program tells the daemon that it has got through."""
    wait_until(lambda: courier in json.loads(read(Home(host.home).announced) or "{}"))


def test_a_headless_machine_logs_and_runs_its_command_once_for_a_burst(host):
    told = host.user / "told.jsonl"
    on_conflict(host, f"print(input(), file=open({str(told)!r}, 'a', encoding='utf-8'))")
    disagree(host, "MEMORY.md", AWKWARD)
    host.start()
    first = json.loads(wait_until(lambda: (read(told) or "").endswith("\n") and read(told)))
    assert [conflict["path"] for conflict in first["conflicts"]] == ["MEMORY.md", AWKWARD]
    assert "onemind resolve" in first["message"]

    wait_for_receipt(host, "on_conflict")
    host.stop()
    disagree(host, "memory/later.md")
    host.start()
    wait_until(lambda: read(told).count("\n") == 2)
    assert [conflict["path"] for conflict in json.loads(read(told).splitlines()[1])["conflicts"]] == ["memory/later.md"]
    assert read(host.home / "onemind.log").count('"event": "conflict"') == 3
    assert not list(host.user.rglob("planted"))


def test_both_machines_are_told_of_a_conflict_between_them(hosts):
    pair = Pair(hosts, {"MEMORY.md": "- lives in Lisbon\n"})
    for host, agent, town in ((pair.desk, pair.ann, "Porto"), (pair.laptop, pair.bob, "Faro")):
        on_conflict(host, f"print(input(), file=open({str(host.user / 'told')!r}, 'a'))")
        write(agent / "MEMORY.md", f"- lives in {town}\n")
        host.start()

    def told():
        pair.deliver()
        texts = [read(host.user / "told") or "" for host in (pair.desk, pair.laptop)]
        return all(text.endswith("\n") for text in texts) and [json.loads(text)["conflicts"] for text in texts]

    (on_desk,), (on_laptop,) = wait_until(told)
    assert on_desk["id"] == on_laptop["id"] == pair.conflicts()[0]["id"]


def test_a_notifier_that_hangs_holds_up_nothing(host):
    started, released = host.user / "started", host.user / "released"
    script = (
        f"import os, time\nopen({str(started)!r}, 'w')\nwhile not os.path.exists({str(released)!r}): time.sleep(0.05)"
    )
    on_conflict(host, script)
    disagree(host, "MEMORY.md")
    host.start()
    try:
        wait_until(started.exists)
        write(host.user / "ann/memory/note.md", "- still flowing\n")
        wait_until(lambda: read(host.user / "bob/memory/note.md"))
        assert "notification failed" not in read(host.home / "onemind.log")
    finally:
        released.touch()


def test_a_notifier_that_fails_is_logged(host):
    on_conflict(host, "raise SystemExit(3)")
    disagree(host, "MEMORY.md")
    host.start()
    wait_until(lambda: "notification failed" in read(host.home / "onemind.log"))
    assert host.json("status")["daemon"]["running"]


@pytest.fixture
def session(tmp_path):
    """A private X server and message bus. Yields the environment that reaches them, and what starts dunst."""
    if missing := [name for name in ("Xvfb", "dbus-daemon", "dunst", "dunstctl") if not shutil.which(name)]:
        pytest.skip(f"not installed: {', '.join(missing)}")
    with contextlib.ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options))
            stack.callback(process.terminate)
            return process

        display = start("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "800x300x24").stdout.readline()
        bus = start("dbus-daemon", "--session", "--nofork", "--print-address").stdout.readline()
        env = {"DISPLAY": f":{display.strip()}", "DBUS_SESSION_BUS_ADDRESS": bus.strip()}
        env |= {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LANG": "C.UTF-8"}
        settings = write(tmp_path / "dunstrc", "[global]\nmarkup = full\nwidth = 600\n[urgency_normal]\ntimeout = 0\n")
        ask = ["dbus-send", "--print-reply", "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames"]

        def start_dunst():
            start("dunst", "-config", str(settings), env=env)
            wait_until(lambda: "org.freedesktop.Notifications" in subprocess.check_output(ask, env=env, text=True))

        yield {name: env[name] for name in ("DISPLAY", "DBUS_SESSION_BUS_ADDRESS")}, start_dunst


@pytest.fixture
def desktop(session):
    env, start_dunst = session
    start_dunst()
    return env


@pytest.mark.real
def test_dunst_shows_the_notification_once_it_is_up_with_its_text_as_text(host, session):
    def dunstctl(*words):
        return subprocess.check_output(["dunstctl", *words], env=host.env, text=True)

    env, start_dunst = session
    host.env |= env
    disagree(host, AWKWARD)
    host.start()
    wait_until(lambda: "notification failed" in read(host.home / "onemind.log"))
    start_dunst()
    wait_until(lambda: dunstctl("count", "displayed").strip() == "1")
    if screenshot := os.environ.get("SCREENSHOT"):
        subprocess.run(["import", "-window", "root", screenshot], env=host.env, check=True)
    dunstctl("close-all")
    ((shown,),) = json.loads(dunstctl("history"))["data"]
    assert "memory/&lt;b&gt;&amp;amp; $(touch planted) 会议.md" in shown["body"]["data"]
    assert f"onemind resolve {host.json('conflicts')[0]['id']}" in shown["body"]["data"]


@pytest.mark.real
def test_a_click_on_the_notification_opens_its_item(host, desktop):
    opened = host.user / "opened"
    browser = write(host.user / "browser", f'#!/bin/sh\necho "$PPID $1" > {opened}.tmp; mv {opened}.tmp {opened}\n')
    browser.chmod(0o755)
    host.env |= desktop | {"BROWSER": str(browser)}
    disagree(host, AWKWARD)
    host.start()
    wait_until(lambda: subprocess.check_output(["dunstctl", "count", "displayed"], env=host.env).strip() == b"1")
    wait_for_receipt(host, "desktop")  # until then its program does not know which notification is its own
    subprocess.run(["dunstctl", "action"], env=host.env, check=True)
    server, address = wait_until(lambda: read(opened)).split()
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
            assert page.url.endswith(f"/review?id={host.json('conflicts')[0]['id']}") and b"Keep this" in page.read()
    finally:
        os.kill(int(server), signal.SIGTERM)

"""The daemon under a supervisor, and the `service` commands."""

import json
import os
import socket
import subprocess

import pytest

from onemind_daemon.daemon import logs
from onemind_daemon.store.home import Home
from tests.support.command import wait_until, write
from tests.support.service_manager import command_of, standing_in
from tests.support.world import read


@pytest.fixture
def orders(host):
    with standing_in(host) as given:
        yield given


@pytest.fixture
def unit(host):
    return host.user / ".config/systemd/user/onemind.service"


def patched(host, code):
    host.command = [host.command[0], "-c", f"{code}\nfrom onemind_daemon.cli import main; main()"]


@pytest.fixture(params=["path", "abstract"])
def supervisor(request, host, scratch):
    """Yields a function that gives the next message, or None after so many seconds."""
    address = str(scratch / "notify") if request.param == "path" else f"@{scratch}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.bind(address.replace("@", "\0"))
        host.env |= {"NOTIFY_SOCKET": address, "WATCHDOG_USEC": "1000000"}

        def receive(seconds=60):
            channel.settimeout(seconds)
            try:
                return channel.recv(4096).decode()
            except TimeoutError:
                return None

        yield receive


def launch(host):
    host.daemon = subprocess.Popen([*host.command, "run"], env=host.env, stdout=subprocess.DEVNULL)


def test_it_is_ready_after_its_first_pass_feeds_the_watchdog_and_says_when_it_stops(host, supervisor):
    write(host.add("ann") / "MEMORY.md", "- before the start\n")
    launch(host)
    wait_until(lambda: supervisor() == "READY=1\nSTATUS=Syncing")
    assert read(host.store / "MEMORY.md") == "- before the start\n"
    assert [supervisor(), supervisor()] == ["WATCHDOG=1"] * 2
    with Home(host.home).work_lock():  # as a long command does
        write(host.store / "MEMORY.md", "- meanwhile\n")
        assert [supervisor() for _ in range(4)] == ["WATCHDOG=1"] * 4
    host.daemon.terminate()
    wait_until(lambda: supervisor() == "STOPPING=1")
    assert host.daemon.wait(20) == 0


STICKY = """
import pathlib, time
from onemind_daemon.sync.engine import Engine
step = Engine.step
def sticky(engine, hints):
    while (trap := engine.store / "trap").exists():
        pathlib.Path.home().joinpath("stuck").touch()
        time.sleep(0.02)
    step(engine, hints)
Engine.step = sticky
"""


@pytest.mark.parametrize("supervisor", ["path"], indirect=True)
def test_a_stuck_loop_starves_the_watchdog(host, supervisor):
    patched(host, STICKY)
    launch(host)
    wait_until(lambda: supervisor().startswith("READY=1"))
    trap = write(host.store / "trap", "")
    wait_until((host.user / "stuck").exists)
    wait_until(lambda: supervisor(seconds=1.5) is None, 10)
    trap.unlink()
    assert supervisor() == "WATCHDOG=1"


def test_install_start_stop_restart_and_uninstall(host, orders, unit):
    def pid():
        return host.json("status")["daemon"]["pid"]

    ann = host.add("ann")
    printed = host.run("service", "install", "--print").stdout
    assert not unit.exists()
    assert "loginctl enable-linger" in host.run("service", "install").stdout
    assert (read(unit), command_of(printed)[-3:]) == (printed, ["--home", str(host.home), "run"])
    assert orders()[:2] == ["daemon-reload", "enable onemind.service"]
    write(ann / "MEMORY.md", "- through the service\n")
    wait_until(lambda: read(host.store / "MEMORY.md") == "- through the service\n")
    first = pid()
    host.run("service", "restart")
    assert pid() not in (first, None)
    host.run("service", "stop")
    assert pid() is None
    assert all(part in host.run("service", "logs").stdout for part in ("captured", "stopped", "It last printed"))
    host.run("service", "start")
    assert "already running" in host.run("up").stdout
    host.run("service", "uninstall")
    assert (pid(), unit.exists(), orders()[-2]) == (None, False, "disable --now onemind.service")
    assert "not installed" in host.refused("service", "start")
    assert not list(host.home.glob("originals/rescued/*"))


@pytest.mark.parametrize("command", ["service install", "service restart", "service uninstall", "doctor --fix", "up"])
def test_a_definition_that_was_edited_by_hand_is_kept(host, orders, unit, command):
    edited = read(write(unit, host.run("service", "install", "--print").stdout + "# mine\n"))
    said = host.run(*command.split(), expect=None).stdout
    (copy,) = host.home.glob("originals/rescued/*")
    assert read(copy) == edited != read(unit)
    assert str(copy) in said or command == "doctor --fix"


def test_the_service_takes_over_from_a_daemon_in_the_foreground(host, orders):
    host.start()
    host.run("service", "install")
    assert host.daemon.wait(20) == 0
    assert host.json("status")["daemon"]["running"]


def test_up_offers_the_service_at_a_terminal(host, orders, unit):
    assert "in the background, and starts at login" in host.at_a_terminal("up", keys="y\n")
    assert unit.exists() and host.json("status")["daemon"]["running"]


def test_up_without_a_terminal_installs_nothing(host, orders, unit):
    host.start("up", "--yes")
    assert (orders(), unit.exists()) == ([], False)


def test_without_a_service_manager_it_says_what_to_do(hosts, host, unit):
    assert "container" in host.refused("service", "install")
    assert "--print" in host.refused("service", "install", "--platform", "windows")
    assert not unit.exists()
    new = hosts("new")
    assert "container" in new.refused("up", "--yes", "--service")
    assert os.listdir(new.user) == []


def test_an_install_that_is_turned_down_leaves_nothing(host, orders, unit):
    write(host.user / "runtime/refuse", "")
    assert "Failed to connect to bus" in host.refused("service", "install")
    assert not unit.exists()


def test_the_service_of_another_home_is_left_alone(host, orders, unit):
    theirs = write(unit, host.run("--home", host.user / "onemind2", "service", "install", "--print").stdout).read_text()
    assert "does not start" in host.refused("service", "install")
    host.run("eject", "--yes")
    assert (read(unit), orders()) == (theirs, [])


@pytest.mark.parametrize("upgrade", ["to a new version", "from git"])
def test_an_old_daemon_is_noticed(host, upgrade):
    current, code = host.command, write(host.user / "site/__init__.py", "")
    change = "__version__ = '0.0.1'" if upgrade == "to a new version" else f"__file__ = {str(code)!r}"
    patched(host, f"import onemind_daemon; onemind_daemon.{change}")
    host.start()
    assert not host.problems()
    os.utime(code, (0, 1_000_000_000)) if upgrade == "from git" else None
    host.command, old = current, host.daemon
    assert "before the last upgrade" in host.problems()
    host.start("up")
    assert old.wait(20) == 0
    wait_until(lambda: host.json("status")["daemon"]["pid"] == host.daemon.pid)
    assert not host.problems()


def test_a_denial_by_macos_pauses_the_daemon_with_its_remedy(host):
    patched(
        host,
        "import functools, os; from onemind_daemon.disk import system; from onemind_daemon.sync.observe import scan\n"
        "system.privacy_remedy = functools.partial(system.privacy_remedy, platform='darwin')\n"
        "def denied(*_): raise PermissionError(1, 'Operation not permitted')\n"
        "scan.Scanner.store = denied",
    )
    host.start()
    assert "Full Disk Access" in host.problems()


def test_following_the_log_misses_nothing_when_it_rotates(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "LARGEST_LOG", 1000)
    log, numbers = logs.open_log(file := tmp_path / "onemind.log"), iter(range(100))
    log("event", number=next(numbers))
    monkeypatch.setattr(logs.time, "sleep", lambda _: [log("event", number=next(numbers)) for _ in range(5)])
    events = logs.read_log(file, 10, follow=True)
    assert [next(events)["number"] for _ in range(60)] == list(range(60))
    assert json.loads(read(file).splitlines()[0])["number"] > 40

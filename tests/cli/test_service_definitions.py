"""What each service manager is given. These tests run on every system."""

import errno
import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from onemind_daemon.adapters.patches import Launcher
from onemind_daemon.disk.system import privacy_remedy
from onemind_daemon.errors import Refusal
from onemind_daemon.service import base, launchd, windows
from onemind_daemon.service.launchd import Launchd
from onemind_daemon.service.systemd import Systemd
from onemind_daemon.service.windows import LogonTask

AWKWARD = ["my 100%h 记忆 & <b>", 'it\'s "$HOME" ${USER} \\n ;']
TASK = {"": "http://schemas.microsoft.com/windows/2004/02/mit/task"}


def verify(folder, unit):
    (folder / "runtime").mkdir(0o700, exist_ok=True)
    (folder / "onemind.service").write_text(unit)
    env = {"HOME": str(folder), "XDG_RUNTIME_DIR": str(folder / "runtime"), "SYSTEMD_LOG_LEVEL": "debug"}
    command = [shutil.which("systemd-analyze"), "--user", "--recursive-errors=no", "verify", folder / "onemind.service"]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


if sys.platform == "linux":

    @pytest.mark.parametrize("name", ["plain", *AWKWARD])
    def test_systemd_accepts_the_unit_and_reads_the_paths_as_they_are(tmp_path, name):
        if not shutil.which("systemd-analyze"):
            pytest.skip("systemd-analyze is not installed")
        (python := tmp_path / name / "python").parent.mkdir()
        python.write_text('#!/bin/sh\nprintf "%s\\n" "$0" "$@"\n')
        python.chmod(0o755)
        launcher = Launcher(tmp_path / name / "home", str(python))
        done = verify(tmp_path, unit := Systemd(launcher).definition())
        assert done.returncode == 0, done.stderr
        # systemd prints what it parsed, quoted for a shell. It turns $$ into $ only when it starts the program.
        (parsed,) = [
            line.partition("Command Line: ")[2] for line in done.stdout.splitlines() if "Command Line: " in line
        ]
        started = subprocess.check_output(["sh", "-c", parsed.replace("\\$\\$", "\\$")], text=True)
        assert started.splitlines() == launcher.command("run")
        assert verify(tmp_path, unit.replace("WatchdogSec", "WatchdogSecs")).returncode != 0


@pytest.mark.parametrize("name", AWKWARD)
def test_the_plist_parses_and_holds_the_paths_as_they_are(tmp_path, name):
    launcher = Launcher(tmp_path / name, f"/opt/{name}/python")
    plist = plistlib.loads(Launchd(launcher).definition().encode())
    assert plist["ProgramArguments"] == launcher.command("run")
    assert (plist["RunAtLoad"], plist["KeepAlive"]) == (True, {"SuccessfulExit": False})
    assert plist["MaterializeDatalessFiles"] is True
    assert plist["StandardErrorPath"] == plist["StandardOutPath"] == str(launcher.home / "service.log")


def test_the_task_parses_runs_without_a_window_and_is_never_timed_out(monkeypatch):
    monkeypatch.setenv("USERDOMAIN", "R&D")
    launcher = Launcher(Path("C:\\Users\\李 & co\\100% mine"), "C:\\Program Files\\Python\\python.exe")
    task = ElementTree.fromstring(LogonTask(launcher).definition().encode("utf-16"))
    assert task.findtext("Actions/Exec/Command", None, TASK) == '"C:\\Program Files\\Python\\pythonw.exe"'
    assert task.findtext("Actions/Exec/Arguments", None, TASK).endswith('--home "C:\\Users\\李 & co\\100% mine" run')
    assert task.findtext("Triggers/LogonTrigger/UserId", None, TASK).startswith("R&D\\")
    assert task.findtext("Settings/ExecutionTimeLimit", None, TASK) == "PT0S"


def test_a_path_that_task_scheduler_would_expand_is_refused():
    with pytest.raises(Refusal, match="%path%"):
        LogonTask(Launcher(Path("C:\\5% of %path%"))).definition()


@pytest.mark.parametrize("back_end", [Systemd, Launchd, LogonTask])
def test_a_path_cannot_add_a_line_to_a_definition(back_end):
    with pytest.raises(Refusal, match="cannot hold"):
        back_end(Launcher(Path("/home/x\nExecStartPre=/bin/false"))).definition()


@pytest.fixture
def orders(monkeypatch, tmp_path):
    """Takes the place of launchctl and schtasks, and keeps track of whether the service is loaded."""
    given, loaded = [], set()

    def ask(program, verb, *rest):
        if verb not in ("print", "/Query"):
            given.append(verb)
        loaded.update([program] * (verb in ("bootstrap", "/Create")))
        loaded.difference_update([program] * (verb in ("bootout", "/Delete")))
        return subprocess.CompletedProcess([], int(verb in ("print", "/Query") and not loaded), "", "")

    for module in (base, launchd, windows):
        monkeypatch.setattr(module, "ask", ask)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr(shutil, "which", lambda program: program)
    return given


@pytest.mark.parametrize(
    ("back_end", "expected"),
    [
        (Launchd, ["enable", "bootstrap", "kickstart", "bootout"]),
        (LogonTask, ["/Create", "/Run", "/Run", "/End", "/Delete"]),
    ],
)
def test_the_orders_for_launchd_and_task_scheduler(tmp_path, orders, back_end, expected):
    (home := tmp_path / "my 记忆 & co").mkdir()
    service = back_end(Launcher(home))
    service.install()
    assert service.is_installed() and service.is_current()
    assert not back_end(Launcher(tmp_path / "my")).is_installed()
    assert not back_end(Launcher(home, "/upgraded/python")).is_current()
    service.start()
    service.start()
    for _ in range(2):
        service.uninstall()
        assert not service.is_installed()
    assert (orders, service.file.exists()) == (expected, False)


def test_a_denial_by_macos_is_told_from_a_files_own_mode():
    guarded, unreadable = (OSError(code, os.strerror(code)) for code in (errno.EPERM, errno.EACCES))
    assert "Full Disk Access" in privacy_remedy(guarded, "darwin")
    assert privacy_remedy(unreadable, "darwin") is privacy_remedy(guarded, "linux") is None

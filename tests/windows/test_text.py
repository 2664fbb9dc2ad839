"""Pipes, arguments, rendered paths and hooks."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.patches import Launcher
from onemind_daemon.adapters.terminal.entries import Hooks
from onemind_daemon.store.settings import Agent
from tests.engine.test_shares import share
from tests.support.command import COMMAND, write
from tests.support.world import read
from tests.windows.joining import joined

pytestmark = pytest.mark.skipif(os.name != "nt", reason="needs Windows")


def test_secrets_arrive_whole_from_a_pipe_and_from_an_argument(hosts):
    host = joined(hosts())
    write(host.store / "MEMORY.md", "- 密码是 café-7391\n- 写完了 Pa$$w0rd-$PATH\n")
    host.run("forget", stdin="\ufeff密码是 café-7391\n")
    assert "7391" not in read(host.store / "MEMORY.md")
    assert "- 写完了 [forgotten]\n" in host.run("forget", "--dry-run", "Pa$$w0rd-$PATH").stdout


def test_what_windows_powershell_has_spoilt_is_refused(hosts):
    host = hosts()
    shell = shutil.copy(
        base := Path(sys.base_prefix, "python.exe"), host.user / "powershell.exe"
    )  # only its name counts
    host.env |= {"PYTHONHOME": str(base.parent), "PATH": f"{base.parent};{host.env['PATH']}"}
    host.command = [shell, "-c", "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))", *COMMAND]
    assert "PowerShell 7" in host.run("forget", stdin="??? caf?-7391\n", expect=2).stderr


def test_a_rendered_path_that_a_program_spells_anew_is_still_its_placeholder(world):
    desk = world.machine("desk")
    workspace, source = desk.add("小明"), desk.store / "config/tools.json"
    desk.save(source, '{"a": "{WORKSPACE}/src", "b": "{WORKSPACE}/lib"}\n')
    share(desk, "{WORKSPACE}/tools.json")
    a, b = map(Path, json.loads(read(file := workspace / "tools.json")).values())
    desk.save(file, json.dumps({"a": str(a / "app"), "b": b.as_posix()}) + "\n")
    desk.sync()
    assert read(source) == '{"a": "{WORKSPACE}/src/app", "b": "{WORKSPACE}/lib"}\n'


def test_claude_codes_hook_runs_and_is_removed_with_an_awkward_home(hosts):
    host = joined(hosts(), "it's $HOME 100%PATH%")
    settings = write(host.user / "ann/settings.json", theirs := '{"model": "x"}\n')
    host.add("ann", "--framework", "claude-code")
    (hook,) = json.loads(read(settings))["hooks"]["SessionStart"][0]["hooks"]
    reply = subprocess.check_output([hook["command"], *hook["args"]], stdin=subprocess.DEVNULL, env=host.env)
    assert json.loads(reply)["hookSpecificOutput"]["hookEventName"] == "SessionStart"
    host.run("agent", "remove", "ann")
    assert read(settings) == theirs


@pytest.mark.parametrize("framework", ["codex", "gemini"])
def test_the_other_hooks_are_written_for_powershell(tmp_path, framework):
    launcher = Launcher(Path("C:\\Users\\O'Neil"), "C:\\Program Files\\python.exe")
    patches = ADAPTERS[framework].patches(Agent(name="ann", framework=framework, workspace=str(tmp_path)), launcher)
    (text,) = (patch.added_to("") for patch in patches if isinstance(patch, Hooks))
    assert "& 'C:/Program Files/python.exe' -P -m onemind_daemon --home 'C:/Users/O''Neil' brief" in text

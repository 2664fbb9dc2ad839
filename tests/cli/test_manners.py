"""Help, completion, colour, progress, `status --watch` and the demo."""

import json
import os
import shlex
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

from onemind_daemon import __version__
from tests.support.command import write


def test_the_demo_shows_what_the_readme_says_and_leaves_nothing(hosts):
    host = hosts()
    host.env["TMPDIR"] = str(host.user)
    shown = subprocess.check_output([*host.command, "demo"], env=host.env, text=True)
    assert f"$ onemind demo\n{shown}```" in (Path(__file__).parents[2] / "docs/setting-up.md").read_text()
    assert "bob reads: lives in Porto; drinks green tea; has a cat" in shown
    assert os.listdir(host.user) == []


def test_version_and_help(host):
    assert __version__ in host.run("--version").stdout
    assert all(name in host.run("--help").stdout for name in ("doctor", "service", "eject", "demo"))


def test_bash_completes_commands_and_agents(host):
    host.add("ann")
    write(host.user / "bin/onemind", f'#!/bin/sh\nexec {shlex.join(host.command)} "$@"\n').chmod(0o755)
    script = """PATH=~/bin:$PATH; eval "$(onemind completion bash)"
        try() { COMP_WORDS=(onemind "$@"); COMP_CWORD=$#; COMPREPLY=(); _onemind_completion onemind; echo $COMPREPLY; }
        try doc; try service unin; try agent remove a"""
    assert subprocess.check_output(["bash", "-c", script], env=host.env, text=True).split() == [
        "doctor",
        "uninstall",
        "ann",
    ]
    assert all("_ONEMIND_COMPLETE" in host.run("completion", shell).stdout for shell in ("zsh", "fish"))


def test_colour_and_progress_only_on_a_terminal(host):
    write(host.add("ann") / "MEMORY.md", "- hello\n")
    assert "Syncing" in host.at_a_terminal("sync", keys="", TERM="xterm")
    assert "\x1b[32m" in host.at_a_terminal("doctor", keys="", TERM="xterm")
    assert "\x1b[3" not in host.at_a_terminal("doctor", keys="", TERM="xterm", NO_COLOR="1")
    for command in ("status", "doctor", "sync"):
        done = host.run(command)
        assert "\x1b" not in done.stdout and not done.stderr


def test_a_table_lines_up_with_wide_characters_and_folds_on_a_narrow_terminal(host):
    host.add("周报"), host.add("anne")
    wide, narrow = host.run("agent", "list").stdout.splitlines()[1:3]
    assert wide.index("generic") + 2 == narrow.index("generic")
    assert max(map(len, host.at_a_terminal("agent", "list", keys="", COLUMNS="70").splitlines())) <= 70


def test_status_watch_reports_each_change_until_ctrl_c(host):
    command = [*host.command, "status", "--watch", "--json"]
    obey = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background jobs ignore Ctrl-C
    with subprocess.Popen(command, env=host.env, stdout=subprocess.PIPE, text=True, preexec_fn=obey) as watching:
        try:
            assert json.loads(watching.stdout.readline())["agents"] == []
            host.add("ann")
            assert any(json.loads(line)["agents"] for line in watching.stdout)
            watching.send_signal(signal.SIGINT)
            assert watching.wait(20) == 0
        finally:
            watching.kill()


def test_status_beside_the_daemon_imports_nothing_heavy(host):
    host.add("ann")
    host.start()
    command = [sys.executable, "-X", "importtime", *host.command[1:], "status"]
    report = subprocess.run(command, env=host.env, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "click" in imported
    assert not imported & {"rich", "filelock", "asyncio", "ssl", "structlog", "yaml", "onemind_daemon.store.journal"}

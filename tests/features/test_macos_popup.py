"""Notifications on macOS, with a stand-in for osascript."""

import json
import subprocess
import sys

from tests.support.command import write

AS_ON_MACOS = (
    "import asyncio, runpy, shutil, sys; sys.platform = 'darwin'; sys.modules['desktop_notifier'] = None; "
    "runpy.run_module('onemind_daemon.daemon.popup', run_name='__main__')"
)


def test_the_text_reaches_osascript_as_arguments_and_its_failure_is_ours(host):
    def popup(*words):
        command, env = [sys.executable, "-c", AS_ON_MACOS, *words], host.env | {"PATH": str(host.user)}
        return subprocess.run(command, input=json.dumps(text), env=env, capture_output=True, encoding="utf-8")

    text = ["-e One", 'memory/"会议" & <b>\\.md']
    assert "osascript" in popup("--check").stderr
    write(host.user / "osascript", '#!/bin/sh\nprintf "%s\\0" "$@"; exit 3\n').chmod(0o755)
    assert popup("--check").returncode == 0
    done = popup()
    option, script, *arguments = done.stdout.split("\0")[:-1]
    assert (option, arguments, done.returncode) == ("-e", ["--", *text], 3)
    assert "display notification" in script and "会议" not in script

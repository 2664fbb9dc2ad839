"""A hook's command, for each shell that may run it."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest

from onemind_daemon.adapters.patches import Launcher
from onemind_daemon.adapters.terminal.entries import Hook, Hooks
from onemind_daemon.adapters.terminal.shells import Shell
from onemind_daemon.adapters.terminal.starting import ByScript

AWKWARD = "it's $HOME, 100%PATH% & ‘李’ `(x);"
THEIRS = {"type": "command", "command": "echo", "args": ["it's", 1]}
EARLIER_LINES = [
    shlex.join,
    lambda words: subprocess.list2cmdline(word.replace("\\", "/") for word in words),
]
"""As the first release wrote them, on POSIX and on Windows."""


def briefing(folder, agent="ann"):
    launcher = Launcher(Path(f"C:\\Users\\{folder}\\onemind"), f"C:\\Users\\{folder}\\python.exe")
    return launcher.command("brief", "--agent", agent, "--hook")


def through_a_script(command):
    return ByScript(Launcher(Path(command[5])), command[-2]).hook(command[6:])


LAUNCHES = [through_a_script, *(shell.launch for shell in Shell)]


def patch(command, launch):
    return Hooks(Path("settings.json"), [Hook("SessionStart", command[6:])], lambda _: launch(command))


def settings(*hooks):
    return json.dumps({"hooks": {"SessionStart": [{"hooks": list(hooks)}]}}, indent=2, ensure_ascii=False)


@pytest.mark.parametrize("shell", LAUNCHES)
@pytest.mark.parametrize("agent", ["ann", "小明", "ann's aide"])
@pytest.mark.parametrize("folder", ["O'Neil", AWKWARD])
def test_an_entry_in_any_spelling_is_brought_up_to_date_and_removed(shell, agent, folder):
    old, hooks = briefing(folder, agent), patch(new := briefing(f"{folder} 2", agent), shell)
    for launch in [*({"command": line(old)} for line in EARLIER_LINES), *(each(old) for each in LAUNCHES)]:
        text = settings(THEIRS, {"type": "command", "timeout": 5, **launch})
        fresh = hooks.added_to(text)
        assert fresh == hooks.added_to(fresh) == settings(THEIRS, {"type": "command", "timeout": 5, **shell(new)})
        assert hooks.taken_from(text) == hooks.taken_from(fresh) == settings(THEIRS)
        anothers = patch(briefing(folder, "nn"), shell)
        assert anothers.taken_from(text) == text
        with pytest.raises(ValueError, match="another agent"):
            anothers.added_to(text)


def test_a_line_with_plain_paths_stays_as_it_was_so_that_codex_still_trusts_it():
    assert Shell.POWERSHELL.launch(command := briefing("李")) == {"command": EARLIER_LINES[1](command)}


def test_powershell_is_told_to_call_a_quoted_program():
    line = Shell.POWERSHELL.launch(["C:\\O'Neil’s $x\\python.exe", "--home", "D:\\a b"])["command"]
    assert line == "& 'C:/O''Neil’’s $x/python.exe' --home 'D:/a b'"

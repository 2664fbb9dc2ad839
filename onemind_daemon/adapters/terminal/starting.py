"""How a hook and the MCP entry start OneMind.

People keep these settings in dotfiles that several machines share. So the entries name no path of this machine: they
call a script that is in the same place on each, and the script knows the installation.
"""

import contextlib
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from onemind_daemon.adapters.patches import ConfigPatch, Launcher, OwnFile
from onemind_daemon.adapters.terminal.shells import Shell, hook_calling, server_calling
from onemind_daemon.store.home import Home, absolute

SCRIPTS = "~/.local/libexec/onemind"
_SCRIPT = '# Written by OneMind. The hooks and the MCP entry of this agent call it.\nexec {} "$@"\n'


@dataclass(frozen=True)
class _Script(OwnFile):
    callers: Sequence[ConfigPatch] = field(compare=False)

    def was_left_in(self) -> bool:
        return any(caller.was_left_in() for caller in self.callers)


class ByScript:
    def __init__(self, launcher: Launcher, agent: str) -> None:
        self._launcher, name = launcher, f"{agent}.sh"
        self._file, self._spelt = absolute(SCRIPTS) / name, f"{SCRIPTS}/{shlex.quote(name)}"
        if _serves_another(self._file, launcher.home):
            self._file = launcher.home / "libexec" / name
            self._spelt = shlex.quote(str(self._file))

    def hook(self, task: Sequence[str]) -> dict[str, object]:
        return {"command": hook_calling(self._spelt, task)}

    def server(self, task: Sequence[str]) -> list[str]:
        return ["sh", "-c", server_calling(self._spelt, task)]

    def files(self, callers: Sequence[ConfigPatch]) -> list[ConfigPatch]:
        return [_Script(self._file, _SCRIPT.format(shlex.join(self._launcher.command())), callers)]


def _serves_another(script: Path, home: Path) -> bool:
    """One user may have a second OneMind, with another store and an agent of the same name."""
    with contextlib.suppress(OSError, ValueError, IndexError):
        words = shlex.split(script.read_text("utf-8"), comments=True)
        other = Path(words[words.index("--home") + 1])
        return other != home and Home(other).identity.exists()
    return False


@dataclass(frozen=True)
class Directly:
    """Windows has no shell that all three programs use."""

    launcher: Launcher
    shell: Shell

    def hook(self, task: Sequence[str]) -> dict[str, object]:
        return self.shell.launch(self.launcher.command(*task))

    def server(self, task: Sequence[str]) -> list[str]:
        return self.launcher.command(*task)

    def files(self, callers: Sequence[ConfigPatch]) -> list[ConfigPatch]:
        return []


def starter_for(launcher: Launcher, agent: str, shell_on_windows: Shell) -> ByScript | Directly:
    return Directly(launcher, shell_on_windows) if os.name == "nt" else ByScript(launcher, agent)

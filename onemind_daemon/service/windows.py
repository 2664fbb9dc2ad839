"""A Task Scheduler task that runs at logon."""

import getpass
import html
import os
import re
import shutil
import subprocess
from pathlib import Path

from onemind_daemon.adapters.patches import Launcher
from onemind_daemon.errors import Refusal
from onemind_daemon.service.base import Service, ask, order


class LogonTask(Service):
    template = "windows/onemind.xml"
    encoding = "utf-16"

    @property
    def file(self) -> Path:
        """Task Scheduler keeps a copy of its own."""
        return self.home.root / "task.xml"

    @property
    def _name(self) -> str:
        """All users' tasks share one list."""
        return f"OneMind for {getpass.getuser()}"

    def _command_of(self, launcher: Launcher) -> list[str]:
        keeper = ["-P", "-m", "onemind_daemon.keeper", str(self.home.service_output)]
        return [launcher.python, *keeper, "--home", str(launcher.home), "run"]

    def obstacle(self) -> str | None:
        return None if shutil.which("schtasks") else "This system has no schtasks."

    def start(self) -> None:
        order("schtasks", "/Run", "/TN", self._name)

    def stop(self) -> None:
        ask("schtasks", "/End", "/TN", self._name)

    def _fields(self) -> dict[str, str]:
        python, *arguments = self._command
        for name in re.findall(r"%(?=([^%]+)%)", " ".join(self._command)):
            if name.upper() in map(str.upper, os.environ):
                cause = f"Task Scheduler would take %{name}% in a path for a variable, and has no way to quote it."
                raise Refusal(cause, "Use a folder with a plainer name.")
        windowless = re.sub(r"(?i)python\.exe$", "pythonw.exe", python)
        user = "\\".join(filter(None, (os.environ.get("USERDOMAIN"), getpass.getuser())))
        return {
            "user": html.escape(user, quote=False),
            "program": self._spelling(windowless),
            "arguments": " ".join(map(self._spelling, arguments)),
        }

    def _spelling(self, word: str) -> str:
        return html.escape(subprocess.list2cmdline([word]), quote=False)

    def _register(self) -> None:
        order("schtasks", "/Create", "/TN", self._name, "/XML", str(self.file), "/F")

    def _unregister(self) -> None:
        if ask("schtasks", "/Query", "/TN", self._name).returncode == 0:
            self.stop()
            order("schtasks", "/Delete", "/TN", self._name, "/F")

"""A systemd user unit."""

import getpass
import os
import re
import shutil
from pathlib import Path

from onemind_daemon.disk.door import Door
from onemind_daemon.service.base import Service, ask, order

_UNIT = "onemind.service"
_LINGERING = Path("/var/lib/systemd/linger")


class Systemd(Service):
    template = "systemd/onemind.service"

    @property
    def file(self) -> Path:
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd/user", _UNIT)

    def obstacle(self) -> str | None:
        runtime = os.environ.get("XDG_RUNTIME_DIR")
        if runtime and os.path.isdir(f"{runtime}/systemd") and shutil.which("systemctl"):
            return None
        return "This session has no systemd user manager, as in a container or after `su`."

    def start(self) -> None:
        order("systemctl", "--user", "start", _UNIT)

    def stop(self) -> None:
        order("systemctl", "--user", "stop", _UNIT)

    def _fields(self) -> dict[str, str]:
        # systemd takes none of these in a program's own path, however they are quoted.
        detour = ["/bin/sh", "-c", 'exec "$0" "$@"'] if re.search(r"""["'\\$]""", self._command[0]) else []
        return {"command": " ".join(map(self._spelling, [*detour, *self._command]))}

    def _spelling(self, word: str) -> str:
        if re.fullmatch(r"[\w/.-]+", word, re.ASCII):
            return word
        return '"' + re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%").replace("$", "$$") + '"'

    def _register(self) -> None:
        order("systemctl", "--user", "daemon-reload")
        order("systemctl", "--user", "enable", _UNIT)

    def _unregister(self) -> None:
        if self.obstacle():
            Door().unlink(self.file.parent / "default.target.wants" / _UNIT)
        else:
            order("systemctl", "--user", "disable", "--now", _UNIT)
            self._put(None)
            order("systemctl", "--user", "daemon-reload")

    def advice(self) -> str | None:
        if {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys() or (_LINGERING / getpass.getuser()).exists():
            return None
        return "It stops when you log out. To keep it running, and start it at boot, run `loginctl enable-linger`."

    def output(self) -> str:
        if self.obstacle():
            return ""
        return ask("journalctl", "--user", "--unit", _UNIT, "--lines=20", "--quiet", "--no-pager").stdout

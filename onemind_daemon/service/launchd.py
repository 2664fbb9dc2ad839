"""A launchd agent."""

import html
import shutil
import time
from pathlib import Path

from onemind_daemon.service.base import Service, ask, order

_LABEL = "onemind"
_UNLOADING_S = 25


class Launchd(Service):
    template = "launchd/onemind.plist"

    @property
    def file(self) -> Path:
        return Path.home() / f"Library/LaunchAgents/{_LABEL}.plist"

    @property
    def _domain(self) -> str:
        return f"gui/{self.home.root.stat().st_uid}"

    def obstacle(self) -> str | None:
        return None if shutil.which("launchctl") else "This system has no launchctl."

    def _is_loaded(self) -> bool:
        return ask("launchctl", "print", f"{self._domain}/{_LABEL}").returncode == 0

    def start(self) -> None:
        if self._is_loaded():
            order("launchctl", "kickstart", f"{self._domain}/{_LABEL}")
        else:
            order("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        """Unloads it, since launchd would otherwise keep it alive. The next login loads it again."""
        if self._is_loaded():
            order("launchctl", "bootout", f"{self._domain}/{_LABEL}")
            deadline = time.monotonic() + _UNLOADING_S
            while self._is_loaded() and time.monotonic() < deadline:
                time.sleep(0.1)

    def _fields(self) -> dict[str, str]:
        arguments = "\n    ".join(map(self._spelling, self._command))
        return {"arguments": arguments, "output": html.escape(str(self.home.service_output), quote=False)}

    def _spelling(self, word: str) -> str:
        return f"<string>{html.escape(word, quote=False)}</string>"

    def _register(self) -> None:
        order("launchctl", "enable", f"{self._domain}/{_LABEL}")

    def _unregister(self) -> None:
        self.stop()

    def advice(self) -> str | None:
        return "If macOS asks whether Python may use your cloud folder, allow it. `onemind doctor` shows a denial."

"""What is the same for every service manager: a definition in a file, and a program that takes orders."""

import contextlib
import re
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from string import Template

from onemind_daemon.adapters.patches import Launcher
from onemind_daemon.disk.door import Door
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import Home
from onemind_daemon.store.rescue import Rescue

_TEMPLATES = (Path(__file__).with_name("templates"), Path(__file__).parents[2])
"""Where the wheel has them, and where a checkout does."""
_UNWRITABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


class Service(ABC):
    template: str
    encoding = "utf-8"

    def __init__(self, launcher: Launcher) -> None:
        self.home = Home(launcher.home)
        self._command = self._command_of(launcher)

    def _command_of(self, launcher: Launcher) -> list[str]:
        return launcher.command("run")

    @property
    @abstractmethod
    def file(self) -> Path:
        """Where the definition is installed."""

    @abstractmethod
    def obstacle(self) -> str | None:
        """Why no service can be installed here. Finds out without asking the service manager."""

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None:
        """Does nothing if it is not running."""

    @abstractmethod
    def _fields(self) -> dict[str, str]:
        """What the template is filled in with, quoted as its format needs."""

    @abstractmethod
    def _spelling(self, word: str) -> str:
        """Of one argument, in the definition."""

    @abstractmethod
    def _register(self) -> None: ...

    @abstractmethod
    def _unregister(self) -> None: ...

    def advice(self) -> str | None:
        """What else the user may have to do after installing."""
        return None

    def output(self) -> str:
        """The end of what the daemon printed, where a failure to start shows."""
        file = self.home.service_output
        return "\n".join(file.read_text("utf-8", "replace").splitlines()[-20:]) if file.exists() else ""

    def definition(self) -> str:
        if word := next(filter(_UNWRITABLE.search, self._command), None):
            raise Refusal(f"A service definition cannot hold the path {word!a}.", "Use a folder with a plainer name.")
        template = next(folder / self.template for folder in _TEMPLATES if (folder / self.template).is_file())
        return Template(template.read_text(encoding="utf-8")).substitute(self._fields())

    def _installed_text(self) -> str:
        return self.file.read_text(self.encoding, "replace") if self.file.exists() else ""

    def is_installed(self) -> bool:
        """For this home. A user has one service, and may try other homes beside it."""
        return bool(re.search(rf"{re.escape(self._spelling(str(self.home.root)))}\s+\S*run\b", self._installed_text()))

    def is_current(self) -> bool:
        return self._installed_text() == self.definition()

    def require_installable(self) -> None:
        if obstacle := self.obstacle():
            raise Refusal(obstacle, "Run `onemind run` instead: in a container, make it the container's command.")
        if self.file.exists() and not self.is_installed():
            cause = f"{self.file} exists, and does not start the OneMind in {self.home.root}."
            remedy = "Each user has one service. Start this OneMind with `run`, or uninstall that service first."
            raise Refusal(cause, remedy)

    def install(self) -> Path | None:
        """Safe to repeat. If the service manager turns it down, what was there before is put back.

        Returns the copy of the definition that it replaced, if that was a different one.
        """
        self.require_installable()
        before, copy = self.file.read_bytes() if self.file.exists() else None, self._copy_if_different()
        self._put(self.definition().encode(self.encoding))
        try:
            self._register()
        except Refusal:
            self._put(before)
            raise
        return copy

    def uninstall(self) -> Path | None:
        """Safe to repeat. Returns a copy, as `install` does."""
        if not self.is_installed():
            return None
        copy = self._copy_if_different()
        self._unregister()
        self._put(None)
        return copy

    def _put(self, definition: bytes | None) -> None:
        Door().put(self.file, definition, Rescue(self.home).keep_recent, 0o644)

    def _copy_if_different(self) -> Path | None:
        """An edit by hand cannot be told from an earlier release's definition, so both are kept."""
        with contextlib.suppress(Refusal):
            if not self.file.exists() or self.is_current():
                return None
        return Rescue(self.home).keep(self.file, self.file.read_bytes()).copy


def order(*command: str) -> None:
    """Runs the service manager's program, and refuses with its own words if it fails."""
    done = ask(*command)
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).split()) or f"exit status {done.returncode}"
        raise Refusal(f"`{' '.join(command)}` failed: {said}", "Nothing was lost. See `onemind service logs`.")


def ask(*command: str) -> subprocess.CompletedProcess[str]:
    encoding = "oem" if sys.platform == "win32" else "utf-8"  # schtasks writes in the console's code page
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, encoding=encoding, errors="replace", check=False
        )
    except OSError as error:
        return subprocess.CompletedProcess(command, 127, "", str(error))

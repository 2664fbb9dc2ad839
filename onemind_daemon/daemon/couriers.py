"""The programs that take a notification to a person. Text reaches them on standard input, never through a shell."""

import os
import shlex
import subprocess
import sys
import threading
from collections.abc import Collection, Sequence

from onemind_daemon.errors import Log
from onemind_daemon.store.clock import Clock

POPUP = (sys.executable, "-X", "utf8", "-P", "-m", "onemind_daemon.daemon.popup")

_PATIENCE_S = 20
_FIRST_RETRY_S, _LONGEST_RETRY_S = 2.0, 300.0
_SIGNS_OF_A_DESKTOP = ("DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY")


def has_desktop() -> bool:
    return sys.platform != "linux" or not os.environ.keys().isdisjoint(_SIGNS_OF_A_DESKTOP)


def words_of(command: str | Sequence[str]) -> list[str]:
    """Raises ValueError."""
    words = shlex.split(command, posix=os.name != "nt") if isinstance(command, str) else command
    return [os.path.expanduser(word) for word in words]


class Courier:
    """Runs one program at a time, on a thread of its own. After each failure it rests twice as long."""

    def __init__(self, name: str, log: Log, clock: Clock) -> None:
        self._name, self._log, self._clock = name, log, clock
        self._errand: threading.Thread | None = None
        self._delivered: Collection[str] = ()
        self._failed: object = None
        self._failure = ""
        self._rest_s = self._rests_until = 0.0

    @property
    def is_out(self) -> bool:
        return bool(self._errand and self._errand.is_alive())

    def take_receipts(self) -> Collection[str]:
        """The keys of what has got through since the last call. Ask only while it is not out."""
        delivered, self._delivered = self._delivered, ()
        return delivered

    def send(self, command: str | Sequence[str], text: bytes, keys: Collection[str]) -> None:
        """Does nothing while it rests, unless there is other news or another command."""
        if (command, keys) != self._failed or self._clock.elapsed() >= self._rests_until:
            self._errand = threading.Thread(target=self._run, args=(command, text, keys), daemon=True)
            self._errand.start()

    def wait(self, seconds: float) -> None:
        if self._errand:
            self._errand.join(seconds)

    def _run(self, command: str | Sequence[str], text: bytes, keys: Collection[str]) -> None:
        try:
            program, quiet = words_of(command), subprocess.DEVNULL
            subprocess.run(program, input=text, stdout=quiet, stderr=quiet, timeout=_PATIENCE_S, check=True)
        except (OSError, ValueError, IndexError, subprocess.SubprocessError) as error:
            if str(error) != self._failure:
                self._log("notification failed", by=self._name, reason=str(error))
            self._rest_s = min(max(2 * self._rest_s, _FIRST_RETRY_S), _LONGEST_RETRY_S)
            self._failed, self._failure = (command, keys), str(error)
            self._rests_until = self._clock.elapsed() + self._rest_s
        else:
            self._delivered, self._failed, self._failure, self._rest_s = keys, None, "", 0

"""Notices that the sync client has quit.

A folder named Dropbox may be carried by rclone, or by a client that cannot be seen from inside a container or WSL. So
a client is missed only if it has been seen running here before.
"""

import contextlib
import math
import os
from pathlib import Path
from typing import TYPE_CHECKING

from onemind_daemon.adoption.sync_clients import carrier_of
from onemind_daemon.disk import own_files
from onemind_daemon.errors import Standstill
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    import psutil

KIND = "sync client"
_EVERY_S, _UNTIL_FIRST_SEEN_S = 60, 600
_MISSES = 5
"""Looks in a row. That leaves it time to start after a login or an update, and a machine's sleep counts only once."""
_PROGRAMS = {
    "Dropbox": ("dropbox", "maestral"),
    "OneDrive": ("onedrive",),
    "Nextcloud": ("nextcloud",),
    "Google Drive": ("googledrivefs", "google drive"),
    "Syncthing": ("syncthing",) if os.name == "nt" else (),  # elsewhere its lock file tells
}
"""In lower case, without `.exe`. iCloud is not here, since the system starts and ends its programs as it needs them."""


class ClientProcess:
    def __init__(self, home: Home, clock: Clock) -> None:
        self._file, self._clock = home.sync_client, clock
        self._process: psutil.Process | None = None
        self._due, self._misses = -math.inf, 0
        self.standstill: Standstill | None = None

    @property
    def is_in_doubt(self) -> bool:
        return 0 < self._misses < _MISSES

    def look(self, store: Path) -> None:
        """Listing all processes is costly, so it is seldom done, and never while the client's own is known."""
        if (now := self._clock.elapsed()) < self._due or (self._process and self._process.is_running()):
            return
        client, self._process = carrier_of(store) or "", None
        names = _PROGRAMS.get(client, ())
        running, was_seen = _processes_named(names), bool(names) and self._last_seen() == client
        self._process = next(filter(_is_meant_to_stay, running), None)
        if self._process and not was_seen:
            with contextlib.suppress(OSError):
                own_files.write(self._file, client.encode(), 0o600)
        self._due = now + (_EVERY_S if was_seen or self._process else _UNTIL_FIRST_SEEN_S)
        self._misses = self._misses + 1 if was_seen and not running else 0
        remedy = f"Start it. If something else carries the store now, delete {self._file}."
        message = f"{client} is not running, so no edit leaves or reaches this machine."
        self.standstill = Standstill(str(store), message, remedy, KIND) if self._misses >= _MISSES else None

    def _last_seen(self) -> str:
        try:
            return self._file.read_text("utf-8", "replace")
        except OSError:
            return ""


def _processes_named(names: tuple[str, ...]) -> "list[psutil.Process]":
    if not names:
        return []
    import psutil

    processes = psutil.process_iter(["name"])
    return [each for each in processes if (each.info["name"] or "").lower().removesuffix(".exe") in names]


def _is_meant_to_stay(process: "psutil.Process") -> bool:
    """Not another user's, and not a single run of Linux's `onedrive`, as from cron."""
    import psutil

    try:
        is_one_run = psutil.LINUX and process.name() == "onedrive" and {"-m", "--monitor"}.isdisjoint(process.cmdline())
        return not is_one_run and process.username() == psutil.Process().username()
    except psutil.Error:
        return False

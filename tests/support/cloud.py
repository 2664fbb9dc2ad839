"""A fake of a sync client with files on demand, after what Microsoft and Apple document.

An online-only file keeps its name, size and time, as with OneDrive and today's iCloud; the sticky bit stands for their
flags. Or it gives way to a stub, as with iCloud until macOS 14. Opening one other than by `download` raises, where a
real client would block the caller.

`python -m tests.support.cloud ARGUMENTS` is the command, with this client.
"""

import contextlib
import os
import stat
import sys
import threading
import time
from pathlib import Path

from onemind_daemon.adoption import arrival
from onemind_daemon.disk import cloud, downloads
from onemind_daemon.store import online_only
from onemind_daemon.sync.open_files import OpenFiles

ONLINE, OFFLINE, HANGING = "online", "offline", "hanging"
RACE_S = float(os.environ.get("EVICTION_RACE_S", -1))


class Blocked(BaseException):
    pass


def evict(file, as_stub=False):
    if as_stub:
        os.rename(file, cloud.stub_of(file))
    else:
        os.chmod(file, os.stat(file).st_mode | stat.S_ISVTX)


def evict_all(folder, as_stub=False):
    for file in [file for file in folder.rglob("*") if file.is_file() and not file.name.startswith(".")]:
        evict(file, as_stub)


def set_state(user, state):
    (user / "client.state").write_text(state)


class FakeClient(cloud.Client):
    can_pin = True

    def __init__(self, user):
        self._state, self._pin = user / "client.state", user / "client.pinned"

    def _is(self, state):
        return self._state.exists() and self._state.read_text() == state

    def is_online_only(self, status):
        return stat.S_ISREG(status.st_mode) and bool(status.st_mode & stat.S_ISVTX)

    def download(self, path):
        assert threading.current_thread() is not threading.main_thread()
        while self._is(HANGING):
            time.sleep(0.02)
        if self._is(OFFLINE):
            raise OSError(362, "The cloud file provider is not running.")
        if os.path.lexists(path):
            os.chmod(path, os.stat(path).st_mode & ~stat.S_ISVTX)
        else:
            os.rename(cloud.stub_of(path), path)

    def is_pinned(self, folder):
        return self._pin.exists()

    def pin(self, folder):
        self._pin.write_text(str(folder))


def forbid_opening(event, arguments):
    if event == "open" and isinstance(file := arguments[0], str | Path):
        with contextlib.suppress(OSError):
            # One that was evicted just now may have been checked before that.
            if cloud.client.is_online_only(status := os.stat(file)) and time.time() - status.st_ctime > RACE_S:
                raise Blocked(file)


if __name__ == "__main__":
    from onemind_daemon.cli import main

    cloud.client = FakeClient(Path.home())
    downloads.RETRY_S, downloads.PATIENCE_S, online_only.STALLED_S, arrival.PATIENCE_S = 0.2, 2, 2, 2
    OpenFiles.keep = lambda _, __, file: file.close()  # as on Windows, since no client evicts a file that is open
    sys.addaudithook(forbid_opening)
    main()

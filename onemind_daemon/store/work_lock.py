"""Whoever syncs holds the work lock: the daemon for one step, or a command. A long pass lets others in between."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from onemind_daemon.disk import system

_POLL_S = 0.005


class WorkLock:
    """Re-entrant. Whoever waits for it holds `next.lock`, which tells its holder, and keeps that from going twice."""

    def __init__(self, folder: Path) -> None:
        self._work = FileLock(folder / "work.lock", poll_interval=_POLL_S, is_singleton=True)
        self._next = folder / "next.lock"

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self._work.release()

    def acquire(self, timeout: float = -1) -> contextlib.AbstractContextManager[object]:
        """Raises filelock's Timeout. Leaving the result releases the lock."""
        if self._work.is_locked or not system.is_locked(self._next):
            with contextlib.suppress(Timeout):
                return self._work.acquire(blocking=False)
        with FileLock(self._next, poll_interval=_POLL_S).acquire(timeout):
            return self._work.acquire(timeout)

    def wait(self, meanwhile: Callable[[], object], every_s: float) -> contextlib.AbstractContextManager[object]:
        while True:
            meanwhile()
            with contextlib.suppress(Timeout):
                return self.acquire(every_s)

    def is_wanted(self) -> bool:
        return self._work.is_locked and system.is_locked(self._next)

    def give_way(self, meanwhile: Callable[[], object], every_s: float, for_s: float = 0) -> None:
        """Returns once the one who was waiting has had its turn."""
        depth = self._work.lock_counter
        self._work.release(force=True)
        time.sleep(for_s)
        for _ in range(depth):
            self.wait(meanwhile, every_s)

"""Fetches online-only files in threads of their own, so that a client which is offline or hangs holds nothing up."""

import math
import os
import queue
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from onemind_daemon.disk import cloud

PATIENCE_S = 10.0
"""How long a command waits for one file."""
RETRY_S = 5.0
STAYS_READABLE_S = 300.0
"""For a file that still counts as online only after its download. Later on, it may have been evicted anew."""
_THREADS = 4


@dataclass
class Download:
    path: Path
    error: OSError | None = None
    """Of the last attempt."""
    was_tried: threading.Event = field(default_factory=threading.Event)


class Downloads:
    """A file that was asked for is tried again until it has come, or has gone."""

    def __init__(self) -> None:
        self.waiting_left_s = math.inf
        """How much longer this process may wait for downloads, in all."""
        self.on_arrival: Callable[[Path], None] = lambda _: None
        """Called in another thread."""
        self._waiting: dict[Path, Download] = {}
        self._queue: queue.PriorityQueue[tuple[int, int, Download]] = queue.PriorityQueue()
        """By the number of failures, and then in turn."""
        self._turns, self._threads = count(), 0
        self._progress_at, self._has_waited_in_vain = 0.0, False
        self._readable: dict[Path, tuple[tuple[int, int], float]] = {}
        """Files that still count as online only after their download, as on a server's cold storage; and since when."""

    def is_needed(self, path: Path | str, status: os.stat_result) -> bool:
        if not cloud.client.is_online_only(status):
            return False
        version, since = self._readable.get(Path(path), (None, 0))
        return version != _version(status) or time.monotonic() - since > STAYS_READABLE_S

    def start(self, path: Path) -> Download:
        if not (download := self._waiting.get(path)):
            if not self._waiting:
                self._progress_at = time.monotonic()
            download = self._waiting[path] = Download(path)
            self._queue.put((0, next(self._turns), download))
            if self._threads < min(_THREADS, len(self._waiting)):
                self._threads += 1
                threading.Thread(target=self._work, daemon=True).start()
        return download

    def fetch(self, path: Path) -> bool:
        """Returns whether it has come in time. Once one has not, nothing is waited for until another has come."""
        download, began = self.start(path), time.monotonic()
        if self._has_waited_in_vain or self.waiting_left_s <= 0:
            return False
        has_come = download.was_tried.wait(min(PATIENCE_S, self.waiting_left_s)) and not download.error
        self.waiting_left_s -= time.monotonic() - began
        self._has_waited_in_vain = not has_come
        return has_come

    def waiting(self) -> list[Download]:
        return list(self._waiting.values())

    def stalled_for(self) -> float:
        """The seconds since the last file came, or since the first was asked for."""
        return time.monotonic() - self._progress_at if self._waiting else 0

    def _work(self) -> None:
        while True:
            failures, _, download = self._queue.get()
            try:
                self._download(download.path)
            except OSError as error:
                download.error = error
                download.was_tried.set()
                time.sleep(RETRY_S)
                self._queue.put((failures + 1, next(self._turns), download))
            else:
                download.error, self._progress_at, self._has_waited_in_vain = None, time.monotonic(), False
                del self._waiting[download.path]
                download.was_tried.set()
                self.on_arrival(download.path)

    def _download(self, path: Path) -> None:
        try:
            if cloud.exists(path):
                cloud.client.download(path)
                if cloud.client.is_online_only(status := os.lstat(path)):
                    self._readable[path] = _version(status), time.monotonic()
        except (FileNotFoundError, NotADirectoryError):
            if cloud.exists(path):  # the client lists it, and has lost its content
                raise


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


downloads = Downloads()

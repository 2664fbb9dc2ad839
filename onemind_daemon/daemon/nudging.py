"""Asking Syncthing to scan what was just written in the store, which it would otherwise leave for ten seconds."""

import contextlib
import os
import queue
import threading
import time
from pathlib import Path

from onemind_daemon.errors import Log, Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home

_GATHER_S = 0.15
_MOST_PATHS = 40


def nudge(home: Home, store: Path, locations: set[Path]) -> None:
    """By the API, if the user has opted in. Raises Refusal."""
    if home.syncthing.exists():
        from onemind_daemon.daemon.syncthing import Syncthing

        if syncthing := Syncthing.load(home, store):
            syncthing.scan(locations if len(locations) <= _MOST_PATHS else [store])
    elif home.remade.exists() and any(at == store or store / layout.OWN in at.parents for at in locations):
        # Until it restarts, Syncthing hears nothing inside a folder that was deleted and made again. It hears this.
        with contextlib.suppress(OSError):
            os.utime(store / layout.OWN)


class Nudger:
    """On a thread of its own, so that a slow Syncthing holds nothing up. A failure costs only time."""

    def __init__(self, home: Home, log: Log) -> None:
        self._home, self._log = home, log
        self._written: queue.SimpleQueue[Path] = queue.SimpleQueue()
        self._store: Path | None = None
        self._own_folder = self._failure = ""
        self._thread = threading.Thread(target=self._work, daemon=True)

    def follow(self, store: Path, machine_id: str) -> None:
        is_on, was_off = self._home.syncthing.exists() or self._home.remade.exists(), self._store is None
        self._store, self._own_folder = store if is_on else None, machine_id
        if is_on and was_off:
            self._written.put(store)
            if not self._thread.is_alive():
                self._thread.start()

    def notice(self, location: Path) -> None:
        """Takes every event of the watcher, so it also covers commands, and writes through links."""
        if (store := self._store) and store in location.parents:
            parts = location.relative_to(store).parts
            is_anothers = location.is_relative_to(store / layout.MACHINES) and self._own_folder not in parts
            if all(map(layout.may_travel, parts)) and not is_anothers:
                self._written.put(location)

    def _work(self) -> None:
        while True:
            locations, failure = self._gather(), ""
            try:
                if store := self._store:
                    nudge(self._home, store, {at if at.is_relative_to(store) else store for at in locations})
            except Refusal as refusal:
                failure = refusal.cause
            if failure and failure != self._failure:
                self._log("syncthing failed", reason=failure)
            self._failure = failure

    def _gather(self) -> set[Path]:
        """A journal file waits a moment for its plain file: a second scan would restart the receiver's delay."""
        locations, deadline = {self._written.get()}, time.monotonic() + _GATHER_S
        with contextlib.suppress(queue.Empty):
            while True:
                only_journal = all(layout.OWN in location.parts for location in locations)
                locations.add(self._written.get(timeout=max(0, deadline - time.monotonic()) if only_journal else 0))
        return locations

"""Tells the loop where to look. It decides nothing, so a lost event costs only time."""

import contextlib
import logging
import os
import queue
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from watchdog import events
from watchdog.observers.api import ObservedWatch

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.terminal.project_notes import MEMORY
from onemind_daemon.daemon.observers import new_observer
from onemind_daemon.disk import cloud, system
from onemind_daemon.disk.reading import TEMPORARY_PREFIX, reason_of
from onemind_daemon.errors import Problem
from onemind_daemon.local.setup import Setup
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home
from onemind_daemon.sync.engine import Engine

RETRY_S = 60.0
"""How long a folder that could not be watched is polled before the next try."""

# Not opens and reads: the daemon's own would wake it again.
_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileClosedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
    events.EventsLostEvent,
]
_EVENTS_IN_HOME = [kind for kind in _EVENTS if kind is not events.FileModifiedEvent or sys.platform != "linux"]
"""Our own database and log change all the time. Only Linux tells when a file that was written is closed."""


@dataclass(frozen=True)
class Watched:
    folder: Path
    recursive: bool
    holds_projects: bool = False
    """One watch serves all the memory folders in it. Transcripts lie there too, and change all the time."""


def folders_to_watch(engine: Engine) -> Iterator[Watched]:
    yield from folders_for(engine.home, engine.setup)
    yield from (Watched(location.parent, False) for location in engine.share_locations())
    bases, moved = engine.project_folders()
    yield from (Watched(base, True, holds_projects=True) for base in bases)
    yield from (Watched(folder, True) for folder in moved)
    yield from [Watched(engine.home.visits, False)] if bases else ()
    for place in engine.originals_of_skills():
        yield from (Watched(place.parent, False), Watched(place, True))  # it may be a file


def folders_for(home: Home, setup: Setup) -> Iterator[Watched]:
    """Only the shared parts: a workspace may be a large repository, or hold a busy database."""
    yield Watched(home.root, False)
    yield Watched(setup.identity.store, False)
    yield from (Watched(setup.identity.store / name, True) for name in (*layout.FOLDERS, layout.OWN))
    for agent in setup.agents:
        adapter = ADAPTERS[agent.framework]
        for file in adapter.audience_files(agent.folder):
            yield from (Watched(file.parent, False), Watched(file, False))  # it may be a folder
        yield from (Watched((agent.folder / place).parent, False) for place in adapter.areas)
        yield from (Watched(agent.folder / place, True) for place in (*adapter.note_folders, layout.SKILLS))


class _Shortage(logging.Handler):
    """When inotify's watches run out below a folder that is watched already, watchdog says so only in its log."""

    def __init__(self, on_shortage: Callable[[Path, OSError], None]) -> None:
        super().__init__(logging.WARNING)
        self._on_shortage = on_shortage

    def emit(self, record: logging.LogRecord) -> None:
        match [*(record.args or ()), *(record.exc_info or ())[1:2]]:
            case [bytes(folder), OSError() as error]:
                self._on_shortage(Path(os.fsdecode(folder)), error)


class Watcher(events.FileSystemEventHandler):
    def __init__(self, hint: Callable[[Path | None], None], home: Path, settings: set[Path]) -> None:
        """`hint` is called from other threads, with None when events were lost."""
        self._hint, self._home, self._settings = hint, home, settings
        self._observer = new_observer()
        self._observer.start()
        self._watches: dict[Watched, tuple[ObservedWatch | None, tuple[int, int]]] = {}
        self._deleted: set[Path] = set()
        self._bases: list[Path] = []
        self._polled: set[Watched] = set()
        self._failures: dict[Watched, str] = {}
        self._retry_at = 0.0
        self._shortage = _Shortage(self._note_shortage)
        logging.getLogger("watchdog").addHandler(self._shortage)

    def _note_shortage(self, folder: Path, error: OSError) -> None:
        for watched in list(self._watches):
            if watched.recursive and folder.is_relative_to(watched.folder) and watched not in self._failures:
                self._note_failure(watched, error)
                self._hint(None)

    def _note_failure(self, watched: Watched, error: OSError) -> None:
        self._retry_at = time.monotonic() + RETRY_S
        self._failures[watched] = reason_of(error)

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if isinstance(event, events.EventsLostEvent):
            self._hint(None)
            return
        # Each write of ours raises several events for its temporary file, and the next write waits for this thread.
        names = (os.fsdecode(raw) for raw in (event.src_path, event.dest_path) if raw)
        for path in (Path(name) for name in names if not os.path.basename(name).startswith(TEMPORARY_PREFIX)):
            if isinstance(event, events.DirDeletedEvent) and any(w.folder == path for w in list(self._watches)):
                self._deleted.add(path)  # its inode number may be back before we look
            if not self._is_of_a_session(path, event) and (path.parent != self._home or path in self._settings):
                self._hint(path.parent / cloud.real_name(path.name))

    def _is_of_a_session(self, path: Path, event: events.FileSystemEvent) -> bool:
        """Its first file may tell of a new clone. The rest is of no concern."""
        inside = next((path.parts[len(base.parts) + 1 :] for base in self._bases if path.is_relative_to(base)), ())
        is_new = len(inside) == 1 and isinstance(event, events.FileCreatedEvent)
        return bool(inside) and inside[0] != MEMORY and not is_new

    @property
    def needs_polling(self) -> bool:
        return bool(self._polled or self._failures)

    def problems(self) -> list[Problem]:
        remedy = "On Linux, raise fs.inotify.max_user_watches and max_user_instances with sysctl."
        return [
            Problem(str(watched.folder), f"This folder cannot be watched ({reason}), so it is polled.", remedy)
            for watched, reason in list(self._failures.items())
        ]

    def follow(self, wanted: set[Watched]) -> bool:
        """Watches those of the folders that exist. Returns True if any came, went or was replaced."""
        present = {watched: identity for watched in wanted if (identity := _identity(watched.folder))}
        self._bases = [watched.folder for watched in present if watched.holds_projects]
        stale = [w for w, (_, known) in self._watches.items() if present.get(w) != known or w.folder in self._deleted]
        if self._failures and time.monotonic() >= self._retry_at:
            stale = list({*stale, *list(self._failures)})
        for watched in stale:
            self._deleted.discard(watched.folder)
            self._polled.discard(watched)
            self._failures.pop(watched, None)
            if watch := self._watches.pop(watched)[0]:
                with contextlib.suppress(KeyError, OSError):
                    self._observer.unschedule(watch)
        new = present.keys() - self._watches.keys()
        for watched in new:
            self._watches[watched] = (None, present[watched])  # a shortage may be met before `schedule` returns
            self._watches[watched] = (self._schedule(watched), present[watched])
        return bool(stale or new)

    def _schedule(self, watched: Watched) -> ObservedWatch | None:
        if system.is_network_mount(watched.folder):
            self._polled.add(watched)
        kinds = _EVENTS_IN_HOME if watched.folder == self._home else _EVENTS
        try:
            return self._observer.schedule(self, str(watched.folder), recursive=watched.recursive, event_filter=kinds)
        except OSError as error:
            self._note_failure(watched, error)
        except queue.Empty:  # on Windows, watchdog's own thread has failed to open it
            self._note_failure(watched, OSError("it cannot be opened"))
        return None

    def stop(self) -> None:
        logging.getLogger("watchdog").removeHandler(self._shortage)
        self._observer.stop()
        self._observer.join(2)


def _identity(folder: Path) -> tuple[int, int] | None:
    try:
        status = folder.lstat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if folder.is_dir() and not folder.is_symlink() else None

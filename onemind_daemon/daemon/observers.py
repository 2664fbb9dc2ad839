"""watchdog's observer for this system, with what it lacks on Windows and macOS."""

import sys
from typing import Any

from watchdog.events import EventsLostEvent
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

_GATHER_S = 0.02


def new_observer() -> BaseObserver:
    if sys.platform == "win32":
        from watchdog.observers.read_directory_changes import WindowsApiObserver
        from watchdog.observers.winapi import FILE_NOTIFY_CHANGE_LAST_ACCESS, WATCHDOG_FILE_NOTIFY_FLAGS

        # Our own reads would wake us again.
        observer = WindowsApiObserver(notify_filter=WATCHDOG_FILE_NOTIFY_FLAGS & ~FILE_NOTIFY_CHANGE_LAST_ACCESS)
        observer._emitter_class = without_delay(observer._emitter_class)
    else:
        observer = Observer()
        if sys.platform == "darwin":
            observer._emitter_class = telling_of_losses(observer._emitter_class)
    return observer


def without_delay(windows_emitter: Any) -> Any:
    """watchdog holds each batch of events for its whole timeout, and a short one would wake it all the time."""

    class Emitter(windows_emitter):  # type: ignore[misc]
        def queue_events(self, timeout: float) -> None:
            if buffers := self._reader and self._reader._buf_queue:
                with buffers.not_empty:
                    buffers.not_empty.wait_for(lambda: buffers.queue, timeout)
            super().queue_events(_GATHER_S)

    return Emitter


def telling_of_losses(macos_emitter: Any) -> Any:
    """watchdog passes over the flag by which the system says that it has dropped events."""

    class Emitter(macos_emitter):  # type: ignore[misc]
        def queue_events(self, timeout: float, events: list[Any]) -> None:
            if any(event.must_scan_subdirs for event in events):
                self.queue_event(EventsLostEvent(self.watch.path))
            super().queue_events(timeout, events)

    return Emitter

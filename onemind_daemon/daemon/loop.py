"""The daemon: one thread that waits for hints and runs the engine's step."""

import contextlib
import queue
import signal
import sqlite3
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from onemind_daemon import __version__
from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.bridge.upkeep import keep_up
from onemind_daemon.daemon.logs import open_log
from onemind_daemon.daemon.notifications import Notifier
from onemind_daemon.daemon.nudging import Nudger
from onemind_daemon.daemon.presence import announce
from onemind_daemon.daemon.supervisor import Supervisor
from onemind_daemon.daemon.watcher import Watcher, folders_to_watch
from onemind_daemon.disk import own_files, system
from onemind_daemon.disk.downloads import downloads
from onemind_daemon.errors import Refusal, Standstill
from onemind_daemon.local.setup import Setup
from onemind_daemon.recall.tidying import tidy_index
from onemind_daemon.store import database, layout, online_only
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.failures import refusal_for
from onemind_daemon.store.home import Home
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.pace import Outdated
from onemind_daemon.sync.session import open_engine
from onemind_daemon.sync.timers import Delay, Timers

FULL_PASS_S = 600.0
POLL_S = 2.0
CHECK_S = 3.0
"""How often to check that the watched folders are still there: a renamed or unmounted one raises no event."""
RETRY_S = 30.0
_BRIDGE = Delay(1)
_LOGGED_LATER = 16
"""This many events wait for the end of their step, so that an edit does not wait for the log."""


class AlreadyRunning(Refusal):
    def __init__(self) -> None:
        super().__init__("OneMind is already running on this machine.", "See `onemind status`.")


class Daemon:
    def __init__(self, home: Home, on_ready: Callable[[], None]) -> None:
        self._first_setup = Setup(home)
        self._home, self._on_ready = home, on_ready
        self._work_lock = home.work_lock()
        """Kept, since making it anew for each step would delay every edit."""
        self._hints: queue.SimpleQueue[Path | None] = queue.SimpleQueue()
        self._engine: Engine | None = None
        self._supervisor = Supervisor()
        self._timers = Timers(Clock())
        """For the bridge. The engine has its own."""
        self._stopping = self._ready = False
        self._paused = ""
        self._next_full_pass = self._rest = 0.0
        """The second is ten times what a full pass takes when it has little to do."""
        self._is_long_pass = False
        self._unlogged: list[tuple[str, dict[str, object]]] = []

    def run(self) -> None:
        """Returns after SIGTERM, Ctrl-C or a stop request."""
        home = self._home
        with contextlib.ExitStack() as cleanup:
            self._become_the_only_one(cleanup)
            own_files.remove(home.stop_request)
            own_files.remove(home.daemon_file)
            cleanup.callback(own_files.remove, home.daemon_file)
            for stop_signal in (signal.SIGTERM, signal.SIGINT):
                signal.signal(stop_signal, self._stop)
            self._log = open_log(home.log)
            self._notifier = Notifier(self._first_setup, self._log, Clock(), self._supervisor.silent_for)
            cleanup.enter_context(self._notifier)
            self._nudger = Nudger(home, self._log)
            settings = {home.identity, home.agents, home.syncthing, home.stop_request}
            downloads.waiting_left_s, downloads.on_arrival = 0, self._hint
            self._watcher = Watcher(self._hint, home.root, settings)
            cleanup.callback(self._watcher.stop)
            self._log("started", version=__version__)
            hints: set[Path] | None = None
            while not self._stopping:
                self._notifier.note_step()
                self._step_or_recover(hints)
                hints = self._wait()
            self._supervisor.stopping()
            self._step_or_recover(hints, last=True)
            self._close_engine()
            self._log("stopped")

    def _become_the_only_one(self, until_exit: contextlib.ExitStack) -> None:
        for _ in range(20):  # `status` holds the lock for an instant
            with contextlib.suppress(BlockingIOError):
                return until_exit.enter_context(self._home.daemon_lock())
            time.sleep(0.05)
        raise AlreadyRunning

    def _hint(self, location: Path | None) -> None:
        self._hints.put(location)
        if location:
            self._nudger.notice(location)

    def _progress(self, event: str, **details: object) -> None:
        """A long pass that is getting somewhere is not stuck."""
        self._supervisor.alive()
        self._notifier.note_step()
        self._unlogged.append((event, details))
        if "exc_info" in details or len(self._unlogged) > _LOGGED_LATER:
            self._write_log()

    def _write_log(self) -> None:
        events, self._unlogged = self._unlogged, []
        for event, details in events:
            self._log(event, **details)

    # A long pass calls the next four. See `Attendant`.

    @property
    def patience(self) -> float:
        return min(CHECK_S, self._supervisor.interval)

    def keep_alive(self) -> None:
        self._supervisor.alive()

    def must_stop(self) -> bool:
        return self._stopping or self._was_asked_to_stop()

    def news(self) -> set[Path] | None:
        assert self._engine
        self._is_long_pass = True
        if not self._ready:
            self._tell(paused=self._engine.reader().pause)  # or the service manager would give up on it
        hints = self._take_hints(set())
        self._keep_bridge(self._engine, hints or set())
        self._notifier.check(self._engine)
        self._notifier.note_step()
        return None if self._watcher.follow(set(folders_to_watch(self._engine))) else hints

    def _stop(self, *_: object) -> None:
        self._stopping = True
        self._hints.put(self._home.root)

    def _step_or_recover(self, hints: set[Path] | None, last: bool = False) -> None:
        with self._work_lock.wait(self.keep_alive, self.patience):
            try:
                engine = self._step_until_current(hints)
                if last:
                    engine.finish()
                    self._write_log()
            except Exception as error:  # a bug too: a daemon that dies of it at each start can tell nobody
                if isinstance(error, Refusal) and not self._ready:
                    raise
                self._write_log()
                # What was not committed is observed again: nothing is replaced before its commit.
                remedy = system.privacy_remedy(error) if isinstance(error, OSError) else None
                cause = str(error) if isinstance(error, Refusal) else refusal_for(error).cause
                reason = f"{cause} {remedy}" if remedy else cause
                if is_bug := not isinstance(error, Refusal | OSError | sqlite3.Error):
                    reason = f"OneMind has a bug ({type(error).__name__}). Its log has the details."
                    if reason != self._paused:
                        self._log("failed", exc_info=True)
                self._close_engine()
                if isinstance(error, sqlite3.Error) and database.is_corruption(error):
                    database.set_aside(self._home.database)
                self._next_full_pass = time.monotonic() + (RETRY_S if is_bug else POLL_S)
                self._notifier.note_pause(reason)
                self._tell(paused=reason)
            else:
                self._tell(paused=engine.reader().pause)

    def _step_until_current(self, hints: set[Path] | None) -> Engine:
        while True:
            with contextlib.suppress(Outdated):
                return self._step(hints)

    def _step(self, hints: set[Path] | None) -> Engine:
        opening = partial(open_engine, self._home, self._progress)
        if self._engine and self._engine.is_outdated(hints):
            self._engine, hints = self._engine.renewed(opening), None
        if self._engine is None:
            self._engine, hints = opening(), None
        engine, began = self._engine, time.monotonic()
        engine.attend(self)
        self._is_long_pass = False
        if hints is None:  # after any other step `_wait` does it, so that no edit waits for it
            self._watcher.follow(set(folders_to_watch(engine)))
        engine.report("watcher", self._watcher.problems())
        engine.step(hints)
        self._write_log()
        self._nudger.follow(engine.store, engine.members.id)
        self._keep_bridge(engine, hints)
        self._notifier.check(engine, is_full_pass=hints is None)
        now = time.monotonic()
        if hints is None:
            tidy_index(engine.reader())
            self._home.tighten_modes()
            polling = self._watcher.needs_polling or not engine.is_online
            self._rest = self._rest if self._is_long_pass else 10 * (now - began)
            self._next_full_pass = now + (max(POLL_S, self._rest) if polling else FULL_PASS_S)
        # Stalled downloads are tried again in their own threads, which tell us when one has come.
        if not all(isinstance(each, Standstill) and each.kind == online_only.KIND for each in engine.problems()):
            self._next_full_pass = min(self._next_full_pass, now + max(RETRY_S, self._rest))
        return engine

    def _keep_bridge(self, engine: Engine, hints: set[Path] | None) -> None:
        """A framework writes its database many times in one turn, so it is read at most once a second."""
        timers, subject = self._timers, ("bridge",)
        records = {name for agent in engine.setup.agents for name in ADAPTERS[agent.framework].activity_files}
        records.add(layout.MANIFEST)  # stricter rules erase what was recorded
        stirred = any(hint.name in records or layout.BRIDGE in hint.parts[-2:] for hint in hints or ())
        timers.begin(subject)
        if hints is None or (
            (stirred or timers.waited(subject).is_running(None)) and timers.over(subject, None, _BRIDGE)
        ):
            engine.report("bridge", keep_up(engine.reader()))
            timers.begin(subject)
        timers.end(subject)

    def _tell(self, paused: str) -> None:
        if not self._ready or paused != self._paused:
            announce(self._home, paused)
            if paused:
                self._log("paused", reason=paused)
            self._supervisor.ready(f"Paused: {paused}" if paused else "Syncing")
            if not self._ready:
                self._on_ready()
        self._ready, self._paused = True, paused

    def _close_engine(self) -> None:
        if self._engine:
            self._engine.close()
        self._engine = None

    def _was_asked_to_stop(self) -> bool:
        if asked := self._home.stop_request.exists():
            self._stopping = True
        return asked

    def _due_in(self) -> float:
        due = (self._engine.due_in(), self._timers.next_in()) if self._engine else ()
        return min([CHECK_S, *(seconds for seconds in due if seconds is not None)])

    def _wait(self) -> set[Path] | None:
        """Blocks until there is something to do. None asks for a full pass."""
        while not self._was_asked_to_stop() and (until_full := self._next_full_pass - time.monotonic()) > 0:
            self._supervisor.alive()
            engine = self._engine
            if engine and self._watcher.follow(set(folders_to_watch(engine))):
                return None
            patience = min(self._supervisor.interval, until_full, self._due_in())
            try:
                hints = {self._hints.get(timeout=patience)}
            except queue.Empty:
                if not self._due_in():
                    return set()
                continue
            found = self._take_hints(hints)
            if engine or self._stopping:
                return found
        return None

    def _take_hints(self, hints: set[Path | None]) -> set[Path] | None:
        hints.update(self._hints.get() for _ in range(self._hints.qsize()))
        return None if None in hints else {hint for hint in hints if hint}

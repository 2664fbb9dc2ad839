"""A long pass pauses between its batches, for commands, for the watchdog and for a request to stop.

It pauses only where a crash would do no harm. So whatever it cannot go on from, it treats as one, and begins again.
"""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from onemind_daemon.disk import system
from onemind_daemon.errors import Refusal
from onemind_daemon.local.setup import Setup
from onemind_daemon.store import layout, record_index
from onemind_daemon.store.limits import Limits
from onemind_daemon.store.progress import Progress, note_progress
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout.placement import Placement
from onemind_daemon.sync.layout.workspace import SkillBook, book_key

_BREATHS = 250
_SHORTEST_TURN_S = 0.1
"""So that a pass gets somewhere, however many wait."""
_SHORT_COMMAND_S = 1.0
"""One that has few files to sync is left in one piece for this long."""


class Attendant(Protocol):
    """The daemon, as a long pass sees it."""

    @property
    def patience(self) -> float:
        """The seconds that may go by between two calls of `keep_alive`."""

    def keep_alive(self) -> None: ...

    def must_stop(self) -> bool: ...

    def news(self) -> set[Path] | None:
        """The hints since it was last asked. None if some were lost."""


class Stopped(Exception):
    """The daemon was asked to stop. The next full pass finds what is left."""


class Superseded(Exception):
    """The manifest or an agent's skills changed during a pause, so what the pass set out to do may be wrong."""


class Outdated(Refusal):
    """Only a new engine can go on."""

    def __init__(self) -> None:
        cause = "Another command changed this machine's settings meanwhile. Nothing was lost."
        super().__init__(cause, "Run this one again.")


class Pace:
    def __init__(self, setup: Setup, context: Context, placement: Placement) -> None:
        self._setup, self._context, self._placement = setup, context, placement
        self.attendant: Attendant | None = None
        self._lead: contextlib.ExitStack | None = None
        self._is_undivided, self._breaths = False, 0
        self._turn_began = time.monotonic()

    def is_led_elsewhere(self) -> bool:
        """Whether another process is in the middle of a long pass. The backlog is then its to work off."""
        return not self._lead and system.is_locked(self._setup.home.pass_lock)

    def lead(self, progress: Progress | None = None) -> None:
        """Tells the others that this pass is a long one."""
        if not self._lead and not self._context.door.is_idle:
            with contextlib.suppress(BlockingIOError):
                (lead := contextlib.ExitStack()).enter_context(system.locked(self._setup.home.pass_lock))
                self._lead, progress = lead, progress or Progress(0, 0)  # in place of an earlier pass's
        if self._lead and progress:
            note_progress(self._context.database, progress)
            self._context.database.commit()

    def end(self) -> None:
        if self._lead:
            self._lead.close()
        self._lead = None

    def wait_for_others(self) -> None:
        while self.is_led_elsewhere() and not self._context.door.is_idle:
            with contextlib.suppress(Superseded):
                self._give_way(for_s=0.2)
            self._placement.forget_workspaces()

    @contextlib.contextmanager
    def undivided(self) -> Iterator[None]:
        """A file's look must not be committed halfway, nor be overtaken by another process's."""
        before, self._is_undivided = self._is_undivided, True
        try:
            yield
        finally:
            self._is_undivided = before

    def breathe(self) -> None:
        """Every so many calls are a pause."""
        self._breaths += 1
        if not self._breaths % _BREATHS:
            self.pause()

    def pause(self) -> None:
        if self.attendant:
            self.attendant.keep_alive()
        if self._is_undivided:
            return
        self._context.journal.shed()
        if self.attendant and self.attendant.must_stop():
            self._context.database.commit()
            raise Stopped
        # Only this process knows that an agent is giving the notes back. Any other would hand them out again.
        is_detaching = any(space.is_detaching for space in self._placement.workspaces.values())
        turn = _SHORTEST_TURN_S if self._lead or self.attendant else _SHORT_COMMAND_S
        has_had_turn = time.monotonic() > self._turn_began + turn
        if has_had_turn and not is_detaching and self._setup.home.work_lock().is_wanted():
            self.lead()
            self._give_way()

    def _give_way(self, for_s: float = 0) -> None:
        context, attendant, before = self._context, self.attendant, self._ground()
        context.database.commit()
        last_row = context.journal.note_up_to_date()
        meanwhile, every_s = (attendant.keep_alive, attendant.patience) if attendant else (lambda: None, -1)
        self._setup.home.work_lock().give_way(meanwhile, every_s, for_s)
        self._turn_began = time.monotonic()
        if not self.catch_up():
            return
        if self._ground() != before:
            raise Superseded
        # A command may have read other machines' records, and left their files to this pass.
        for path, _, _ in record_index.files_after(context.database, last_row) if self._lead else ():
            context.timers.wake(path, 0)

    def _ground(self) -> object:
        database = self._context.database
        books = [database.fact(book_key(agent), SkillBook, SkillBook()) for agent in self._setup.agents]
        return self._context.journal.count_records(layout.MANIFEST), database.fact("rules", str, ""), books

    def require_same_settings(self) -> None:
        context = self._context
        is_replaced = context.database.was_replaced() or context.journal.forgotten.changed_elsewhere()
        if is_replaced or vars(Setup(self._setup.home)) != vars(self._setup):
            raise Outdated

    def catch_up(self) -> bool:
        """Takes in what other processes have committed, and returns whether they have. Raises Outdated."""
        context = self._context
        if not context.door.is_idle:
            self.require_same_settings()
        if not context.database.changed_elsewhere():
            return False
        context.database.note_seen()
        if not context.journal.catch_up():
            raise Outdated
        context.open_files.close_those_in_place()  # one that they replaced would pass for a save of its old text
        context.limits = Limits.load(context.home) or context.limits
        return True

"""Everything that the engine waits for, and when to look again."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager

from msgspec import Struct

from onemind_daemon.store.clock import Clock


class Delay(Struct, frozen=True):
    seconds: float
    hurried: float = 0
    """In `onemind sync`, and in other commands."""
    retry: float | None = None
    """How often to look whether the cause has gone, if no event will say so."""


SAVE_IN_PROGRESS = Delay(2, hurried=0.5, retry=0.005)
HELD_OPEN = Delay(2, hurried=0.5, retry=0.05)
REMOTE = Delay(0.05, hurried=0.05)
"""Between two reads on a network mount. It is short, since another host may overwrite the save meanwhile."""
EMPTIED = Delay(0.5, hurried=0.05)
"""A save in place begins by emptying the file."""
TIME_UNSET = Delay(1, hurried=0.1)
"""From a sync client's placing a file until it has given that its time."""
MISSING = Delay(1, hurried=0.1)
"""Sync clients and some editors remove a file just before they replace it."""
JOURNAL_LAG = Delay(15, hurried=0.1)
"""How long a change in the store may be ahead of its journal before its deletions are believed."""
OBSERVER_SILENT = Delay(45, hurried=0.1)
"""After this, any machine decides the deletions that another one saw."""
RESTORE = Delay(1)
"""An old version that turns up among other changes may be the first of many."""
UNPACKING = Delay(3, hurried=0.1)
"""A folder that an installer fills is taken to be whole once it has not changed for this long."""
DOWNLOAD = Delay(120, hurried=0.1)
"""An installer that has removed a folder may need its place free."""
INSTALLER_NOTED = Delay(30)
"""An installer writes its lock file only after the skills that it lists."""
LOCAL_CHANGE = Delay(0.3)
STARVED = Delay(30)
PUBLISH = Delay(0.2)
LOCK_HELD = Delay(10, hurried=10, retry=0.05)


def quiet(turn: int) -> Delay:
    """Machines take turns at writing a merge that all of them have, so that mostly only one does."""
    return Delay(3 + 1.5 * turn)


class SkillsOf(Struct, frozen=True):
    """The subject of the waits and problems that concern one agent's skills."""

    agent: str
    topic: str = ""


class Wait(Struct, frozen=True):
    cause: Hashable
    since: float
    is_over: bool
    look_again_in: float


class Waited(Struct, frozen=True):
    """One subject's timers at one moment. Asking changes nothing, so a planner may."""

    now: float
    since: Mapping[Hashable, float] = {}
    hurry: bool = False

    def wait(self, cause: Hashable, delay: Delay) -> Wait:
        since = self.since.get(cause, self.now)
        remaining = since + (delay.hurried if self.hurry else delay.seconds) - self.now
        return Wait(cause, since, remaining <= 0, min(remaining, delay.retry or remaining))

    def is_running(self, cause: Hashable) -> bool:
        return cause in self.since


class Timers:
    """A wait belongs to a subject, such as a path, and lapses unless each look at that subject renews it."""

    def __init__(self, clock: Clock) -> None:
        self.hurry = False
        self._clock = clock
        self._since: dict[Hashable, dict[Hashable, float]] = {}
        self._lapsing: dict[Hashable, dict[Hashable, float]] = {}
        self._wake: dict[Hashable, float] = {}

    def begin(self, subject: Hashable) -> None:
        self._lapsing[subject] = self._since.pop(subject, {})
        self._wake.pop(subject, None)

    def end(self, subject: Hashable) -> None:
        self._lapsing.pop(subject, None)

    @contextmanager
    def looking_at(self, subject: Hashable) -> Iterator[None]:
        self.begin(subject)
        try:
            yield
        finally:
            self.end(subject)

    def waited(self, subject: Hashable) -> Waited:
        return Waited(self._clock.elapsed(), self._lapsing.get(subject, {}) | self._since.get(subject, {}), self.hurry)

    def renew(self, subject: Hashable, wait: Wait) -> None:
        self._since.setdefault(subject, {})[wait.cause] = wait.since
        if not wait.is_over:
            self.wake(subject, wait.look_again_in)

    def over(self, subject: Hashable, cause: Hashable, delay: Delay) -> bool:
        self.renew(subject, wait := self.waited(subject).wait(cause, delay))
        return wait.is_over

    def wake(self, subject: Hashable, after_s: float) -> None:
        self._wake[subject] = min(self._wake.get(subject, float("inf")), self._clock.elapsed() + after_s)

    def due(self) -> list[Hashable]:
        now = self._clock.elapsed()
        subjects = [subject for subject, at in self._wake.items() if at <= now]
        for subject in subjects:
            del self._wake[subject]
        return subjects

    def has_waited(self, subject: Hashable, delay: Delay) -> bool:
        """For any cause."""
        waited = self.waited(subject)
        return any(waited.wait(cause, delay).is_over for cause in waited.since)

    def has_waiting_file(self) -> bool:
        return any(isinstance(subject, str) and subject in self._wake for subject in self._since)

    def next_in(self) -> float | None:
        return max(0, min(self._wake.values()) - self._clock.elapsed()) if self._wake else None

"""Everything that the engine waits for, and when to look again."""

from collections.abc import Hashable

from msgspec import Struct

from onemind_daemon.store.clock import Clock


class Delay(Struct, frozen=True):
    seconds: float
    hurried: float = 0
    """In `onemind sync`, and in other commands."""
    retry: float | None = None
    """How often to look whether the cause has gone, if no event will say so."""


SAVE_IN_PROGRESS = Delay(2, hurried=0.5, retry=0.005)
EMPTIED = Delay(0.5, hurried=0.05)
"""A save in place begins by emptying the file."""
MISSING = Delay(1, hurried=0.1)
"""Sync clients and some editors remove a file just before they replace it."""
JOURNAL_LAG = Delay(15, hurried=0.1)
"""How long a change in the store may be ahead of its journal before its deletions are believed."""
OBSERVER_SILENT = Delay(45, hurried=0.1)
"""After this, any machine decides the deletions that another one saw."""
LOCAL_CHANGE = Delay(0.3)
STARVED = Delay(30)
PUBLISH = Delay(0.2)
LOCK_HELD = Delay(10, hurried=10, retry=0.05)


def quiet(rank: int) -> Delay:
    """Machines take turns at writing a merge that all of them have, so that mostly only one does."""
    return Delay(3 + 1.5 * rank)


class Waits:
    """A wait belongs to a subject, such as a path, and lapses unless each visit of that subject renews it."""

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

    def over(self, subject: Hashable, cause: Hashable, delay: Delay) -> bool:
        now = self._clock.elapsed()
        since = self._since.setdefault(subject, {}).setdefault(cause, self._lapsing.get(subject, {}).get(cause, now))
        remaining = since + (delay.hurried if self.hurry else delay.seconds) - now
        if remaining > 0:
            self.wake(subject, min(remaining, delay.retry or remaining))
        return remaining <= 0

    def running(self, subject: Hashable, cause: Hashable) -> bool:
        return cause in self._lapsing.get(subject, ())

    def wake(self, subject: Hashable, after_s: float) -> None:
        self._wake[subject] = min(self._wake.get(subject, float("inf")), self._clock.elapsed() + after_s)

    def due(self) -> list[Hashable]:
        now = self._clock.elapsed()
        subjects = [subject for subject, at in self._wake.items() if at <= now]
        for subject in subjects:
            del self._wake[subject]
        return subjects

    def next_in(self) -> float | None:
        return max(0, min(self._wake.values()) - self._clock.elapsed()) if self._wake else None

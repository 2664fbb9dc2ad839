"""Time and chance, passed in so that a simulation can replay them."""

import os
import time
from datetime import UTC, datetime

LATEST_TIME = 2**37
"""Seconds since 1970 that every platform can still show as a date."""


class Clock:
    def now(self) -> float:
        """For display and for files' times. It may be wrong, and may jump."""
        return time.time()

    def elapsed(self) -> float:
        """For waits."""
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    def new_id(self) -> str:
        return os.urandom(7).hex()


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(min(max(seconds, 0), LATEST_TIME), UTC).isoformat(timespec="seconds")


def seconds_of(iso: object) -> float:
    """0 if it is no time. One without an offset is local time."""
    try:
        return datetime.fromisoformat(str(iso)).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0


def ago(seconds_since_1970: float) -> str:
    minutes = int((time.time() - seconds_since_1970) // 60)
    for unit, size in (("day", 1440), ("hour", 60), ("minute", 1)):
        if count := max(minutes, 0) // size:
            return f"{count} {unit}{'s' * (count > 1)} ago"
    return "just now"

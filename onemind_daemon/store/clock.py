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
    if (seconds := time.time() - min(max(seconds_since_1970, 0), LATEST_TIME)) >= 60:
        from humanize import naturaldelta

        return f"{naturaldelta(seconds)} ago"
    return "just now"

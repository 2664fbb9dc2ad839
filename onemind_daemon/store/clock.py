"""Time and chance, passed in so that a simulation can replay them."""

import os
import re
import time
from datetime import UTC, datetime, timedelta

from onemind_daemon.errors import Refusal

LATEST_TIME = 2**37
"""Seconds since 1970 that every platform can still show as a date."""

TIME_HELP = "A time is like 2026-01-02T15:04, yesterday, last month or 3 days ago."

_DAY_S = 86_400
_UNITS = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": _DAY_S,
    "week": 7 * _DAY_S,
    "month": 30 * _DAY_S,
    "year": 365 * _DAY_S,
}
_AGO = re.compile(rf"(an?|[0-9]{{1,9}}) ?({'|'.join(_UNITS)})s? ago")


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


def local_time(seconds: float) -> str:
    """For a person. Commands take it back as a TIME."""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(min(max(seconds, 0), LATEST_TIME)))


def seconds_of(iso: object) -> float:
    """0 if it is no time. One without an offset is local time."""
    try:
        return datetime.fromisoformat(str(iso)).timestamp()
    except (ValueError, OverflowError, OSError):
        return 0


def parse_time(text: str, now: float | None = None) -> float:
    """A time as a person types it. `yesterday` and `last month` stand for their beginnings, in local time."""
    now, words = time.time() if now is None else now, " ".join(text.lower().split())
    if match := _AGO.fullmatch(words):
        return now - (int(match[1]) if match[1].isdigit() else 1) * _UNITS[match[2]]
    today = datetime.fromtimestamp(now).replace(hour=0, minute=0, second=0, microsecond=0)
    beginnings = {
        "today": today,
        "yesterday": today - timedelta(days=1),
        "last week": today - timedelta(days=today.weekday() + 7),
        "last month": (today - timedelta(days=today.day)).replace(day=1),
        "last year": datetime(today.year - 1, 1, 1),
    }
    try:
        return now if words == "now" else (beginnings.get(words) or datetime.fromisoformat(text.strip())).timestamp()
    except (ValueError, OverflowError, OSError):
        raise Refusal(f"{text} is not a time.", TIME_HELP) from None


def ago(seconds_since_1970: float) -> str:
    if (seconds := time.time() - min(max(seconds_since_1970, 0), LATEST_TIME)) >= 60:
        from humanize import naturaldelta

        return f"{naturaldelta(seconds)} ago"
    return "just now"

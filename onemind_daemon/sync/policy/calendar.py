"""How old a record is, when any one reading of a clock may be wrong."""

import math
from bisect import bisect_left

from msgspec import Struct

DAY_S = 86_400


class _Day(Struct, frozen=True, array_like=True):
    time: float
    last_row: int
    """Of the records that were in the database by then."""


class Calendar(Struct):
    """This machine notes the time once a day."""

    now: float = 0
    before: float = 0
    days: list[_Day] = []

    def turn(self, now: float, last_row: int) -> None:
        self.before, self.now = self.now, now
        # A day is struck out once two readings in a row put it in the future. Until then those may be the wrong ones.
        self.days = [day for day in self.days if day.time <= max(now, self.before)]
        if not self.days or self.days[-1].time < now:
            self.days.append(_Day(now, last_row))

    @property
    def last_row(self) -> int:
        return self.days[-1].last_row if self.days else 0

    @property
    def surely_past(self) -> float:
        return min(self.now, self.before)

    def date_of(self, row: int, claimed: float) -> float:
        """A record's own time, unless that is in the future or from before it could have come. Then, when it came."""
        came = bisect_left(self.days, row, key=lambda day: day.last_row)
        if came == len(self.days):
            return math.inf
        earliest = self.days[came - 1].time - DAY_S if came else -math.inf
        return claimed if earliest <= claimed <= self.now else self.days[came].time

    def forget_before(self, time: float) -> None:
        del self.days[: max(0, sum(day.time < time for day in self.days) - 1)]

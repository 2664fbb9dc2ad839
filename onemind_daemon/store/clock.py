"""Time and chance, passed in so that a simulation can replay them."""

import os
import time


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

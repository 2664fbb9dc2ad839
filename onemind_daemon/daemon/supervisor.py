"""What the daemon tells systemd, by the sd_notify protocol. Without a supervisor, nothing happens."""

import contextlib
import math
import os
import socket
import sys
import time


class Supervisor:
    def __init__(self) -> None:
        # Taken out of the environment, so that programs which the daemon starts do not speak for it.
        address, pid, limit = (os.environ.pop(name, "") for name in ("NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC"))
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        is_watched = limit.isdecimal() and int(limit) > 0 and pid in ("", str(os.getpid()))
        self.interval = int(limit) / 4e6 if is_watched else math.inf
        """The loop must come round this often."""
        self._fed_at, self._alive_at = -math.inf, time.monotonic()

    def ready(self, status: str) -> None:
        self._send(f"READY=1\nSTATUS={' '.join(status.split())}")

    def alive(self) -> None:
        """Only the loop's own thread may call this, so that a stuck loop is restarted."""
        self._alive_at = now = time.monotonic()
        if self.interval < math.inf and now - self._fed_at >= self.interval:
            self._fed_at = now
            self._send("WATCHDOG=1")

    def silent_for(self) -> float:
        """The seconds since the loop last came round. Any thread may ask."""
        return time.monotonic() - self._alive_at

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, message: str) -> None:
        if sys.platform != "win32" and self._address:
            with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.settimeout(1)
                channel.sendto(message.encode(errors="replace"), self._address)

"""Keeps the daemon running on Windows: `pythonw -m onemind_daemon.keeper OUTPUT_FILE ARGUMENTS...`.

Task Scheduler keeps nothing that a program prints, and may not restart one that has crashed. This imports only the
standard library, so that it can also tell of a broken installation.
"""

import contextlib
import io
import os
import subprocess
import sys
import time

LARGEST_OUTPUT = 256 * 1024
_FIRST_REST_S, _LONGEST_REST_S = 1.0, 10.0


def keep(output: str, arguments: list[str]) -> None:
    """Returns once the daemon has been stopped on purpose."""
    command = [sys.executable, "-X", "utf8", "-X", "faulthandler", "-P", "-m", "onemind_daemon", *arguments]
    rest = _FIRST_REST_S
    while failure := _run(command, output):
        _append(output, f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {failure} It is started again.\n".encode())
        time.sleep(rest)
        rest = min(2 * rest, _LONGEST_REST_S)


def _run(command: list[str], output: str) -> str | None:
    """What went wrong, if anything."""
    try:
        daemon = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    except OSError as error:
        return f"The daemon could not be started: {error}."
    with daemon:
        assert isinstance(daemon.stdout, io.BufferedReader)
        while printed := daemon.stdout.read1():
            _append(output, printed)
    return f"The daemon ended with status {daemon.returncode}." if daemon.returncode else None


def _append(output: str, text: bytes) -> None:
    """The file is cut in place, since Windows cannot rename it while somebody reads it."""
    with contextlib.suppress(OSError), open(output, "ab+") as file:
        if file.tell() > LARGEST_OUTPUT:
            file.seek(-LARGEST_OUTPUT // 2, os.SEEK_END)
            text = file.read() + text
            file.truncate(0)
        file.write(text)


if __name__ == "__main__":
    keep(sys.argv[1], sys.argv[2:])

"""The process of the program that has started this one, for a program that does not say how it was started."""

import contextlib
import os
import re


def arguments_at_a_terminal(program: re.Pattern[str]) -> list[str] | None:
    """None unless it both reads from a terminal and writes to one. Windows does not tell."""
    if os.name == "nt":
        return None
    import psutil

    with contextlib.suppress(psutil.Error, OSError):
        process = psutil.Process(os.getppid())
        for _ in range(3):  # a shell or two may stand between
            if any(map(program.search, (words := process.cmdline())[:4])):
                streams = _streams_of(process.pid)
                return words if sum(name.startswith(("/dev/pts/", "/dev/tty")) for name in streams) == 2 else None
            process = psutil.Process(process.ppid())
    return None


def _streams_of(pid: int) -> list[str]:
    """The names of its standard input and output."""
    if os.path.isdir("/proc/self/fd"):
        return [os.readlink(f"/proc/{pid}/fd/{number}") for number in (0, 1)]
    import subprocess

    command = ["/usr/sbin/lsof", "-a", "-b", "-n", "-w", "-p", str(pid), "-d", "0,1", "-Fn"]
    listed = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False).stdout
    return [os.fsdecode(line[1:]) for line in listed.splitlines() if line.startswith(b"n")]

"""What this computer is called. OneDrive puts that into the names of conflict copies."""

import contextlib
import os
import sys


def computer_names() -> tuple[str, ...]:
    import socket

    host = socket.gethostname()
    names = (os.environ.get("COMPUTERNAME", ""), host, host.partition(".")[0], _name_of_mac())
    return tuple(dict.fromkeys(name for name in names if name and name.isprintable()))


def _name_of_mac() -> str:
    """The one in System Settings, such as `Ann's MacBook Air`."""
    if sys.platform == "darwin":
        import subprocess

        with contextlib.suppress(OSError, subprocess.SubprocessError):
            command = ["/usr/sbin/scutil", "--get", "ComputerName"]
            return (
                subprocess.run(command, capture_output=True, check=True, timeout=5)
                .stdout.decode(errors="replace")
                .strip()
            )
    return ""

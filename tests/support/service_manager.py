"""A stand-in for systemctl that really starts the unit's command, so that no test meets the machine's own manager."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path


@contextlib.contextmanager
def standing_in(host):
    """Yields a function that gives the orders so far."""
    runtime = host.user / "runtime"
    (runtime / "systemd").mkdir(parents=True)
    for program in ("systemctl", "journalctl"):
        (runtime / program).write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, __file__, program])} "$@"\n')
        (runtime / program).chmod(0o755)
    (runtime / "orders").touch()
    host.env |= {"XDG_RUNTIME_DIR": str(runtime), "PATH": f"{runtime}:{host.env['PATH']}"}
    try:
        yield lambda: (runtime / "orders").read_text().splitlines()
    finally:
        if host.run("service", "stop", expect=None).returncode and (runtime / "pid").exists():
            os.kill(int((runtime / "pid").read_text()), signal.SIGKILL)


def command_of(unit):
    (line,) = [line.removeprefix("ExecStart=") for line in unit.splitlines() if line.startswith("ExecStart=")]
    return [word.replace("%%", "%").replace("$$", "$") for word in shlex.split(line)]


def main(program, *words):
    runtime = Path(os.environ["XDG_RUNTIME_DIR"])
    if program == "journalctl":
        print((runtime / "output").read_text())
        return
    with open(runtime / "orders", "a") as orders:
        print(*words[1:], file=orders)
    if (runtime / "refuse").exists():
        sys.exit("Failed to connect to bus")
    if words[1] == "start":
        command = command_of((Path.home() / ".config/systemd/user" / words[2]).read_text())
        with open(runtime / "output", "ab") as output:
            daemon = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
        (runtime / "pid").write_text(json.dumps(daemon.pid))


if __name__ == "__main__":
    main(*sys.argv[1:])

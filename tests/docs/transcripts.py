"""Runs the `console` blocks of a page of the manual on two machines, and compares what they print.

`python -m tests.docs.transcripts docs/tutorial.md` writes today's output into the blocks that differ.

The sync client and the daemons do their work between blocks, and not within one. `…` stands for any text. Ids, dates
and sizes may differ, and an id that a page shows stands for the real one in its later commands.
"""

import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.command import Host, wait_until, write
from tests.support.world import Device, World

_BLOCK = re.compile(r"(?<=```console\n).*?(?=```)", re.DOTALL)
_STEP = re.compile(r"^(desk|laptop)\$ (.*)\n((?:(?!(?:desk|laptop)\$ ).*\n)*)", re.MULTILINE)
_ID = re.compile(r"\b[0-9a-f]{14}\b|\b(?=[a-f]*\d)[0-9a-f]{8}\b")
_TIME = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:+]*)?|\b\d\d:\d\d\b|just now|a minute ago"
_VARYING = re.compile(rf"{_ID.pattern}|{_TIME}|[\d.]+ [KM]B")
_NEEDS_A_SHELL = re.compile(r"[|><$]|^(?!onemind )")


class Reader:
    """Someone who types what the manual says."""

    def __init__(self, root):
        self.hosts = {name: Host(root, name, root / name / "Dropbox/OneMind") for name in ("desk", "laptop")}
        self._client, self._ids = World(root), {}
        self._client.devices = [Device(self._client, name, store=host.store) for name, host in self.hosts.items()]
        for host in self.hosts.values():
            del host.env["ONEMIND_HOME"]
            host.home = host.user / ".local/share/onemind"
            host.env["PATH"] = f"{Path(sys.executable).parent}:{host.env['PATH']}"

    def skip_the_tutorial(self):
        for (name, host), agent in zip(self.hosts.items(), ("writer", "helper"), strict=True):
            host.init(), self.type(name, f"onemind agent add {agent} --workspace ~/agents/{agent}"), self.wait()
            fact = "Lives in Lisbon" if name == "desk" else "Has a cat called Miso"
            host.run("remember", fact, "--agent", agent), self.wait()

    def wait(self):
        for _ in range(6):
            for host in (host for host in self.hosts.values() if (host.home / "machine_identity.json").exists()):
                host.run("sync", expect=None)
            if not self._client.exchange():
                return

    def type(self, machine, command):
        host, command = self.hosts[machine], _ID.sub(lambda id: self._ids.get(id[0], id[0]), command)
        words = [re.sub("^~", str(host.user), word) for word in shlex.split(command, comments=True)[1:]]
        if _NEEDS_A_SHELL.search(command):
            options = {"env": host.env, "cwd": host.user, "stdin": subprocess.DEVNULL, "text": True, "timeout": 120}
            done = subprocess.run(["bash", "-c", command], capture_output=True, check=False, **options)
        elif words[0] == "up":
            write(host.user / "daemon.out", ""), host.launch(*words)
            wait_until(lambda: "OneMind is running" in host.output() or host.daemon.poll() is not None)
            done = subprocess.CompletedProcess(words, 0, host.output(), "")
            host.stop()
        else:
            done = host.run(*words, expect=None)
        return (done.stdout + done.stderr).replace(str(host.user), "/home/you")

    def read(self, page):
        """The page, with today's output wherever its own is not true."""

        def step(found):
            machine, command, shown = found.groups()
            printed = self.type(machine, command)
            if _fits(shown, printed):
                self._ids |= dict(zip(_ID.findall(shown), _ID.findall(printed), strict=False))
            return f"{machine}$ {command}\n{shown if _fits(shown, printed) else printed}"

        def block(found):
            assert _STEP.match(found[0]), f"A block begins with `desk$ ` or `laptop$ `:\n{found[0]}"
            return (_STEP.sub(step, found[0]), self.wait())[0]

        return _BLOCK.sub(block, page)


def _fits(shown, printed):
    shown, printed = (" ".join(_VARYING.sub("_", text).split()) for text in (shown, printed))
    return bool(re.fullmatch(".*".join(re.escape(part.strip()) for part in shown.split("…")), printed))


def as_it_runs(page, root):
    reader = Reader(root)
    if page.parent.name == "guides":
        reader.skip_the_tutorial()
    return reader.read(page.read_text())


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            page.write_text(as_it_runs(page, Path(folder).resolve()))

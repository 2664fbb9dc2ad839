"""Machines that are driven through the `onemind` command, as a person would."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from onemind_daemon import cli
from tests.support.world import Device, World, read

COMMAND = [sys.executable, "-m", "onemind_daemon"]
REAL_HOME = os.path.expanduser("~")


def wait_until(check, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def write_skill(folder, name, body="Do it well."):
    return write(folder / "skills" / name / "SKILL.md", f"---\nname: {name}\ndescription: About {name}\n---\n{body}\n")


def let_download_models(host):
    host.env |= {name: value for name, value in os.environ.items() if name.startswith(("HF_", "SSL_"))}
    host.env |= {name: value for name, value in os.environ.items() if name.lower().endswith(("_proxy", "_ca_bundle"))}
    host.env.setdefault("HF_HOME", f"{REAL_HOME}/.cache/huggingface")
    host.command = list(host.command)  # a process of its own, since the hub reads its settings on import


def run_forked(words, env, cwd, stdin):
    """The command in a process of its own, without paying for Python's start and the imports each time."""
    with (
        tempfile.TemporaryFile("w+") as given,
        tempfile.TemporaryFile("w+") as out,
        tempfile.TemporaryFile("w+") as err,
    ):
        given.write(stdin)
        given.seek(0)
        if not (child := os.fork()):
            code = 70
            try:
                signal.alarm(120)  # a hang must fail its test, and not stop the whole run
                os.environ.clear()
                os.environ.update(env)
                os.chdir(cwd)
                sys.stdin, sys.stdout, sys.stderr, sys.argv = given, out, err, ["onemind", *words]
                cli.main()
            except SystemExit as done:
                code = done.code or 0
            except BaseException:
                traceback.print_exc()
            finally:
                out.flush(), err.flush()
                os._exit(code)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        out.seek(0), err.seek(0)
        return subprocess.CompletedProcess(words, code, out.read(), err.read())


class Host:
    def __init__(self, root: Path, name, store=None, command=COMMAND):
        self.name, self.user, self.command = name, root / name, command
        self.user.mkdir(parents=True, exist_ok=True)
        self.store = store or self.user / "cloud"
        self.home = self.user / "onemind"
        self.daemon = None
        self.env = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": os.environ.get("PYTHONPATH", "") if command is COMMAND else "",
            "LANG": "C.UTF-8",
            "HOME": str(self.user),
            "ONEMIND_HOME": str(self.home),
        }
        if os.name == "nt":
            self.env |= {"USERPROFILE": str(self.user), "SYSTEMROOT": os.environ["SYSTEMROOT"]}

    def run(self, *args, expect=0, stdin=""):
        words = list(map(str, args))
        if self.command is COMMAND and self.daemon is None and hasattr(os, "fork"):
            done = run_forked(words, self.env, self.user, stdin)
        else:
            options = {"env": self.env, "cwd": self.user, "input": stdin, "timeout": 120, "encoding": "utf-8"}
            done = subprocess.run([*self.command, *words], capture_output=True, check=False, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert expect is None or done.returncode == expect, done.stdout + done.stderr
        return done

    def at_a_terminal(self, *args, keys, **env):
        """Returns what was shown."""
        keyboard, terminal = os.openpty()
        os.write(keyboard, keys.encode())
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
        with (
            subprocess.Popen([*self.command, *args], env=self.env | env, **streams) as process,
            open(keyboard, "rb", 0) as screen,
        ):
            os.close(terminal)
            shown = b""
            with contextlib.suppress(OSError):  # how Linux reports that the other end has closed
                while select.select([screen], [], [], 120)[0] and (part := screen.read(4096)):
                    shown += part
                process.kill()  # it waits for a key that was not given
        return shown.decode()

    def json(self, *args):
        return json.loads(self.run(*args, "--json", expect=None).stdout)

    def refused(self, *args):
        return self.run(*args, expect=2).stderr

    def init(self):
        self.run("init", self.store, "--machine", self.name)
        return self

    def add(self, agent, *options):
        self.run("agent", "add", agent, "--workspace", self.user / agent, *options)
        return self.user / agent

    def problems(self):
        return " | ".join(f"{problem['path']}: {problem['message']}" for problem in self.json("status")["problems"])

    def launch(self, *args):
        with open(self.user / "daemon.out", "ab") as out:
            options = {"env": self.env, "cwd": self.user, "stdin": subprocess.DEVNULL, "stdout": out, "stderr": out}
            self.daemon = subprocess.Popen([*self.command, *map(str, args or ["run"])], **options)

    def start(self, *args):
        """Returns after the first pass. A daemon that was killed, or is yet to give way, has left its own file."""
        earlier = read(file := self.home / "daemon.json")
        self.launch(*args)
        wait_until(lambda: self.daemon.poll() is not None or read(file) not in (None, earlier), 120)
        assert self.daemon.poll() is None, self.output()
        wait_until(lambda: self.json("status")["daemon"]["running"])

    def output(self):
        return (self.user / "daemon.out").read_text()

    def kill(self):
        daemon, self.daemon = self.daemon, None
        daemon.kill()
        daemon.wait()

    def stop(self):
        if self.daemon is None:
            return None
        daemon, self.daemon = self.daemon, None
        daemon.terminate()
        try:
            return daemon.wait(20)
        finally:
            daemon.kill()


class Pair:
    """Two machines, each with a store of its own and one agent. `settle` plays the sync client."""

    def __init__(self, hosts, files=(), attach="auto"):
        self.desk, self.laptop = hosts("desk"), hosts("laptop")
        self._client = World(self.desk.user.parent)
        self._client.devices = [Device(self._client, host.name, store=host.store) for host in (self.desk, self.laptop)]
        for path, text in dict(files).items():
            write(self.desk.store / path, text)
        self.ann = self.desk.init().add("ann")
        self._client.exchange()
        self.bob = self.laptop.init().add("bob", "--attach", attach)
        self.settle()

    def settle(self):
        for _ in range(8):
            for host in (self.desk, self.laptop):
                host.run("sync", expect=None)
            if not self._client.exchange():
                return
        raise AssertionError("the store never went quiet")

    def deliver(self, only=None):
        self._client.exchange(only)

    def agreed(self, path):
        self.settle()
        (text,) = {read(folder / path) for folder in (self.desk.store, self.laptop.store, self.ann, self.bob)}
        return text

    def conflicts(self):
        listed = self.desk.json("conflicts")
        assert listed == self.laptop.json("conflicts")
        return listed

"""Machines that are driven through the `onemind` command, as a person would."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "onemind_daemon"]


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


class Host:
    def __init__(self, root: Path, name, store=None, command=COMMAND):
        self.name, self.user, self.command = name, root / name, command
        self.user.mkdir(parents=True, exist_ok=True)
        self.store = store or self.user / "cloud"
        self.home = self.user / "onemind"
        self.daemon = None
        self.env = {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "HOME": str(self.user),
            "ONEMIND_HOME": str(self.home),
        }

    def run(self, *args, expect=0):
        options = {"env": self.env, "cwd": self.user, "stdin": subprocess.DEVNULL, "timeout": 120}
        done = subprocess.run([*self.command, *map(str, args)], capture_output=True, text=True, check=False, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert expect is None or done.returncode == expect, done.stdout + done.stderr
        return done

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

    def start(self, *args):
        with open(self.user / "daemon.out", "ab") as out:
            options = {"env": self.env, "cwd": self.user, "stdin": subprocess.DEVNULL, "stdout": out, "stderr": out}
            self.daemon = subprocess.Popen([*self.command, *map(str, args or ["run"])], **options)
        wait_until(lambda: self.daemon.poll() is not None or (self.home / "daemon.json").exists(), 120)
        assert self.daemon.poll() is None, self.output()
        wait_until(lambda: self.json("status")["daemon"]["running"])

    def output(self):
        return (self.user / "daemon.out").read_text()

    def stop(self):
        if self.daemon is None:
            return None
        daemon, self.daemon = self.daemon, None
        daemon.terminate()
        try:
            return daemon.wait(20)
        finally:
            daemon.kill()

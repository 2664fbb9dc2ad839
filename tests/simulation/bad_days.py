"""What the whole engine's simulations share: daemons that crash, and a bad sync client, over real files.

Deliveries are late, reordered, partial and dropped, clocks are skewed, and a daemon may die before or
after any change to the disk or the database.
"""

import contextlib
import json
import os
import random
import tempfile
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from onemind_daemon.disk import system
from onemind_daemon.store.database import Database
from tests.simulation.ledger import no_byte_is_lost
from tests.support.world import Device, Machine, World

MANIFEST = json.dumps({"version": 1, "agents": {f"agent{number}": {"skills": []} for number in range(9)}})
CRASH_POINTS = [(system, "exchange"), (system, "rename_if_free"), (os, "replace"), (os, "unlink"), (Database, "commit")]


class Crash(BaseException):
    pass


@dataclass
class Writer:
    machine: Machine
    workspace: Path
    attach: str
    buffer: str | None = None

    def __str__(self):
        return f"{self.machine.name} {self.workspace.name} {self.attach}"


class BadDays:
    """A simulation adds `set_up`, `actions` with their weights, and `check`."""

    def __init__(self, root, seed, tell=lambda *_: None):
        self.random, self.tell = random.Random(seed), tell
        self.world = World(root, seed)
        self.writers = []

    @classmethod
    def failure_of(cls, seed, tell=lambda *_: None):
        with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as root:
            try:
                cls(Path(root).resolve(), seed, tell).run()
            except Exception as error:
                return f"seed {seed}: {error!r}"[:300]
        return None

    def run(self, steps=70):
        with contextlib.closing(self.world), no_byte_is_lost():
            self.set_up()
            actions = self.actions()
            for _ in range(steps):
                self.random.choices(list(actions), list(actions.values()))[0]()
            self.check()

    def background(self):
        return {self.step: 7, self.crash: 2, self.deliver: 7, self.deliver_part: 1, self.pause: 2}

    def start_machines(self, files):
        first = Device(self.world, "m0")
        for path, text in files.items():
            first.save(first.store / path, text)
        for number in range(self.random.choice([2, 3])):
            kinds = ["mirror", *self.random.sample(["mirror", "hardlink", "symlink"], self.random.randint(0, 2))]
            agents = [(f"agent{number}", attach) for number, attach in enumerate(kinds, len(self.writers))]
            machine = self.world.machine(f"m{number}", skew=self.random.choice([0, 0, 0.7, -40, 3600]), agents=agents)
            self.writers += [Writer(machine, machine.workspaces[name], attach) for name, attach in agents]
            self.tell(machine.name, "skew", machine.clock.skew)

    def step(self, machine=None):
        machine = machine or self.random.choice(self.world.machines)
        full = self.random.random() < 0.15
        self.tell("full pass" if full else "step", machine.name)
        machine.step(full)
        return machine

    def rest(self, machine=None):
        """Long enough for a daemon to believe a deletion in a workspace, and to write its merge to the store."""
        machine = self.step(machine)
        for seconds in (1.1, 7):
            self.world.time += seconds
            self.step(machine)

    def crash(self):
        machine, countdown = self.random.choice(self.world.machines), self.random.randrange(24)
        self.tell("crash", machine.name, "at", countdown)

        def tick():
            nonlocal countdown
            countdown -= 1
            if countdown < 0:
                raise Crash

        def fatal(real):
            def call(*args, **options):
                tick()
                result = real(*args, **options)
                tick()
                return result

            return call

        with contextlib.ExitStack() as patches, contextlib.suppress(Crash):
            for owner, name in CRASH_POINTS:
                patches.enter_context(mock.patch.object(owner, name, fatal(getattr(owner, name))))
            machine.step(full=False)
        machine.stop()

    def deliver(self):
        source, target = self.random.sample(self.world.machines, 2)
        share = self.random.choice([0.3, 0.6, 1])
        for path in self.world.differing(source, target):
            if (
                self.random.random() < share
                and self.world.state(source, path)
                and self.world.carry(source, target, path)
            ):
                self.tell("deliver", source.name, target.name, path)

    def deliver_part(self):
        """A journal file arrives torn, and whole a little later."""
        source, target = self.random.sample(self.world.machines, 2)
        paths = [p for p in self.world.differing(source, target) if p.startswith("_onemind") and ".jsonl" in p]
        if new := [path for path in paths if self.world.state(source, path) and not self.world.state(target, path)]:
            path = self.random.choice(new)
            data, (mtime_ns, *_) = (source.store / path).read_bytes(), self.world.state(source, path)
            self.world.put(target, path, data[: self.random.randrange(len(data))], mtime_ns)
            self.step(target)
            self.world.put(target, path, data, mtime_ns)

    def pause(self):
        self.world.time += self.random.choice([0.4, 2, 8, 20, 700])
        self.tell("time", self.world.time)

    def problems(self):
        problems = [problem for machine in self.world.machines for problem in machine.problems()]
        return [problem for problem in problems if "through a link" not in problem.message]

"""A seeded simulation of agents, daemons and a bad sync client, over real files.

    python tests/simulation.py 0 500     runs seeds 0 to 499
    python tests/simulation.py 17        replays seed 17, telling each step

Deliveries are late, reordered, partial and dropped, clocks are skewed, and a daemon may die before or
after any change to the disk or the database. Afterwards the design's promises must hold.
"""

import contextlib
import os
import random
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from world import Machine, World, read

from onemind_daemon.disk import system
from onemind_daemon.store.database import Database

FILE = "MEMORY.md"
START = "# Memory\n\n## Facts\n\n- lives in Lisbon\n- done\n\n---\n\n## Log\n\n- started\n- done\n"
WORDS = "apple bridge candle delta ember fjord garnet harbor island juniper kettle lantern meadow nickel 会议 纪要"
CRASH_POINTS = [(system, "exchange"), (system, "rename_if_free"), (os, "replace"), (os, "unlink"), (Database, "commit")]


class Crash(BaseException):
    pass


@dataclass
class Writer:
    machine: Machine
    path: Path
    attach: str
    buffer: str | None = None


class Simulation:
    def __init__(self, root, seed, tell=lambda *_: None):
        self.random, self.tell = random.Random(seed), tell
        self.world = World(root, seed)
        self.writers = []
        self.wanted = Counter(START.splitlines())
        self.deletable = []
        self.gone = set()
        self.either_way = set()
        """Deleted lines that may stay: with another save before the daemon looked, the bytes cannot tell."""
        self.unobserved = {}
        """By machine: the deletions since its daemon last completed a step, and None for each other save."""

    def run(self, steps=70):
        with contextlib.closing(self.world):
            self.set_up()
            actions = {self.add_line: 5, self.add_section: 2, self.delete: 2, self.hold_buffer: 1}
            actions |= {self.step: 7, self.crash: 2, self.deliver: 7, self.deliver_part: 1, self.pause: 2}
            for _ in range(steps):
                self.random.choices(list(actions), list(actions.values()))[0]()
            self.check()

    def set_up(self):
        for number in range(self.random.choice([2, 3])):
            machine = self.world.machine(f"m{number}", skew=self.random.choice([0, 0, 0.7, -40, 3600]))
            if not number:
                machine.save(machine.store / FILE, START)
            for attach in ["mirror", *self.random.sample(["mirror", "hardlink", "symlink"], self.random.randint(0, 2))]:
                path = machine.add(f"agent{len(self.writers)}", attach) / FILE
                self.writers.append(Writer(machine, path, attach))
            self.unobserved[machine] = []
            self.tell(machine.name, "skew", machine.clock.skew)
        assert self.world.agreed(FILE) == START

    def unique_line(self):
        words = " ".join(self.random.sample(WORDS.split(), 2))
        return f"- {self.random.getrandbits(40):010x} {words} {self.random.getrandbits(40):010x}"

    def save(self, writer, lines, deleted=None):
        by_rename = self.random.random() < 0.5
        self.tell(writer.machine.name, writer.path.parent.name, writer.attach, "by rename" * by_rename, lines)
        writer.machine.save(writer.path, "".join(f"{line}\n" for line in lines), by_rename)
        writer.buffer = None
        self.either_way.update(filter(None, self.unobserved[writer.machine]))
        self.unobserved[writer.machine].append(deleted)
        if writer.attach == "symlink":
            self.step(writer.machine)  # only a running daemon protects a symlink

    def insert(self, new):
        writer = self.random.choice(self.writers)
        lines = (writer.buffer or read(writer.path)).splitlines()
        at = self.random.choice([len(lines), len(lines), lines.index("## Facts") + 2, lines.index("## Log") + 2])
        self.wanted.update(new)
        self.save(writer, [*lines[:at], *new, *lines[at:]])

    def add_line(self):
        self.deletable.append(self.unique_line())
        self.insert(self.deletable[-1:])

    def add_section(self):
        self.insert([f"### {self.unique_line()[2:]}", "", "```", self.unique_line(), "```", "- done", ""])

    def delete(self):
        writer = self.random.choice(self.writers)
        if writer.attach != "mirror" or self.unobserved[writer.machine]:
            self.step(writer.machine)  # a line that comes and goes unseen leaves only an old version, saved anew
        lines = read(writer.path).splitlines()
        if present := [line for line in self.deletable if lines.count(line) == 1]:
            self.deletable.remove(line := self.random.choice(present))
            self.gone.add(line)
            del self.wanted[line]
            self.tell("deleting", line)
            self.save(writer, [other for other in lines if other != line], deleted=line)

    def hold_buffer(self):
        writer = self.random.choice([writer for writer in self.writers if writer.attach == "mirror"])
        writer.buffer = read(writer.path)

    def step(self, machine=None):
        machine = machine or self.random.choice(self.world.machines)
        self.tell("step", machine.name)
        machine.step()
        self.unobserved[machine] = []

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
            machine.step()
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
        paths = [p for p in self.world.differing(source, target) if p.endswith(".jsonl")]
        if new := [path for path in paths if self.world.state(source, path) and not self.world.state(target, path)]:
            path = self.random.choice(new)
            data, (mtime_ns, *_) = (source.store / path).read_bytes(), self.world.state(source, path)
            self.world.put(target, path, data[: self.random.randrange(len(data))], mtime_ns)
            self.step(target)
            self.world.put(target, path, data, mtime_ns)

    def pause(self):
        self.world.time += self.random.choice([0.4, 2, 8, 20, 700])
        self.tell("time", self.world.time)

    def check(self):
        found = Counter(self.world.agreed(FILE).splitlines())
        for line in self.either_way:
            found[line] -= 1
        found = +found
        assert not self.wanted - found, f"lost: {self.wanted - found}"
        assert not self.gone & found.keys(), f"brought back: {self.gone & found.keys()}"
        assert not found - self.wanted, f"doubled: {found - self.wanted}"
        assert not self.world.conflicts()
        assert not [problem for machine in self.world.machines for problem in machine.problems()]


def main(first, stop=None):
    failures = 0
    for seed in range(first, stop or first + 1):
        with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as root:
            try:
                Simulation(Path(root).resolve(), seed, *([] if stop else [print])).run()
            except AssertionError as error:
                failures += 1
                print(f"seed {seed}: {error}"[:300], flush=True)
    return failures


if __name__ == "__main__":
    sys.exit(bool(main(*map(int, sys.argv[1:]))))

"""A machine with three agents in a temporary folder, and ways to measure it."""

import contextlib
import gzip
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path

from onemind_daemon.merge.records import Kind, Record, Run, Stamp
from onemind_daemon.store.home import Home
from onemind_daemon.sync.session import engine_for

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed copy has its bytecode
AGENTS = ("a", "b", "c")
MEMORY = "# Memory\n\n" + "".join(f"- fact {number}, noted some time ago and still true\n" for number in range(200))


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def real_skills(corpus: str, number: int) -> dict[str, str]:
    """The corpus over and over, under new names."""
    with gzip.open(corpus) as lines:
        skills = [json.loads(line) for line in lines]
    return {f"{skill['folder']}-{i}": skill["text"] for i, skill in enumerate(islice(cycle(skills), number))}


def cost(*command: object, **options) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    began = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} ended with {process.returncode}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def in_turns(*commands: list, rounds: int = 5) -> list[float]:
    """Each command's median seconds."""
    times = [[cost(*command)[0] for command in commands] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def cpu_seconds(pid: int) -> float:
    return sum(int(task.read_text().split()[0]) for task in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


@contextlib.contextmanager
def running(*command: object) -> Iterator[subprocess.Popen]:
    """From its first line of output on."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            process.terminate()


def latency(source: Path, target: Path, edits: int = 200) -> tuple[float, float]:
    """The median and the 99th percentile of the milliseconds until an appended line is in `target`."""
    times = []
    for _ in range(edits):
        line, began = f"- an edit at {time.time_ns()} of the benchmark\n", time.perf_counter()
        with open(source, "a") as file:
            file.write(line)
        while not target.read_text().endswith(line):
            if time.perf_counter() - began > 60:
                sys.exit("an edit never arrived")
            time.sleep(0.0005)
        times.append(1000 * (time.perf_counter() - began))
        time.sleep(0.1)
    return statistics.median(times), statistics.quantiles(times, n=100, method="inclusive")[98]


class Machine:
    def __init__(self, root: Path, store: Path | None = None, python: str = sys.executable) -> None:
        self.root, self.store, self._python = root, store or root / "store", python

    def command(self, *words: object) -> list:
        return [self._python, "-P", "-m", "onemind_daemon", "--home", self.root / "home", *words]

    def run(self, *words: object) -> tuple[float, float]:
        return cost(*self.command(*words))

    def join(self) -> tuple[float, float]:
        return self.run("init", self.store, "--machine", self.root.name)

    def add_agents(self, names: tuple[str, ...] = AGENTS) -> None:
        for name in names:
            self.run("agent", "add", name, "--workspace", self.root / name, "--attach", "mirror")

    def add_history(self, edits: int) -> None:
        """To MEMORY.md, straight into the journal. Each edit adds a line at the end, and deletes the oldest."""
        # In a process of its own, since a child's peak memory counts its parent's.
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.apply(self._add_history, (edits,))

    def _add_history(self, edits: int) -> None:
        with engine_for(Home(self.root / "home")) as engine:
            engine.sync()
            memory = engine.history.document("MEMORY.md")
            slots = list(memory.versions.get(memory.merged).slots)[2:]
            for number in islice(count(len(memory.history.records)), edits):
                run = Run(f"{number:014x}", (f"- fact {number}, noted later and just as true",), slots[-1])
                memory.append(Record(kind=Kind.EDIT, base=memory.merged, runs=(run,), deleted={slots.pop(0): ""}))
                memory.announce(Stamp(f"{number:032x}", number))
                slots.append(run.slot(0))
            engine.spread(["MEMORY.md"])

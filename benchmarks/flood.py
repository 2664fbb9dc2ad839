"""How long `remember` and SIGTERM take while a flood of files is worked off, against a `remember` with no flood.

python benchmarks/flood.py [FILES]
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from rig import MEMORY, Machine, cpu_seconds, running, write

BETWEEN_CALLS_S = 1


def remember(machine: Machine) -> float:
    """As a framework's plugin calls it."""
    fact = f"a fact of {time.time_ns()}"
    question = {"version": 1, "ask": "call", "workspace": str(machine.root / "b"), "channel": "console"}
    question |= {"tool": "remember", "arguments": {"text": fact}}
    began = time.perf_counter()
    subprocess.run(machine.command("hook"), input=json.dumps(question).encode(), stdout=subprocess.PIPE, check=True)
    took = time.perf_counter() - began
    if fact not in (machine.root / "a/MEMORY.md").read_text():
        sys.exit("a fact was not saved")
    return took


def files_in(folder: Path) -> int:
    return sum(1 for _ in folder.glob("*.md"))


def measure(title: str, machine: Machine, change: Callable[[], object], folder: Path, goal: int, idle: float) -> None:
    """Calls go on until `folder` has `goal` files. The daemon is stopped, and started again, when half have changed."""
    calls, stop, cpu, began = [], 0.0, 0.0, time.perf_counter()
    for part in (0.5, 1):
        with running(*machine.command("run")) as daemon:
            if part < 1:
                change()
                start = files_in(folder)
            while abs(files_in(folder) - start) < part * abs(goal - start):
                calls.append(remember(machine))
                time.sleep(BETWEEN_CALLS_S)
            cpu += cpu_seconds(daemon.pid)
            asked = time.perf_counter()
            daemon.terminate()
            daemon.wait()
            stop = max(stop, time.perf_counter() - asked)
    print(
        f"{title}: {len(calls)} calls, median {statistics.median(calls) / idle:.1f} and longest {max(calls) / idle:.1f}"
        f" times idle; SIGTERM {stop / idle:.1f} times; {time.perf_counter() - began:.0f} s, {cpu:.0f} s of CPU",
        flush=True,
    )
    subprocess.run(machine.command("sync"), stdout=subprocess.DEVNULL, check=False)


def main(files: int = 20_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        desk = Machine(root / "desk")
        write(desk.store / "MEMORY.md", MEMORY)
        write(desk.store / "memory/first.md", "- a note\n")
        desk.join()
        desk.add_agents(("a", "b"))
        for number in range(files):
            write(root / f"scrape/page{number}.md", f"- scraped item {number}\n")
        with running(*desk.command("run")):
            idle = statistics.median(remember(desk) for _ in range(9))
        print(f"{files:,} files; an idle call takes {idle:.2f} s", flush=True)
        at_a, at_b = (desk.root / agent / "memory/scrape" for agent in "ab")
        measure("placed", desk, lambda: (root / "scrape").rename(at_a), at_b, files, idle)
        moved = at_a.with_name("moved")
        measure("moved", desk, lambda: at_a.rename(moved), at_b, 0, idle)
        measure("deleted, and put back", desk, lambda: shutil.rmtree(moved), moved, files, idle)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

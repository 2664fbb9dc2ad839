"""How long `remember` and SIGTERM take while a flood of files is worked off, against a `remember` with no flood.

python benchmarks/flood.py [FILES]
"""

import json
import os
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
    return sum(name.endswith(".md") for name in os.listdir(folder)) if folder.is_dir() else 0


def call_until(machine: Machine, is_done: Callable[[], bool]) -> list[float]:
    calls = [remember(machine)]
    while not is_done():
        time.sleep(BETWEEN_CALLS_S)
        calls.append(remember(machine))
    return calls


def report(title: str, calls: list[float], idle: float, more: str = "") -> None:
    median, longest = statistics.median(calls) / idle, max(calls) / idle
    print(f"{title}: {len(calls)} calls, median {median:.1f}, longest {longest:.1f}{more}", flush=True)


def idle_call(machine: Machine) -> float:
    return statistics.median(remember(machine) for _ in range(5))


def by_daemon(title: str, machine: Machine, change: Callable[[], object], folder: Path, goal: int) -> None:
    """Until `folder` has `goal` files. Halfway there, the daemon is stopped and started again."""
    with running(*machine.command("run")) as daemon:
        idle = idle_call(machine)
        change()
        half = abs(goal - files_in(folder)) / 2
        calls = call_until(machine, lambda: abs(goal - files_in(folder)) <= half)
        cpu, asked = cpu_seconds(daemon.pid), time.perf_counter()
        daemon.terminate()
        daemon.wait()
        stop = time.perf_counter() - asked
    with running(*machine.command("run")) as daemon:
        calls += call_until(machine, lambda: files_in(folder) == goal)
        cpu += cpu_seconds(daemon.pid)
    report(title, calls, idle, f", SIGTERM {stop / idle:.1f} (idle {idle:.2f} s; {cpu:.0f} s of the daemon's CPU)")
    subprocess.run(machine.command("sync"), stdout=subprocess.DEVNULL, check=False)


def by_command(title: str, machine: Machine, *words: str) -> None:
    idle = idle_call(machine)
    with subprocess.Popen(machine.command(*words), stdout=subprocess.DEVNULL) as command:
        report(title, call_until(machine, lambda: command.poll() is not None), idle, f" (idle {idle:.2f} s)")


def deliver(source: Machine, target: Machine) -> None:
    """The journal, as a sync client brings it. The plain files have yet to follow."""
    for folder in (source.store / "_onemind/machines").iterdir():
        shutil.copytree(folder, target.store / "_onemind/machines" / folder.name, dirs_exist_ok=True)


def main(files: int = 20_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        desk, laptop = Machine(root / "desk"), Machine(root / "laptop")
        write(desk.store / "MEMORY.md", MEMORY)
        write(desk.store / "memory/first.md", "- a note\n")
        desk.join()
        desk.add_agents(("a", "b"))
        shutil.copytree(desk.store, laptop.store)
        laptop.join()
        laptop.add_agents(("a", "b"))
        for number in range(files):
            write(root / f"scrape/page{number}.md", f"- scraped item {number}\n")
        print(f"{files:,} files. The figures are multiples of an idle call.", flush=True)
        at_a, at_b, far = (at / "memory/scrape" for at in (desk.root / "a", desk.root / "b", laptop.root / "b"))
        by_daemon("placed", desk, lambda: (root / "scrape").rename(at_a), at_b, files)
        by_daemon("arriving from another machine", laptop, lambda: deliver(desk, laptop), far, files)
        by_daemon("deleted, and put back", desk, lambda: at_a.rename(root / "trash"), at_a, files)
        by_command("removed by `resolve`", desk, "resolve", "--keep", "2")
        if files_in(at_b):
            sys.exit("the files were not removed")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

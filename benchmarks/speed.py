"""OneMind beside its peers, as the table of docs/benchmarks.md. Linux only.

    python benchmarks/speed.py CORPUS.jsonl.gz [PART...]

The parts are 100, 1000 and 10000 skills, history, idle, notes, machines and release. It needs the `test` extra,
chezmoi and syncthing on PATH, and for the last part $RELEASE_PYTHON, which has the last release installed.
"""

import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from rig import AGENTS, MEMORY, Machine, cost, cpu_seconds, in_turns, latency, megabytes, real_skills, running, write

sys.path.insert(0, str(Path(__file__).parent.parent))

COPIER = """
import os, shutil, sys, time
from watchdog.events import FileClosedEvent, FileSystemEventHandler
from watchdog.observers import Observer
source, target = sys.argv[1:]
class Copy(FileSystemEventHandler):
    def on_closed(self, event):
        shutil.copyfile(source, target + ".new")
        os.replace(target + ".new", target)
observer = Observer()
observer.schedule(Copy(), os.path.dirname(source), event_filter=[FileClosedEvent])
observer.start()
print("ready", flush=True)
time.sleep(3600)
"""
"""The least that any tool could do: no merge, journal or flush."""
IDLE_S = 620
"""Long enough for one of the daemon's full passes."""


def row(work: str, ours: str, peer: str = "", ratio: float | None = None) -> None:
    print(f"| {work} | {ours} | {peer} | {'' if ratio is None else f'{ratio:.2f}'} |", flush=True)


def beside_chezmoi(work: str, ours: float, theirs: float) -> None:
    row(work, f"{ours:.2f} s", f"chezmoi {theirs:.2f} s", ours / theirs)


def stocked(root: Path, skills: dict[str, str], python: str = sys.executable) -> tuple[Machine, float]:
    """With every skill enabled in the manifest, and not yet placed. Also the time that reading them in took."""
    machine = Machine(root / "machine", python=python)
    write(machine.store / "MEMORY.md", MEMORY)
    for name, text in skills.items():
        write(machine.store / f"skills/{name}/SKILL.md", text)
    seconds, _ = machine.join()
    machine.add_agents()
    write(machine.store / "manifest.json", json.dumps({"agents": {a: {"skills": list(skills)} for a in AGENTS}}))
    return machine, seconds


def edits(root: Path, machine: Machine, work: str) -> None:
    files = root / "from/MEMORY.md", root / "to/MEMORY.md"
    for file in files:
        write(file, MEMORY)
    median, p99 = latency(machine.root / "a/MEMORY.md", machine.root / "c/MEMORY.md")
    with running(sys.executable, "-c", COPIER, *files):
        bare, _ = latency(*files, edits=50)
    row(f"an edit, {work}", f"median {median:.0f} ms, p99 {p99:.0f} ms", f"bare copy {bare:.1f} ms", median / bare)


def with_skills(root: Path, skills: dict[str, str]) -> None:
    (machine, reading), size = stocked(root, skills), f"{len(skills):,} skills"
    for agent in AGENTS:
        for name, text in skills.items():
            write(root / f"source/{agent}/skills/{name}/SKILL.md", text)
    (root / "target").mkdir()
    chezmoi = ["chezmoi", "--source", root / "source", "--destination", root / "target"]
    os.sync()
    row(f"first reading of the store, {size}", f"{reading:.2f} s")
    beside_chezmoi(f"first placement, {size}", machine.run("sync")[0], cost(*chezmoi, "apply")[0])
    beside_chezmoi(f"pass with no change, {size}", *in_turns(machine.command("sync"), [*chezmoi, "apply"]))
    with running(*machine.command("run")) as daemon:
        beside_chezmoi(f"`status`, {size}", *in_turns(machine.command("status"), [*chezmoi, "status"]))
        edits(root, machine, size)
        row(f"the daemon's memory, {size}", f"{megabytes(daemon.pid):.0f} MB")


def beside_release(root: Path, skills: dict[str, str]) -> None:
    pythons = {"now": sys.executable, "release": os.environ["RELEASE_PYTHON"]}
    now, release = both = [stocked(root / name, skills, python)[0] for name, python in pythons.items()]
    os.sync()
    seconds = {"first placement": [each.run("sync")[0] for each in both]}
    seconds["pass with no change"] = in_turns(now.command("sync"), release.command("sync"))
    for work, (ours, theirs) in seconds.items():
        row(f"{work}, 1,000 skills", f"{ours:.2f} s", f"the release {theirs:.2f} s", ours / theirs)
    with running(*now.command("run")), running(*release.command("run")):
        files = [(each.root / "a/MEMORY.md", each.root / "c/MEMORY.md") for each in both]
        turns = [[latency(*pair, edits=20)[0] for pair in files] for _ in range(5)]
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    row("an edit, 1,000 skills", f"median {ours:.1f} ms", f"the release {theirs:.1f} ms", ours / theirs)


def with_history(root: Path) -> None:
    """The peer is a new store."""
    new, old = (stocked(root / name, {})[0] for name in ("new", "old"))
    old.add_history(100_000)
    times = [[daily_use(machine) for machine in (old, new)] for _ in range(5)]
    for work in times[0][0]:
        ours, theirs = (statistics.median(each[side][work] for each in times) for side in (0, 1))
        row(f"{work}, 100,000 edits of history", f"{ours:.2f}", f"a new store {theirs:.2f}", ours / theirs)
    with running(*old.command("run")):
        edits(root, old, "100,000 edits of history")


def daily_use(machine: Machine) -> dict[str, float]:
    source, target = machine.root / "a/MEMORY.md", machine.root / "c/MEMORY.md"
    source.write_text(f"{source.read_text()}- an edit at {time.time_ns()} of the benchmark\n")
    found = {"`sync` after one edit, seconds": machine.run("sync")[0]}
    found["`log --limit 20`, seconds"] = machine.run("log", "--limit", 20)[0]
    began = time.perf_counter()
    with running(*machine.command("run")) as daemon:
        found["the daemon's start, seconds"] = time.perf_counter() - began
        latency(source, target, edits=3)
        return found | {"its megabytes after three edits": megabytes(daemon.pid)}


def when_idle(root: Path, skills: dict[str, str]) -> None:
    from tests.support.syncthing import syncing

    machine, _ = stocked(root, skills)
    machine.run("sync")
    folders = [shutil.copytree(machine.store, root / name) for name in ("one", "other")]

    def written():
        return {(file, file.stat().st_mtime_ns) for file in machine.store.rglob("*") if file.is_file()}

    with syncing(root, folders), running(*machine.command("run")) as daemon:
        time.sleep(60)
        children = Path(f"/proc/{os.getpid()}/task/{os.getpid()}/children").read_text().split()
        monitor = next(pid for pid in map(int, children) if pid != daemon.pid)
        peer = int(" ".join(file.read_text() for file in Path(f"/proc/{monitor}/task").glob("*/children")).split()[0])
        before, files = [cpu_seconds(pid) for pid in (daemon.pid, peer)], written()
        time.sleep(IDLE_S)
        ours, theirs = (
            100 * (cpu_seconds(pid) - s) / IDLE_S for pid, s in zip((daemon.pid, peer), before, strict=True)
        )
        work = f"{ours:.3f}% of a core, {len(written() - files)} writes to the store"
        row("idle, 1,000 skills", work, f"Syncthing {theirs:.3f}%", ours / theirs)
        ours, theirs = megabytes(daemon.pid), megabytes(peer)
        row("idle memory, 1,000 skills", f"{ours:.0f} MB", f"Syncthing {theirs:.0f} MB", ours / theirs)


def joining(work: str, machine: Machine) -> None:
    (joined, memory), (passed, _) = machine.join(), machine.run("sync")
    row(f"joining, then a pass with no change, {work}", f"{joined:.2f} s, {memory:.0f} MB; {passed:.2f} s")


def with_notes(root: Path) -> None:
    for notes in (365, 3650):
        machine = Machine(root / f"notes-{notes}")
        for number in range(notes):
            write(machine.store / f"memory/{number}.md", MEMORY[:2000] + "\n")
        joining(f"{notes:,} notes", machine)


def with_machines(root: Path) -> None:
    write(root / "store/MEMORY.md", MEMORY)
    for number in range(1, 21):
        machine = Machine(root / f"machine-{number}", root / "store")
        joining(f"{number} machines of 100 edits each", machine) if number in (2, 20) else machine.join()
        machine.add_history(100)


def main(corpus: str, *parts: str) -> None:
    print("| Work | OneMind | Peer | Ratio |\n|---|---|---|---|")
    named = {"history": with_history, "notes": with_notes, "machines": with_machines}
    for part in parts or ("100", "1000", "10000", *named, "idle", "release"):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["HOME"] = folder
            if part in named:
                named[part](Path(folder))
            elif part in ("idle", "release"):
                (when_idle if part == "idle" else beside_release)(Path(folder), real_skills(corpus, 1000))
            else:
                with_skills(Path(folder), real_skills(corpus, int(part)))


if __name__ == "__main__":
    main(*sys.argv[1:])

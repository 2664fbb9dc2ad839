"""Two machines are left to themselves over the real Syncthing, and what must hold for years is checked.

    python benchmarks/soak.py [MINUTES] [--notes 3000] [--keep FOLDER]

All along, both write facts by file and by `remember`, a log grows, and a binary is rewritten. First a flood of notes
comes and goes. In the calm that follows, one Syncthing is paused for a while. It exits with 1 on a miss.
It needs Linux, the `test` extra, and `syncthing` on PATH or in $SYNCTHING.
"""

import argparse
import contextlib
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

sys.path.insert(0, str(Path(__file__).parent.parent))

from rig import MEMORY, Machine, cpu_seconds, megabytes, running, write

from tests.support.syncthing import ask, syncing

MB = 10**6
BINARY, LOG, FLOOD = "memory/chart.bin", "memory/activity.jsonl", "memory/scrape"
BINARY_SIZE = 2 * MB
BUDGET_MB = 10
"""For old versions. It is below the default, so that a short run goes past it too."""
BYTES_A_SAVE = 1000
"""What a save may cost in the store, with its text."""
MOST_GROWTH, MOST_MORE_FILES = 1.1, 10
SHORTEST_CALM_S, PATIENCE_S = 120, 1200
"""The end of a standstill that has come back three times is announced only after 16 minutes."""
WORDS = sorted(set(re.findall(r"[a-z]{4,}", " ".join(topics.values()))))


class Miss(Exception):
    pass


@dataclass(frozen=True)
class Sample:
    time: float
    megabytes: float
    open_files: int
    cpu_s: float
    store: int


class Member(Machine):
    """With one agent, which has its machine's name."""

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self.name, self.workspace, self.inbox = root.name, root / root.name, root / "told.jsonl"
        self.samples: list[Sample] = []

    def set_up(self, syncthing: Path) -> None:
        self.join()
        self.add_agents((self.name,))
        self.run("syncthing", "on", "--config", syncthing)
        write(self.inbox, "")
        identity = self.root / "home/machine_identity.json"
        told = {"notifications": False, "on_conflict": ["sh", "-c", '{ cat; echo; } >> "$0"', str(self.inbox)]}
        write(identity, json.dumps(json.loads(identity.read_text()) | told))

    def answer(self, *words: str, given: object = None, shape: Callable[[str], Any] = json.loads) -> Any:
        command = list(map(str, self.command(*words)))
        done = subprocess.run(command, input=json.dumps(given), capture_output=True, text=True, check=False)
        if not done.stdout:
            raise Miss(f"`{words[0]}` failed on {self.name}: {done.stderr}")
        return shape(done.stdout)

    def read(self, path: str) -> list[bytes | None]:
        """The agent's copy, and the store's."""
        return [bytes_in(folder / path) for folder in (self.workspace, self.store)]

    def notes(self) -> int:
        return sum(len(list((folder / FLOOD).glob("*.md"))) for folder in (self.workspace, self.store))

    def letters(self) -> list[dict]:
        """What `on_conflict` was given."""
        return [json.loads(line) for line in self.inbox.read_text().split("\n")[:-1]]

    def announced(self) -> tuple[Counter, Counter]:
        """How often the start of each standstill was, and how often its end."""
        told = [each for letter in self.letters() for each in letter["standstills"]]
        starts, ends = ([(s["kind"], s["since"]) for s in told if bool(s["ended"]) == over] for over in (False, True))
        return Counter(starts), Counter(ends)

    def sample(self, daemon: subprocess.Popen) -> None:
        if daemon.poll() is not None:
            raise Miss(f"the daemon of {self.name} ended with {daemon.returncode}")
        pid, files = daemon.pid, len(os.listdir(f"/proc/{daemon.pid}/fd"))
        self.samples.append(Sample(time.monotonic(), megabytes(pid), files, cpu_seconds(pid), size_of(self.store)))


def bytes_in(file: Path) -> bytes | None:
    with contextlib.suppress(FileNotFoundError):
        return file.read_bytes()
    return None


def size_of(folder: Path) -> int:
    """Without what Syncthing has half fetched, which it keeps for a day and carries nowhere."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in (name for name in names if not name.startswith(".syncthing.")):
            with contextlib.suppress(FileNotFoundError):
                total += os.stat(f"{parent}/{name}").st_size
    return total


def sentence() -> str:
    return " ".join(random.choices(WORDS, k=8))


def append(file: Path, line: str) -> None:
    with open(file, "a") as stream:
        stream.write(f"{line}\n")


class Soak:
    def __init__(self, root: Path, notes: int) -> None:
        self.desk, self.laptop = self.both = Member(root / "desk"), Member(root / "laptop")
        self.notes, self.began = notes, time.monotonic()
        self.lines: dict[str, list[str]] = {"MEMORY.md": [], LOG: []}
        self.binary, self.rewrites = b"", 0
        self.waits_s: list[float] = []
        self.failures: list[Exception] = []

    def say(self, text: str) -> None:
        print(f"{(time.monotonic() - self.began) / 60:5.1f} min  {text}", flush=True)

    def wait(self, what: str, check: Callable[[], object], patience_s: float = PATIENCE_S) -> None:
        deadline = time.monotonic() + patience_s
        while not (self.failures or check()):
            if time.monotonic() > deadline:
                raise Miss(f"waited in vain until {what}")
            time.sleep(2)
        if self.failures:
            raise self.failures[0]
        self.say(what)

    def wait_for_time(self, what: str, moment: float) -> None:
        self.wait(what, lambda: time.monotonic() > moment, float("inf"))

    @contextlib.contextmanager
    def every(self, seconds: float, act: Callable[..., None], *arguments: object) -> Iterator[None]:
        """On average, so that the writers do not fall into step."""

        def repeat() -> None:
            try:
                while not is_over.wait(random.uniform(0.5, 1.5) * seconds):
                    act(*arguments)
            except Exception as error:
                self.failures.append(error)

        is_over, thread = threading.Event(), threading.Thread(target=repeat)
        thread.start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()

    def write_fact(self, member: Member) -> None:
        append(member.workspace / "MEMORY.md", line := f"- {sentence()}")
        self.lines["MEMORY.md"].append(line)

    def remember(self, member: Member) -> None:
        """As a plugin does."""
        call = {"version": 1, "ask": "call", "workspace": str(member.workspace), "channel": "console"}
        text, began = sentence(), time.monotonic()
        answer = member.answer("hook", given=call | {"tool": "remember", "arguments": {"text": text}})
        if "MEMORY.md" not in str(answer):
            raise Miss(f"`remember` on {member.name} answered {answer}")
        self.waits_s.append(time.monotonic() - began)
        self.lines["MEMORY.md"].append(f"- {text}")

    def add_to_log(self) -> None:
        append(self.desk.workspace / LOG, line := json.dumps({"time": time.time(), "did": sentence()}))
        self.lines[LOG].append(line)

    def rewrite_binary(self) -> None:
        self.binary, self.rewrites = random.randbytes(BINARY_SIZE), self.rewrites + 1
        (self.laptop.workspace / BINARY).write_bytes(self.binary)

    def flood(self) -> None:
        desk = self.desk
        for number in range(self.notes):
            write(desk.root / f"scrape/page{number}.md", f"- {sentence()}\n")
        (desk.root / "scrape").rename(desk.workspace / FLOOD)
        self.wait("the flood is everywhere", lambda: all(each.notes() == 2 * self.notes for each in self.both))
        shutil.rmtree(desk.workspace / FLOOD)

        def is_gone() -> bool:
            """So many deletions wait for a person's yes."""
            time.sleep(10)
            asked = [(each, conflict) for each in self.both for conflict in each.answer("conflicts", "--json")]
            asked = [(each, conflict) for each, conflict in asked if conflict["path"].startswith(FLOOD)]
            for each, conflict in asked[:1]:
                with contextlib.suppress(Miss):  # it may have been settled meanwhile
                    each.answer("resolve", conflict["id"], "--keep", "2", shape=str)
            return not asked and not any(each.notes() for each in self.both)

        self.wait("the flood is gone", is_gone)

    def pause(self, syncthing: Path, seconds: float) -> None:
        before, until = [each.announced()[0] for each in self.both], time.monotonic() + seconds
        kinds = ("syncthing/device", "syncthing/paused")  # as the desk sees it, and as the laptop does
        ask(syncthing, "PATCH", "config/folders/shared", {"paused": True})
        self.say("the laptop's Syncthing is paused")

        def have_told() -> bool:
            news = (each.announced()[0] - earlier for each, earlier in zip(self.both, before, strict=True))
            return all(any(kind.startswith(kinds) for kind, _ in each) for each in news)

        self.wait("both have announced it", have_told, 180)
        self.wait_for_time("it is resumed", until)
        ask(syncthing, "PATCH", "config/folders/shared", {"paused": False})

    def miscounted(self, path: str) -> tuple[int, int]:
        """How many of the lines are missing from some copy, and how many stand twice in one."""
        copies = [Counter((data or b"").decode().splitlines()) for each in self.both for data in each.read(path)]
        counts = [[copy[line] for copy in copies] for line in self.lines[path]]
        return sum(min(each) == 0 for each in counts), sum(max(each) > 1 for each in counts)

    def agrees(self, path: str) -> bool:
        return len({data for each in self.both for data in each.read(path)}) == 1

    def is_settled(self) -> bool:
        is_all_there = not any(self.miscounted(path)[0] for path in self.lines)
        is_all_told = all(starts.keys() == ends.keys() for starts, ends in (each.announced() for each in self.both))
        return is_all_there and is_all_told and all(map(self.agrees, (*self.lines, BINARY)))

    def run(self, minutes: float) -> list[tuple[bool, str]]:
        desk, laptop = self.both
        write(desk.store / "MEMORY.md", MEMORY)
        write(desk.store / LOG, "")
        write(desk.store / "manifest.json", json.dumps({"version": 1, "old_versions_mb": BUDGET_MB}))
        with contextlib.ExitStack() as stack:
            syncthings = stack.enter_context(
                syncing(desk.root.parent / "syncthing", [desk.store, laptop.store], 1, "http")
            )
            self.wait("Syncthing runs", (laptop.store / "manifest.json").exists)
            for each, syncthing in zip(self.both, syncthings, strict=True):
                each.set_up(syncthing)
                self.wait(f"{each.name} has joined", lambda: size_of(desk.store) == size_of(laptop.store))
            for each in self.both:
                stack.enter_context(self.every(5, each.sample, stack.enter_context(running(*each.command("run")))))
            with contextlib.ExitStack() as writers:
                for each in self.both:
                    writers.enter_context(self.every(10, self.write_fact, each))
                    writers.enter_context(self.every(30, self.remember, each))
                writers.enter_context(self.every(3, self.add_to_log))
                writers.enter_context(self.every(15, self.rewrite_binary))
                self.flood()
                calm = time.monotonic()
                length = max(SHORTEST_CALM_S, self.began + 60 * minutes - calm)
                self.wait_for_time("a quarter of the calm is over", calm + length / 4)
                self.pause(syncthings[1], length / 10)
                self.wait_for_time("the writers stop", calm + length)
                end = time.monotonic()
            with contextlib.suppress(Miss):  # the figures say what is amiss
                self.wait("all has settled", self.is_settled)
            of_machines = [verdict for each in self.both for verdict in self.verdicts_on(each, calm, end)]
            return [*((False, str(failure)) for failure in self.failures), *self.verdicts(), *of_machines]

    def verdicts(self) -> Iterator[tuple[bool, str]]:
        for path, lines in self.lines.items():
            lost, doubled = self.miscounted(path)
            is_good = not lost and not doubled and self.agrees(path)
            yield is_good, f"{path}: {len(lines)} lines written, {lost} lost, {doubled} doubled"
        is_latest = all(data == self.binary for each in self.both for data in each.read(BINARY))
        yield is_latest, f"{BINARY}: {self.rewrites} versions, {self.rewrites * BINARY_SIZE / MB:.0f} MB in all"
        median, slowest = statistics.median(self.waits_s), max(self.waits_s)
        yield True, f"remember: {len(self.waits_s)} calls, median {median:.1f} s, slowest {slowest:.1f} s"

    def verdicts_on(self, member: Member, calm: float, end: float) -> Iterator[tuple[bool, str]]:
        """Each third of the calm has a figure. It has levelled off if the last is hardly above the one before."""
        name, samples = member.name, [each for each in member.samples if calm <= each.time <= end]
        thirds = [samples[len(samples) * n // 3 : len(samples) * (n + 1) // 3] for n in range(3)]
        memory = [statistics.median(each.megabytes for each in third) for third in thirds]
        files = [statistics.median_low(each.open_files for each in third) for third in thirds]
        store = [max(each.store for each in third) / MB for third in thirds]
        # The binary is there as a file and in history, and twice more while the next version takes its place.
        saves = 2 * self.notes + sum(map(len, self.lines.values()))
        bound = BUDGET_MB + (4 * BINARY_SIZE + BYTES_A_SAVE * saves) / MB

        def listed(figures: list[float]) -> str:
            return ", ".join(f"{figure:.0f}" for figure in figures)

        peak = max(each.megabytes for each in member.samples)
        yield memory[2] <= MOST_GROWTH * memory[1], f"{name}: memory {listed(memory)} MB, at most {peak:.0f}"
        peak = max(each.open_files for each in member.samples)
        yield files[2] <= files[1] + MOST_MORE_FILES, f"{name}: open files {listed(files)}, at most {peak}"
        yield max(store) <= bound, f"{name}: store at most {listed(store)} MB, bound {bound:.0f}"
        starts, ends = member.announced()
        kinds = ", ".join(re.sub(r"/[A-Z0-9-]{7,}", "", kind) for kind, _ in starts)
        is_each_told_once = bool(starts) and starts == ends and max(starts.values()) == 1
        yield is_each_told_once, f"{name}: announced {starts.total()} standstills ({kinds}) and {ends.total()} ends"
        asked = {each["path"] for letter in member.letters() for each in letter["conflicts"]}
        needless = sorted(path for path in asked if not path.startswith(FLOOD))
        yield not needless, f"{name}: conflicts announced beside the flood's: {', '.join(needless) or 'none'}"
        problems = [each["message"] for each in member.answer("status", "--json")["problems"]]
        yield not problems, f"{name}: {' '.join(problems) or 'no problems at the end'}"
        share = (samples[-1].cpu_s - samples[0].cpu_s) / (samples[-1].time - samples[0].time)
        yield True, f"{name}: CPU {samples[0].cpu_s:.0f} s up to the calm, then {share:.1%} of a core"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("minutes", nargs="?", type=float, default=60)
    parser.add_argument("--notes", type=int, default=3000, help="in the flood")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new one, in which the machines are left")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (root := (args.keep or Path(folder, "soak")).resolve()).mkdir()
        os.environ["HOME"] = str(root / "user")  # so that none of the real user's agents is found
        try:
            verdicts = Soak(root, args.notes).run(args.minutes)
        except Miss as miss:
            verdicts = [(False, str(miss))]
    print(f"load average {os.getloadavg()[2]:.1f}; three figures are for the thirds of the calm")
    for is_good, text in verdicts:
        print(f"{'ok' if is_good else 'MISS':4}  {text}")
    sys.exit(0 if all(is_good for is_good, _ in verdicts) else 1)


if __name__ == "__main__":
    main()

"""How long an edit takes from an agent on one machine to an agent on another, over the real Syncthing.

    python benchmarks/two_machines.py [--edits 20] [--plain-edits 8]

Two instances run on loopback with Syncthing's default timing. The peer is the same pair carrying a plain file, with
OneMind stopped. It needs the `test` extra, and `syncthing` on PATH or in $SYNCTHING.
"""

import argparse
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.support.command import Host, wait_until, write
from tests.support.syncthing import syncing
from tests.support.world import files_in, read

DEFAULT_WATCHER_DELAY_S = 10


def measure(source: Path, target: Path, edits: int, pause_s: tuple[float, float]) -> list[float]:
    """The pauses are random, so that edits do not fall into step with Syncthing's timers."""
    times = []
    for number in range(edits):
        time.sleep(random.uniform(*pause_s))
        line, began = f"- edit number {number} of the benchmark\n", time.perf_counter()
        with open(source, "a") as file:
            file.write(line)
        wait_until(lambda: line in (read(target) or ""), 120)  # noqa: B023
        times.append(time.perf_counter() - began)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in {"edits": 20, "plain-edits": 8}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    memory = "# Memory\n\n" + "".join(f"- fact {n}, noted some time ago and still true\n" for n in range(200))

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        desk, laptop = both = Host(root, "desk"), Host(root, "laptop")
        for name in ("MEMORY.md", "plain.md"):
            write(desk.store / name, memory)
        ann = desk.init().add("ann")
        with syncing(root / "syncthing", [desk.store, laptop.store], DEFAULT_WATCHER_DELAY_S, "http") as configs:
            wait_until(lambda: files_in(laptop.store) == files_in(desk.store), 120)
            alone = measure(desk.store / "plain.md", laptop.store / "plain.md", args.plain_edits, (1, 11))
            bob = laptop.init().add("bob")
            try:
                for host, config in zip(both, configs, strict=True):
                    host.run("syncthing", "on", "--config", config)
                    host.start()
                wait_until(lambda: files_in(laptop.store) == files_in(desk.store), 120)
                ours = measure(ann / "MEMORY.md", bob / "MEMORY.md", args.edits, (1, 4))
                if read(ann / "MEMORY.md") != read(bob / "MEMORY.md") or desk.problems() or laptop.problems():
                    sys.exit("the machines do not agree")
            finally:
                desk.stop(), laptop.stop()

    print(f"load average {os.getloadavg()[0]:.1f}")
    for name, times in (("OneMind, agent to agent", ours), ("Syncthing alone", alone)):
        print(f"{name:24} median {statistics.median(times):5.2f} s   slowest {max(times):5.2f} s   {len(times)} edits")
    print(f"ratio of medians: {statistics.median(ours) / statistics.median(alone):.2f}")


if __name__ == "__main__":
    main()

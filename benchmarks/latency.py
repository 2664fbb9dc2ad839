"""How long an edit takes to reach another agent on the same machine.

    python benchmarks/latency.py [--edits 200] [--lines 200] [--skills 100]

The peer is the least that any tool could do: a watchdog observer that copies the file, with no merge,
journal or flush. Both run in the same minute, on the same folders' volume.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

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


def measure(command, env, source: Path, target: Path, edits: int) -> list[float]:
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            times = []
            for number in range(edits):
                line = f"- edit number {number} of the benchmark\n"
                began = time.perf_counter()
                with open(source, "a") as file:
                    file.write(line)
                while not target.read_text().endswith(line):
                    if time.perf_counter() - began > 30:
                        sys.exit("an edit never arrived")
                    time.sleep(0.0005)
                times.append(1000 * (time.perf_counter() - began))
                time.sleep(0.1)
            return times
        finally:
            process.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name, default in {"edits": 200, "lines": 200, "skills": 100}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    args = parser.parse_args()
    memory = "# Memory\n\n" + "".join(f"- fact {n}, noted some time ago and still true\n" for n in range(args.lines))

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        env = os.environ | {"HOME": folder, "ONEMIND_HOME": str(root / "home")}
        onemind = [sys.executable, "-m", "onemind_daemon"]
        for name in ("store", "from", "to"):
            (root / name).mkdir()
            (root / name / "MEMORY.md").write_text(memory)
        for number in range(args.skills):
            (skill := root / f"store/skills/skill-{number}").mkdir(parents=True)
            (skill / "SKILL.md").write_text(f"---\nname: skill-{number}\ndescription: d\n---\n{memory[:2000]}\n")
        for words in (["init", "store"], *(["agent", "add", name, "--workspace", name] for name in ("a", "b", "c"))):
            subprocess.run([*onemind, *words], env=env, cwd=root, check=True, stdout=subprocess.DEVNULL)

        ours = measure([*onemind, "run"], env, root / "a/MEMORY.md", root / "c/MEMORY.md", args.edits)
        files = (root / "from/MEMORY.md", root / "to/MEMORY.md")
        bare = measure([sys.executable, "-c", COPIER, *files], env, *files, args.edits)

    for name, times in (("OneMind", ours), ("bare copy", bare)):
        p99 = statistics.quantiles(times, n=100, method="inclusive")[98]
        print(f"{name:10} median {statistics.median(times):6.1f} ms   99th percentile {p99:6.1f} ms")
    print(f"ratio of medians: {statistics.median(ours) / statistics.median(bare):.1f}")


if __name__ == "__main__":
    main()

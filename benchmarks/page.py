"""How long each screen of `onemind ui` takes to load in Chromium, on a large store beside a small one.

python benchmarks/page.py skills.jsonl.gz
"""

import contextlib
import shutil
import statistics
import subprocess
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from rig import MEMORY, Machine, real_skills, write

SCREENS = ("", "memory", "memory?writers=1", "search?q=ferns+day+3", "edit?path=MEMORY.md", "review", "history")
SCREENS += ("history?path=MEMORY.md", "skills", "skills?q=fill+in+a+form", "agents", "conversations")
SIZES = {"small": (20, 30, 100), "large": (1000, 3650, 100_000)}
"""Skills, notes and edits."""
OFFLINE = ["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def filled(root: Path, corpus: str, skills: int, notes: int, edits: int) -> Machine:
    machine = Machine(root)
    write(machine.store / "MEMORY.md", MEMORY)
    for name, text in real_skills(corpus, skills).items():
        write(machine.store / "skills" / name / "SKILL.md", text)
    for age in range(notes):
        lines = "".join(f"- watered the ferns on day {age}, for the {number}th time\n" for number in range(7))
        write(machine.store / f"memory/{date.today() - timedelta(age)}.md", lines)
    machine.join()
    machine.add_agents(("a",))
    machine.add_history(edits)
    machine.run("bridge", "record", "Chose the night train", "--agent", "a")
    return machine


def milliseconds(page: Page, address: str) -> float:
    if page.goto(address).status != 200:
        sys.exit(f"{address} was refused")
    return page.evaluate("performance.getEntriesByType('navigation')[0].domComplete")


def main(corpus: str) -> None:
    with contextlib.ExitStack() as stack:
        root, addresses = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve(), []
        for name, size in SIZES.items():
            command = filled(root / name, corpus, *size).command("ui", "--port", "0", "--no-open")
            server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            stack.callback(server.terminate)
            addresses.append(server.stdout.readline().strip())
        chromium = stack.enter_context(sync_playwright()).chromium
        page = chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE).new_page()
        print(f"{'':26}{'small':>8}{'large':>8}{'ratio':>7}{'first load':>12}")
        for screen in SCREENS:
            first, *rounds = ([milliseconds(page, address + screen) for address in addresses] for _ in range(6))
            small, large = map(statistics.median, zip(*rounds, strict=True))
            print(f"{screen or 'overview':26}{small:5.0f} ms{large:5.0f} ms{large / small:7.1f}{first[1]:9.0f} ms")


if __name__ == "__main__":
    main(sys.argv[1])

"""What each append to a file costs: in the store, in the home and in time, beside the text that it adds.

python benchmarks/growth.py [APPENDS [FILE...]]
"""

import json
import random
import re
import sys
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median

from onemind_daemon.adoption import agents, machine
from onemind_daemon.store.home import Home
from onemind_daemon.store.settings import Agent, Identity
from onemind_daemon.sync.session import engine_for

FILES = ("MEMORY.md", "memory/events.jsonl", "memory/events.log")
WORDS = re.findall(r"[a-z]{2,}", " ".join(topics.values()))


def line_for(name: str, number: int, chance: random.Random) -> str:
    text = " ".join(chance.choices(WORDS, k=11))  # words in random order compress less than sentences do
    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_800_000_000 + 37 * number))
    if name.endswith(".jsonl"):
        return json.dumps({"time": when, "text": text})
    return f"- {text}" if name.endswith(".md") else f"{when} INFO {text}"


def sizes_below(folder: Path) -> list[int]:
    return [file.stat().st_size for file in folder.rglob("*") if file.is_file()]


def measure(name: str, appends: int) -> None:
    chance, seconds = random.Random(1), []
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        home, file = Home(root / "home"), root / "agent" / name
        machine.join_store(home, Identity("office", {"CLOUD": str(root / "store")}))
        agents.attach(home, Agent("writer", str(root / "agent")))
        file.parent.mkdir(exist_ok=True)
        home_before = sum(sizes_below(home.root))
        with engine_for(home) as engine:
            for number in range(appends):
                with open(file, "a") as log:
                    log.write(line_for(name, number, chance) + "\n")
                began = time.process_time()
                engine.sync()
                seconds.append(time.process_time() - began)
        text, history = file.stat().st_size, sizes_below(root / "store/_onemind")
        local = sum(sizes_below(home.root)) - home_before
    first, last = (1000 * median(part) for part in (seconds[: appends // 10], seconds[-appends // 10 :]))
    print(
        f"{name}: {text / appends:.0f} bytes an append. History in the store: {sum(history) / text:.1f} times that,"
        f" in {len(history)} files. The home: {local / text:.1f} times."
        f" CPU for an append: {first:.1f} ms in the first tenth, {last:.1f} ms in the last."
    )


if __name__ == "__main__":
    for each in sys.argv[2:] or FILES:
        measure(each, int(sys.argv[1]) if sys.argv[1:] else 10_000)

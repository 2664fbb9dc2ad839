"""What the agents do to their MEMORY.md, and what they may expect of it afterwards. Every line is unique."""

import random
import time
from dataclasses import dataclass, field
from pathlib import Path

from tests.storms.files import comes_true, read

START = "# Memory\n\n## Facts\n\n- lives in Lisbon\n\n## Decisions\n\n- ship on Mondays\n\n## Log\n\n- started\n"
TOPICS = ["billing", "the garden", "train times", "会议纪要", "backups", "the draft", "sleep"]


@dataclass
class Agent:
    path: Path
    saves_stale_text: bool
    lines: list[tuple[float, str]] = field(default_factory=list)
    """Its own, with when it added them."""
    buffer: tuple[float, str] | None = None
    """What it has read, and when. Its next save is made from that."""


class Edits:
    def __init__(self, rng: random.Random):
        self._rng = rng
        self.wanted: dict[str, str] = {}
        """Each line that must be there, with its heading."""
        self.removed: set[str] = set()

    def make(self, agent: Agent, number: int):
        """Adds a line, or removes one that this agent added at least 3 s ago."""
        rng, text, now = self._rng, _memory_of(agent), time.monotonic()
        line = f"- N{number:04} about {rng.choice(TOPICS)} {rng.getrandbits(48):012x}"
        kind = rng.choices(["append", "insert", "remove"], [5, 4, 1])[0]
        held, agent.buffer = agent.buffer, None
        section = "## Log"
        if held and now - held[0] < 10:
            _save_by_rename(agent.path, held[1] + line + "\n")
        elif kind == "remove" and agent.lines and now - agent.lines[0][0] > 3 and agent.lines[0][1] in text:
            line = agent.lines.pop(0)[1]
            self._save(agent, text.replace(line + "\n", ""))
            del self.wanted[line]
            self.removed.add(line)
            return
        elif kind == "insert" and (heading := rng.choice(["## Facts\n\n", "## Decisions\n\n"])) in text:
            self._save(agent, text.replace(heading, heading + line + "\n", 1))
            section = heading.strip()
        else:
            with open(agent.path, "ab") as file:
                file.write(line.encode() + b"\n")
        self.wanted[line] = section
        agent.lines.append((now, line))
        if agent.saves_stale_text and rng.random() < 0.3 and line in (seen := read(agent.path)):
            agent.buffer = (now, seen)

    def _save(self, agent, text):
        if self._rng.random() < 0.6:
            _save_by_rename(agent.path, text)
        else:
            agent.path.write_bytes(text.encode())


def _memory_of(agent):
    assert comes_true(lambda: "# Memory" in read(agent.path), 5, 0.001), f"{agent.path} is missing or was emptied"
    return read(agent.path) or read(agent.path)


def _save_by_rename(path, text):
    temporary = path.with_name(f".{path.name}.{random.getrandbits(32):08x}.tmp")
    temporary.write_bytes(text.encode())
    temporary.replace(path)

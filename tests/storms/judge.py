"""What is wrong after a storm."""

import re
from collections import Counter

from tests.storms.agents import START
from tests.storms.files import read


def faults_in(hosts, agents, edits):
    """By name, how many of each."""
    texts = [read(path) for path in [host.store / "MEMORY.md" for host in hosts] + [agent.path for agent in agents]]
    lines = Counter(line for line in texts[0].splitlines() if line)
    frame = [line for line in START.splitlines() if line]
    counts = {
        "lost": len((edits.wanted.keys() | frame) - lines.keys()),
        "doubled": sum(count > 1 for count in lines.values()),
        "brought back": len(edits.removed & lines.keys()),
        "foreign lines": len(lines.keys() - edits.wanted.keys() - edits.removed - set(frame)),
        "out of place": int([line for line in lines if not re.match(r"- N\d", line)] != frame),
        "under the wrong heading": _misplaced(texts[0], edits.wanted),
        "blank lines changed": abs(texts[0].splitlines().count("") - START.splitlines().count("")),
        "differing copies": sum(text != texts[0] for text in texts),
        "conflict copies": sum(len(list(host.store.rglob("[!.]*conflict*"))) for host in hosts),
        "dead daemons": sum(host.daemon.poll() is not None for host in hosts),
    }
    return +Counter(counts)


def _misplaced(text, wanted):
    count, section = 0, ""
    for line in text.splitlines():
        section = line if line.startswith("## ") else section
        count += wanted.get(line, section) != section
    return count

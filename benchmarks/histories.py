"""Replays the history of a MEMORY.md in git, with two agents taking turns. Each reads the file before it saves.

python benchmarks/histories.py REPOSITORY...
"""

import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import cycle, groupby
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from onemind_daemon.text.encoding import decode, flaw_in
from tests.support.turns import Note


def versions(repository: str) -> list[str]:
    def git(*words: str) -> bytes:
        return subprocess.run(["git", "-C", repository, *words], capture_output=True, check=False).stdout

    commits = git("log", "--reverse", "--first-parent", "--format=%H", "--", "MEMORY.md").decode().split()
    texts = (decode(git("show", f"{commit}:MEMORY.md"))[0] for commit in commits)
    whole = (text.removesuffix("\n") + "\n" for text in texts if text.strip() and not flaw_in(text))
    return [text for text, _ in groupby(whole)]


def verdicts(texts: list[str]) -> Iterator[str]:
    note = Note(texts[0])
    for agent, text in zip(cycle(("bob", "ann")), texts[1:]):
        note.read(agent)
        before = {doubt.save.id for doubt in note.document.doubts()}
        is_right = note.save(agent, text) == text and not note.document.conflicts()
        is_listed = any(doubt.save.id not in before for doubt in note.document.doubts())
        yield "a doubt" if is_listed else "right" if is_right else "silently wrong"
        if not is_right:
            note = Note(text, (agent, "ann" if agent == "bob" else "bob"))


if __name__ == "__main__":
    histories = [texts for texts in map(versions, sys.argv[1:]) if len(texts) > 1]
    counts = Counter(verdict for texts in histories for verdict in verdicts(texts))
    print(f"{counts.total()} saves in {len(histories)} histories:", dict(counts.most_common()))

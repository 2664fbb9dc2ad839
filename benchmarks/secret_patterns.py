"""How many pasted secrets are masked, and how much ordinary text is taken for one.

python benchmarks/secret_patterns.py CORPUS.jsonl.gz [LOCOMO.json.gz]

Not named secrets.py, which would hide Python's own module from every script in this folder.
"""

import gzip
import json
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from onemind_daemon.store.masking import masked
from onemind_daemon.store.secrets import unmistakable
from tests.support import pasted


def seconds(function, text):
    """The median of five, in CPU time."""
    times = []
    for _ in range(5):
        start = time.process_time()
        function(text)
        times.append(time.process_time() - start)
    return sorted(times)[2]


def report_changed(name, messages):
    changed = [shown for message in messages if (shown := masked(message)) != message]
    print(f"{name}: {len(changed)} of {len(messages)} are changed", *changed, sep="\n  ")


def main(corpus, chats=None):
    for name in (f"pasted-secrets-{number}.txt" for number in range(1, 5)):
        total, leaks = len(pasted.messages(name)), pasted.leaks(name, masked)
        print(f"{name}: {total - len(leaks)} of {total} are masked", *map(repr, leaks), sep="\n  ")
    report_changed("ordinary-chat.txt", [text for text, _ in pasted.messages("ordinary-chat.txt")])
    if chats:
        with gzip.open(chats) as file:
            parts = [part for sample in json.load(file) for part in sample["conversation"].values()]
        report_changed("LoCoMo", [turn["text"] for part in parts if isinstance(part, list) for turn in part])
    with gzip.open(corpus) as rows:
        skills = [json.loads(row)["text"] for row in rows]
    held = sum(text.count("\n", start, end) + 1 for text in skills for start, end in unmistakable(text))
    print(f"skills: {held} of {sum(len(text.splitlines()) for text in skills)} lines would be held back")
    whole = "\n".join(skills)
    for function, size in ((unmistakable, 10**4), (unmistakable, 10**7), (masked, 10**3), (masked, 10**6)):
        text = (whole * (size // len(whole) + 1))[:size]
        print(f"{function.__name__}, {size:,} characters: {seconds(function, text) * 1000:.2f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])

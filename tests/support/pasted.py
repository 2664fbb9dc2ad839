"""The sets of chat messages in tests/data. Tokens are made up on reading, so that no scanner finds one in the files."""

import random
import re
import string
from pathlib import Path

DATA = Path(__file__).parent.parent / "data"
ALPHABETS = {
    "b62": string.ascii_letters + string.digits,
    "b32": string.ascii_uppercase + "234567",
    "hex": string.digits + "abcdef",
    "upper": string.ascii_uppercase + string.digits,
    "lower": string.ascii_lowercase,
    "digits": string.digits,
}


def filled(template, seed=0):
    chance = random.Random(f"{seed} {template}")
    text = re.sub(r"‹(\w+):(\d+)›", lambda at: "".join(chance.choices(ALPHABETS[at[1]], k=int(at[2]))), template)
    return text.replace("⏎", "\n")


def messages(name):
    """Each with its secrets."""
    lines = [filled(line) for line in (DATA / name).read_text("utf-8").splitlines() if not line.startswith("# ")]
    return [(re.sub("[⟦⟧]", "", line), re.findall("⟦(.*?)⟧", line, re.DOTALL)) for line in lines]


def leaks(name, mask):
    """The messages, as masked, in which any word of a secret or any four of its characters in a row can be read."""
    found = []
    for text, secrets in messages(name):
        around, shown = text, mask(text)
        for secret in secrets:
            around = around.replace(secret, "\0")
        words = (word for secret in secrets for word in secret.split())
        pieces = {word[at : at + 4] for word in words for at in range(max(1, len(word) - 3))}
        if any(shown.replace("[masked]", "\0").count(piece) > around.count(piece) for piece in pieces):
            found.append(shown)
    return found

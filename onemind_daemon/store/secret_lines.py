"""The lines of a text that hold a token or a key."""

import re
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

from msgspec import Struct

from onemind_daemon.merge.records import short_id
from onemind_daemon.store import layout
from onemind_daemon.store.secrets import unmistakable
from onemind_daemon.text.encoding import decode

MASK = "[masked]"


class Secret(Struct, frozen=True):
    value: str
    lines: range
    """Only a private key has more than one."""

    def id_in(self, path: str) -> str:
        return short_id(path, "secret", self.value)


@lru_cache(maxsize=2)  # each replica of a file holds the same text
def secrets_in(text: str) -> list[Secret]:
    if not (spans := unmistakable(text)):
        return []
    ends = list(accumulate(len(line) + 1 for line in text.split("\n")))
    return [Secret(text[a:b], range(bisect_right(ends, a), bisect_right(ends, b - 1) + 1)) for a, b in spans]


def lines_with(text: str, secrets: list[Secret]) -> list[str]:
    lines = text.split("\n")
    return [lines[at] for at in sorted({at for secret in secrets for at in secret.lines})]


def without_lines(text: str, secrets: list[Secret]) -> str:
    held = {at for secret in secrets for at in secret.lines}
    return "\n".join(line for at, line in enumerate(text.split("\n")) if at not in held)


def as_it_travels(path: str, data: bytes) -> bytes:
    """Markdown goes without those lines, and other text with masks."""
    if not has_secret(data):
        return data
    text, style = decode(data)
    return style.encode(without_lines(text, secrets_in(text)) if layout.is_markdown(path) else with_masks(text))


def has_secret(data: bytes) -> bool:
    return "\0" not in decode(data[:4096])[0] and bool(secrets_in(decode(data)[0]))


def with_masks(text: str, secrets: list[Secret] | None = None) -> str:
    """Of these secrets, or of all. Each line stays a line."""
    for secret in secrets_in(text) if secrets is None else secrets:
        text = text.replace(secret.value, re.sub(r"\S.*", MASK, secret.value))
    return text

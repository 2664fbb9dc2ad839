"""The lines of a text that hold a token or a key."""

import re
from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

from msgspec import Struct

from onemind_daemon.merge.records import short_id
from onemind_daemon.store.secrets import unmistakable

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


def with_masks(text: str, secrets: list[Secret] | None = None) -> str:
    """Of these secrets, or of all. Each line stays a line."""
    for secret in secrets_in(text) if secrets is None else secrets:
        text = text.replace(secret.value, re.sub(r"\S.*", MASK, secret.value))
    return text

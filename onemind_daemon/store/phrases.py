"""Finding texts of which only salted digests are known."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from onemind_daemon.merge.records import ERASED, FORGOTTEN
from onemind_daemon.text.whole_tokens import is_whole

SHORTEST = 4
"""Bytes of UTF-8: a PIN, or two Chinese characters."""
ANY_CASE = "*"
"""Ends the key of a phrase that counts in any upper and lower case. Its digest is that of its lower case."""

_HINT_BITS = 12
_LOWEST_BIT = bytes(b"01"[byte & 1] for byte in range(256))
_MARKS = (FORGOTTEN.encode(), ERASED.encode())
_MAY_HAVE_CASE = re.compile(rb"[\xc3-\xd6\xe1][\x80-\xbf\xc3-\xd6\xe1]+")
"""The UTF-8 of Latin with accents, Greek, Cyrillic, Armenian and Georgian."""


class Phrase(Struct, frozen=True):
    """One spelling of one line that is to be forgotten."""

    key: str
    """Random, and the same on every machine. All spellings of the line share it."""
    size: int
    digest: str
    hint: str
    """The lowest bit of each of its first bytes. It spares hashing at every position of a text."""


class Hit(NamedTuple):
    start: int
    end: int
    key: str


class Phrases(Struct, frozen=True):
    salt: str = ""
    known: tuple[Phrase, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.known)

    @property
    def keys(self) -> set[str]:
        return {phrase.key for phrase in self.known}

    def digest(self, data: bytes) -> str:
        return hashlib.sha256(self.salt.encode() + data).hexdigest()[:32]

    def plus(self, key: str, line: str) -> "Phrases":
        # JSON escapes É and é differently. STRASSE is left out: no machine could learn Straße from it.
        cases = (line.lower(), line.upper(), line.title()) if key.endswith(ANY_CASE) else ()
        texts = (text for case in (line, *cases) if len(case) == len(line) for text in _spellings(case))
        spellings = (_as_compared(key, text.encode()) for text in texts)
        new = (
            Phrase(key, len(data), self.digest(data), data[:_HINT_BITS].translate(_LOWEST_BIT).decode())
            for data in spellings
            if len(data) >= SHORTEST
        )
        return Phrases(self.salt, tuple(dict.fromkeys((*self.known, *new))))

    def minus(self, keys: Sequence[str]) -> "Phrases":
        return Phrases(self.salt, tuple(phrase for phrase in self.known if phrase.key not in keys))

    def keys_of(self, line: str) -> set[str]:
        return {each.key for each in self.known if each.digest == self.digest(_as_compared(each.key, line.encode()))}

    def find(self, data: bytes) -> list[Hit]:
        """The whole tokens in some UTF-8, in order. Of two that overlap, the earlier or else the longer counts."""
        hits: list[Hit] = []
        for hit in sorted(self.find_anywhere(data), key=lambda hit: (hit.start, -hit.end)):
            is_free = not hits or hits[-1].end <= hit.start
            if is_free and is_whole(data, hit.start, hit.end) and not _touches_a_mark(data, hit):
                hits.append(hit)
        return hits

    def find_anywhere(self, data: bytes) -> Iterator[Hit]:
        """Also inside longer words."""
        for any_case in (False, True):
            if phrases := [phrase for phrase in self.known if phrase.key.endswith(ANY_CASE) == any_case]:
                yield from self._find_in(_lower(data) if any_case else data, phrases)

    def _find_in(self, data: bytes, phrases: list[Phrase]) -> Iterator[Hit]:
        bits = data.translate(_LOWEST_BIT)
        for phrase in phrases:
            hint, start = phrase.hint.encode(), -1
            while (start := bits.find(hint, start + 1)) >= 0:
                if self.digest(data[start : start + phrase.size]) == phrase.digest:
                    yield Hit(start, start + phrase.size, phrase.key)


def _as_compared(key: str, data: bytes) -> bytes:
    return _lower(data) if key.endswith(ANY_CASE) else data


def _lower(data: bytes) -> bytes:
    """Each letter keeps its place, so the few stay whose lower case has another length."""
    return data.lower() if data.isascii() else _MAY_HAVE_CASE.sub(lambda word: _lower_word(word[0]), data.lower())


@lru_cache(maxsize=4096)
def _lower_word(word: bytes) -> bytes:
    letters = ((each, each.lower().replace("ς", "σ")) for each in word.decode(errors="surrogateescape"))
    pairs = ([each.encode(errors="surrogateescape") for each in pair] for pair in letters)
    return b"".join(lower if len(lower) == len(letter) else letter for letter, lower in pairs)


def _spellings(line: str) -> list[str]:
    """As it is typed, as a chat's excerpt has it, and escaped for JSON: twice, in a record of the manifest."""
    texts = {line, " ".join(line.split()), unicodedata.normalize("NFC", line), unicodedata.normalize("NFD", line)}
    for _ in range(2):
        texts |= {json.dumps(text, ensure_ascii=as_ascii)[1:-1] for text in texts for as_ascii in (False, True)}
    return sorted(texts)


def _touches_a_mark(data: bytes, hit: Hit) -> bool:
    """Or erasing would never end."""
    return any(mark in data[max(hit.start - len(mark) + 1, 0) : hit.end + len(mark) - 1] for mark in _MARKS)

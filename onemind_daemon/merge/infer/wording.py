"""Whether a save that lacks a line has its words. That is how a summary or a correction shows what it was made from."""

import re
from collections.abc import Iterable
from enum import IntEnum, auto
from functools import lru_cache

from msgspec import Struct

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.form import essence

_UNSPACED = likeness.UNSPACED
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|[^\W{_UNSPACED}]+(?:[-./:@][^\W{_UNSPACED}]+)*")
_DATE = re.compile(r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?")
_KEY = re.compile(r"\W*(\w[^:：]{0,39}?)\W*(?::\W*\s|：)")
_LONGEST_READ = 2000
_SHORTEST_WORD = 4
_MANY_WORDS = 8


class Terms(Struct, frozen=True):
    words: frozenset[str]
    """Without short ones and dates, which two writers often share by chance. Chinese is read in pairs of characters."""
    names: frozenset[str]
    """The rare ones among them: numbers, identifiers, and words with a capital that begins no sentence."""


@lru_cache(maxsize=8192)
def terms(line: str) -> Terms:
    text, words, names = _DATE.sub(" ", essence(line)[:_LONGEST_READ]), set[str](), set[str]()
    for match in _TOKEN.finditer(text):
        token, before = match[0], text[: match.start()].rstrip(" *_`\"'([")
        begins_sentence = not any(map(str.isalnum, before)) or before[-1] in ".!?"
        if match[1]:
            words.update(token[i : i + 2] for i in range(len(token) - 1))
        elif len(token) > 1 and (not token.isalpha() or not (token[1:] if begins_sentence else token).islower()):
            names.add(token.casefold())
        elif len(token) >= _SHORTEST_WORD:
            words.add(token.casefold())
    return Terms(frozenset(words | names), frozenset(names))


def words_in(lines: Iterable[str]) -> set[str]:
    return set().union(*(terms(line).words for line in lines))


def key_of(line: str) -> str:
    """`status` for `- **Status:** waiting`."""
    match = _KEY.match(essence(line))
    return match[1].casefold() if match else ""


class Trace(IntEnum):
    """How much of a line is left in a save that lacks it."""

    NONE = auto()
    LIKELY = auto()
    """Something in the save reads like its correction. Two writers might also have come up with both."""
    SURE = auto()


class Fresh:
    """The lines that a save has, and no version of the file."""

    def __init__(self, lines: Lines, neighbours: Lines) -> None:
        """`neighbours` are the lines that were there before."""
        self._lines, self._neighbours = lines, neighbours
        self._words = words_in(lines)
        self._names = set[str]().union(*(terms(line).names for line in lines))

    def trace_of(self, line: str, known: set[str]) -> Trace:
        """Only the words that first came with the line count: those that were not `known`."""
        new = terms(line).words - known
        names = new & (terms(line).names | self._names)
        if 2 * len(names & self._words) > len(names):
            return Trace.SURE
        related = (other for other in self._lines if key_of(other) or not new.isdisjoint(terms(other).words))
        return max((self._trace_in(other, line, new, known) for other in related), default=Trace.NONE)

    def _trace_in(self, other: str, line: str, new: frozenset[str], known: set[str]) -> Trace:
        if (key := key_of(line)) and key == key_of(other) and key not in map(key_of, self._neighbours):
            return Trace.SURE if key not in known else Trace.LIKELY
        theirs = terms(other).words - known
        shared = len(new & theirs)
        if shared >= _MANY_WORDS and 2 * shared > min(len(new), len(theirs)):
            return Trace.SURE
        if likeness.corrects(line, other):
            return Trace.LIKELY if self._is_correction(line, other) else Trace.NONE
        # "Ana owes us an answer" is no summary of "Rui owes us an answer".
        if _capitalised(line) & new - theirs and _capitalised(other) & theirs - new:
            return Trace.NONE
        return Trace.LIKELY if shared > 1 and 2 * shared > min(len(new), len(theirs)) else Trace.NONE

    def _is_correction(self, line: str, other: str) -> bool:
        """It is about the same thing if it begins the same. In a log whose lines all do, that proves nothing."""
        old, new = likeness.words(essence(line)), likeness.words(essence(other))
        opening = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
        is_pattern = any(likeness.words(essence(near))[:opening] == old[:opening] for near in self._neighbours)
        return opening == len(old) or (2 * opening >= len(old) and not is_pattern)


def _capitalised(line: str) -> set[str]:
    return {match[0].casefold() for match in _TOKEN.finditer(line[:_LONGEST_READ]) if not match[0].islower()}

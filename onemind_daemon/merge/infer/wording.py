"""Whether a save that lacks a line has its words. That is how a summary or a correction shows what it was made from."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from enum import IntEnum, auto
from functools import cached_property, lru_cache
from itertools import groupby, pairwise

from msgspec import Struct

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.merge.diff.form import LABELS, essence, is_heading, key_of

_UNSPACED = likeness.UNSPACED
_TOKEN = rf"([{_UNSPACED}]+)|[^\W{_UNSPACED}]+(?:[-./:@][^\W{_UNSPACED}]+)*"
_DATE = re.compile(r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?")
_CALENDAR = re.compile(
    r"(?i)\d\d?(?::\d\d)*|(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|(?:jan|febr)uary|march|april|may|june|july|august|october|(?:sept|nov|dec)ember"
)
_ONE_VALUE = {"status", "state", "progress", "deadline", "状态", "进度", "截止日期"}
_SHORT_VALUE = 3
"""Words. Any other key with a longer value may be a label that begins many lines, like `Preference:`."""
_LONGEST_READ = 4000
MOST_PAIRS = 2500
"""Of lines to compare one with another."""
_SHORTEST_WORD = 4
_NAME_WEIGHT = 3
TWO_NAMES = 2 * _NAME_WEIGHT
_BEYOND_CHANCE = 9
"""Three names, or nine common words."""


class Terms(Struct, frozen=True):
    words: frozenset[str]
    """Without those that two writers often share by chance. Chinese is read in pairs of characters."""
    names: frozenset[str]
    """The rare ones among them: numbers, identifiers, and words with a capital that begins no sentence."""
    times: frozenset[str]
    """Days, months, hours and small numbers."""


@lru_cache(maxsize=8192)
def terms(line: str) -> Terms:
    text = _DATE.sub(" ", essence(line)[:_LONGEST_READ])
    words, names, times = set[str](), set[str](), set[str]()
    for match in re.finditer(_TOKEN, text):
        token, before = match[0], text[: match.start()].rstrip(" *_`\"'([")
        begins_sentence = not any(map(str.isalnum, before)) or before[-1] in ".!?"
        if match[1]:
            words.update(_pairs(token))
        elif _CALENDAR.fullmatch(token):
            times.add(token.casefold())
        elif token.casefold() in LABELS:
            continue
        elif len(token) > 1 and (not token.isalpha() or _has_capital(token[1:] if begins_sentence else token)):
            names.add(token.casefold())
        elif len(token) >= _SHORTEST_WORD:
            words.add(token.casefold())
    return Terms(frozenset(words | names), frozenset(names), frozenset(times))


def _pairs(characters: str) -> list[str]:
    return [one + other for one, other in pairwise(characters)]


def _has_capital(token: str) -> bool:
    return token != token.lower()


def words_in(lines: Iterable[str]) -> set[str]:
    return set().union(*(terms(line).words for line in lines))


def phrases_in(lines: Iterable[str]) -> set[tuple[str, str]]:
    return {phrase for line in lines for phrase in pairwise(likeness.words(essence(line)))}


class Sources:
    """Lines that a save has taken out, to tell which of its new lines stand for them."""

    def __init__(self, gone: dict[str, str], staying: Iterable[str]) -> None:
        """A word that is also in a line which is `staying` tells nothing. A name there tells less."""
        self._gone, self._staying = gone, "\n".join(staying).casefold()
        self._with_word: dict[str, list[str]] = defaultdict(list)
        for slot, line in gone.items():
            for word in () if is_heading(line) else terms(line).words:
                self._with_word[word].append(slot)

    def of(self, line: str) -> dict[str, int]:
        """Those with which it shares a name, three words or three Chinese characters, and how much."""
        weights = Counter[str]()
        for word in terms(line).words:
            if 0 < len(slots := self._with_word.get(word, ())) <= 2 and (others := self._staying.count(word)) <= 2:
                for slot in slots:
                    if word in terms(line).names or word in terms(self._gone[slot]).names:
                        weights[slot] += _NAME_WEIGHT - bool(others)
                    elif not others:
                        weights[slot] += 1 + (not word.isascii())
        return {slot: weight for slot, weight in weights.items() if weight >= _NAME_WEIGHT}


def reworded(gone: dict[str, str], new: Lines, staying: Iterable[str]) -> set[str]:
    """Which of the lines that a save took out, by their slots, live on in its `new` ones."""
    sources = Sources(gone, staying)
    found = {slot for line in new for slot in sources.of(line)}
    is_affordable = len(gone) * len(new) <= MOST_PAIRS
    rest = ((slot, old) for slot, old in gone.items() if is_affordable and slot not in found)
    return found | {slot for slot, old in rest if any(likeness.corrects(old, line) for line in new)}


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
        self.lines, self._neighbours = lines, neighbours

    @cached_property
    def words(self) -> set[str]:
        return words_in(self.lines)

    def without(self, lines: set[str]) -> "Fresh":
        return Fresh([line for line in self.lines if line not in lines], self._neighbours)

    def turns_of_phrase(self, lines: Lines, old: Lines) -> set[tuple[str, str]]:
        """Those that it shares with `lines`. Two rewordings of the `old` ones may well put their words side by side."""
        known = {word for line in old for word in likeness.words(line)}

        def is_new(word: str) -> bool:
            return word not in known and not (len(word) <= 2 and word.isascii() and word.isalpha())

        return {phrase for phrase in phrases_in(lines) & phrases_in(self.lines) if any(map(is_new, phrase))}

    @cached_property
    def _names(self) -> set[str]:
        return set[str]().union(*(terms(line).names for line in self.lines))

    def is_beyond_chance(self, lines: Lines, known: set[str]) -> bool:
        """Whether it has so many of the words that first came with these lines that its writer must have had them."""
        if len(lines) == 1 and any(len(lost) > 2 for lost in _rare_chinese(lines[0], known | self.words)):
            return False  # two sentences may begin with one stock phrase
        carried = words_in(lines) & self.words - known
        names = carried & self._names.union(*(terms(line).names for line in lines))
        return len(carried) + (_NAME_WEIGHT - 1) * len(names) >= _BEYOND_CHANCE

    def trace_of(self, line: str, known: set[str], has_new_value: bool = False) -> Trace:
        """Only the words that first came with the line count: those that were not `known`.

        A line `has_new_value` if the save has its `key:` in its place, with another value.
        """
        if (key := key_of(line)) in _ONE_VALUE and not has_new_value:
            known = known | terms(key).words  # any section may have such a key
        new = terms(line).words - known
        names = new & (terms(line).names | self._names)
        lost_times = terms(line).times.difference(*(terms(other).times for other in self.lines))
        if 2 * len(carried := names & self.words) > len(names) + len(lost_times):
            # Two agents may each hear of one cat and its vet, and say different things about them.
            return Trace.SURE if len(carried) > 2 else Trace.LIKELY
        if key and has_new_value and key not in map(key_of, self._neighbours):
            value_length = len(likeness.words(line)) - len(likeness.words(key))
            if key in _ONE_VALUE or value_length <= _SHORT_VALUE:
                return Trace.LIKELY
        # The pairs at the edges of a new Chinese word are half made of its neighbours, and need not come along.
        rare = [len(self.words.intersection(pairs)) >= max(2, len(pairs) - 2) for pairs in _rare_chinese(line, known)]
        if 2 * sum(rare) > len(rare):
            return Trace.LIKELY
        related = (other for other in self.lines if not new.isdisjoint(terms(other).words))
        return Trace.LIKELY if any(self._restates(other, line, known) for other in related) else Trace.NONE

    def _restates(self, other: str, line: str, known: set[str]) -> bool:
        if likeness.corrects(line, other):
            return self._is_correction(line, other)
        ours, theirs = terms(line).words - known, terms(other).words - known
        # "Ana owes us an answer" is no summary of "Rui owes us an answer".
        if (_capitalised(line) & ours) - theirs and (_capitalised(other) & theirs) - ours:
            return False
        return len(ours & theirs) > 1 and 3 * len(ours & theirs) > 2 * min(len(ours), len(theirs))

    def _is_correction(self, line: str, other: str) -> bool:
        """It is about the same thing if it begins the same. In a log whose lines are all alike, that shows nothing."""
        old, new = likeness.words(essence(line)), likeness.words(essence(other))
        opening = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
        if opening == len(old):
            return True
        return 2 * opening >= len(old) and all(likeness.shared_share(near, line) <= 0.5 for near in self._neighbours)


def _rare_chinese(line: str, known: set[str]) -> Iterator[list[str]]:
    """Each new stretch that is at least as long as a name, as its pairs."""
    for match in re.finditer(_TOKEN, line[:_LONGEST_READ]):
        stretches = (list(new) for is_known, new in groupby(_pairs(match[1] or ""), known.__contains__) if not is_known)
        yield from (pairs for pairs in stretches if len(pairs) > 1)


def _capitalised(line: str) -> set[str]:
    return {match[0].casefold() for match in re.finditer(_TOKEN, line[:_LONGEST_READ]) if _has_capital(match[0])}

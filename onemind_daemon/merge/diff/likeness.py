"""How much a line says, and how alike two lines are."""

import re
from collections import Counter
from difflib import SequenceMatcher
from functools import lru_cache

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = rf"[{UNSPACED}]|[^\W_{UNSPACED}]+"
"""Compiled on first use, since such wide ranges take milliseconds."""
_LONGEST_COMPARED = 2000


@lru_cache(maxsize=8192)
def words(line: str) -> tuple[str, ...]:
    return tuple(re.findall(_WORD, line[:_LONGEST_COMPARED].casefold()))


def _letters(word: str) -> int:
    return 2 if "\u3040" <= word[0] <= "\u9fff" else len(word)


def letters(line: str) -> int:
    return sum(map(len if line.isascii() else _letters, words(line)))


def is_distinctive(line: str) -> bool:
    """Long enough that two writers are unlikely to come up with it separately."""
    return letters(line) >= 12


def similar(one: str, other: str) -> bool:
    matcher = SequenceMatcher(None, one[:_LONGEST_COMPARED], other[:_LONGEST_COMPARED])
    return matcher.quick_ratio() > 0.5 and matcher.ratio() > 0.5


def shared_share(one: str, other: str) -> float:
    """The share of both lines' letters that lies in words which they have in common."""
    common = Counter(words(one)) & Counter(words(other))
    return 2 * sum(_letters(word) * count for word, count in common.items()) / (letters(one) + letters(other) or 1)


def share_a_subject(one: str, other: str) -> bool:
    """They begin with the same word, and not just with `The` or `On`, or they have much in common."""
    ours, theirs = (" ".join(words(line)[:1]) for line in (one, other))
    return (ours == theirs and (len(ours) > 3 or not ours.isascii())) or shared_share(one, other) > 0.4


def corrects(old: str, new: str) -> bool:
    """Most words stay, and they either carry most of the text or surround a single change."""
    before, after = words(old), words(new)
    common = (Counter(before) & Counter(after)).total()
    if 4 * common <= len(before) + len(after):
        return False
    changes = sum(tag != "equal" for tag, *_ in SequenceMatcher(None, before, after, False).get_opcodes())
    return changes <= 1 or shared_share(old, new) > 0.5

"""A fact as a frame and a value: `Timezone: _`, or `Refunds are accepted for _ days`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from onemind_daemon.merge.diff.likeness import letters
from onemind_daemon.merge.diff.outline import is_item
from onemind_daemon.upkeep import vocabulary as v
from onemind_daemon.upkeep.facts import Fact
from onemind_daemon.upkeep.titles import Reach
from onemind_daemon.upkeep.values import DAY, NAME, SPAN, TIME
from onemind_daemon.upkeep.wording import Words, stems_of, without_the_user

_LONGEST = 240
"""Characters. A longer line is a paragraph."""
_LETTERS_IN_A_KEY, _LETTERS_IN_A_VALUE, _LETTERS_IN_A_KNOWN_VALUE = 32, 10, 48


def _pattern(text: str) -> re.Pattern[str]:
    """With ASCII's word boundaries, which also lie between Latin and Chinese."""
    return re.compile(text, re.ASCII | re.IGNORECASE)


def _anywhere(words: str) -> re.Pattern[str]:
    return _pattern(rf"\b{words}\b|(?![ -~]){words}")


def _at_the_end(words: str) -> re.Pattern[str]:
    return _pattern(rf"(?:\b|(?![ -~])){words}s?$")


_PERSONAL, _FIELD, _MANY = map(_at_the_end, (v.PERSONAL, v.FIELD, v.MANY))
_THE_ONE, _ONE_OF_SEVERAL, _HAPPENED = map(_anywhere, (v.THE_ONE, v.ONE_OF_SEVERAL, v.HAPPENED))
_PAST_TENSE = _pattern(
    r"(?!based|located|married|hosted|owned|limited|\w*eed\b)(?:(?:s?he|they|we|i|ha(?:s|ve)) )?\w+ed\b"
)
_OWNER = _pattern(r"(?:the )?user\b|用户|(?:\S+ )?\S+'s ")
_PRONOUN = _pattern(r"(?:it|its|this|that|these|those|they)\b|[它这那该此]")

_KEY = re.compile(r"([^:,;。]+): (.+)")
_ASIDE = re.compile(r" ?\([A-Z]{2,5}(?:[-+][\d:]+)?\)$")
_CONDITION = re.compile(r"(.+?)( ?\(.*|(?<!ing)(?<!ed) (?:for|when|if|during|unless|with|on|in|until|since|as of) .*|)")
_IS = re.compile(r"(.+?)(?: is | are |是|(?<![因作认行成以])为|叫)(.+)")
_IS_THE = re.compile(rf"({NAME}) is (?:the |(?=her |his |my |our ))([a-z' ]+)")
_DEFINITE = _pattern(r"(?:the|her|his|my|our|their) |.*'s ")
_NAME = re.compile(NAME)
_HAS_ONE = (
    re.compile(rf"(.*?\b(?i:{v.HAS_ONE}) )({NAME})(.*)"),
    re.compile(rf"(.*?{v.HAS_ONE_ZH})([^,;。(]{{2,16}})(.*)"),
    re.compile(r"([^,;。]{0,6}在)([^,;。]{2,12})(工作|上班|上学|任职)"),
)

_EQUALS = _pattern(
    rf"(?:\b{v.EQUALS}(?: (?:on|at|in|to|for|by|every|about|around|now|only|up|the|port))* |[是为在于]每?|今年)$"
)
_EQUALS_AFTER = re.compile("到期|过期|截止|出生")
_STATE = _pattern(r"\b(?:is|are|must)\b")
_UNIT = _pattern(rf"[ -]?{v.UNIT}\b|{v.UNIT_ZH}")
_COUNTS = _pattern(r"(?:\b(?:has|have|owns|at most|at least|up to) |\b(?:uses|runs|requires|runs on) \S+ |使用[ -~]+)$")
_BEFORE_A_COUNT, _COUNTED = _pattern(r"\b(?:[a-z]+s|for|of|after|every|within) $"), _pattern(r" [a-z]{3,}s\b")
_AT = _pattern(r"\b(?:at|by|before|after|until) $|[^ -~]$")


class Claim(NamedTuple):
    key: frozenset[str]
    """The stems of its key, if it has one. Titles may supply some of them: `Ana's birthday`."""
    frame: Words
    value: str
    is_sure: bool
    """Its frame takes only one value. Otherwise several such lines may be a list."""


def reach_of(fact: Fact) -> Reach:
    if _OWNER.match(fact.text):
        return Reach.ANYWHERE
    if match := _KEY.fullmatch(fact.text):
        is_bare = _FIELD.fullmatch(match[1]) or letters(match[1]) <= 4 or (match[1].isascii() and " " not in match[1])
        return Reach.SECTION if is_bare and not _PERSONAL.fullmatch(match[1]) else Reach.TOPIC
    return Reach.SECTION if _PRONOUN.match(fact.text) else Reach.TOPIC


def claims_of(fact: Fact) -> list[Claim]:
    """The steps of a recipe may well differ in one number."""
    is_a_step = fact.line.lstrip()[:1].isdigit() and is_item(fact.line)
    return [claim for claim in _all_claims_of(fact) if claim.is_sure or not is_a_step]


def _all_claims_of(fact: Fact) -> Iterator[Claim]:
    if len(text := without_the_user(fact.text)) > _LONGEST:
        return
    if (match := _KEY.fullmatch(text)) and not _is_event(match[1]):
        yield from _with_key(match[1], match[2], is_in_a_list=is_item(fact.line))
    if _is_event(match[2] if match else text) or _ONE_OF_SEVERAL.search(text):
        return
    if not match:
        yield from _as_if_with_key(text)
    for pattern in _HAS_ONE:
        if found := pattern.fullmatch(text):
            yield _in_sentence(found[1], found[2], found[3], is_sure=True)
    yield from _numbers_in(text)


def _is_event(text: str) -> bool:
    return bool(
        _HAPPENED.search(text) or (_PAST_TENSE.match(text) and not _has_one_value(text) and not _STATE.search(text))
    )


def _has_one_value(key: str) -> bool:
    return bool(_THE_ONE.search(key) or _PERSONAL.search(key) or _FIELD.search(key))


def _has_many_values(key: str) -> bool:
    """`Favourite book` has one. `Book` has many, and so has a bare `Default` or `Next`."""
    return bool(_THE_ONE.fullmatch(key) if _THE_ONE.search(key) else _MANY.search(key))


def _with_key(key: str, value: str, is_in_a_list: bool) -> Iterator[Claim]:
    """`Email: a@b.c (work)` and `Email: d@e.f (home)` have two frames."""
    if letters(key) > _LETTERS_IN_A_KEY or not any(map(str.isalpha, key)) or _has_many_values(key):
        return
    if not (parts := _CONDITION.fullmatch(_ASIDE.sub("", value))):
        return
    value, condition = parts.groups()
    is_known, is_exact = _has_one_value(key), _is_exact(value)
    # `Ana: vegetarian` is one of many remarks on Ana. Outside a list it is what she said.
    may_be_a_name = key.istitle() if key.isascii() else len(key) <= 3
    longest = _LETTERS_IN_A_VALUE if is_in_a_list and not may_be_a_name else 0
    longest = _LETTERS_IN_A_KNOWN_VALUE if is_known or is_exact else longest
    if 0 < letters(value) <= longest:
        yield Claim(frozenset(stems_of(key)), stems_of(condition), value, is_known)


def _is_exact(value: str) -> bool:
    """It is a name, a number or a date, and no description."""
    span = SPAN.match(value)
    return bool(_NAME.fullmatch(value) or (span and (span.end() == len(value) or _UNIT.fullmatch(value[span.end() :]))))


def _as_if_with_key(text: str) -> Iterator[Claim]:
    """`Her manager is Tom` and `Tom is her manager` both say `Her manager: Tom`."""
    if match := _IS_THE.fullmatch(text):
        value, key = match.groups()
    elif match := _IS.fullmatch(text):
        key, value = match.groups()
    else:
        return
    if key.isascii():  # not `Ana is French`, or `The editor is slow`
        is_the_one = match.re is _IS_THE or _DEFINITE.match(key) or _has_one_value(key)
        is_key = bool(is_the_one and (_is_exact(value) or _THE_ONE.search(key)))
    else:
        is_key = _has_one_value(key) or _is_exact(value) or any(map(str.isdigit, value))
    if is_key:
        yield from _with_key(key, value, is_in_a_list=True)


def _numbers_in(text: str) -> Iterator[Claim]:
    """Those that measure or date something. In `Room 4 has a projector` the number only says which room."""
    for span in SPAN.finditer(text):
        before, value, after = text[: span.start()], span[0], text[span.end() :]
        if not before or before.endswith("第"):
            continue
        if _EQUALS.search(before[-40:]) or _EQUALS_AFTER.match(after):
            # `Ana is in on Monday` and `我在周一游泳` leave room for Tuesday.
            if not (DAY.search(value) and before.endswith(("在", "在每")) and after):
                yield _in_sentence(before, value, after, is_sure=True)
        elif DAY.search(value):
            continue
        elif _UNIT.match(after) or value[0] in "$€£¥" or value.endswith("%"):
            yield _in_sentence(before, value, after, is_sure=bool(_STATE.search(before)))
        elif _AT.search(before[-10:]) if TIME.match(value) else _is_a_count(before[-40:], after):
            yield _in_sentence(before, value, after, is_sure=False)


def _is_a_count(before: str, after: str) -> bool:
    """Or the version that something uses."""
    return bool(_COUNTS.search(before) or (_BEFORE_A_COUNT.search(before) and _COUNTED.match(after)))


def _in_sentence(before: str, value: str, after: str, is_sure: bool) -> Claim:
    return Claim(frozenset(), (*stems_of(before), "", *stems_of(after)), value, is_sure)

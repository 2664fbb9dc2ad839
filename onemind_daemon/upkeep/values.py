"""Numbers, dates and names: where a sentence has them, and whether two of them differ."""

import re

from onemind_daemon.text.months import MONTHS
from onemind_daemon.upkeep.vocabulary import MONTH, UNIT, UNIT_ZH, WEEKDAY, WEEKDAY_ZH
from onemind_daemon.upkeep.wording import stems_of

_SPELT = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_DIGITS_ZH, _POWERS_ZH = "零一二三四五六七八九", {"十": 10, "百": 100, "千": 1000}
_NUMERAL_ZH = "[零一二两三四五六七八九十百千]+"
_NUMBER_ZH = rf"(?:\d+|{_NUMERAL_ZH})"
_TIME = rf"\b\d\d?(?::\d\d)? ?[ap]m\b|\b\d\d?:\d\d\b|(?:[早晚]上|[上中下]午|凌晨)?{_NUMBER_ZH}点(?:半|\d\d?分?)?"
_DAY = rf"\b(?:{MONTH}|{WEEKDAY})\b|{WEEKDAY_ZH}|\d{{4}}年|{_NUMBER_ZH}月(?:{_NUMBER_ZH}[日号])?|\b\d{{4}}-\d\d-\d\d\b"
_NUMBER = (
    rf"(?<![\w.#/@-])[$€£¥]?\d+(?:[-.:/]\d+)*(?:st|nd|rd|th|k|%)?(?![-.]?(?!(?i:{UNIT})\b)[A-Za-z_]|\d)"
    rf"|\b(?:{'|'.join(_SPELT)})\b|{_NUMERAL_ZH}(?={UNIT_ZH})"
)
_PIECE = f"(?:{_TIME}|{_DAY}|{_NUMBER})"

SPAN = re.compile(rf"{_PIECE}(?:(?:,? (?:at |of )?)?{_PIECE})*", re.ASCII)
"""One number or moment, however many words it takes: `Monday at 10:00`."""
TIME, DAY = re.compile(_TIME, re.ASCII), re.compile(_DAY, re.ASCII)

_NAME_PART = r"(?:[A-ZÀ-ÞА-Я][^\s,;()]*|[a-z~/][^\s,;()]*[\d./_@][^\s,;()]+|[a-z][a-z-]*\d+)"
NAME = rf"{_NAME_PART}(?: (?:(?:of|de|do|da|van|von) )?(?:{_NAME_PART}|\d[\d.]*))*"
"""`Tom Becker`, `Postgres 16`, `db-stage-2` or `~/notes`."""

_UNITS = re.compile(rf"(?<=\d) ?({UNIT}\b|{UNIT_ZH}|k\b|%)|([$€£¥])")
_CLOCK = re.compile(r"(?:[早晚]上|[上中下]午|凌晨)?(\d\d?)(?:(?::(\d\d))? ?[ap]m\b|:(\d\d)\b|点(半|\d\d?)?分?)")


def differ(one: str, other: str) -> bool:
    """False if they may be one value in two spellings, units or languages, or if one only says more."""
    one, other = _in_digits(one), _in_digits(other)
    ours, theirs = _atoms(one), _atoms(other)
    if set(ours) <= set(theirs) or set(theirs) <= set(ours):
        return False
    if any(map(str.isdigit, one + other)):
        return _shape(one) == _shape(other)
    return _is_latin(one) == _is_latin(other) and not _abbreviates(ours, theirs)


def _in_digits(value: str) -> str:
    """A time loses its half of the day, which not everybody writes."""
    value = re.sub(rf"\b{MONTH}\b", lambda name: f"{MONTHS.index(name[0][:3].lower()) + 1}月", value).casefold()
    value = re.sub(rf"\b(?:{'|'.join(_SPELT)})\b", lambda word: str(_SPELT.index(word[0]) + 1), value)
    value = re.sub(rf"(?<![周期拜]){_NUMERAL_ZH}(?={UNIT_ZH}|[点月日号])", lambda word: str(_number(word[0])), value)
    value = re.sub(r"\b(\d{4})[-/](\d\d?)[-/](\d\d?)\b", r"\1 \2月 \3", value).replace("星期", "周")
    return _CLOCK.sub(lambda t: f"{int(t[1]) % 12}h{(t[2] or t[3] or t[4] or '0').replace('半', '30')}", value)


def _number(numeral: str) -> int:
    total = digit = 0
    for sign in numeral.replace("两", "二"):
        if sign in _POWERS_ZH:
            total, digit = total + (digit or 1) * _POWERS_ZH[sign], 0
        else:
            digit = 10 * digit + _DIGITS_ZH.index(sign)
    return total + digit


def _atoms(value: str) -> list[str]:
    value = re.sub(r"(?<=\d)(?:st|nd|rd|th|\.0+)\b|(?<=\d)[年日号]|(?<![\d.])0+(?=\d)", "", value)
    return re.findall(
        r"\d+(?:(?:\.\d+)+|月|h\d+)?|[a-zà-ÿ]+|[^\s./_@:-]", " ".join(stems_of(value)).replace(" 月", "月")
    )


def _shape(value: str) -> tuple[bool, set[str]]:
    return any(map(str.isdigit, value)), {(unit or sign).removesuffix("s") for unit, sign in _UNITS.findall(value)}


def _is_latin(value: str) -> bool:
    return max(value) < "\u0370"


def _abbreviates(one: list[str], other: list[str]) -> bool:
    """`Postgres` for `PostgreSQL`, `NYC` for `New York City`, and `VS Code` for `Visual Studio Code`."""
    short, long = sorted((one, other), key=lambda words: len("".join(words)))
    initials = ["".join(word[0] for word in long[:count]) + "".join(long[count:]) for count in range(len(long) + 1)]
    return any(each.startswith("".join(short)) for each in initials)

"""The time that a question asks about, in English or Chinese. A library for this takes longer than a search."""

import re
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from functools import partial

from msgspec import Struct

from onemind_daemon.text.months import MONTH_NAME, MONTHS

DATE = r"(?<![0-9])(20[0-9]{2})(?:[-_./年]([0-9]{1,2})[-_./月]([0-9]{1,2})|([01][0-9])([0-3][0-9]))(?![0-9])"

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_DIGITS = "一二三四五六七八九"
_UNITS = {"天": "day", "日": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_DAYS_IN = {"day": 1, "week": 7, "month": 31, "year": 366}
_YEARS_BACK = 20

_NAMED = (
    ("yesterday", r"\b(?:the )?day before yesterday\b", "day", 2),
    ("yesterday night", r"\byesterday\b|\blast night\b", "day", 1),
    (
        "today tonight morning afternoon evening",
        r"\bto(?:day|night)\b|\bthis (?:morning|afternoon|evening)\b",
        "day",
        0,
    ),
    ("week weekend", r"\blast week(?:end)?\b", "week", 1),
    ("week", r"\bthis week\b", "week", 0),
    ("month", r"\blast month\b", "month", 1),
    ("month", r"\bthis month\b", "month", 0),
    ("year", r"\blast year\b", "year", 1),
    ("year", r"\bthis year\b", "year", 0),
    ("前", "(?<![以之提目])前天", "day", 2),
    ("昨", "昨[天晚日]", "day", 1),
    ("今", "今[天晚早日]", "day", 0),
    ("上", "上上个?(?:周|星期|礼拜)", "week", 2),
    ("上", "上个?(?:周|星期|礼拜)", "week", 1),
    ("这 本", "[这本]个?(?:周|星期|礼拜)", "week", 0),
    ("月", "上上个?月", "month", 2),
    ("月", "上个?月", "month", 1),
    ("月", "[这本]个?月", "month", 0),
    ("年", "(?<![以之提目])前年", "year", 2),
    ("年", "去年", "year", 1),
    ("年", "今年", "year", 0),
)
"""Clues, a pattern, its unit, and how many of those it lies back."""

_MONTH = rf"(?P<month>{MONTH_NAME})\b\.?"
_DAY, _YEAR = r"(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?\b", r"(?P<year>(?:19|20)[0-9]{2}\b|last year|this year)"
_COUNT = rf"(?P<count>[0-9]{{1,3}}|an?|{'|'.join(_NUMBERS)})"
_CHINESE_NUMBER = f"[0-9{_DIGITS}两十]{{1,3}}"
_CHINESE_SPAN = rf"(?P<count>{_CHINESE_NUMBER}) ?个?(?P<unit>{'|'.join(_UNITS)})"
_YEARS_AGO = {"this year": 0, "今年": 0, "last year": 1, "去年": 1, "前年": 2}


class Period(Struct, frozen=True):
    first: date
    after: date

    @property
    def bounds(self) -> tuple[float, float]:
        start, end = (datetime(day.year, day.month, day.day).timestamp() for day in (self.first, self.after))
        return start, end


class Dated(Struct, frozen=True):
    rest: str
    """The question without its words of time."""
    words: str = ""
    """Those words, if a note may have them too. Its "yesterday" would be another day."""
    periods: tuple[Period, ...] = ()
    """What they may mean, the latest first: "in May" does not say which year."""


_Fields = dict[str, str]


def day_in(name: str) -> date | None:
    """The one that a file or a heading is named for."""
    try:
        return date(*map(int, filter(None, match.groups()))) if (match := re.search(DATE, name)) else None
    except ValueError:
        return None


def dated(question: str, today: date) -> Dated:
    clues = _clues_in(question)
    for needed, pattern, periods_of in _FORMS:
        if not clues.isdisjoint(needed.split()) and (match := re.search(pattern, question, re.I | re.A)):
            fields = {name: text.lower() for name, text in match.groupdict().items() if text}
            if periods := tuple(periods_of(fields, today)):
                rest = f"{question[: match.start()]} {question[match.end() :]}"
                return Dated(rest, match[0] if periods_of in (_on_the_calendar, _weekday) else "", periods)
    return Dated(question)


def _clues_in(question: str) -> set[str]:
    """Its words and its characters, and `YYYY` for a number of four digits."""
    words = re.findall("[a-z]+|[0-9]+", question.lower())
    return {*question, *("YYYY" if len(word) == 4 and word.isdigit() else word for word in words)}


def _on_the_calendar(fields: _Fields, today: date) -> Iterator[Period]:
    year = fields.get("year", "")
    newest = today.year - _YEARS_AGO[year] if year in _YEARS_AGO else int(year[:4] or today.year)
    unit = "day" if "day" in fields else "month" if "month" in fields else "year"
    for each in range(newest, newest - (1 if year else _YEARS_BACK), -1):
        try:
            period = _around(date(each, _number(fields.get("month", "1")), _number(fields.get("day", "1"))), unit)
        except ValueError:
            continue
        if each > 1970 and (year or (period.after if "last" in fields else period.first) <= today):
            yield period


def _weekday(fields: _Fields, today: date) -> Iterator[Period]:
    name = fields["weekday"]
    weekday = _WEEKDAYS.index(name) if name.isascii() else "一二三四五六日".index(name.replace("天", "日"))
    if "week" in fields:
        back = today.weekday() - weekday + 7 * fields["week"].count("上")
    else:
        back = (today.weekday() - weekday - 1) % 7 + 1
    yield _back(today, "day", back)


def _ago(fields: _Fields, today: date) -> Iterator[Period]:
    unit, count = _UNITS.get(fields["unit"], fields["unit"]), _number(fields["count"])
    if count * _DAYS_IN[unit] < _YEARS_BACK * 366:
        yield _back(today, unit, count)


def _lately(fields: _Fields, today: date) -> Iterator[Period]:
    days = _number(fields.get("count", "1")) * _DAYS_IN[_UNITS.get(fields["unit"], fields["unit"])]
    yield Period(today - timedelta(min(days, _YEARS_BACK * 366)), today + timedelta(1))


def _named(unit: str, back: int, _: _Fields, today: date) -> Iterator[Period]:
    yield _back(today, unit, back)


def _back(today: date, unit: str, count: int) -> Period:
    if unit in ("day", "week"):
        return _around(today - timedelta(count * _DAYS_IN[unit]), unit)
    year, month = divmod(today.year * 12 + today.month - 1 - count * (12 if unit == "year" else 1), 12)
    return _around(date(year, month + 1, 1), unit)


def _around(day: date, unit: str) -> Period:
    """A week begins on Monday."""
    if unit in ("day", "week"):
        first = day - timedelta(day.weekday() if unit == "week" else 0)
        return Period(first, first + timedelta(_DAYS_IN[unit]))
    first = day.replace(day=1, month=day.month if unit == "month" else 1)
    return Period(first, (first + timedelta(_DAYS_IN[unit])).replace(day=1))


def _number(text: str) -> int:
    if text.isdigit():
        return int(text)
    if text.isascii():
        return MONTHS.index(text[:3]) + 1 if text[:3] in MONTHS else _NUMBERS.index(text) + 1 if text[0] != "a" else 1
    tens, has_ten, ones = text.replace("两", "二").rpartition("十")
    return (10 * (_DIGITS.find(tens[:1]) + 1) if has_ten else 0) + (_DIGITS.find(ones[-1]) + 1 if ones else 0)


_ANY_MONTH = (
    f"{' '.join(MONTHS)} january february march april june july august sept september october november december"
)
_SPAN = r"(?P<unit>day|week|month|year)s?\b"
_FORMS: tuple[tuple[str, str, Callable[[_Fields, date], Iterator[Period]]], ...] = (
    (
        "YYYY",
        r"(?<![0-9])(?P<year>[0-9]{4})[-/](?P<month>[0-9]{1,2})(?:[-/](?P<day>[0-9]{1,2}))?(?![0-9])",
        _on_the_calendar,
    ),
    (_ANY_MONTH, rf"\b{_DAY} (?:of )?{_MONTH}(?:,? {_YEAR})?", _on_the_calendar),
    (_ANY_MONTH, rf"\b{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?", _on_the_calendar),
    (_ANY_MONTH, rf"\b{_MONTH},? (?:of )?{_YEAR}", _on_the_calendar),
    (_ANY_MONTH, rf"\b(?:in|during|of|early|late|mid|this|(?P<last>last))[ -]{_MONTH}", _on_the_calendar),
    (
        "月",
        rf"(?P<year>[0-9]{{4}} ?年|[今去前]年)?的? ?(?P<month>{_CHINESE_NUMBER}) ?月份?"
        rf"(?: ?(?P<day>{_CHINESE_NUMBER}) ?[日号])?",
        _on_the_calendar,
    ),
    (
        "YYYY",
        r"(?:\b(?:in|during|of) |(?<![0-9])(?=[0-9]{4} ?年))(?P<year>(?:19|20)[0-9]{2})(?![0-9]) ?年?",
        _on_the_calendar,
    ),
    (" ".join(_WEEKDAYS), rf"\b(?:last|on) (?P<weekday>{'|'.join(_WEEKDAYS)})\b", _weekday),
    ("周 期 拜", r"(?P<week>上上|上|[这本])个?(?:周|星期|礼拜)(?P<weekday>[一二三四五六日天])", _weekday),
    ("ago", rf"\b{_COUNT} {_SPAN} ago\b", _ago),
    ("前", rf"{_CHINESE_SPAN}[以之]?前", _ago),
    (
        "past days weeks months years",
        rf"\b(?:past|last(?= \w+ (?:day|week|month|year)s)) (?:{_COUNT} )?{_SPAN}",
        _lately,
    ),
    ("近 过", rf"(?:最?近|过去)的?{_CHINESE_SPAN}", _lately),
    *((clues, pattern, partial(_named, unit, back)) for clues, pattern, unit, back in _NAMED),
)
"""The first that fits counts. A pattern is tried only if the question has one of its clues: compiling them is slow."""

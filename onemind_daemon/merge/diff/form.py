"""What is only a line's form: its bullet or number, a table's padding, and space at its end."""

import re
from functools import lru_cache

from onemind_daemon.text.months import MONTH_NAME, MONTHS

_MARK = re.compile(r"^(\s*)(?:[-*+•]|\d{1,3}[.)])\s+(?=\S)")
_TICK = re.compile(r"^([\s>]*(?:[-*+]|\d+[.)]) )\[[xX]\]")
_RULE = re.compile(r"\s*([-*_])(\s*\1){2,}\s*")
_HEADING = re.compile(r"#{1,6}\s")
_TABLE_RULE = re.compile(r"(\|\s*:?-+:?\s*)+\|?")
_KEY = re.compile(r"\W*(\w[^:：]{0,39}?)\W*(?::\W*(?:\s|$)|：)")
LABELS = {"todo", "note", "fact", "idea", "decision", "lesson", "reminder", "user", "待办", "备注", "注意", "用户"}
"""They begin many lines, where a key has one value."""
_LAST_CHANGED = re.compile(
    r"(?i)[\W_]*(?P<last>last[ _-]?|最后|最近|上次)?(?:updated|modified|changed|edited|(?:更新|修改)(?:时间|日期|于)?)"
    r"(?:[ _-]?(?:at|on))?[\W_]{1,6}(\d{4})\D(\d\d?)\D(\d\d?)(?:\D{1,3}(\d\d?):(\d\d)(?::(\d\d))?)?"
    # Without "last", only a time zone or a `|` may follow. `Updated 2026-03-01: the rent is 950` is an entry of a log.
    r"(?(last)(?!\d|日?[:：]).{0,40}|(?:[日\d\W_]{0,12}[a-z]{0,4}[\d\W_]{0,12}|\s*\|.{0,40}))"
)
_MOMENT = re.compile(r"[\W_]*((?:(?:\d{4}[-/.年]\d\d?[-/.月]\d\d?|\d\d?月\d\d?|\d\d?:\d\d)[\W日T]{0,3}){1,2})")
_LONGEST_DATELINE = 120
_TWELVE_HOURS = re.compile(r"(?i)(?<![\d:])(\d\d?)((?::\d\d){1,2}) ?([ap])m\b")
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_DATE_IN_WORDS = re.compile(rf"(?i)\b(?:[a-z]+day, )?(?:{_DAY} )?({MONTH_NAME})\.? (?:{_DAY},? )?(\d{{4}})")


@lru_cache(maxsize=8192)
def essence(line: str) -> str:
    """The same for `- tea`, `* tea` and `3. tea`, and for `|a|b|` and `| a | b |`."""
    line = line.rstrip()
    if is_table_rule(line):
        return "|-" * line.rstrip("|").count("|") + "|"
    if line.startswith("|"):
        return "|".join(cell.strip() for cell in line.split("|"))
    return line if is_rule(line) else _MARK.sub(r"\1- ", line)


def unticked(line: str) -> str:
    """`- [ ] shop` for `- [x] shop`."""
    return _TICK.sub(r"\1[ ]", line)


def is_rule(line: str) -> bool:
    return bool(_RULE.fullmatch(line))


def is_separator(line: str) -> bool:
    return not line.strip() or is_rule(line)


def is_table_rule(line: str) -> bool:
    return bool(_TABLE_RULE.fullmatch(line.rstrip()))


def is_heading(line: str) -> bool:
    return bool(_HEADING.match(line))


def key_of(line: str) -> str:
    """`status` for `- **Status:** waiting`."""
    match = _KEY.match(essence(line))
    key = match[1].casefold() if match else ""
    return key if any(map(str.isalpha, key)) and key not in LABELS else ""


def is_same_field(one: str, other: str) -> bool:
    """Both have the same `key:`, or are rows of a table that begin with the same cell."""
    if one.startswith("|") and other.startswith("|"):
        ours, theirs = (essence(row).split("|")[1] for row in (one, other))
        return ours == theirs and any(map(str.isalpha, ours))
    return key_of(one) == key_of(other) != ""


def moment_of(line: str) -> tuple[int, ...]:
    """The day or the hour with which an entry of a log begins, or its heading."""
    match = _MOMENT.match(line)
    return tuple(map(int, re.findall(r"\d+", match[1]))) if match else ()


def last_changed(line: str) -> tuple[int, ...] | None:
    """The time in a line such as `Last updated: 2026-03-01`, in a form that sorts."""
    return tuple(int(part or 0) for part in match.groups()[1:]) if (match := _dateline(line)) else None


def is_bare_date(line: str) -> bool:
    """A last-changed date that says nothing else. `Last changed 2026-03-01 (water filter)` is a fact."""
    match = _dateline(line)
    return bool(
        match and re.fullmatch(r"[\W_日]*(?:Z|UTC|GMT)?[\W_]*", match.string[match.end(match.lastindex or 0) :])
    )


def _dateline(line: str) -> re.Match[str] | None:
    if len(line) > _LONGEST_DATELINE:
        return None
    return _LAST_CHANGED.fullmatch(_TWELVE_HOURS.sub(_in_24_hours, _DATE_IN_WORDS.sub(_in_digits, line)))


def _in_digits(date: re.Match[str]) -> str:
    """`2026-3-5` for `5 March 2026`, and for `March 5th, 2026`."""
    day_before, month, day_after, year = date.groups()
    return f"{year}-{MONTHS.index(month.casefold()[:3]) + 1}-{day_before or day_after or 0}"


def _in_24_hours(time: re.Match[str]) -> str:
    hour, rest, half = time.groups()
    return f"{int(hour) % 12 + 12 * (half in 'pP')}{rest}"

"""Patterns that cannot work as they are written, and what their writer may have meant."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from onemind_daemon.store import layout

_MOST_WILDCARDS = 8
"""Matching takes time that grows with the power of their number."""
_WILDCARD = re.compile(r"\*+|\{")
_BRACKETS = re.compile(r"\\.|\[(?P<not>[!^]?)(?P<members>\]?(?:\[:\w+:\]|[^]/])*)(?P<end>\]?)")
_RANGE = re.compile(r"(.)-(.)")
_BRACES = re.compile(r"(?<!\\)\{([^{}/]*,[^{}/]*)\}")
_SEPARATOR = re.compile(r"(?<!\\)(?:\\\\)*\\(?=[^\W_]|\*|(?! (?:/|\Z))\s*(?:/|\Z))")
"""A backslash with nothing after it that needs escaping."""
_CONTROL = re.compile(r"[\x00-\x1f]")
_ESCAPES = str.maketrans({"\b": "/b", "\f": "/f", "\n": "/n", "\r": "/r", "\t": "/t"})
"""What JSON makes of a Windows path: in "memory\\notes" it sees a line break."""
_OUTSIDE = re.compile(
    r"(?:~|\.\.|\{\w+\}|[A-Za-z]:|/(?:home|Users|root|mnt|Volumes))/(?:.*?/)??"
    rf"(?=(?:{'|'.join(map(re.escape, layout.AREAS))})(?:/|$))"
)
_EMPTY_STEP = re.compile(r"(?:^\.|/\.?)/")
_IN_A_DIGEST = re.compile(rf"(!?)(?:/|\*\*/)?{layout.DIGEST}/([^/@]+(?:/.*)?)")

Slip = tuple[str, list[str]]
"""What is wrong, to follow "It", and the patterns that may have been meant."""


def fault_of(pattern: str) -> str:
    """Empty for a good one."""
    if pattern.rstrip() == "!":
        return "takes nothing back"
    slip = None if pattern.startswith("#") else _first_slip(pattern.removeprefix("!"))
    return slip[0] if slip else ""


def fault_in_brackets(pattern: str) -> str:
    """For a pattern that is not for paths."""
    return slip[0] if (slip := _in_brackets(pattern)) else ""


@lru_cache(maxsize=1024)
def cautious(patterns: tuple[str, ...], opens: bool) -> tuple[str, ...]:
    """Good patterns that share no more than these were meant to.

    A bad one that would give files away is left out. One that keeps them in stands for all that it may mean.
    `opens` says whether a pattern in this list gives its files away. One that begins with `!` does the opposite.
    """
    good: list[str] = []
    for pattern in patterns:
        sign = "!" * pattern.startswith("!")
        if not fault_of(pattern):
            good.append(pattern)
        elif bool(sign) == opens:
            good += (sign + "\\" * rule.startswith(("!", "#")) + rule for rule in _meanings(pattern[len(sign) :]))
    return tuple(each for pattern in good for each in (pattern, *_in_every_digest(pattern, opens)))


def _in_every_digest(pattern: str, opens: bool) -> Iterator[str]:
    """`digest/personal/` is how a workspace spells what the store has in `digest/paw@desk/personal/`."""
    if match := _IN_A_DIGEST.fullmatch(pattern):
        (sign, rest), any_digest = match.groups(), layout.digest_folder("*", "*")
        if opens and not sign and rest in ("*", "**"):
            yield f"!{any_digest}/"  # or no later `!` could take anything back from under these folders
        yield f"{sign}{any_digest}/{rest}"


def _meanings(rule: str) -> Iterator[str]:
    waiting = {rule: None}
    while waiting:
        if slip := _first_slip(rule := waiting.popitem()[0]):
            waiting |= dict.fromkeys(slip[1])
        elif rule.strip():
            yield rule


def _first_slip(rule: str) -> Slip | None:
    return next(filter(None, (find(rule) for find in _FINDERS)), None)


def _in_wildcards(rule: str) -> Slip | None:
    if len(found := list(_WILDCARD.finditer(rule))) > _MOST_WILDCARDS:
        return f"has more than {_MOST_WILDCARDS} wildcards", [f"{rule[: found[_MOST_WILDCARDS - 1].start()]}*"]
    return None


def _in_characters(rule: str) -> Slip | None:
    if _CONTROL.search(rule.rstrip()):
        as_lines = [line for line in rule.splitlines() if "/" in line and line != rule]
        return "has a control character", [_CONTROL.sub("", rule.translate(_ESCAPES)), *as_lines]
    return ("begins with a space", [rule.strip()]) if rule.strip() and rule[0].isspace() else None


def _in_separators(rule: str) -> Slip | None:
    if _SEPARATOR.search(rule):
        as_in_git = rule.replace("\\", "")
        return "has a backslash, and folders are parted by /", [rule.replace("\\", "/"), as_in_git]
    if outside := _OUTSIDE.match(rule):
        return "does not begin at the top of the store", [f"/{rule[outside.end() :]}"]
    return ("has ./ or // in it", [_EMPTY_STEP.sub("/", rule)]) if _EMPTY_STEP.search(rule) else None


def _in_braces(rule: str) -> Slip | None:
    if braces := _BRACES.search(rule):
        is_few = rule.count("{") <= 2  # the choices multiply
        choices = [*map(str.strip, braces[1].split(",")), f"\\{braces[0]}"] if is_few else ["*"]
        return "has a list in { }, and each needs a pattern of its own", [_put(braces, each) for each in choices]
    return None


def _in_brackets(rule: str) -> Slip | None:
    """`[2026-01]` may be meant as that text, as one of its characters, or as a span: it begins with one of them."""
    for found in (each for each in _BRACKETS.finditer(rule) if each[0][0] == "["):
        members, ranges = found["members"], _RANGE.findall(found["members"])
        if "[:" in members:
            return "has a class by name, where it needs one such as [0-9]", [_put(found, "?")]
        backwards = [f"{first}-{last}" for first, last in ranges if first > last]
        if backwards or not found["end"]:
            spans = "".join("-".join(sorted(ends)) for ends in ranges if "".join(ends).isalnum())
            starts = "".join(filter(str.isalnum, members)) + spans
            meant = ["*"] if found["not"] else ["\\[*", *[f"[{starts}]*"] * bool(starts)]
            fault = f"has the range {backwards[0]}, which runs backwards" if backwards else "has a [ with no ]"
            return fault, [_put(found, each) for each in meant]
    return None


def _put(found: re.Match[str], text: str) -> str:
    return found.string[: found.start()] + text + found.string[found.end() :]


_FINDERS: tuple[Callable[[str], Slip | None], ...] = (
    _in_wildcards,
    _in_characters,
    _in_separators,
    _in_braces,
    _in_brackets,
)

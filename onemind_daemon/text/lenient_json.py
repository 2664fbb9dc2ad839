"""JSON as people edit it: trailing commas, comments and a code fence are forgiven."""

import json
import re
from functools import partial
from typing import Any

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)|\A\s*```\w*|```\s*\Z", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[}}\]])")
_DEEPEST = 64


class Unparsable(ValueError):
    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(f"line {line}: {reason}")
        self.line = line


def parse_object(text: str) -> dict[str, Any]:
    def blank(match: re.Match[str]) -> str:
        return match[1] or re.sub(r"[^\n]", " ", match[0])

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found and found[key] != value:
                raise Unparsable(f"the key {key!r} is given twice", line_of(text, key))
            found[key] = value
        return found

    def not_a_number(word: str) -> None:
        raise Unparsable(f"{word} is no number", text.count("\n", 0, text.find(word)) + 1)

    load = partial(json.loads, object_pairs_hook=without_repeats, parse_constant=not_a_number)
    try:
        try:
            value = load(text)
        except json.JSONDecodeError:
            value = load(_TRAILING_COMMA.sub(blank, _COMMENT.sub(blank, text)))
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except json.JSONDecodeError as error:
        raise Unparsable(error.msg, error.lineno) from None
    except RecursionError:
        raise Unparsable("it is nested too deeply") from None
    except Unparsable:
        raise
    except ValueError as error:
        raise Unparsable(str(error)) from None
    if not isinstance(value, dict):
        raise Unparsable("it must be one object in { }")
    _check_depth(value, _DEEPEST)
    return value


def line_of(text: str, *keys: str) -> int:
    """The line on which the last of these nested keys stands, as far as they can be found."""
    position = 0
    for key in keys:
        position = max(position, text.find(json.dumps(key, ensure_ascii=False), position))
    return text.count("\n", 0, position) + 1


def _check_depth(value: object, allowed: int) -> None:
    if not allowed:
        raise Unparsable("it is nested too deeply")
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        if type(child) is not str:
            _check_depth(child, allowed - 1)

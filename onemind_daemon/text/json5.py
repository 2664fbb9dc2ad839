"""Reads JSON, JSONC and JSON5, and notes where in the text each value stands."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from onemind_daemon.text.lenient_json import Unparsable

Key = str | int

_GAP = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_STRING = re.compile(r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'""", re.DOTALL)
_NAME = re.compile(r"[\w$]+")
_LITERAL = re.compile(r"true|false|null|[+-]?(?:Infinity|NaN|0[xX][\da-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)")
_ESCAPE = re.compile(r"(?:\\u[\da-fA-F]{4})+|\\x[\da-fA-F]{2}|\\.", re.DOTALL)
_ESCAPED = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True)) | {"\n": ""}
_CONSTANTS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True)
class Number:
    """As it is spelled. No setting that we read or write is a number."""

    text: str


@dataclass(slots=True)
class Node:
    value: Any
    start: int
    end: int
    members: dict[Key, "Member"] = field(default_factory=dict)


@dataclass(slots=True)
class Member:
    """Of an object or a list."""

    start: int
    node: Node
    comma: int | None

    @property
    def end(self) -> int:
        return self.node.end if self.comma is None else self.comma + 1


def parse(text: str) -> Node:
    try:
        root = _value(text, skip_gap(text, 0))
    except RecursionError:
        raise Unparsable("it is nested too deeply") from None
    if (end := skip_gap(text, root.end)) < len(text):
        raise _expected("the end", text, end)
    if not isinstance(root.value, dict):
        raise Unparsable("it must be one object in { }")
    return root


def load(text: str) -> dict[str, Any]:
    """A file with nothing but comments has no settings."""
    return {} if skip_gap(text, 0) == len(text) else dict(parse(text).value)


def skip_gap(text: str, at: int) -> int:
    """Past white space and comments."""
    return gap.end() if (gap := _GAP.match(text, at)) else at


def _value(text: str, at: int) -> Node:
    if text.startswith(("{", "["), at):
        return _container(text, at)
    if token := _STRING.match(text, at):
        return Node(_unquoted(token[0]), at, token.end())
    if token := _LITERAL.match(text, at):
        return Node(_CONSTANTS.get(token[0], Number(token[0])), at, token.end())
    raise _expected("a value", text, at)


def _container(text: str, start: int) -> Node:
    members: dict[Key, Member] = {}
    closer = "}" if text[start] == "{" else "]"
    at = skip_gap(text, start + 1)
    while not text.startswith(closer, at):
        key, value_at = _key(text, at) if closer == "}" else (len(members), at)
        node = _value(text, value_at)
        after = skip_gap(text, node.end)
        if not text.startswith((",", closer), after):
            raise _expected(f"a comma or {closer}", text, after)
        members.pop(key, None)  # of a repeated key the last counts, and members stay in the order of the text
        members[key] = member = Member(at, node, after if text[after] == "," else None)
        at = skip_gap(text, member.end)
    values = {key: member.node.value for key, member in members.items()}
    return Node(values if closer == "}" else list(values.values()), start, at + 1, members)


def _key(text: str, at: int) -> tuple[Key, int]:
    """With the place of its value."""
    if not (token := _STRING.match(text, at) or _NAME.match(text, at)):
        raise _expected("a key", text, at)
    if not text.startswith(":", colon := skip_gap(text, token.end())):
        raise _expected("a colon", text, colon)
    key = _unquoted(token[0]) if token.re is _STRING else token[0]
    return key, skip_gap(text, colon + 1)


def _unquoted(token: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        if len(escape[0]) == 2:
            return _ESCAPED.get(escape[0][1], escape[0][1])
        return str(json.loads('"' + escape[0].replace("\\x", "\\u00") + '"'))

    return _ESCAPE.sub(meaning, token[1:-1])


def _expected(what: str, text: str, at: int) -> Unparsable:
    return Unparsable(f"{what} was expected", text.count("\n", 0, at) + 1)

"""JSON as people edit it: comments, trailing commas, a code fence and the rest of JSON5 are forgiven.

A key with two values is refused, because one of them would be dropped in silence. The same value twice means one thing.
"""

import json
import math
import re
from contextlib import suppress
from typing import Any

from msgspec import Struct

Key = str | int

_DEEPEST = 64
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_GAP = re.compile(rf"(?:\s+|{_COMMENT})*+", re.DOTALL)
_OUTSIDE = re.compile(rf"(?:\s+|{_COMMENT}|```\w*)*+", re.DOTALL)
_STRING = re.compile(r""""(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'""", re.DOTALL)
_STRING_OR_COMMENT = re.compile(rf"{_STRING.pattern}|({_COMMENT})", re.DOTALL)
_NAME = re.compile(r"[\w$]+")
_LITERAL = re.compile(r"true|false|null|[+-]?(?:Infinity|NaN|0[xX][\da-fA-F]+|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)")
_ESCAPE = re.compile(r"(?:\\u[\da-fA-F]{4})+|\\x[\da-fA-F]{2}|\\.", re.DOTALL)
_ESCAPED = dict(zip("bfnrtv0", "\b\f\n\r\t\v\0", strict=True)) | {"\n": ""}
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_CONSTANTS = {"true": True, "false": False, "null": None}


class Unparsable(ValueError):
    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(f"line {line}: {reason}")
        self.line = line


class Node(Struct, frozen=True):
    """A value, and where it stands in the text."""

    value: Any
    start: int
    end: int
    members: tuple["Member", ...] = ()


class Member(Struct, frozen=True):
    """Of an object, or of a list, where its key is its index."""

    key: Key
    start: int
    node: Node
    comma: int | None

    @property
    def end(self) -> int:
        return self.node.end if self.comma is None else self.comma + 1


def parse_object(text: str, *, foreign: bool = False) -> dict[str, Any]:
    """Raises Unparsable.

    A `foreign` file is another program's settings. It may be empty, and may hold what JSON5 allows but we could not
    store or would misread: NaN, half a surrogate pair, or the lone backslash in "C:\\Users".
    """
    with suppress(ValueError, RecursionError):  # Python's own reader is far faster, but cannot name a fault's line
        value = _STRICT.decode(text)
        if not foreign and _ESCAPED_SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
        if isinstance(value, dict) and _is_within(value, _DEEPEST):
            return value
    return {} if foreign and is_blank(text) else dict(parse_tree(text, foreign=foreign).value)


def parse_tree(text: str, *, foreign: bool = False) -> Node:
    """As `parse_object`, with the place of each value."""
    reader = _Reader(text, foreign)
    root = reader.value(_past(_OUTSIDE, text, 0), _DEEPEST)
    if (end := _past(_OUTSIDE, text, root.end)) < len(text):
        raise reader.fault("the end was expected", end)
    if not isinstance(root.value, dict):
        raise Unparsable("it must be one object in { }")
    return root


def is_strict(text: str) -> bool:
    """Whether any program would read it, and all in the same way: it is plain JSON, with each key once."""
    try:
        _STRICT.decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def is_blank(text: str) -> bool:
    """Nothing but white space and comments."""
    return _past(_GAP, text, 0) == len(text)


def comments_in(text: str, start: int, end: int) -> list[re.Match[str]]:
    """`start` must not lie inside a string or a comment."""
    return [match for match in _STRING_OR_COMMENT.finditer(text, start, end) if match[1]]


def line_of(text: str, *keys: str) -> int:
    """The line on which the last of these nested keys stands, as far as they can be found."""
    position = 0
    for key in keys:
        position = max(position, text.find(json.dumps(key, ensure_ascii=False), position))
    return text.count("\n", 0, position) + 1


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key stands twice")
    return found


def _finite(word: str) -> float:
    if not math.isfinite(number := float(word)):
        raise ValueError(word)
    return number


_STRICT = json.JSONDecoder(object_pairs_hook=_each_key_once, parse_float=_finite, parse_constant=_finite)


def _is_within(container: Any, depth: int) -> bool:
    for child in container.values() if type(container) is dict else container:
        if depth == 1 or (type(child) in (dict, list) and not _is_within(child, depth - 1)):
            return False
    return True


def _past(gap: re.Pattern[str], text: str, at: int) -> int:
    return match.end() if (match := gap.match(text, at)) else at


class _Reader(Struct, frozen=True):
    text: str
    foreign: bool

    def fault(self, reason: str, at: int) -> Unparsable:
        return Unparsable(reason, self.text.count("\n", 0, at) + 1)

    def value(self, at: int, depth: int) -> Node:
        if not depth:
            raise self.fault("it is nested too deeply", at)
        if token := _STRING.match(self.text, at):
            return Node(self._string(token), at, token.end())
        if self.text.startswith(("{", "["), at):
            return self._container(at, depth)
        if token := _LITERAL.match(self.text, at):
            return Node(_CONSTANTS[token[0]] if token[0] in _CONSTANTS else self._number(token), at, token.end())
        raise self.fault("a value was expected", at)

    def _container(self, start: int, depth: int) -> Node:
        text = self.text
        members: list[Member] = []
        values: dict[Key, Any] = {}
        closer = "}" if text[start] == "{" else "]"
        at = _past(_GAP, text, start + 1)
        while not text.startswith(closer, at):
            key, value_at = self._key(at) if closer == "}" else (len(members), at)
            node = self.value(value_at, depth - 1)
            if key in values and values[key] != node.value:
                raise self.fault(f"the key {key!r} is given twice", at)
            after = _past(_GAP, text, node.end)
            if not text.startswith((",", closer), after):
                raise self.fault(f"a comma or {closer} was expected", after)
            values[key] = node.value
            members.append(member := Member(key, at, node, after if text[after] == "," else None))
            at = _past(_GAP, text, member.end)
        return Node(values if closer == "}" else list(values.values()), start, at + 1, tuple(members))

    def _key(self, at: int) -> tuple[Key, int]:
        """With the place of its value."""
        if not (token := _STRING.match(self.text, at) or _NAME.match(self.text, at)):
            raise self.fault("a key was expected", at)
        if not self.text.startswith(":", colon := _past(_GAP, self.text, token.end())):
            raise self.fault("a colon was expected", colon)
        return self._string(token) if token.re is _STRING else token[0], _past(_GAP, self.text, colon + 1)

    def _string(self, token: re.Match[str]) -> str:
        def meaning(escape: re.Match[str]) -> str:
            letter = escape[0][1]
            if not self.foreign and letter not in "\"'\\/bfnrt" and not (letter == "u" and len(escape[0]) > 2):
                raise self.fault("a backslash must be written twice", token.start())
            if len(escape[0]) == 2:
                return _ESCAPED.get(letter, letter)
            characters: str = json.loads('"' + escape[0].replace("\\x", "\\u00") + '"')
            if not self.foreign and _SURROGATE.search(characters):
                raise self.fault(f"{escape[0]} is half a character", token.start())
            return characters

        return _ESCAPE.sub(meaning, token[0][1:-1]) if "\\" in token[0] else token[0][1:-1]

    def _number(self, token: re.Match[str]) -> float:
        word = token[0]
        try:
            if "x" in word.lower():
                return int(str(int(word, 16)))  # raises for one that is too long to be written again
            if word.lstrip("+-").isdigit():
                return int(word)
            return float(word) if self.foreign else _finite(word)
        except ValueError:
            raise self.fault(f"{word[:20]} is no number", token.start()) from None

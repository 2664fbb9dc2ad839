"""Takes the comments out of a JSON text, each with the member that it belongs to, and prints them back in place."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import StrEnum
from itertools import zip_longest
from typing import Any

from msgspec import Struct

from onemind_daemon.text.lenient_json import Node, comments_in, parse_tree

_WHOLE_COMMENT = re.compile(r"//[^\n]*|/\*(?:(?!\*/).)*\*/", re.DOTALL)
_STEP = "  "

canonical = json.JSONEncoder(ensure_ascii=False, sort_keys=True).encode


class Place(StrEnum):
    ABOVE = "above"
    OPENING = "opening"
    """Beside the member's opening bracket."""
    LAST = "last"
    """Above its closing bracket."""
    BESIDE = "beside"
    BELOW = "below"
    """At the end of the text."""


class Comment(Struct, frozen=True, array_like=True):
    path: list[Any]
    """The keys that lead to the member. An item of a list is named by its value, in brackets: ["skills", ["pdf"]]."""
    place: Place
    text: str
    repeat: int = 0
    """How often the same text stands before it in that place, as the rules of a banner do."""


def comments_of(text: str) -> list[Comment]:
    """Those of one member come in a fixed order of places. Raises Unparsable."""
    if "//" not in text and "/*" not in text:
        return []
    root = parse_tree(text)
    beside, below = _cut_at_line_end(text, root.end, len(text))
    groups = [([], Place.ABOVE, _texts(text, 0, root.start)), *_inside(text, root, [])]
    found, counts = [], defaultdict[tuple[str, Place, str], int](int)
    for path, place, texts in (*groups, ([], Place.BESIDE, beside), ([], Place.BELOW, below)):
        for each in texts:
            found.append(Comment(path, place, each, counts[key := (canonical(path), place, each)]))
            counts[key] += 1
    return sorted(found, key=lambda comment: (canonical(comment.path), comment.place))


def _inside(text: str, node: Node, path: list[Any]) -> Iterator[tuple[list[Any], Place, list[str]]]:
    if not isinstance(node.value, dict | list) or text.find("/", node.start, node.end) < 0:
        return
    owner, place, at = path, Place.OPENING, node.start + 1
    for previous, member in zip_longest([None, *node.members], node.members):
        end = member.start if member else node.end - 1
        if member and text.find("\n", at, end) < 0:  # in `"a", /* this */ "b"` it is about b
            comma = previous.end if previous else at
            beside, rest = _texts(text, at, comma), _texts(text, comma, end)
        else:
            beside, rest = _cut_at_line_end(text, at, end)
        yield owner, place, beside
        if not member:
            yield path, Place.LAST, rest
            return
        owner = [*path, member.key if isinstance(member.key, str) else [member.node.value]]
        yield owner, Place.ABOVE, rest + _texts(text, member.start, member.node.start)
        yield from _inside(text, member.node, owner)
        place, at = Place.BESIDE, member.node.end


def _cut_at_line_end(text: str, start: int, end: int) -> tuple[list[str], list[str]]:
    """The comments that go on from `start` without a line end between them, and the others."""
    cut = start
    for match in comments_in(text, start, end):
        if "\n" in text[cut : match.start()]:
            break
        cut = match.end()
    return _texts(text, start, cut), _texts(text, cut, end)


def _texts(text: str, start: int, end: int) -> list[str]:
    """One that was left open is closed, so that it cannot swallow another."""
    found = (match[0].rstrip() for match in comments_in(text, start, end))
    return [each if _WHOLE_COMMENT.fullmatch(each) else f"{each} */" for each in found]


def with_comments(value: dict[str, Any], comments: Iterable[Comment]) -> str:
    """Indented by two. A comment whose member is gone stands last in the nearest member around it."""
    printer = _Printer(value, comments)
    return "\n".join([*printer.lines([], "", value, "", ""), *printer.take([], Place.BELOW)]) + "\n"


class _Printer:
    def __init__(self, root: dict[str, Any], comments: Iterable[Comment]) -> None:
        self._children: dict[str, dict[str, Any]] = {}
        self._texts: dict[tuple[str, Place], dict[tuple[str, int], None]] = defaultdict(dict)
        self._commented: set[str] = set()
        for comment in comments:
            if _WHOLE_COMMENT.fullmatch(comment.text):  # another machine's record may hold anything
                path, place = self._surviving(root, comment)
                self._texts[canonical(path), place][comment.text, comment.repeat] = None
                self._commented.update(canonical(path[:length]) for length in range(len(path) + 1))

    def _surviving(self, root: Any, comment: Comment) -> tuple[list[Any], Place]:
        value, path = root, list[Any]()
        for step in comment.path:
            if (here := canonical(path)) not in self._children:
                self._children[here] = {canonical(name): child for name, child in _members(value)}
            if canonical(step) not in self._children[here]:
                break
            value, path = self._children[here][canonical(step)], [*path, step]
        place = comment.place if len(path) == len(comment.path) else Place.LAST
        needs_brackets = place in (Place.OPENING, Place.LAST) and not isinstance(value, dict | list)
        return path, Place.ABOVE if needs_brackets or (path and place is Place.BELOW) else place

    def take(self, path: list[Any], place: Place) -> list[str]:
        return [text for text, _ in self._texts.pop((canonical(path), place), ())]

    def lines(self, path: list[Any], label: str, value: Any, comma: str, margin: str) -> Iterator[str]:
        if canonical(path) not in self._commented:
            yield margin + label + _plain(value, margin) + comma
            return
        above = self.take(path, Place.ABOVE)
        opening, beside = (_one_line(self.take(path, place), above) for place in (Place.OPENING, Place.BESIDE))
        last, members = self.take(path, Place.LAST), _members(value)
        yield from (margin + text for text in above)
        if not (members or opening or last):
            yield margin + label + _plain(value, margin) + comma + beside
            return
        brackets = "{}" if isinstance(value, dict) else "[]"
        yield margin + label + brackets[0] + opening
        for number, (name, child) in enumerate(members, 1):
            key = f"{canonical(name)}: " if isinstance(name, str) else ""
            yield from self.lines([*path, name], key, child, "," * (number < len(members)), margin + _STEP)
        yield from (margin + _STEP + text for text in last)
        yield margin + brackets[1] + comma + beside


def _members(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return list(value.items())
    return [([item], item) for item in value] if isinstance(value, list) else []


def _plain(value: Any, margin: str) -> str:
    return json.dumps(value, indent=_STEP, ensure_ascii=False).replace("\n", f"\n{margin}")


def _one_line(texts: list[str], overflow: list[str]) -> str:
    """Nothing can follow a // comment on its line, so the others are added to `overflow`."""
    fitting = next((number for number, text in enumerate(texts, 1) if text.startswith("//")), len(texts))
    overflow += texts[fitting:]
    return "".join(f" {text}" for text in texts[:fitting])

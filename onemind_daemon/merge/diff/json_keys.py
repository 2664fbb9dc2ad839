"""The manifest as lines, so that it merges by keys."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any

import msgspec

from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.text.json_comments import Comment, canonical, comments_of, with_comments
from onemind_daemon.text.lenient_json import parse_object

BASE_KEY = "_based_on"
"""Names the version that a copy of the manifest was made from. It is not merged."""
_COMMENT = "// "


class JsonKeys:
    """One line for each value, as `key path <tab> value`. A list is a set: its items are part of the key.

    A comment is a line too, and all of it is key: the same comment stands once, and different ones never conflict.
    """

    def split(self, text: str) -> list[str]:
        return list(_lines_of(text))

    def join(self, lines: Lines) -> str:
        return _text_of(tuple(lines))

    def as_recorded(self, lines: list[str], base: Lines) -> list[str]:
        """A comment whose member is gone is printed elsewhere. A save that leaves it there has not written it anew."""
        if not (recorded := _comments_in(base)):
            return lines
        printed = _comments_in(self.split(self.join(base)))
        shifted = {comment.text: line for line, comment in recorded.items() if line not in printed}
        origins = {line: shifted.get(comment.text, line) for line, comment in printed.items() if line not in recorded}
        restored = [origins.get(line, line) for line in lines]
        return restored if restored != lines and self.join(restored) == self.join(lines) else lines

    def entries(self, lines: Lines) -> Iterator[tuple[str, range]]:
        return ((_key(line), range(i, i + 1)) for i, line in enumerate(lines))

    def replaces(self, old: str, new: str, alone: bool) -> bool:
        """Another value for the key or, in an agent's list, one skill in place of another."""
        before, after = (key.partition(', "skills", [')[0] + key[-2:] for key in (_key(old), _key(new)))
        return before == after and not old.startswith(_COMMENT)

    def corrects(self, old: str, new: str, neighbours: Lines) -> bool:
        return self.replaces(old, new, alone=False)


@lru_cache(maxsize=2)
def _text_of(lines: tuple[str, ...]) -> str:
    root: dict[str, Any] = {}
    for line in (line for line in lines if not line.startswith(_COMMENT)):
        # It may lie beneath a key that has since been given another type.
        with suppress(ValueError, TypeError, LookupError, AttributeError):
            _insert(root, *json.loads("[" + line.replace("\t", ",") + "]"))
    root.pop(BASE_KEY, None)  # format 1 takes it for a setting
    return with_comments(root, _comments_in(lines).values())


@lru_cache(maxsize=1)  # one look compares the same text with several versions
def _lines_of(text: str) -> tuple[str, ...]:
    """A comment's line comes before that of its member, or of the list item that it lies in."""
    comments: dict[str, list[str]] = {}
    for comment in comments_of(text):
        depth = next((n for n, step in enumerate(comment.path, 1) if isinstance(step, list)), None)
        line = _COMMENT + canonical(msgspec.structs.astuple(comment))
        comments.setdefault(canonical(comment.path[:depth]), []).append(line)
    lines, settings = comments.pop("[]", []), parse_object(text)
    settings.pop(BASE_KEY, None)
    for line in _flatten([], settings):
        lines += *comments.pop(_key(line), ()), line
    return tuple(dict.fromkeys(chain(lines, *comments.values())))


def _comments_in(lines: Lines) -> dict[str, Comment]:
    comments = {}
    for line in (line for line in lines if line.startswith(_COMMENT)):
        with suppress(ValueError):
            comments[line] = msgspec.json.decode(line.removeprefix(_COMMENT), type=Comment)
    return comments


def _flatten(path: list[Any], value: object) -> Iterator[str]:
    if isinstance(value, dict):
        if path:
            yield _line(path, {})
        for key, child in value.items():
            yield from _flatten([*path, key], child)
    elif isinstance(value, list):
        yield _line(path, [])
        yield from (_line([*path, [item]], None) for item in value)
    else:
        yield _line(path, value)


def _line(path: list[Any], value: object) -> str:
    return f"{canonical(path)}\t{canonical(value)}"


def _key(line: str) -> str:
    return line.partition("\t")[0]


def _insert(node: Any, path: list[Any], value: object) -> None:
    is_item = isinstance(path[-1], list)
    *parents, last = path[:-1] if is_item else path
    for key in parents:
        node = node.setdefault(key, {})
    if is_item:
        node.setdefault(last, []).append(path[-1][0])
    else:
        node.setdefault(last, value)

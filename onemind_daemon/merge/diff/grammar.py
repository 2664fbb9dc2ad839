"""What the line merge needs to know about a kind of file."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any

import msgspec

from onemind_daemon.merge.diff import likeness
from onemind_daemon.merge.diff.align import Lines
from onemind_daemon.text.json_comments import Comment, canonical, comments_of, with_comments
from onemind_daemon.text.lenient_json import parse_object

_COMMENT = "// "

Entry = tuple[str, range]
"""A key that may stand only once in a file, and the lines that hold it."""


def is_signed(line: str) -> bool:
    """An entry of a list that one agent keeps. It ends in a comment that names the agent."""
    return line.endswith(" -->")


class Markdown:
    _KEY = re.compile(r"""(["']?)([^\s#:"'-][^:"']*)\1\s*:(?:\s|$)""")

    def split(self, text: str) -> list[str]:
        return text.removesuffix("\n").split("\n") if text else []

    def join(self, lines: Lines) -> str:
        return "\n".join(lines) + "\n" if lines else ""

    def entries(self, lines: Lines) -> Iterator[Entry]:
        end = self.frontmatter_end(lines)
        starts = [(match[2], i) for i in range(1, end) if (match := self._KEY.match(lines[i]))]
        for (key, start), (_, stop) in zip(starts, [*starts[1:], ("", end)], strict=False):
            yield key, range(start, stop)

    def frontmatter_end(self, lines: Lines) -> int:
        """The index of the closing `---`, or 0."""
        if len(lines) < 3 or lines[0].rstrip() != "---" or not (self._KEY.match(lines[1]) or lines[1][:2] == "# "):
            return 0
        end = next((i for i in range(2, len(lines)) if lines[i].rstrip() == "---"), 0)
        is_yaml = all(line[:1] in " \t#-" or self._KEY.match(line) for line in lines[1:end])
        return end if is_yaml else 0

    def replaces(self, old: str, new: str, alone: bool) -> bool:
        """Whether `new` is a rewrite of `old`, given that the writer saw `old`."""
        if is_signed(old) and is_signed(new):  # one may only be making room for the other
            old, new, alone = old.rpartition("<!--")[0] or old, new.rpartition("<!--")[0] or new, False
        return bool(old.strip() and new.strip()) and (alone or likeness.similar(old, new))

    def corrects(self, old: str, new: str, neighbours: Lines) -> bool:
        """Whether `new` is so like `old` that the writer must have seen it."""
        key, *keys = (match and match[2] for match in map(self._KEY.match, (new, old, *neighbours)))
        if key and key == keys[0] and keys.count(key) == 1 and "---" in neighbours:
            return True  # a frontmatter key has only one value
        if not likeness.corrects(old, new):
            return False
        # In a log whose lines all follow one pattern, being alike proves nothing.
        share = likeness.shared_share(old, new)
        return all(likeness.shared_share(neighbour, new) < share for neighbour in neighbours)

    def rules_out(self, old: Lines, new: Lines, current: Lines) -> bool:
        """Whether `new` is no edit of `old`, given that the file has since become `current`."""
        return old == new  # a save is never a no-op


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

    def entries(self, lines: Lines) -> Iterator[Entry]:
        return ((_key(line), range(i, i + 1)) for i, line in enumerate(lines))

    def replaces(self, old: str, new: str, alone: bool) -> bool:
        """Another value for the key or, in an agent's list, one skill in place of another."""
        before, after = (key.partition(', "skills", [')[0] + key[-2:] for key in (_key(old), _key(new)))
        return before == after and not old.startswith(_COMMENT)

    def corrects(self, old: str, new: str, neighbours: Lines) -> bool:
        return self.replaces(old, new, alone=False)

    def rules_out(self, old: Lines, new: Lines, current: Lines) -> bool:
        """As an edit of `old`, it would only repeat what was done since, or it would repeat all of that."""
        edit, since = set(old) ^ set(new), set(old) ^ set(current)
        return edit <= since or (bool(since) and since < edit)


@lru_cache(maxsize=2)
def _text_of(lines: tuple[str, ...]) -> str:
    root: dict[str, Any] = {}
    for line in (line for line in lines if not line.startswith(_COMMENT)):
        # It may lie beneath a key that has since been given another type.
        with suppress(ValueError, TypeError, LookupError, AttributeError):
            _insert(root, *json.loads("[" + line.replace("\t", ",") + "]"))
    return with_comments(root, _comments_in(lines).values())


@lru_cache(maxsize=1)  # one look compares the same text with several versions
def _lines_of(text: str) -> tuple[str, ...]:
    """A comment's line comes before that of its member, or of the list item that it lies in."""
    comments: dict[str, list[str]] = {}
    for comment in comments_of(text):
        depth = next((n for n, step in enumerate(comment.path, 1) if isinstance(step, list)), None)
        line = _COMMENT + canonical(msgspec.structs.astuple(comment))
        comments.setdefault(canonical(comment.path[:depth]), []).append(line)
    lines = comments.pop("[]", [])
    for line in _flatten([], parse_object(text)):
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


Grammar = Markdown | JsonKeys

MARKDOWN = Markdown()
JSON_KEYS = JsonKeys()

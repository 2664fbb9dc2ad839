"""Changes one value in a JSON, JSONC or JSON5 text. Comments and layout stay, and `drop` undoes `put`."""

import json
import re
from collections.abc import Sequence
from typing import Any

from onemind_daemon.text import json5
from onemind_daemon.text.encoding import with_line_end
from onemind_daemon.text.json5 import Key, Node

Keys = Sequence[Key]
"""The way to a value. The index after a list's last item stands for a new item."""

_ABSENT = object()
_INDENT = re.compile(r"""^[ \t]+(?=["'\w$])""", re.MULTILINE)
_SHAPES: dict[type, str] = {dict: "a set of keys", list: "a list", str: "text"}


def value_at(settings: Any, keys: Keys, default: Any) -> Any:
    """Raises ValueError for a value of another type than `default`."""
    for depth, key in enumerate(keys, 1):
        if (settings := settings.get(key)) is None:
            return default
        kind = type(default) if depth == len(keys) else dict
        if not isinstance(settings, kind):
            raise ValueError(f"{'.'.join(map(str, keys[:depth]))} is not {_SHAPES[kind]}")
    return settings


def put(text: str, keys: Keys, value: object) -> str:
    if json5.skip_gap(text, 0) == len(text):
        text = with_line_end(text) + "{}\n"
    root = json5.parse(text)
    node, missing = _follow(root, keys)
    if not missing and node.value == value:
        return text
    if missing and node.value is not None:
        edited = _appended(text, node, missing[0], _with(None, missing[1:], value))
    else:
        edited = text[: node.start] + json.dumps(_with(None, missing, value), ensure_ascii=False) + text[node.end :]
    return _checked(edited, _with(root.value, keys, value))


def drop(text: str, keys: Keys) -> str:
    """Also drops whatever held nothing else, not even a comment."""
    root = json5.parse(text)
    parent, _ = _follow(root, keys[:-1])
    inside = _inside_without(text, parent, keys[-1])
    if not inside.strip() and keys[:-1]:
        return drop(text, keys[:-1])
    edited = text[: parent.start + 1] + (inside if inside.strip() else "") + text[parent.end - 1 :]
    return _checked(edited, _with(root.value, keys, _ABSENT))


def _follow(node: Node, keys: Keys) -> tuple[Node, Keys]:
    """As far as the keys exist. Returns the rest of them too."""
    while keys and keys[0] in node.members:
        node, keys = node.members[keys[0]].node, keys[1:]
    return node, keys


def _appended(text: str, parent: Node, key: Key, value: object) -> str:
    """Last, because a framework may know the user's own entries by their position."""
    label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
    last = next(reversed(parent.members.values()), None)
    closer = parent.end - 1
    end = len(text[:closer].rstrip())
    if last and "\n" not in text[parent.start : closer]:
        new = f" {label}{json.dumps(value, ensure_ascii=False)}"
    else:
        first_indent = _INDENT.search(text)
        step = first_indent[0] if first_indent else "  "
        margin = _margin(text, last.start) if last else _margin(text, parent.start) + step
        new = f"\n{label}{json.dumps(value, ensure_ascii=False, indent=step)}".replace("\n", f"\n{margin}")
    if not last:
        return f"{text[:end]}{new}\n{_margin(text, parent.start)}{text[closer:]}"
    if last.comma is None:
        return f"{text[: last.end]},{text[last.end : end]}{new}{text[end:]}"
    return f"{text[:end]}{new},{text[end:]}"


def _margin(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line.removesuffix(line.lstrip())


def _inside_without(text: str, parent: Node, key: Key) -> str:
    """What is left between the brackets."""
    member, start = parent.members[key], parent.start + 1
    before = text[start : member.start]
    after = text[member.node.end : member.end].removesuffix(",") + text[member.end : parent.end - 1]
    if member.comma is None and len(parent.members) > 1:
        comma = list(parent.members.values())[-2].end - 1
        before = text[start:comma] + text[comma + 1 : member.start]
    keeps_line_end = "\n" in before[len(before.rstrip()) :] and not after.lstrip(" \t").startswith("\n")
    return (before if keeps_line_end else before.rstrip()) + after


def _with(data: Any, keys: Keys, value: object) -> Any:
    """The same change, made to the parsed settings."""
    if not keys:
        return value
    is_list = isinstance(keys[0], int)
    members = dict(enumerate(data or ())) if is_list else dict(data or {})
    members[keys[0]] = _with(members.get(keys[0]), keys[1:], value)
    kept = {key: member for key, member in members.items() if member is not _ABSENT}
    return list(kept.values()) if is_list else kept


def _checked(text: str, expected: object) -> str:
    if json5.load(text) != expected:
        raise ValueError("editing it would change other settings")
    return text

"""Changes values in a JSON, JSONC or JSON5 text. Comments and layout stay, and `drop` undoes `put`."""

import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from onemind_daemon.text.encoding import with_line_end
from onemind_daemon.text.lenient_json import Key, Member, Node, comments_in, is_blank, parse_object, parse_tree
from onemind_daemon.text.ordering import in_order

Keys = Sequence[Key]
"""The way to a value. The index after a list's last item stands for a new item."""

_Step = tuple[Member | None, Key, Any]
"""A member and its next value. No member means a new one, and the value _ABSENT means that it goes."""

_ABSENT = object()
_INDENT = re.compile(r"""^[ \t]+(?=["'\w$])""", re.MULTILINE)
_REST_OF_LINE = re.compile(r"(?:[ \t]*(?://[^\n]*|/\*.*?\*/))*", re.DOTALL)
_SHAPES: dict[type, str] = {dict: "a set of keys", list: "a list", str: "text"}
_canonical = json.JSONEncoder(sort_keys=True).encode  # for comparing: to Python, true equals 1


def value_at(settings: Any, keys: Keys, default: Any) -> Any:
    """Raises ValueError for a value of another type than `default`."""
    for depth, key in enumerate(keys, 1):
        if (settings := settings.get(key)) is None:
            return default
        kind = type(default) if depth == len(keys) else dict
        if not isinstance(settings, kind):
            raise ValueError(f"{'.'.join(map(str, keys[:depth]))} is not {_SHAPES[kind]}")
    return settings


def updated(text: str, value: dict[str, Any]) -> str:
    """The text, changed as little as possible so that it holds `value`. The comments of a removed member stay too.

    Raises Unparsable for a text that cannot be read.
    """
    if is_blank(text):
        text = with_line_end(text) + "{}\n"
    old, wanted = parse_object(text, foreign=True), _canonical(value)
    if _canonical(old) == wanted:
        return text
    if (body := text.rstrip()) == json.dumps(old, indent=2, ensure_ascii=False):  # as a program wrote it
        return json.dumps(value, indent=2, ensure_ascii=False) + text[len(body) :]
    root = parse_tree(text, foreign=True)
    edited = text[: root.start] + _Editor(text).rewritten(root, json.loads(json.dumps(value))) + text[root.end :]
    if _canonical(parse_object(edited, foreign=True)) != wanted:
        raise ValueError("editing it would change other settings")
    return edited


def put(text: str, keys: Keys, value: object) -> str:
    return updated(text, _with(parse_object(text, foreign=True), keys, value))


def put_first(text: str, key: str, value: str) -> str:
    """A new key of the outermost object goes before the others. Every comment stays with its own member."""
    root = parse_tree(text)
    if member := next((member for member in root.members if member.key == key), None):
        return text[: member.node.start] + json.dumps(value) + text[member.node.end :]
    start, end = root.start + 1, root.members[0].start if root.members else root.end - 1
    gap = text[start:end]
    margin = gap.rpartition("\n")[2] if "\n" in gap else None
    before, after = _opened_up(gap, margin and re.sub(r"\S.*", "", margin), is_first=True, is_last=False)
    return f"{text[:start]}{before}{json.dumps(key)}: {json.dumps(value)}{',' * bool(root.members)}{after}{text[end:]}"


def drop(text: str, keys: Keys) -> str:
    """Also drops whatever held nothing else, not even a comment."""
    parents = [root := parse_tree(text, foreign=True)]
    for key in keys[:-1]:
        parents.append(next(member.node for member in parents[-1].members if member.key == key))
    while keys[:-1] and len((parent := parents.pop()).members) == 1 and not comments_in(text, parent.start, parent.end):
        keys = keys[:-1]
    return updated(text, _with(root.value, keys, _ABSENT))


def _with(data: Any, keys: Keys, value: object) -> Any:
    if not keys:
        return value
    is_list = isinstance(keys[0], int)
    members = dict(enumerate(data or ())) if is_list else dict(data or {})
    members[keys[0]] = _with(members.get(keys[0]), keys[1:], value)
    kept = {key: member for key, member in members.items() if member is not _ABSENT}
    return list(kept.values()) if is_list else kept


class _Editor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._step = indent[0] if (indent := _INDENT.search(text)) else "  "

    def rewritten(self, node: Node, value: Any) -> str:
        if node.value == value and _canonical(node.value) == _canonical(value):
            return self._text[node.start : node.end]
        if isinstance(value, dict | list) and type(value) is type(node.value):
            return self._text[node.start] + self._inside(node, value) + self._text[node.end - 1]
        return self._comments(node.start, node.end) + json.dumps(value, ensure_ascii=False)

    def _inside(self, node: Node, value: Any) -> str:
        """What stands between the brackets."""
        text = self._text
        gaps = iter(self._gaps(node))
        kept: list[str] = []
        gap = next(gaps)  # all that lies between the last member kept and the next
        margin = self._members_margin(node)
        to_come = len(node.members)
        for member, key, new in _key_steps(node, value) if isinstance(value, dict) else _item_steps(node, value):
            if member is None:
                before, gap = _opened_up(gap, margin, is_first=not kept, is_last=not to_come)
                kept.append(before + self._new_member(key, new, margin))
                continue
            to_come -= 1
            if new is _ABSENT:
                gap = _closed_up(gap, self._comments(member.start, member.end), next(gaps), is_first=not kept)
            else:
                tail = text[member.node.end : member.end].removesuffix(",")
                kept.append(gap + text[member.start : member.node.start] + self.rewritten(member.node, new) + tail)
                gap = next(gaps)
        if not kept:
            return gap if gap.strip() else ""
        if not node.members:
            gap = f"\n{self._margin(node.start)}"
        has_trailing_comma = bool(node.members) and node.members[-1].comma is not None
        return ",".join(kept) + "," * has_trailing_comma + gap

    def _gaps(self, node: Node) -> list[str]:
        """The white space and comments before each member, and after the last."""
        ends = [node.start + 1, *(member.end for member in node.members)]
        starts = [*(member.start for member in node.members), node.end - 1]
        return [self._text[end:start] for end, start in zip(ends, starts, strict=True)]

    def _members_margin(self, node: Node) -> str | None:
        """None if they all stand on one line."""
        if not node.members:
            return self._margin(node.start) + self._step
        return self._margin(node.members[-1].start) if self._text.find("\n", node.start, node.end) >= 0 else None

    def _new_member(self, key: Key, value: object, margin: str | None) -> str:
        label = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(key, str) else ""
        written = json.dumps(value, ensure_ascii=False, indent=None if margin is None else self._step)
        return label + written.replace("\n", f"\n{margin}")

    def _comments(self, start: int, end: int) -> str:
        """Those of a part that goes, written so that anything may follow them."""
        found = [match[0] for match in comments_in(self._text, start, end)]
        return "".join(f"{each}\n{self._margin(start)}" if each.startswith("//") else f"{each} " for each in found)

    def _margin(self, at: int) -> str:
        line = self._text[self._text.rfind("\n", 0, at) + 1 : at]
        return line.removesuffix(line.lstrip())


def _opened_up(gap: str, margin: str | None, is_first: bool, is_last: bool) -> tuple[str, str]:
    """A gap, cut in two for a new member. A comment stays beside, or above, the member that it was written for."""
    beside = _REST_OF_LINE.match(gap) if "\n" in gap else None
    cut = len(gap.rstrip()) if is_last else beside.end() if beside else 0
    before, after = gap[:cut], gap[cut:]
    if margin is not None or "\n" in gap:
        return f"{before}\n{margin or ''}", after
    return before + " " * (not is_first), after or " " * (not is_last)


def _closed_up(before: str, comments: str, after: str, is_first: bool) -> str:
    """The gaps around a member that goes, as one."""
    before += comments
    began_its_line = "\n" in before[len(before.rstrip()) :]
    if (began_its_line or is_first) and not after.lstrip(" \t").startswith("\n"):
        return before + after.lstrip(" \t")
    return before.rstrip() + after


def _key_steps(node: Node, value: dict[str, Any]) -> Iterator[_Step]:
    """New keys go last, because a framework may know the user's own entries by their position."""
    yield from ((member, member.key, value.get(str(member.key), _ABSENT)) for member in node.members)
    yield from ((None, key, new) for key, new in value.items() if key not in node.value)


def _item_steps(node: Node, items: list[Any]) -> Iterator[_Step]:
    fixed = [(-1, -1), *in_order(_same_items(node.value, items)), (len(node.members), len(items))]
    for (old_start, new_start), (old_stop, new_stop) in pairwise(fixed):
        members, between = node.members[old_start + 1 : old_stop], items[new_start + 1 : new_stop]
        if len(members) == len(between):
            yield from ((member, 0, item) for member, item in zip(members, between, strict=True))
        else:
            yield from ((member, 0, _ABSENT) for member in members)
            yield from ((None, 0, item) for item in between)
        if new_stop < len(items):
            yield node.members[old_stop], 0, items[new_stop]


def _same_items(old: list[Any], new: list[Any]) -> list[tuple[int, int]]:
    """Pairs of an old index and a new one. An edited object is known by what it alone held, such as its name."""
    places: dict[str, deque[int]] = defaultdict(deque)
    for index, item in enumerate(old):
        places[_canonical(item)].append(index)
    sources = {index: left.popleft() for index, item in enumerate(new) if (left := places.get(_canonical(item)))}
    holders = defaultdict(list)
    for index in (index for left in places.values() for index in left):
        for trait in _traits(old[index]):
            holders[trait].append(index)
    for index in (index for index in range(len(new)) if index not in sources):
        if votes := Counter(holders[trait][0] for trait in _traits(new[index]) if len(holders[trait]) == 1):
            sources[index] = votes.most_common(1)[0][0]
    return [(source, index) for index, source in sorted(sources.items())]


def _traits(item: object) -> list[str]:
    return [_canonical(pair) for pair in item.items()] if isinstance(item, dict) else []

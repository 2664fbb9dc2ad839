"""Combines two versions of a JSON file by its keys. Its layout and comments stay."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from onemind_daemon.merge.diff.overlay import overlay
from onemind_daemon.text.json_comments import canonical, comments_of, with_comments
from onemind_daemon.text.json_edits import updated
from onemind_daemon.text.lenient_json import Unparsable, is_strict, parse_object

_ABSENT = object()


class _Disagreement(Exception):
    pass


def combine_settings(base: str, one: str, other: str) -> str | None:
    """None if both changed one value differently, or if a version is not one JSON object. A list is one value."""
    texts = base or "{}", one, other
    try:
        value = _combined(*map(parse_object, texts))
    except (Unparsable, _Disagreement):
        return None
    old, ours, theirs = map(_remarks, texts)
    remarks = (old & ours & theirs) + ((ours - old) | (theirs - old))
    must_be_strict = is_strict(one) and is_strict(other)
    for text in _spellings(value, remarks, *texts):
        with suppress(Unparsable):
            is_right = canonical(parse_object(text)) == canonical(value) and _remarks(text) == remarks
            if is_right and (is_strict(text) or not must_be_strict):
                return text
    return None


def _combined(old: Any, ours: Any, theirs: Any) -> Any:
    if _same(ours, theirs) or _same(old, theirs):
        return ours
    if _same(old, ours):
        return theirs
    old = {} if old is _ABSENT else old
    if not all(isinstance(value, dict) for value in (old, ours, theirs)):
        raise _Disagreement
    members = {key: _combined(*(side.get(key, _ABSENT) for side in (old, ours, theirs))) for key in ours | theirs}
    return {key: member for key, member in members.items() if member is not _ABSENT}


def _same(one: Any, other: Any) -> bool:
    """To Python, true equals 1."""
    return one is other or (one == other and canonical(one) == canonical(other))


def _remarks(text: str) -> Counter[str]:
    return Counter(comment.text for comment in comments_of(text))


def _spellings(value: dict[str, Any], remarks: Counter[str], base: str, one: str, other: str) -> Iterator[str]:
    """The most faithful first: both sides' own lines; one side's text with the other's values; a new print."""
    if _layout(one) == _layout(other):
        yield "\n".join(overlay(*(text.split("\n") for text in (base, other, one))))
    for text in sorted((one, other), key=lambda text: _layout(text) == _layout(base)):  # a new layout wins
        with suppress(ValueError):
            yield updated(text, value)
    comments, left = [], remarks.copy()
    for comment in (*comments_of(one), *comments_of(other)):
        if left[comment.text] and comment not in comments:
            left[comment.text] -= 1
            comments.append(comment)
    yield with_comments(value, comments)


def _layout(text: str) -> str | None:
    """How its first indented line begins, or None if it has none."""
    return next((line.removesuffix(line.lstrip()) for line in text.split("\n") if line[:1].isspace()), None)

"""Where a skill has gone that is no longer at its place in its source. A wrong guess would overwrite it."""

import contextlib
from collections.abc import Collection
from difflib import SequenceMatcher

from onemind_daemon.catalog.reader import CannotRead, header_in
from onemind_daemon.catalog.sources import Snapshot
from onemind_daemon.store import layout
from onemind_daemon.store.skill_header import Header


def namesakes(snapshot: Snapshot, place: str, installed_as: str) -> list[str]:
    """The other places with a skill of that name, by their folders or by their frontmatter."""
    names = {
        snapshot.name_at(place),
        *([] if place else [installed_as]),
    }  # a repository is seldom named as its skill is

    def is_named(other: str, data: bytes) -> bool:
        may_state_it = any(name.encode(errors="replace") in data for name in names)  # spares most of them the parser
        return snapshot.name_at(other) in names or (may_state_it and _header(data).text("name") in names)

    return [other for other, data in snapshot.skill_files.items() if other != place and is_named(other, data)]


def new_places(snapshot: Snapshot, place: str, name: str, ours: bytes, known: Collection[str] | None) -> list[str]:
    """More than one if that cannot be told. `known` are its earlier namesakes, if the receipt has them.

    Skills that were made from one template share most of their lines, so that alone is never enough.
    """
    named, header = namesakes(snapshot, place, name), _header(ours)
    if known is not None and len(new := [other for other in named if other not in known]) == 1:
        return new
    others = {other: _header(data) for other, data in snapshot.skill_files.items()}
    described = [other for other in others if others[other].text("description") == header.text("description") != ""]
    likeness = {other: _likeness(header, others[other]) for other in (*named, *described)}
    best = max(likeness.values(), default=0)
    return [other for other in likeness if likeness[other] == best > 0.5]


def _header(data: bytes) -> Header:
    with contextlib.suppress(CannotRead):
        return header_in(layout.SKILL_FILE, data)
    return Header("")


def _likeness(one: Header, other: Header) -> float:
    ours, theirs = ([each.text("description"), *filter(None, each.body.split("\n"))] for each in (one, other))
    return SequenceMatcher(None, ours, theirs, autojunk=False).quick_ratio()

"""What a person is notified of, and in which words."""

import re
import time
from collections.abc import Sequence
from urllib.parse import quote

from msgspec import Struct

from onemind_daemon.errors import Problem
from onemind_daemon.store.clock import iso_time
from onemind_daemon.store.standstills import Episode
from onemind_daemon.store.summaries import OpenConflict

News = OpenConflict | Episode | Problem
"""A problem is one of an agent that needs a decision."""

_LISTED = 4


class Letter(Struct, frozen=True):
    title: str
    message: str
    conflicts: Sequence[OpenConflict] = ()
    standstills: Sequence[dict[str, str | None]] = ()


def describe(conflict: OpenConflict) -> str:
    names = [side.name for side in conflict.sides]
    writer = names[-1] if conflict.sides[-1].agent else "Someone in the store"
    if len(conflict.paths) > 1:
        return f"{writer} deleted, cut or put back old copies of {len(conflict.paths)} files in {conflict.path}."
    if conflict.kind == "reset":
        return f"{writer} emptied, cut, reset or brought back {conflict.path}."
    if conflict.kind == "owner" and conflict.sides[0].text:
        return f"{' and '.join(names)} both claimed {conflict.path}."
    if conflict.kind == "owner":
        return f"{writer} changed {conflict.path}, which belongs to {conflict.sides[0].agent}."
    if conflict.kind == "delete":
        return f"{names[0]} edited {conflict.path}, and {names[-1]} deleted it."
    return f"{' and '.join(names)} changed {conflict.path} in different ways."


def topic_of(news: News) -> object:
    """News of one topic goes in one letter."""
    if isinstance(news, Episode):
        return "end" if news.ended else "standstill"
    return "conflict" if isinstance(news, OpenConflict) else news


def compose(news: Sequence[News], machine: str) -> Letter:
    """All of it has one topic."""
    if isinstance(first := news[0], Problem):
        return Letter(f"OneMind needs a decision on {first.path}", f"{first.message}\n{first.remedy}")
    if isinstance(first, Episode):
        return _of_standstills([each for each in news if isinstance(each, Episode)], machine)
    return _of_conflicts([each for each in news if isinstance(each, OpenConflict)])


def screen_for(news: Sequence[News]) -> str:
    """Where a click on the notification leads, in `onemind ui`. Overview has all that is no item of Review."""
    if isinstance(first := news[0], OpenConflict):
        return f"review?id={quote(first.id)}" if len(news) == 1 else "review"
    return "review" if isinstance(first, Problem) and "onemind review" in first.remedy else ""


def details_of(episode: Episode) -> dict[str, str | None]:
    ended = iso_time(episode.ended) if episode.ended else None
    return vars(episode.standstill) | {"since": iso_time(episode.since), "ended": ended}


def _of_conflicts(conflicts: list[OpenConflict]) -> Letter:
    lines = _listed([describe(conflict) for conflict in conflicts])
    if len(conflicts) == 1:
        title, command = "OneMind needs a decision", f"onemind resolve {conflicts[0].id}"
    else:
        title, command = f"OneMind needs {len(conflicts)} decisions", "onemind resolve"
    return Letter(title, "\n".join([*lines, f"Nothing was lost. Run: {command}"]), conflicts)


def _of_standstills(episodes: list[Episode], machine: str) -> Letter:
    """The message stands alone, since `on_conflict` may send it far from this machine."""
    if episodes[0].ended:
        title, opening = "OneMind: a standstill is over", f"On {machine}, this is over:"
        lines = [f"{each.standstill.message} ({_local(each.since)} to {_local(each.ended)})" for each in episodes]
    else:
        title, opening = "OneMind: edits do not travel", f"On {machine}, edits do not travel:"
        lines = [f"{each.standstill.message} {each.standstill.remedy}" for each in episodes]
    return Letter(title, "\n".join([opening, *_listed(lines)]), standstills=list(map(details_of, episodes)))


def _local(seconds: float) -> str:
    return time.strftime("%d %b %H:%M", time.localtime(seconds))


def _listed(lines: list[str]) -> list[str]:
    more = [f"And {len(lines) - _LISTED} more."] if len(lines) > _LISTED else []
    return [*(re.sub(r"[\x00-\x1f\x7f-\x9f]", "?", line) for line in lines[:_LISTED]), *more]

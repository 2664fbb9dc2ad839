"""What a reader, which is an agent on one channel of this machine, has not been told yet."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice

from onemind_daemon.bridge.channels import Bridge
from onemind_daemon.bridge.chats import Chat
from onemind_daemon.bridge.events import Event, shown

_BACKLOG, _BACKLOG_AMONG = 20, 2000
"""A new reader gets the last few events of each chat, among the last many."""
_MOST = 500


class Unread:
    def __init__(self, bridge: Bridge, chat: Chat) -> None:
        bridge.require_own(chat)
        self._bridge, self._chat, self._key = bridge, chat, f"reader {chat.agent}/{chat.channel}"
        stream, here = bridge.stream, (bridge.machine, chat.agent, chat.channel)
        self._position = bridge.database.fact(self._key, int, -1)
        left = stream.named(bridge.database.fact(f"left for {self._key}", list[str], []))
        new = _backlog(stream.newest_first()) if self._position < 0 else stream.after(self._position)
        events = bridge.heard_somewhere_by(chat, [*left, *new])
        self._all = by_turns(e for e in events if e.conversation[:3] != here or not (e.own or e.chat == chat.id))
        self.events = [event for event in self._all if bridge.is_told_in(chat, event)]
        """Those that matter most come first."""

    def mark_read(self, told: Iterable[Event]) -> None:
        """The others stay unread. If they are too many, those of other projects give way."""
        database, ids = self._bridge.database, {event.id for event in told}
        left = sorted((e for e in self._all if e.id not in ids), key=lambda e: not is_news_in(self._chat, e))
        database.note(f"left for {self._key}", [event.id for event in left[:_MOST]])
        database.note(self._key, max(self._position, self._bridge.stream.position))


def is_news_in(chat: Chat, event: Event) -> bool:
    """What was said in a project is news only there."""
    return event.project in ("", chat.project)


def _place_of(event: Event) -> tuple[str, ...]:
    """The machine, the agent and the channel; then the chat, and the project."""
    return *event.conversation, event.project


def _backlog(newest_first: Iterable[Event]) -> list[Event]:
    counts: Counter[object] = Counter()
    recent = []
    for event in islice(newest_first, _BACKLOG_AMONG):
        counts[place := _place_of(event)] += 1
        recent += [event] * (counts[place] <= _BACKLOG)
    return recent[::-1]


def by_turns(events: Iterable[Event]) -> list[Event]:
    """The user's own first. Channels take turns, as do their chats and projects, so that none crowds out the rest."""
    ordered = sorted(events, key=lambda event: event.time)[::-1]
    for width in (5, 3):
        counts: Counter[object] = Counter()
        turns = {}
        for event in ordered:
            turns[event.id] = counts[place := (event.own, *_place_of(event)[:width])]
            counts[place] += 1
        ordered.sort(key=lambda event: (not event.own, turns[event.id] // 2))  # a question goes with its answer
    return ordered


def within(events: list[Event], room: float, size: Callable[[Event], int]) -> list[Event]:
    """The first that fit, and at least one. Oldest first."""
    taken: list[Event] = []
    for event in events:
        room -= size(event)
        if taken and room < 0:
            break
        taken.append(event)
    return sorted(taken, key=lambda event: event.time, reverse=True)[::-1]


def catch_up(bridge: Bridge, chat: Chat, room: float = float("inf")) -> tuple[list[Event], int]:
    """What happened elsewhere, as far as there is room, and how many events stay unread."""
    unread = Unread(bridge, chat)
    unread.mark_read(told := within(unread.events, room, lambda event: len(str(shown([event])))))
    return told, len(unread.events) - len(told)

"""The latest activity on each channel, and which chats count as the user's own."""

from dataclasses import dataclass

from onemind_daemon.bridge.channels import Bridge
from onemind_daemon.bridge.chats import is_own
from onemind_daemon.errors import Problem
from onemind_daemon.store.clock import iso_time


@dataclass(frozen=True)
class Channel:
    channel: str
    agent: str
    machine: str
    time: str


@dataclass(frozen=True)
class KnownChat:
    channel: str
    chat: str
    agent: str
    title: str
    time: str
    own: bool


@dataclass(frozen=True)
class OtherChat:
    channel: str
    chat: str
    title: str


@dataclass(frozen=True)
class Overview:
    channels: list[Channel]
    chats: list[KnownChat]
    own_chats: tuple[str, ...]
    other_chats: list[OtherChat]
    problems: list[Problem]


def overview_of(bridge: Bridge) -> Overview:
    active = bridge.visible(bridge.stream.channels())
    channels = [Channel(event.channel, event.agent, event.machine, iso_time(event.time)) for event in active]
    chats = known_chats(bridge)
    others = {(each.channel, each.chat): each.title for each in reversed(chats) if each.chat and not each.own}
    listed = [OtherChat(*key, title) for key, title in others.items()]
    return Overview(channels, chats, bridge.rules.own_chats, listed, bridge.problems)


def known_chats(bridge: Bridge) -> list[KnownChat]:
    """The most recently active first. One of another machine counts as its latest event does."""
    found: dict[tuple[str, str, str], tuple[float, str, bool]] = {}
    for event in bridge.visible(bridge.stream.newest_first()):
        found.setdefault((event.channel, event.chat, event.agent), (event.time, event.title, bool(event.own)))
    for chat, seen in bridge.seen.times.items():
        said, title, _ = found.get(key := (chat.channel, chat.id, chat.agent), (0, "", False))
        found[key] = max(said, seen), title, is_own(bridge.reader, chat)
    by_time = sorted(found.items(), key=lambda item: -item[1][0])
    return [KnownChat(*key, title, iso_time(when), own) for key, (when, title, own) in by_time]

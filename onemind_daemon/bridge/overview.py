"""The latest activity on each channel, and which chats count as the user's own."""

from dataclasses import dataclass

from onemind_daemon.bridge.channels import Bridge, Chat
from onemind_daemon.errors import Problem
from onemind_daemon.store.clock import iso_time


@dataclass(frozen=True)
class Channel:
    channel: str
    agent: str
    machine: str
    time: str


@dataclass(frozen=True)
class OtherChat:
    channel: str
    chat: str
    title: str


@dataclass(frozen=True)
class Overview:
    channels: list[Channel]
    own_chats: tuple[str, ...]
    other_chats: list[OtherChat]
    problems: list[Problem]


def overview_of(bridge: Bridge) -> Overview:
    active = bridge.visible(bridge.stream.channels())
    channels = [Channel(event.channel, event.agent, event.machine, iso_time(event.time)) for event in active]
    latest = {(event.channel, event.chat): event for event in bridge.visible(bridge.stream.after(0)) if event.chat}
    others = (event for event in latest.values() if not bridge.is_own(Chat(event.agent, event.channel, event.chat)))
    chats = [OtherChat(event.channel, event.chat, event.title) for event in others]
    return Overview(channels, bridge.rules.own_chats, chats, bridge.problems)

"""Where an agent is speaking, and whether only the user is there."""

from dataclasses import dataclass

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.base import Adapter
from onemind_daemon.local.reader import Reader

CONSOLE, STRATA = "console", "strata"
BACKGROUND = ("cron", "heartbeat", "subagent")
"""Nobody speaks there, but whoever can talk to the agent may have set it to work."""


@dataclass(frozen=True)
class Chat:
    agent: str
    channel: str = CONSOLE
    id: str = ""
    is_direct: bool = False
    """It is known to be between the agent and one person."""

    @property
    def name(self) -> str:
        """As in `own_chats`, and in history."""
        return f"{self.channel}/{self.id}" if self.id else self.channel or "unknown"


def adapter_of(reader: Reader, agent: str) -> Adapter:
    """Also for an agent on another machine."""
    framework = (reader.local(agent) or reader.manifest.entry(agent)).framework
    return ADAPTERS.get(framework) or Adapter()


def is_local(reader: Reader, chat: Chat) -> bool:
    """Whether only someone at the machine can speak on its channel."""
    return chat.channel in (CONSOLE, STRATA) or chat.channel in adapter_of(reader, chat.agent).own_channels


def is_listed(reader: Reader, chat: Chat) -> bool:
    return not {chat.channel, chat.name}.isdisjoint(reader.manifest.bridge.own_chats)


def is_own_by_kind(reader: Reader, chat: Chat) -> bool:
    """Without regard to `own_chats`."""
    is_no_group = chat.is_direct or chat.channel in BACKGROUND
    return is_local(reader, chat) or (is_no_group and reader.is_only_yours(chat.agent))


def is_own(reader: Reader, chat: Chat) -> bool:
    """Any other chat may be a group's or a stranger's."""
    return is_listed(reader, chat) or is_own_by_kind(reader, chat)


def seems_own(reader: Reader, chat: Chat) -> bool:
    """For an event that does not say, going by its chat's id. Another machine's settings cannot be read."""
    adapter = adapter_of(reader, chat.agent)
    if adapter.framework == Adapter.framework or adapter.is_coding:  # they have no channels, but `bridge record`
        return not chat.id and reader.is_only_yours(chat.agent)
    can_tell = bool(reader.local(chat.agent)) or reader.manifest.entry(chat.agent).only_you
    return can_tell and adapter.is_direct(chat.id) and reader.is_only_yours(chat.agent)

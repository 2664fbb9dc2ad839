"""Where an agent is speaking, and whether only the user is there."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adapters.base import Adapter
from onemind_daemon.local.reader import Reader
from onemind_daemon.store.home import absolute
from onemind_daemon.store.repositories import checkout_at, local_name

CONSOLE, STRATA = "console", "strata"
HEADLESS = "headless"
"""A coding agent that a script has started. A bot may do that for strangers."""
BACKGROUND = ("cron", "heartbeat", "subagent")
"""Nobody speaks there, but whoever can talk to the agent may have set it to work."""


@dataclass(frozen=True)
class Chat:
    agent: str
    channel: str = CONSOLE
    id: str = ""
    is_direct: bool = False
    """It is known to be between the agent and one person."""
    session: str = field(default="", compare=False)
    project: str = field(default="", compare=False)
    first_name: str = field(default="", compare=False)
    """Of that project, before this clone had a remote."""
    branch: str = field(default="", compare=False)
    directory: Path | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        """As in `own_chats`, and in history."""
        return f"{self.channel}/{self.id}" if self.id else self.channel or "unknown"


def adapter_of(reader: Reader, agent: str) -> Adapter:
    """Also for an agent on another machine."""
    framework = (reader.local(agent) or reader.manifest.entry(agent)).framework
    return ADAPTERS.get(framework) or Adapter()


def working_in(reader: Reader, chat: Chat, directory: Path) -> Chat:
    """With that folder's project, for a coding agent or the user. Any other agent's folder says nothing."""
    if chat.agent and not adapter_of(reader, chat.agent).is_coding:
        return chat
    if not (checkout := checkout_at(directory)) or checkout.holds(str(absolute("~"))):
        return replace(chat, directory=directory)
    first_name = local_name(checkout.root, checkout.mark)
    return replace(chat, project=checkout.project, first_name=first_name, branch=checkout.branch, directory=directory)


def may_be_a_bots(reader: Reader, chat: Chat) -> bool:
    """It has the memory, as its agent does, but no part in the user's other conversations."""
    return chat.channel == HEADLESS and not ((agent := reader.local(chat.agent)) and agent.headless)


def is_local(reader: Reader, chat: Chat) -> bool:
    """Whether only someone at the machine can speak on its channel."""
    return chat.channel in (CONSOLE, STRATA) or chat.channel in adapter_of(reader, chat.agent).own_channels


def is_listed(reader: Reader, chat: Chat) -> bool:
    return not {chat.channel, chat.name}.isdisjoint(reader.manifest.bridge.own_chats)


def is_own_by_kind(reader: Reader, chat: Chat) -> bool:
    """Without regard to `own_chats`."""
    if chat.channel == HEADLESS:
        return not may_be_a_bots(reader, chat)
    is_no_group = chat.is_direct or chat.channel in BACKGROUND
    return is_local(reader, chat) or (is_no_group and reader.is_only_yours(chat.agent))


def is_own(reader: Reader, chat: Chat) -> bool:
    """Any other chat may be a group's or a stranger's."""
    return chat.channel == HEADLESS or is_listed(reader, chat) or is_own_by_kind(reader, chat)


def seems_own(reader: Reader, chat: Chat) -> bool:
    """For an event that does not say, going by its chat's id. Another machine's settings cannot be read."""
    adapter = adapter_of(reader, chat.agent)
    if adapter.framework == Adapter.framework or adapter.is_coding:  # they have no channels, but `bridge record`
        return not chat.id and reader.is_only_yours(chat.agent)
    can_tell = bool(reader.local(chat.agent)) or reader.manifest.entry(chat.agent).only_you
    return can_tell and adapter.is_direct(chat.id) and reader.is_only_yours(chat.agent)

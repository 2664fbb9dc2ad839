"""The manifest's `bridge` key: what is recorded of conversations, and which chats may hear of it."""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct


class Detail(StrEnum):
    WHOLE = "whole"
    EXCERPTS = "excerpts"
    TIMES = "times"
    OFF = "off"


class BridgeRules(Struct, frozen=True):
    detail: Detail = Detail.EXCERPTS
    exclude_agents: tuple[str, ...] = ()
    exclude_channels: tuple[str, ...] = ()
    own_chats: tuple[str, ...] = ()
    """Each is `channel/chat`, or a channel on which nobody but the user can reach an agent."""
    to_coding_agents: bool = False
    """Whether they hear what was said to the other agents."""
    keep_days: Annotated[int, Meta(ge=1, le=3650)] = 30

    def covers(self, agent: str, channel: str) -> bool:
        excluded = agent in self.exclude_agents or channel.casefold() in map(str.casefold, self.exclude_channels)
        return self.detail is not Detail.OFF and not excluded

    def keeps_text(self, agent: str, channel: str) -> bool:
        return self.detail in (Detail.WHOLE, Detail.EXCERPTS) and self.covers(agent, channel)

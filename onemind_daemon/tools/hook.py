"""Answers a plugin's question."""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from onemind_daemon.bridge.channels import Chat, bridge_for
from onemind_daemon.local.reader import Reader, reader_for
from onemind_daemon.store.home import Home, absolute
from onemind_daemon.store.manifest import Access, Policy
from onemind_daemon.store.settings import Version1
from onemind_daemon.tools.briefing import brief
from onemind_daemon.tools.caller import Caller


class Question(Struct):
    version: Version1
    ask: Literal["tools", "call", "brief", "guard"]
    workspace: str = ""
    channel: str = ""
    chat: str = ""
    directory: str = "."
    first: bool = True
    tool: str = ""
    arguments: dict[str, Any] = {}
    paths: list[str] = []


def answer(home: Home, question: Question) -> object:
    with reader_for(home) as reader:
        agent = reader.agent_in(question.workspace).name if question.workspace else ""
        chat = Chat(agent, question.channel, question.chat)
        if question.ask == "brief":
            with bridge_for(reader) as bridge:
                return brief(bridge, chat, is_first=question.first)
        if question.ask == "guard":
            return _objection(reader, agent, question.paths)
        access = reader.manifest.entry(agent).access if agent else Access.FULL

    from onemind_daemon.tools import requests

    if question.ask == "tools":
        return requests.descriptions(access)
    return requests.call(Caller(home, chat, absolute(question.directory)), question.tool, question.arguments)


def _objection(reader: Reader, agent: str, locations: list[str]) -> str:
    """Empty if the agent may write to all of them."""
    from onemind_daemon.strata.runs import coordinator_of

    for path in filter(None, (reader.path_at(Path(location)) for location in locations)):
        owners = reader.owners(path) or coordinator_of(reader.store, path)
        if owners and agent not in owners and reader.manifest.policy is Policy.HOLD:
            return f"{path} belongs to {owners[0]}, so {agent} may read it but not change it. Tell the user instead."
    return ""

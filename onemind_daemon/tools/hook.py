"""Answers a plugin's question."""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from onemind_daemon.bridge.channels import Chat, bridge_for
from onemind_daemon.local.reader import Reader, reader_for
from onemind_daemon.store.home import Home, absolute
from onemind_daemon.store.manifest import Access, Policy
from onemind_daemon.store.settings import Agent, Version1
from onemind_daemon.tools.briefing import brief
from onemind_daemon.tools.caller import Caller
from onemind_daemon.tools.file_changes import Change, changes_in_patch
from onemind_daemon.tools.file_tools import FileTools


class Question(Struct):
    version: Version1
    ask: Literal["tools", "call", "brief", "read", "guard", "failed"]
    workspace: str = ""
    channel: str = ""
    chat: str = ""
    directory: str = "."
    first: bool = True
    tool: str = ""
    arguments: dict[str, Any] = {}
    session: str = ""
    call: str = ""
    """The framework's id for the call of a file tool."""
    paths: list[str] = []
    shown: str = ""
    """What a tool gave the model of that file."""
    prompt: str = ""
    """Or a prompt, in which those files may stand among other text."""
    changes: list[Change] = []
    patch: str = ""
    """More changes, as `*** Begin Patch` spells them."""


def answer(home: Home, question: Question) -> object:
    with reader_for(home) as reader:
        agent = reader.agent_in(question.workspace).name if question.workspace else ""
        chat = Chat(agent, question.channel, question.chat)
        if question.ask == "brief":
            with bridge_for(reader) as bridge:
                return brief(bridge, chat, is_first=question.first)
        if question.ask in ("read", "guard", "failed"):
            return _about_files(reader, reader.agent_in(question.workspace), question)
        access = reader.manifest.entry(agent).access if agent else Access.FULL

    from onemind_daemon.tools import requests

    if question.ask == "tools":
        return requests.descriptions(access)
    return requests.call(Caller(home, chat, absolute(question.directory)), question.tool, question.arguments)


def _about_files(reader: Reader, agent: Agent, question: Question) -> str:
    """Why a write is turned down, if it is."""
    changes = [*question.changes, *changes_in_patch(question.patch, question.directory)]
    paths = [*question.paths, *(change.path for change in changes)]
    tools = FileTools(reader, agent, question.session, f"{question.call} {changes}")  # some models repeat their ids
    if question.ask == "guard":
        return _objection(reader, agent.name, paths) or tools.announce(changes)
    if question.ask == "read":
        tools.note_read(paths, question.prompt or question.shown, is_prompt=bool(question.prompt))
    else:
        tools.withdraw(paths)
    return ""


def _objection(reader: Reader, agent: str, locations: list[str]) -> str:
    """Empty if the agent may write to all of them."""
    from onemind_daemon.strata.runs import coordinator_of

    for path in filter(None, (reader.path_at(Path(location)) for location in locations)):
        owners = reader.owners(path) or coordinator_of(reader.store, path)
        if owners and agent not in owners and reader.manifest.policy is Policy.HOLD:
            return f"{path} belongs to {owners[0]}, so {agent} may read it but not change it. Tell the user instead."
    return ""

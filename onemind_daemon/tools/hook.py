"""Answers a plugin's question."""

from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from onemind_daemon.bridge.channels import bridge_for
from onemind_daemon.bridge.chats import Chat, adapter_of
from onemind_daemon.local import first_steps
from onemind_daemon.local.reader import Reader, reader_for
from onemind_daemon.store.home import Home, absolute
from onemind_daemon.store.manifest import AgentEntry, Policy
from onemind_daemon.store.settings import Agent, Version1
from onemind_daemon.tools.briefing import brief
from onemind_daemon.tools.caller import Caller
from onemind_daemon.tools.closed_files import ClosedFiles
from onemind_daemon.tools.file_changes import Change, changes_in_patch
from onemind_daemon.tools.file_tools import FileTools
from onemind_daemon.tools.scope import Scope, scope_of


class Heard(Struct):
    role: Literal["user", "agent"]
    text: str
    time: float


class Question(Struct):
    version: Version1
    ask: Literal["tools", "call", "turn", "brief", "hear", "open", "read", "guard", "failed"]
    workspace: str = ""
    channel: str = ""
    chat: str = ""
    direct: bool | None = None
    """Whether the chat is with one person, if the framework says."""
    directory: str = "."
    first: bool = True
    briefed: bool = True
    """False for a turn that nobody reads, which would use up the unread events."""
    said: str = ""
    """The message that this turn answers."""
    heard: list[Heard] = []
    """For the bridge, from a framework whose own record of its chats is not read."""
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
    command: str | None = None
    """For a tool that runs commands or code. It may be empty, as when the tool attends to a running one."""


class Turn(Struct):
    """What a plugin needs to know before the model speaks."""

    briefing: str = ""
    own: bool = False
    limited: bool = False
    """It must ask before each tool that opens a file."""
    closed: str = ""
    """Why the framework's own memory is closed to this chat, if it is."""
    hidden: list[str] = []
    """Those of the question's `paths` that must stay out of the prompt."""
    recalled: str = ""


def answer(home: Home, question: Question) -> object:
    with reader_for(home) as reader:
        folders = (agent.folder for agent in reader.setup.agents)
        if question.ask in ("turn", "hear") and absolute(question.workspace) not in folders:
            return Turn()  # one plugin serves all of a framework's agents, also those that were left out
        name = reader.agent_in(question.workspace).name if question.workspace else ""
        is_direct = adapter_of(reader, name).is_direct(question.chat) if question.direct is None else question.direct
        chat = Chat(name, question.channel, question.chat, is_direct, question.session or question.chat)
        if question.ask in ("turn", "brief"):
            agent = reader.agent_in(question.workspace)
            first_steps.note_plugin(
                home, agent, is_outdated=question.ask == "brief"
            )  # only the first release's asks so
            turn = _turn(reader, agent, chat, question)
            return turn if question.ask == "turn" else turn.briefing
        if question.ask == "hear":
            with bridge_for(reader) as bridge:
                for message in question.heard:
                    bridge.hear(chat, message.role, message.text, message.time)
            return ""
        if question.ask in ("open", "read", "guard", "failed"):
            return _about_files(reader, reader.agent_in(question.workspace), chat, question)
        entry = reader.manifest.entry(name) if name else AgentEntry()

    from onemind_daemon.tools import requests

    if question.ask == "tools":
        return requests.descriptions(entry)
    return requests.call(Caller(home, chat, absolute(question.directory)), question.tool, question.arguments)


def _turn(reader: Reader, agent: Agent, chat: Chat, question: Question) -> Turn:
    briefing = recalled = ""
    if question.briefed:
        with bridge_for(reader) as bridge:
            bridge.note_chat(chat)
            bridge.note_briefed(chat.agent)
            briefing = brief(bridge, chat, is_first=question.first)
    if question.briefed and question.said:
        from onemind_daemon.tools.prompt_recall import Listener

        listener = Listener(reader, chat, question.paths)
        listener.note_briefing(briefing, question.first)
        recalled = listener.recall_for(question.said)
    if not (scope := scope_of(reader, chat)):
        return Turn(briefing, own=True, recalled=recalled)
    closed = str(scope.refusal()) if scope.closes_workspace else ""
    hidden = ClosedFiles(reader, agent, scope).hidden_from_prompt(question.paths)
    return Turn(briefing, scope.has_team, True, closed, hidden, recalled)


def _scope_for_files(reader: Reader, chat: Chat) -> Scope | None:
    """A question about files that names no chat comes from any of the agent's chats, its console included."""
    return scope_of(reader, chat, is_known_as_own=not chat.channel and reader.is_only_yours(chat.agent))


def _about_files(reader: Reader, agent: Agent, chat: Chat, question: Question) -> str:
    """Why a file tool is turned down, if it is."""
    changes = [*question.changes, *changes_in_patch(question.patch, question.directory)]
    paths = [*question.paths, *(change.path for change in changes)]
    scope = _scope_for_files(reader, chat) if question.ask in ("open", "guard") else None
    closed = scope and ClosedFiles(reader, agent, scope)
    if question.ask == "open":
        if closed and question.command is not None:
            return closed.objection_to_command(question.command, question.directory)
        return closed.objection_to_reading(paths) if closed else ""
    if closed and (objection := closed.objection_to_writing(paths)):
        return objection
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
        owners = reader.owners(path) or list(map(reader.manifest.name_of, coordinator_of(reader.store, path)))
        if owners and agent not in owners and reader.manifest.policy is Policy.HOLD:
            return f"{path} belongs to {owners[0]}, so {agent} may read it but not change it. Tell the user instead."
    return ""

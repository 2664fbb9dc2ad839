"""Answers the hooks of Claude Code, Codex and Gemini CLI, which agree on the form of question and answer."""

import re

import msgspec
from msgspec import Struct

from onemind_daemon.bridge.chats import Chat, working_in
from onemind_daemon.local.reader import reader_for
from onemind_daemon.store.home import Home, absolute
from onemind_daemon.tools.project_memory import arrive
from onemind_daemon.tools.prompt_recall import Listener

_INJECTED = re.compile(r"(?s)<hook_context>.*?</hook_context>")
"""Gemini puts the briefing into a headless run's prompt."""


class _Event(Struct):
    hook_event_name: str
    session_id: str = ""
    prompt: str = ""
    cwd: str = "."


def reply(event: str, context: str) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}} if context else {}


def answer(home: Home, agent: str, given: bytes) -> dict[str, object]:
    event = msgspec.json.decode(given, type=_Event)
    with reader_for(home) as reader:
        chat = working_in(reader, Chat(reader.manifest.name_of(agent), session=event.session_id), absolute(event.cwd))
        arrive(reader, chat, is_start=False)
        listener = Listener(reader, chat)
        return reply(event.hook_event_name, listener.recall_for(_INJECTED.sub("", event.prompt)))

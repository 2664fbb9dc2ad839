"""Answers the hooks of Claude Code, Codex and Gemini CLI, which agree on the form of question and answer."""

import contextlib
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from onemind_daemon.adapters.terminal import TerminalAgent
from onemind_daemon.adapters.terminal.runs import HookEvent, Run, is_notice
from onemind_daemon.bridge.channels import bridge_for
from onemind_daemon.bridge.chats import CONSOLE, HEADLESS, Chat, adapter_of, working_in
from onemind_daemon.local import first_steps
from onemind_daemon.local.reader import Reader, reader_for
from onemind_daemon.store.home import Home, absolute
from onemind_daemon.tools.meanwhile import meanwhile
from onemind_daemon.tools.project_memory import arrive
from onemind_daemon.tools.turns import Turns

if TYPE_CHECKING:
    from onemind_daemon.tools.caller import Caller

Reply = dict[str, object]


def _reply(event: str, context: str) -> Reply:
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}} if context else {}


def _event_in(given: bytes) -> HookEvent:
    """JavaScript may cut a text inside an emoji. msgspec refuses the half that is left, and so would SQLite."""
    whole = json.dumps(json.loads(given.decode(errors="replace").strip() or "{}"), ensure_ascii=False)
    return msgspec.json.decode(whole.encode(errors="replace"), type=HookEvent)


def _coding_agent(reader: Reader, name: str) -> tuple[TerminalAgent, Path] | None:
    """Its adapter and its home, if it is one of this machine."""
    adapter, local = adapter_of(reader, name), reader.local(name)
    return (adapter, local.folder) if local and isinstance(adapter, TerminalAgent) else None


def _in_run(chat: Chat, run: Run, session: str = "") -> Chat:
    return replace(chat, channel=CONSOLE if run.is_attended else HEADLESS, session=session or run.session)


def start(home: Home, chat: Chat, read_event: Callable[[], bytes] | None, budget: int, most_bytes: int | None) -> Reply:
    """The briefing. Without `read_event`, the chat's channel is taken as it is given."""
    from onemind_daemon.tools.briefing import brief
    from onemind_daemon.tools.prompt_recall import Listener

    with reader_for(home) as reader:
        event = HookEvent()
        if coder := _coding_agent(reader, chat.agent):
            most_bytes = most_bytes or coder[0].hook_bytes
        if coder and read_event:
            event = _event_in(read_event())
            if event.agent_id or not (run := coder[0].run_of(coder[1], event)):
                return {}
            chat = _in_run(chat, run, event.session_id)
        chat = working_in(reader, chat, absolute(event.cwd))
        arrive(reader, chat, is_start=True)
        with bridge_for(reader) as bridge:
            text = brief(bridge, chat, budget, most_bytes=most_bytes)
            bridge.note_briefed(chat.agent)
        Listener(reader, chat).note_briefing(text, is_first=True)
    first_steps.note_call(home, lambda caller: caller.name == chat.agent)
    return _reply("SessionStart", text)


def answer(home: Home, agent: str, given: bytes, say: Callable[[Reply], None]) -> None:
    """To a prompt, or to the end of a turn. A failure to record does not keep the reply from going out."""
    event = _event_in(given)
    with reader_for(home) as reader:
        coder = _coding_agent(reader, agent := reader.manifest.name_of(agent))
        if not coder or event.agent_id or not (run := coder[0].run_of(coder[1], event)):
            say({})
            return
        chat = working_in(reader, _in_run(Chat(agent), run, event.session_id), absolute(event.cwd))
    adapter, kind = coder[0], event.hook_event_name
    if kind == adapter.prompt_event:
        words = adapter.words_in(event, run)
        recording = partial(_record_prompt, home, chat, words, time.time())
        with contextlib.nullcontext() if run.is_off_the_record else meanwhile(recording):
            say(_reply(kind, "" if is_notice(words) else _recalled(home, chat, words)))
        return
    say({})
    if kind == adapter.answer_event and not run.is_off_the_record:
        with reader_for(home) as reader, bridge_for(reader) as bridge:
            Turns(bridge, chat).end(adapter.answer_in(event), [each.prompt for each in event.session_crons])


def _record_prompt(home: Home, chat: Chat, words: str, when: float, has_the_bridge: Callable[[], object]) -> None:
    """At once, since it may never be answered. Masking it takes about as long as the recall."""
    with reader_for(home) as reader, bridge_for(reader) as bridge:
        has_the_bridge()
        Turns(bridge, chat).begin(words, when)


def _recalled(home: Home, chat: Chat, words: str) -> str:
    from onemind_daemon.tools.prompt_recall import Listener

    with reader_for(home) as reader:
        arrive(reader, chat, is_start=False)
        return Listener(reader, chat).recall_for(words)


def place_in_run(caller: "Caller", call: Mapping[str, object]) -> None:
    """Before each call of the MCP server, which may serve several runs. `call` is the request's `_meta`."""
    with reader_for(caller.home) as reader:
        if coder := _coding_agent(reader, caller.agent):
            run = coder[0].run_behind(coder[1], call)
            caller.chat, caller.directory = _in_run(caller.chat, run), absolute(run.directory)

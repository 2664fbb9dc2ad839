"""Tells a person's words from all else that Hermes gives its model as the user's. For the plugin and the adapter."""

import re
from enum import Enum, auto
from typing import NamedTuple

UNATTENDED = ("subagent", "cron", "curator", "kanban", "tool", "webhook", "msgraph_webhook", "a2a")
"""The sources of sessions that no person speaks in."""


class Speaker(Enum):
    PERSON = auto()
    NOTICE = auto()
    """Such as that a subagent has finished. The answer to it goes on with what was asked before."""
    ERRAND = auto()
    """From a timer or another agent. The answer to it is no part of the conversation either."""


class Speech(NamedTuple):
    speaker: Speaker
    words: str = ""


_TYPED_KINDS = ("", "steer", "skill_invocation")
_NAME = r"(?:\[[^]\n]{1,100}\] )?"
"""A chat that several people share has the speaker's name before each message."""
_ERRAND = re.compile(
    _NAME + r"(\[(Heartbeat — |/loop wakeup|Continuing toward this kanban|IMPORTANT: You are running as a scheduled)"
    r"|Message from 🤖 |work kanban task \S+\Z)"
)
_NOTICE = re.compile(
    _NAME + r"(\[(System( note)?: |SYSTEM: |IMPORTANT: |ASYNC DELEGATION|(PRIOR )?CONTEXT [A-Z—]|Cron delivery: "
    r"|Background process |Continuing toward your|Your active task list|Session was just handed off)"
    r"|You've reached the maximum number of tool-calling|Continue from the compressed conversation context)"
)
_BEFORE = re.compile(
    r"""\s*(?:
    \[The\ user\ (?:sent|attached)\ an\ image.*?vision_analyze[^]]*\]
    |\[(?:The\ user\ sent\ |User\ (?:sent|attached)\ |Triggering\ message\ id|Note:\ model\ was\ just).*?\](?=\n|\Z)
    |\[(?:System\ note:|Replying\ to|USER\ INITIATED\ SKILLS\ RELOAD).*?\]\n\n(?=\S)
    |\[Voice\ input[^]]*\]
    |\[(?:Recent\ channel\ messages|Thread\ context|Context\ around).*\n\[New\ message\]\n
    |\[OUT-OF-BAND\ USER\ MESSAGE[^]]*\]
    )\s*""",
    re.DOTALL | re.VERBOSE,
)
_AFTER = re.compile(
    r"\n\n--- (Attached Context|Context Warnings) ---\n.*|\n\[/OUT-OF-BAND USER MESSAGE\]"
    r"|^\[(screenshot|Image attached[^\n]*)\]$\n?",
    re.DOTALL | re.MULTILINE,
)
_INVOKED = re.compile(_NAME + r'\[IMPORTANT: The user has invoked the "(.*?)" ((?:stacked )?skill bundle)?')
_SKILL_INSTRUCTION = re.compile(
    r".*\n[^\n]* alongside the skill invocation: (.*?)(?:\n\n\[Runtime note:|\Z)", re.DOTALL
)
_BUNDLE_INSTRUCTION = re.compile(r"(?:(?!\[Loaded as part).)*?\nUser instruction: (.*?)\n\n\[Loaded as part", re.DOTALL)
_AUTO_LOADED = re.compile(_NAME + r'\[IMPORTANT: The ".*" skill is auto-loaded')
_SKILL_END = re.compile(r".*\n(?:\[Skill (?:directory|config|setup note)|Load any of these with).*?\n\n", re.DOTALL)
_LEARN = re.compile(r"\[/learn\] .*?\nTHE REQUEST:\n(.*?)\n\nThe request is open-ended", re.DOTALL)


def heard(text: str, display_kind: str = "") -> Speech:
    """Releases after 0.19.0 give a `display_kind` to most of what nobody typed."""
    while note := _BEFORE.match(text):
        text = text[note.end() :]
    typed = _without_skill(text)
    if _ERRAND.match(typed):
        return Speech(Speaker.ERRAND)
    if _NOTICE.match(typed):
        return Speech(Speaker.NOTICE)
    if display_kind not in _TYPED_KINDS:
        return Speech(Speaker.ERRAND if display_kind == "hidden" else Speaker.NOTICE)
    return Speech(Speaker.PERSON, _AFTER.sub("", typed).strip())


def _without_skill(text: str) -> str:
    """Hermes replaces `/plan my week` with the whole skill, and puts `my week` somewhere inside."""
    if invoked := _INVOKED.match(text):
        command = invoked[1] if invoked[1].startswith("/") else "/" + re.sub("[ _]+", "-", invoked[1].lower())
        instruction = (_BUNDLE_INSTRUCTION if invoked[2] else _SKILL_INSTRUCTION).match(text)
        return f"{command} {instruction[1]}" if instruction else command
    if _AUTO_LOADED.match(text):
        return text[skill.end() :] if (skill := _SKILL_END.match(text)) else text.rpartition("\n\n")[2]
    return f"/learn {request[1]}" if (request := _LEARN.match(text)) else text

"""Hermes's conversations, from state.db.

A query names the columns that are needed. Any other is used if this release has it.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from onemind_daemon.adapters.activity import Activity, Message, Row, Select, without_briefing
from onemind_daemon.plugins.client import words_in
from onemind_daemon.plugins.hermes_speech import UNATTENDED, Speaker, Speech, heard

DATABASE = "state.db"

_NEW = """SELECT session_id, content, tool_calls, CAST(timestamp AS REAL) AS time, * FROM messages
          WHERE id > ? AND id <= ? AND role IN ('user', 'assistant') ORDER BY id"""
_EARLIER = "SELECT * FROM messages WHERE session_id = ? AND id < ? AND role = ? ORDER BY id DESC"
_EQUAL = "SELECT * FROM messages WHERE session_id IN (?, ?) AND id < ? AND content = ?"
_SESSION = "SELECT source, parent_session_id, started_at, ended_at, * FROM sessions WHERE id = ?"
_PARTS = "\0json:"
"""Before a message that is a list of parts, as one with an image is."""
_NO_ANSWER = re.compile(
    r"\[(PRIOR )?CONTEXT [A-Z—]|Operation interrupted[.: ]"
    r"|I apologize, but I encountered (an error while|repeated errors)|(\(empty\)|\[SILENT\]|NO_REPLY)\Z"
)


def read_activity(home: Path, cursor: int) -> Activity:
    activity, path = Activity(cursor), home / DATABASE
    if activity.is_there(path):
        activity.read(path, "SELECT max(id) AS newest FROM messages", _messages)
    return activity


def _messages(select: Select, after: int, newest: int) -> Iterator[Message]:
    record = _Record(select)
    for row in select(_NEW, after, newest):
        text, sessions = _words_of(row), record.conversation_of(row["session_id"])
        if text and sessions and record.is_part_of_the_talk(row):
            first, role = sessions[-1], "user" if row["role"] == "user" else "agent"
            chat, title, kind = (_latest(sessions, column) for column in ("chat_id", "title", "chat_type"))
            channel = _latest(sessions if chat else [first], "source")
            yield Message(row["time"] or 0, channel, chat, title, role, text, kind == "dm", str(first["id"]))


def _latest(sessions: list[Row], column: str) -> str:
    """A session that continues another is made without its chat."""
    return next((str(each[column]) for each in sessions if each.get(column)), "")


class _Record:
    def __init__(self, select: Select) -> None:
        self._select = select
        self._session = cache(lambda id: next(select(_SESSION, id), {}))

    def conversation_of(self, id: str) -> list[Row]:
        """The session, and the compressed ones that it continues. Empty if no person speaks there."""
        sessions: list[Row] = []
        while (session := self._session(id)) and session not in sessions:
            parent = self._session(id := session["parent_session_id"])
            if session["source"] in UNATTENDED or (parent and _is_delegated(session, parent)):
                return []
            sessions.append(session)
            if parent.get("end_reason") != "compression" or _has_mark(session, "_branched_from"):
                break
        return sessions

    def is_part_of_the_talk(self, row: Row) -> bool:
        was_undone = row.get("active") == 0 and not row.get("compacted")
        return not was_undone and not self._is_copy(row) and (row["role"] == "user" or self._answers_a_person(row))

    def _answers_a_person(self, row: Row) -> bool:
        speakers = (_speech_in(each).speaker for each in self._earlier(row, "user"))
        return next((each is Speaker.PERSON for each in speakers if each is not Speaker.NOTICE), True)

    def _is_copy(self, row: Row) -> bool:
        """Compressing and branching write the turns that they keep once more. After a new answer, a person repeats."""
        answers = (each for each in self._earlier(row, "assistant") if not each.get("compacted") and _words_of(each))
        return self._has_original(row) and all(map(self._has_original, answers))

    def _has_original(self, row: Row) -> bool:
        session = self._session(row["session_id"])
        parent = self._session(session["parent_session_id"])
        has_copies = parent.get("end_reason") in ("compression", "branched") or _has_mark(session, "_branched_from")
        equals = self._select(
            _EQUAL, session["id"], parent.get("id") if has_copies else None, row["id"], row["content"]
        )
        return any(each.get("compacted") or each["session_id"] != session["id"] for each in equals)

    def _earlier(self, row: Row, role: str) -> Iterator[Row]:
        yield from self._select(_EARLIER, row["session_id"], row["id"], role)


def _is_delegated(session: Row, parent: Row) -> bool:
    """A subagent may carry its parent's channel. It begins while its parent goes on."""
    if _has_mark(session, "_delegate_from"):
        return True
    follows_it = parent["ended_at"] is not None and parent["ended_at"] <= session["started_at"]
    return not (follows_it or _has_mark(session, "_branched_from") or _has_mark(session, "_reset_from"))


def _has_mark(session: Row, mark: str) -> bool:
    return f'"{mark}"' in str(session.get("model_config"))


def _words_of(row: Row) -> str:
    if row["role"] == "user":
        return _speech_in(row).words
    is_narration = row["tool_calls"] not in (None, "", "[]") or row.get("finish_reason") in ("tool_calls", "incomplete")
    return "" if is_narration or row.get("display_kind") or _NO_ANSWER.match(text := _text_of(row)) else text


def _speech_in(row: Row) -> Speech:
    return heard(without_briefing(_text_of(row)), row.get("display_kind") or "")


def _text_of(row: Row) -> str:
    if not (text := str(row["content"] or "")).startswith(_PARTS):
        return text.strip()
    with suppress(ValueError, RecursionError):
        parts = json.loads(text.removeprefix(_PARTS))
        return words_in(parts if isinstance(parts, list) else [parts]).strip()
    return ""

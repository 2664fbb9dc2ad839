"""QwenPaw's conversations: history.db has the messages, and chats.json says on which channel each was."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

import msgspec
from msgspec import Struct

from onemind_daemon.adapters.activity import BACKLOG, Activity, Message, Row, Select, without_briefing
from onemind_daemon.adapters.audience import SETTINGS_FAULTS, settings_in
from onemind_daemon.plugins.client import words_in
from onemind_daemon.plugins.qwenpaw_speech import typed_in
from onemind_daemon.store.clock import seconds_of

CHATS, HISTORY = "chats.json", "history.db"
DIRECT = re.compile(
    r"(telegram|onebot):\d+|(discord:dm|slack:dm|qq:c2c|qq:dm|mattermost_dm|wechat|wecom|imessage):[^:]+"
)
"""chats.json does not say which chats are groups, but most channels name their sessions by kind."""

_NEW = """SELECT session_id, role, content, metadata, created_at, * FROM conversation_history
          WHERE seq > ? AND seq <= ? AND kind != 'tool_result' ORDER BY seq"""
_PROMPT = """SELECT * FROM conversation_history WHERE session_id = ? AND seq <= ?
             AND role = 'user' AND metadata LIKE '%external_user_query%' ORDER BY seq DESC LIMIT 1"""
_OWN_SESSION = "main"
"""Where its heartbeat and its mail monitor speak."""
_HEADLINE = re.compile(r"^[ \t]*(<!--)?[ \t]*[⟦〚].*([⟧〛][ \t]*(-->)?[ \t]*$|\Z)", re.MULTILINE)
"""The model's note for QwenPaw's index, which the user is not shown."""


class _Part(Struct):
    type: str = "text"
    text: str = ""


class _Chat(Struct):
    session_id: str
    channel: str
    name: str = ""
    source: str = "chat"
    updated_at: str | None = None
    last_finished_at: str | None = None


class _Chats(Struct):
    chats: list[_Chat] = []


def read_activity(workspace: Path, cursor: int, unfinished: Sequence[int]) -> Activity:
    activity, history = Activity(cursor, unfinished=list(unfinished)), workspace / HISTORY
    try:
        chats = msgspec.json.decode((workspace / CHATS).read_bytes(), type=_Chats).chats
    except FileNotFoundError:
        activity.is_there(workspace / CHATS)
        return activity
    except (OSError, ValueError) as error:
        from onemind_daemon.store.failures import cause_of

        activity.report(workspace / CHATS, f"cannot be read ({cause_of(error)})", "Start QwenPaw, or upgrade OneMind.")
        return activity
    # Where two channels use one session id, the chat that was active last is the likelier one.
    by_session = {chat.session_id: chat for chat in sorted(chats, key=_last_active)}
    talks = {id: chat for id, chat in by_session.items() if chat.source == "chat" and id != _OWN_SESSION}
    if activity.is_there(history):
        messages_in = partial(_messages, activity, talks, _prompts_of_jobs(workspace))
        activity.read(history, "SELECT max(seq) AS newest FROM conversation_history", messages_in)
    elif not cursor:  # QwenPaw 1 keeps no history.db, which leaves titles and times
        finished = [chat for chat in talks.values() if chat.last_finished_at][-BACKLOG:]
        activity.messages = [_message(chat, chat.last_finished_at, "user", "") for chat in finished]
    return activity


def _messages(
    activity: Activity, chats: dict[str, _Chat], scheduled: set[str], select: Select, after: int, newest: int
) -> Iterator[Message]:
    """A whole reply is one row, which grows in place with each tool call."""
    earlier = [row for at in activity.unfinished if at <= after for row in select(_NEW, at - 1, at)]
    unfinished = []
    for row in chain(earlier, select(_NEW, after, newest)):
        if not (chat := chats.get(row["session_id"])) or not row["created_at"]:
            continue
        prompt = next(select(_PROMPT, row["session_id"], row["seq"]), None)
        typed = typed_in(without_briefing(_text_of(_parts_of(prompt)))) if prompt else ""
        if typed is None or typed in scheduled:
            continue
        if row["kind"] != "model_turn":
            if prompt and prompt["seq"] == row["seq"] and typed:
                yield _message(chat, row["created_at"], "user", typed)
        elif answer := _answer_in(_parts_of(row)):
            yield _message(chat, row["created_at"], "agent", answer)
        else:
            unfinished.append(row["seq"])
    activity.unfinished = unfinished[-BACKLOG:]  # an interrupted one never ends


def _message(chat: _Chat, time: str | None, role: str, text: str) -> Message:
    return Message(seconds_of(time), chat.channel, chat.session_id, chat.name, role, text, session=chat.session_id)


def _parts_of(row: Row) -> list[_Part]:
    """Its `content` runs all the text together, and adds the paths of images."""
    try:
        return msgspec.json.decode(row.get("blocks") or "", type=list[_Part])
    except (ValueError, TypeError):
        return [_Part(text=str(row["content"] or ""))]


def _text_of(parts: Iterable[_Part]) -> str:
    return "\n".join(part.text for part in parts if part.type == "text").strip()


def _answer_in(parts: list[_Part]) -> str:
    """What it says after its last tool call."""
    calls = [at for at, part in enumerate(parts) if part.type == "tool_call"]
    return _HEADLINE.sub("", _text_of(parts[max(calls, default=-1) + 1 :])).strip()


def _prompts_of_jobs(workspace: Path) -> set[str]:
    """A job may run in the user's own session, where nothing else tells it from them."""
    prompts = set()
    with suppress(*SETTINGS_FAULTS):
        for job in settings_in(workspace / "jobs.json").get("jobs", ()):
            with suppress(*SETTINGS_FAULTS):
                if job["runtime"]["share_session"]:
                    given = job["request"]["input"]
                    prompts.add(words_in(given if isinstance(given, str) else given[-1]["content"]).strip())
    return prompts - {""}


def _last_active(chat: _Chat) -> float:
    return seconds_of(chat.last_finished_at or chat.updated_at)

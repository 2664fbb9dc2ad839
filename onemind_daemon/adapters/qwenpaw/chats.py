"""QwenPaw's conversations: history.db has the messages, and chats.json says on which channel each was."""

import re
from pathlib import Path

import msgspec
from msgspec import Struct

from onemind_daemon.adapters.activity import BACKLOG, Activity, Message, Queries
from onemind_daemon.store.clock import seconds_of

CHATS, HISTORY = "chats.json", "history.db"
DIRECT = re.compile(
    r"(telegram|onebot):\d+|(discord:dm|slack:dm|qq:c2c|qq:dm|mattermost_dm|wechat|wecom|imessage):[^:]+"
)
"""chats.json does not say which chats are groups, but most channels name their sessions by kind."""

_MESSAGES = """SELECT session_id, role, substr(content, 1, 4000), created_at FROM conversation_history
               WHERE seq > ? AND seq <= ? AND trim(content) != ''
               AND (kind = 'model_turn' OR (role = 'user' AND metadata LIKE '%external_user_query%')) ORDER BY seq"""
_QUERIES = Queries(
    "SELECT 1 FROM pragma_user_version WHERE user_version > 1", "SELECT max(seq) FROM conversation_history", _MESSAGES
)


class _Chat(Struct):
    session_id: str
    channel: str
    name: str = ""
    source: str = "chat"
    updated_at: str | None = None
    last_finished_at: str | None = None


class _Chats(Struct):
    chats: list[_Chat] = []


def read_activity(workspace: Path, cursor: int) -> Activity:
    activity, history = Activity(cursor), workspace / HISTORY
    try:
        chats = msgspec.json.decode((workspace / CHATS).read_bytes(), type=_Chats).chats
    except FileNotFoundError:
        activity.is_there(workspace / CHATS)
        return activity
    except (OSError, ValueError) as error:
        activity.report(workspace / CHATS, f"cannot be read ({error})", "Start QwenPaw, or upgrade OneMind.")
        return activity
    # Where two channels use one session id, the chat that was active last is the likelier one.
    by_session = {chat.session_id: chat for chat in sorted(chats, key=_last_active)}
    rows = []
    if activity.is_there(history):
        rows = activity.new_rows(history, _QUERIES)
    elif not cursor:  # QwenPaw 1 keeps no history.db, which leaves titles and times
        rows = [(chat.session_id, "user", "", chat.last_finished_at) for chat in by_session.values()][-BACKLOG:]
    activity.messages = [
        Message(seconds_of(time), chat.channel, session, chat.name, "user" if role == "user" else "agent", str(text))
        for session, role, text, time in rows
        if (chat := by_session.get(session)) and chat.source == "chat" and time
    ]
    return activity


def _last_active(chat: _Chat) -> float:
    return seconds_of(chat.last_finished_at or chat.updated_at)

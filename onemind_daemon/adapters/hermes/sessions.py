"""Hermes's conversations, from state.db."""

from pathlib import Path

from onemind_daemon.adapters.activity import Activity, Message, Queries

DATABASE = "state.db"
_ROLES = {"user": "user", "assistant": "agent"}

# A session also has a parent when it continues one that was compressed, and then that one has ended.
# Compaction inserts a summary, and the turns that it keeps once more.
_MESSAGES = """SELECT CAST(m.timestamp AS REAL), s.source, s.chat_id, s.title, m.role, substr(m.content, 1, 4000),
               s.chat_type = 'dm'
               FROM messages m JOIN sessions s ON s.id = m.session_id
               LEFT JOIN sessions parent ON parent.id = s.parent_session_id
               WHERE m.id > ? AND m.id <= ? AND m.role IN ('user', 'assistant') AND trim(m.content) != ''
               AND m.tool_calls IS NULL AND s.source NOT IN ('subagent', 'cron')
               AND (parent.id IS NULL OR parent.ended_at <= s.started_at)
               AND m.content NOT LIKE '[CONTEXT %' AND NOT EXISTS (
                   SELECT 1 FROM messages old
                   WHERE old.session_id = m.session_id AND old.compacted AND old.id < m.id AND old.content = m.content
               ) ORDER BY m.id"""
_QUERIES = Queries("SELECT 1 FROM schema_version WHERE version > 22", "SELECT max(id) FROM messages", _MESSAGES)


def read_activity(home: Path, cursor: int) -> Activity:
    activity, path = Activity(cursor), home / DATABASE
    rows = activity.new_rows(path, _QUERIES) if activity.is_there(path) else []
    activity.messages = [
        Message(time or 0, str(source), str(chat or ""), title or "", _ROLES[role], str(text), bool(is_direct))
        for time, source, chat, title, role, text, is_direct in rows
    ]
    return activity

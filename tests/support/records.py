"""The frameworks' records of their conversations, written as they write them."""

import contextlib
import json
import sqlite3
import time
from datetime import datetime

from tests.support.command import write


class HermesRecords:
    """The columns that are read. test_real_agents.py reads the real database."""

    def __init__(self, host=None, home=None):
        """In a host's Hermes, which it then adopts, or in any folder."""
        self.path = (home or host.user / ".hermes") / "state.db"
        self.path.parent.mkdir(exist_ok=True)
        self.run(
            """CREATE TABLE schema_version (version); INSERT INTO schema_version VALUES (22);
            CREATE TABLE sessions (id, source, chat_id, title, parent_session_id, started_at, ended_at, chat_type);
            CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_calls, timestamp, compacted);
            INSERT INTO sessions VALUES ('s', 'signal', '7', 'Bees', NULL, 1, NULL, 'dm'),
                ('c', 'signal', '', '', 's', 2, 3, NULL), ('g', 'signal', '8', 'Club', NULL, 1, NULL, 'group');"""
        )
        if host:
            host.run("agent", "discover", "--yes")

    def run(self, script):
        with contextlib.closing(sqlite3.connect(self.path)) as database:
            database.executescript(script)

    def say(self, text, session="s", role="user", **more):
        insert(self.path, "messages", session_id=session, role=role, content=text, timestamp=time.time(), **more)


class QwenPawRecords:
    def __init__(self, workspace):
        self.path = workspace / "history.db"
        chats = [{"session_id": session, "channel": "console", "name": "Bees"} for session in ("s", "t", "main")]
        write(workspace / "chats.json", json.dumps({"chats": chats}))
        columns = "seq INTEGER PRIMARY KEY, session_id, kind, role, content, blocks, metadata, created_at"
        self.run(f"CREATE TABLE conversation_history ({columns})")

    def run(self, statement, *values):
        with contextlib.closing(sqlite3.connect(self.path, isolation_level=None)) as database:
            database.execute(statement, values)

    def say(self, *parts, session="s", role="user", tag="external_user_query", kind=None):
        """A part is a text, or a block of another type."""
        row = {"session_id": session, "role": role, "kind": kind or ("context_msg" if role == "user" else "model_turn")}
        row |= {"metadata": json.dumps({"qwenpaw_tag": tag} if role == "user" and tag else {})}
        return insert(self.path, "conversation_history", **row, **_row_of(parts), created_at=datetime.now().isoformat())

    def extend(self, seq, *parts):
        self.run("UPDATE conversation_history SET content = ?, blocks = ? WHERE seq = ?", *_row_of(parts).values(), seq)


def _row_of(parts):
    blocks = [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]
    return {"content": "\n".join(part for part in parts if isinstance(part, str)), "blocks": json.dumps(blocks)}


def insert(path, table, **row):
    """Columns that the table lacks are added, as a later release would."""
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        for column in row.keys() - {each[1] for each in database.execute(f"PRAGMA table_info({table})")}:
            database.execute(f"ALTER TABLE {table} ADD {column}")
        statement = f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        return database.execute(statement, list(row.values())).lastrowid

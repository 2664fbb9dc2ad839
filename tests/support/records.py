"""The frameworks' records of their conversations, written as they write them."""

import contextlib
import sqlite3
import time


class HermesRecords:
    """The columns that are read. test_real_agents.py reads the real database."""

    def __init__(self, host):
        self.path = host.user / ".hermes/state.db"
        self.path.parent.mkdir()
        self.run(
            """CREATE TABLE schema_version (version); INSERT INTO schema_version VALUES (22);
            CREATE TABLE sessions (id, source, chat_id, title, parent_session_id, started_at, ended_at, chat_type);
            CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_calls, timestamp, compacted);
            INSERT INTO sessions VALUES ('s', 'signal', '7', 'Bees', NULL, 1, NULL, 'dm'),
                ('c', 'signal', '', '', 's', 2, 3, NULL), ('g', 'signal', '8', 'Club', NULL, 1, NULL, 'group');"""
        )
        host.run("agent", "discover", "--yes")

    def run(self, script):
        with contextlib.closing(sqlite3.connect(self.path)) as database:
            database.executescript(script)

    def say(self, text, session="s", role="user"):
        self.run(f"INSERT INTO messages VALUES (NULL, '{session}', '{role}', '{text}', NULL, {time.time()}, 0)")

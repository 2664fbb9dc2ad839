"""Reading a framework's own record of its conversations, without ever writing to it."""

import contextlib
import sqlite3
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onemind_daemon.errors import Problem

BACKLOG = 40
"""How many earlier messages are taken from a record that is read for the first time."""


@dataclass(frozen=True)
class Message:
    time: float
    channel: str
    chat: str
    title: str
    role: str
    """`user` or `agent`."""
    text: str
    is_direct: bool = False
    """The record shows that the chat is no group."""
    session: str = ""
    """The framework's id for the conversation, of which one chat may have many."""


@dataclass(frozen=True)
class Queries:
    is_newer: str
    """Gives a row if the schema is later than the one that these queries were written for."""
    last: str
    """Gives the highest position."""
    messages: str
    """Takes the positions after which, and up to which, to read."""


@dataclass
class Activity:
    cursor: int
    messages: list[Message] = field(default_factory=list)
    problem: Problem | None = None
    is_backlog: bool = True
    """The cursor was of no use, so some of the messages may have been read before."""

    def report(self, path: Path, fault: str, remedy: str) -> None:
        message = f"{path.name} {fault}, so the bridge may miss these conversations. Syncing carries on."
        self.problem = Problem(str(path), message, remedy)

    def new_rows(self, path: Path, queries: Queries) -> list[Any]:
        """A failure becomes the problem, and the cursor stays where it was."""
        try:
            with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=0.2)) as database:
                database.text_factory = lambda data: data.decode(errors="replace")
                if database.execute(queries.is_newer).fetchone():
                    self._report_newer(path)
                newest = database.execute(queries.last).fetchone()[0] or 0
                is_known = 0 < self.cursor <= newest  # otherwise the record is new to us, or was started afresh
                start = self.cursor if is_known else newest - 20 * BACKLOG
                rows = database.execute(queries.messages, (start, newest)).fetchall()
        except sqlite3.Error as error:
            self._report_failure(path, error)
            return []
        self.cursor, self.is_backlog = newest, not is_known
        return rows if is_known else rows[-BACKLOG:]

    def _report_newer(self, path: Path) -> None:
        remedy = "Upgrade OneMind, or add this agent to `exclude_agents` under `bridge` in manifest.json."
        self.report(path, "has a newer schema than this OneMind knows", remedy)

    def _report_failure(self, path: Path, error: sqlite3.Error) -> None:
        if "locked" in str(error):
            self.report(path, "is locked", "If that lasts, restart the framework.")
        elif "no such" in str(error):
            self._report_newer(path)
        else:
            self.report(path, f"cannot be read ({error})", "Start the framework, which repairs or recreates it.")

    def is_there(self, path: Path) -> bool:
        """An agent that has never chatted has no record yet, which is no problem."""
        if not path.exists() and self.cursor:
            self.report(path, "is missing", "Start a conversation with that agent, which recreates it.")
        return path.exists()

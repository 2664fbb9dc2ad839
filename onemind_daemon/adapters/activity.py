"""Reading a framework's own record of its conversations, without ever writing to it."""

import contextlib
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from onemind_daemon.errors import Problem

BACKLOG = 40
"""How many earlier messages are taken from a record that is read for the first time."""
_BRIEFING = re.compile(r"^# OneMind\b.*\n\(End of [^\n]*\)$", re.DOTALL | re.MULTILINE)

Row = dict[str, Any]
Select = Callable[..., Iterator[Row]]
"""Takes a query and its values."""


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


def without_briefing(text: str) -> str:
    """A framework may keep what our plugin added as part of the user's message."""
    return _BRIEFING.sub("", text).strip()


@dataclass
class Activity:
    cursor: int
    messages: list[Message] = field(default_factory=list)
    problem: Problem | None = None
    is_backlog: bool = True
    """The cursor was of no use, so some of the messages may have been read before."""
    unfinished: list[int] = field(default_factory=list)
    """Positions before the cursor at which an answer is still being written. They are read again next time."""

    def report(self, path: Path, fault: str, remedy: str) -> None:
        message = f"{path.name} {fault}, so the bridge may miss these conversations. Syncing carries on."
        self.problem = Problem(str(path), message, remedy)

    def read(self, path: Path, last: str, messages_in: Callable[[Select, int, int], Iterable[Message]]) -> None:
        """`last` selects the `newest` position. `messages_in` takes those after which, and up to which, to read.

        Any schema will do that has the columns which they ask for. After a failure the cursor stays where it was.
        """
        try:
            with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, timeout=0.2)) as database:
                database.text_factory, database.row_factory = lambda data: data.decode(errors="replace"), sqlite3.Row
                newest = database.execute(last).fetchone()["newest"] or 0
                is_known = 0 < self.cursor <= newest  # otherwise the record is new to us, or was started afresh
                start = self.cursor if is_known else newest - 20 * BACKLOG
                messages = list(
                    messages_in(lambda sql, *values: map(dict, database.execute(sql, values)), start, newest)
                )
        except sqlite3.Error as error:
            self._report_failure(path, error)
        else:
            self.cursor, self.is_backlog = newest, not is_known
            self.messages = messages if is_known else messages[-BACKLOG:]

    def _report_failure(self, path: Path, error: sqlite3.Error) -> None:
        if "locked" in str(error):
            self.report(path, "is locked", "If that lasts, restart the framework.")
        elif "no such" in str(error):
            remedy = "Upgrade OneMind, or add this agent to `exclude_agents` under `bridge` in manifest.json."
            self.report(path, f"has a schema that this OneMind cannot read ({error})", remedy)
        else:
            from onemind_daemon.store.failures import cause_of

            remedy = "Start the framework, which repairs or recreates it."
            self.report(path, f"cannot be read ({cause_of(error)})", remedy)

    def is_there(self, path: Path) -> bool:
        """An agent that has never chatted has no record yet, which is no problem."""
        if not path.exists() and self.cursor:
            self.report(path, "is missing", "Start a conversation with that agent, which recreates it.")
        return path.exists()

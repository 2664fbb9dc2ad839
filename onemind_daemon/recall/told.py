"""What each conversation has been given, so that it is not given that again. Only digests are kept."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from onemind_daemon.merge.records import short_id
from onemind_daemon.recall.index import Index

REMEMBERED_S = 12 * 3600
"""After that, a framework may have shortened the conversation."""


@dataclass(frozen=True)
class Told:
    index: Index
    reader: str
    session: str
    """Without one, it counts for all of that reader's conversations."""

    def has(self, line: str) -> bool:
        statement = "SELECT 1 FROM told WHERE reader = ? AND session IN (?, '') AND line = ? AND time > ?"
        values = self.reader, self.session, short_id(line), time.time() - REMEMBERED_S
        return bool(self.index.sql.execute(statement, values).fetchone())

    def add(self, lines: Iterable[str], afresh: bool = False) -> None:
        sql, now = self.index.sql, time.time()
        with self.index.writing():
            sql.execute("DELETE FROM told WHERE time < ?", (now - REMEMBERED_S,))
            if afresh:
                sql.execute("DELETE FROM told WHERE reader = ? AND ? IN (session, '')", (self.reader, self.session))
            rows = ((self.reader, self.session, short_id(line), now) for line in lines)
            sql.executemany("INSERT OR REPLACE INTO told VALUES (?, ?, ?, ?)", rows)

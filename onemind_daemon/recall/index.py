"""The index: the passages of all notes and conversations on this machine. It can be deleted at any time."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from onemind_daemon.search.database import Damaged, open_index
from onemind_daemon.store.home import Home
from onemind_daemon.store.search_index import RECALL

Value = TypeVar("Value")

_SCHEMA = """
CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
INSERT OR IGNORE INTO facts VALUES ('name', json_quote(hex(randomblob(8))));
CREATE TABLE IF NOT EXISTS notes (path TEXT PRIMARY KEY, stamp TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT NOT NULL, place INTEGER NOT NULL, line INTEGER NOT NULL,
    heading TEXT NOT NULL, text TEXT NOT NULL, agent TEXT NOT NULL, machine TEXT NOT NULL, time REAL NOT NULL,
    is_persona INTEGER NOT NULL, terms TEXT NOT NULL, context TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS places ON passages (source, place);
CREATE INDEX IF NOT EXISTS times ON passages (time);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(
    terms, context, content = passages, content_rowid = id, tokenize = ascii
);
CREATE VIRTUAL TABLE IF NOT EXISTS words_terms USING fts5vocab(words, row);
CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS told (
    reader TEXT, session TEXT, line TEXT, time REAL, PRIMARY KEY (reader, session, line)
) WITHOUT ROWID;
"""
CONVERSATION = ":"
"""With this begins the `source` of what was said. No path does."""
_SIZE = "passages and their terms"
_ROWS_AT_ONCE = 500


class Entry(NamedTuple):
    source: str
    """A note's path, or the name of a conversation."""
    place: int
    """Neighbours have consecutive ones."""
    line: int
    """In a conversation, the event's position in the bridge."""
    heading: str
    text: str
    agent: str
    machine: str
    time: float
    is_persona: bool = False


_FIELDS, _MARKS = ", ".join(Entry._fields), ", ".join("?" * len(Entry._fields))


class OutOfTime(Exception):
    """What was indexed until then is kept."""


class Index:
    def __init__(self, home: Home, patience_s: float = 60, in_memory: bool = False) -> None:
        """It waits that long for another process, and goes on indexing for that long."""
        self.sql = open_index(Path(":memory:") if in_memory else home.root / RECALL, _SCHEMA, patience_s)
        self.patience_s, self._deadline = patience_s, time.monotonic() + patience_s
        self._size = 0, 0

    def close(self) -> None:
        self.sql.close()

    def fact(self, key: str, shape: type[Value], default: Value) -> Value:
        row = self.sql.execute("SELECT value FROM facts WHERE key = ?", (key,)).fetchone()
        try:
            return msgspec.json.decode(row[0], type=shape) if row else default
        except msgspec.DecodeError as error:
            raise Damaged(error) from None

    def note(self, key: str, value: object) -> None:
        self.sql.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", (key, msgspec.json.encode(value)))

    @property
    def name(self) -> str:
        """Tells this index from one that was made in its place."""
        return self.fact("name", str, "")

    @property
    def size(self) -> tuple[int, int]:
        """How many passages there are, and how many terms they have in all."""
        return self.fact(_SIZE, tuple[int, int], (0, 0))

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, which ends early if the time is up."""
        with self.sql:
            self.sql.execute("BEGIN IMMEDIATE")
            self._size = self.size
            with contextlib.suppress(OutOfTime):
                yield
            self.note(_SIZE, self._size)

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    def require_time(self) -> None:
        if self.is_out_of_time:
            raise OutOfTime

    def replace(self, source: str, entries: list[Entry], context: str) -> None:
        """A passage that is there already keeps its terms and its vector, so work follows the change."""
        known: dict[tuple[str, str], list[tuple[int, Entry]]] = defaultdict(list)
        for id, *fields in self.sql.execute(f"SELECT id, {_FIELDS} FROM passages WHERE source = ?", (source,)):
            old = Entry(*fields)
            known[old.heading, old.text].append((id, old))
        new = []
        for entry in reversed(entries):
            if not (same := known.get((entry.heading, entry.text))):
                new.append(entry)
            elif (match := same.pop())[1] != entry:
                self.sql.execute(f"UPDATE passages SET ({_FIELDS}) = ({_MARKS}) WHERE id = ?", (*entry, match[0]))
        gone = [id for same in known.values() for id, _ in same]
        for start in range(0, len(gone), _ROWS_AT_ONCE):
            if start:
                self.require_time()
            self.remove(gone[start : start + _ROWS_AT_ONCE])
        self.add(new[::-1], context)

    def add(self, entries: list[Entry], context: str = "") -> None:
        """`context` has words that lead to all of them, such as those of their file's name."""
        from onemind_daemon.recall.terms import terms_of_note

        above = {each: " ".join(terms_of_note(f"{context} {each}")) for each in {entry.heading for entry in entries}}
        for number, entry in enumerate(entries, 1):
            if not number % _ROWS_AT_ONCE:
                self.require_time()
            words = " ".join(terms_of_note(entry.text)), above[entry.heading]
            id = self.sql.execute(f"INSERT INTO passages VALUES (NULL, {_MARKS}, ?, ?)", (*entry, *words)).lastrowid
            self.sql.execute("INSERT INTO words (rowid, terms, context) VALUES (?, ?, ?)", (id, *words))
            self._count(1, words[0])

    def remove(self, ids: list[int]) -> None:
        for id in ids:
            words = self.sql.execute("SELECT terms, context FROM passages WHERE id = ?", (id,)).fetchone()
            self.sql.execute(
                "INSERT INTO words (words, rowid, terms, context) VALUES ('delete', ?, ?, ?)", (id, *words)
            )
            self.sql.execute("DELETE FROM passages WHERE id = ?", (id,))
            self.sql.execute("DELETE FROM vectors WHERE id = ?", (id,))
            self._count(-1, words[0])

    def _count(self, sign: int, terms: str) -> None:
        self._size = self._size[0] + sign, self._size[1] + sign * (terms.count(" ") + 1)

    def compact(self) -> None:
        """Until then, the terms of a passage that was removed are still in the file."""
        with self.writing():
            self.sql.execute("INSERT INTO words (words) VALUES ('optimize')")
        self.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")

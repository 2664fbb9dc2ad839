"""The local database: a cache of the journal, the outbox, and what each replica held when last seen."""

import sqlite3
import time
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from onemind_daemon.disk.writing import flush
from onemind_daemon.store.manifest import NewerFormat

Value = TypeVar("Value")

_VERSION = 1
_FACTS = "CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;"
_SCHEMA = """
-- segment: ours that holds the record; '' if it is another machine's to keep; NULL while in the outbox
CREATE TABLE IF NOT EXISTS records (id TEXT UNIQUE NOT NULL, path TEXT NOT NULL, line BLOB NOT NULL, segment TEXT);
CREATE INDEX IF NOT EXISTS records_by_path ON records (path);
CREATE INDEX IF NOT EXISTS records_by_segment ON records (segment);
-- tier: how often ours was packed; -1 if it must be written anew; NULL for those that we only read
CREATE TABLE IF NOT EXISTS segments (
    name TEXT PRIMARY KEY, signature TEXT NOT NULL, digest TEXT NOT NULL, tier INTEGER
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS files (
    path TEXT PRIMARY KEY, folded TEXT, present INTEGER NOT NULL DEFAULT 0, settled INTEGER NOT NULL DEFAULT 0,
    conflicts BLOB
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS files_by_folded_name ON files (folded);
CREATE INDEX IF NOT EXISTS files_unsettled ON files (path) WHERE NOT settled;
CREATE INDEX IF NOT EXISTS files_in_conflict ON files (path) WHERE conflicts NOT NULL;
-- every folder inside a shared one that has ever held a file
CREATE TABLE IF NOT EXISTS folders (folded TEXT, path TEXT, PRIMARY KEY (folded, path)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS replicas (
    location TEXT PRIMARY KEY, path TEXT NOT NULL, signature BLOB, state BLOB NOT NULL
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS replicas_by_path ON replicas (path);
"""


class Database:
    def __init__(self, path: Path, schema: str = _SCHEMA) -> None:
        self.path, self._schema = path, schema
        self.rehearsing = False
        """In a dry run nothing is committed."""
        try:
            self._connection = self._connect()
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            set_aside(path)
            self._connection = self._connect()
        self._seen_version = self._data_version()
        self._inode = path.stat().st_ino
        self._flushed = -1

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.path, timeout=30)
        try:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > _VERSION:
                raise NewerFormat(str(self.path), version)
            if version < _VERSION:
                connection.execute("PRAGMA journal_mode = WAL")
                connection.executescript(
                    f"BEGIN IMMEDIATE; {_FACTS} {self._schema} PRAGMA user_version = {_VERSION}; COMMIT;"
                )
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA secure_delete = ON")
        except BaseException:
            connection.close()
            raise
        return connection

    def execute(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(statement, values)

    def column(self, statement: str, *values: object) -> list[Any]:
        return [row[0] for row in self.execute(statement, *values)]

    def fact(self, key: str, shape: type[Value], default: Value) -> Value:
        found = self.column("SELECT value FROM facts WHERE key = ?", key)
        return msgspec.json.decode(found[0], type=shape) if found else default

    def note(self, key: str, value: object) -> None:
        encoded = msgspec.json.encode(value, order="deterministic")
        if self.column("SELECT value FROM facts WHERE key = ?", key) != [encoded]:
            self.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", key, encoded)

    def commit(self, durable: bool = False) -> None:
        """A durable commit survives a power cut, along with all before it."""
        if self.rehearsing:
            return
        self._connection.commit()
        if durable and self._flushed != self._connection.total_changes:
            flush(self.path.with_name(f"{self.path.name}-wal"))
            self._flushed = self._connection.total_changes

    def empty_log(self) -> None:
        self.commit(durable=True)
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def was_replaced(self) -> bool:
        return not self.path.exists() or self.path.stat().st_ino != self._inode

    def rollback(self) -> None:
        self._connection.rollback()

    def close(self) -> None:
        self._connection.close()

    def changed_elsewhere(self) -> bool:
        """Whether another process has committed since the last call."""
        before, self._seen_version = self._seen_version, self._data_version()
        return before != self._seen_version

    def _data_version(self) -> int:
        return int(self.column("PRAGMA data_version")[0])


def is_corruption(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(path: Path) -> None:
    """The database is rebuilt from the store, but the old one is kept: its outbox may never have been published."""
    for suffix in ("", "-wal", "-shm"):
        part = path.with_name(path.name + suffix)
        if part.exists():
            part.replace(path.with_name(f"earlier-{int(time.time())}-{part.name}"))


def below(folder: str) -> tuple[str, str]:
    """The bounds between which all paths inside a folder sort."""
    return f"{folder}/", f"{folder}0"

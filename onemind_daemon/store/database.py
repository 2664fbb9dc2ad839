"""The local database: a cache of the journal, the outbox, and what each replica held when last seen."""

import contextlib
import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import msgspec

from onemind_daemon.disk import own_files
from onemind_daemon.errors import NewerFormat

Value = TypeVar("Value")

_FACTS = "CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;"
_TABLES = """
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
# Format 1 did not record the manifest's comments, so it is read once more. All files get a look under the new rules.
_TO_FORMAT_2 = """
UPDATE replicas SET state = CAST(json_set(CAST(state AS TEXT), '$.digest', '?') AS BLOB) WHERE path = 'manifest.json';
DELETE FROM facts WHERE key = 'rules';
ALTER TABLE records ADD COLUMN time REAL;
UPDATE records SET time = coalesce(json_extract(CAST(line AS TEXT), '$.time'), 0);
CREATE INDEX records_by_time ON records (time, path);
CREATE TABLE checkpoints (path TEXT PRIMARY KEY, seal TEXT NOT NULL, row INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE older (path TEXT, name INTEGER, clock INTEGER NOT NULL, PRIMARY KEY (path, name)) WITHOUT ROWID;
"""

Schema = tuple[str, ...]
"""The script that makes each version from the one before."""
STATE: Schema = (_TABLES, _TO_FORMAT_2)


class Database:
    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path, self._connection = path, connection
        self.inode = _inode_of(path)
        self._seen_version = self._data_version()
        self._flushed = -1

    @classmethod
    def open(cls, path: Path, schema: Schema = STATE) -> "Database":
        """Makes or upgrades it, in one transaction. A damaged one is set aside."""
        try:
            return cls(path, _upgraded(sqlite3.connect(path, timeout=30), path, schema))
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
        set_aside(path)
        return cls(path, _upgraded(sqlite3.connect(path, timeout=30), path, schema))

    @classmethod
    def for_reading(cls, path: Path, schema: Schema = STATE) -> "Database":
        """As it is, without any change to the disk. One that is missing or damaged reads as empty."""
        return cls(path, _connect_to_read(path, schema))

    @classmethod
    def copy_in_memory(cls, path: Path, schema: Schema = STATE) -> "Database":
        """For a dry run: what is written to it goes nowhere."""
        with contextlib.closing(_connect_to_read(path, schema)) as original:
            original.backup(copy := sqlite3.connect(":memory:"))
        return _InMemory(path, _upgraded(copy, path, schema))

    def execute(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(statement, values)

    def execute_many(self, statement: str, rows: Iterable[tuple[object, ...]]) -> None:
        self._connection.executemany(statement, rows)

    def column(self, statement: str, *values: object) -> list[Any]:
        return [row[0] for row in self.execute(statement, *values)]

    def fact(self, key: str, shape: type[Value], default: Value) -> Value:
        found = self.column("SELECT value FROM facts WHERE key = ?", key)
        return msgspec.json.decode(found[0], type=shape) if found else default

    def note(self, key: str, value: object) -> None:
        encoded = msgspec.json.encode(value, order="deterministic")
        if self.column("SELECT value FROM facts WHERE key = ?", key) != [encoded]:
            self.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", key, encoded)

    def facts_below(self, folder: str, shape: type[Value]) -> list[Value]:
        """Those whose keys are paths in that folder."""
        found = self.column("SELECT value FROM facts WHERE key > ? AND key < ?", *below(folder))
        return [msgspec.json.decode(value, type=shape) for value in found]

    def has_fact(self, key: str) -> bool:
        return bool(self.column("SELECT 1 FROM facts WHERE key = ?", key))

    def has_facts_below(self, folder: str) -> bool:
        return bool(self.column("SELECT 1 FROM facts WHERE key > ? AND key < ? LIMIT 1", *below(folder)))

    def forget(self, key: str) -> None:
        if self.has_fact(key):  # even an idle DELETE begins a transaction
            self.execute("DELETE FROM facts WHERE key = ?", key)

    def commit(self, durable: bool = False) -> None:
        """A durable commit survives a power cut, along with all before it."""
        self._connection.commit()
        if durable and not self.is_flushed(self.changes):
            self._flush()
            self._flushed = self.changes

    def roll_back(self) -> None:
        self._connection.rollback()

    @property
    def changes(self) -> int:
        """How many rows were written through this connection."""
        return self._connection.total_changes

    def is_flushed(self, changes: int) -> bool:
        return changes <= self._flushed

    def _flush(self) -> None:
        own_files.flush(_log_of(self.path))

    def empty_log(self) -> None:
        self.commit(durable=True)
        self.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def was_replaced(self) -> bool:
        return _inode_of(self.path) != self.inode

    def close(self) -> None:
        self._connection.close()

    def changed_elsewhere(self) -> bool:
        """Whether another process has committed since this was opened, or since `note_seen`."""
        return self._seen_version != self._data_version()

    def note_seen(self) -> None:
        self._seen_version = self._data_version()

    def _data_version(self) -> int:
        return int(self.column("PRAGMA data_version")[0])


class _InMemory(Database):
    def _flush(self) -> None:
        pass


def switch_to_wal(connection: sqlite3.Connection) -> None:
    """Of two processes that do this to a new file at once, SQLite turns one away without letting it wait."""
    for tries_left in reversed(range(10)):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not tries_left:
                raise
            time.sleep(0.05)


def _upgraded(connection: sqlite3.Connection, path: Path, schema: Schema) -> sqlite3.Connection:
    try:
        if steps := schema[_version_of(connection, path, schema) :]:
            switch_to_wal(connection)
            script = f"{_FACTS} {''.join(steps)} PRAGMA user_version = {len(schema)};"
            connection.executescript(f"BEGIN IMMEDIATE; {script} COMMIT;")
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute("PRAGMA secure_delete = ON")
    except BaseException:
        connection.close()
        raise
    return connection


def _connect_to_read(path: Path, schema: Schema) -> sqlite3.Connection:
    if path.exists():
        # A connection that may write folds a log into the database. One that may not leaves a new log behind.
        mode = "ro" if _log_of(path).exists() else "rw"
        with contextlib.ExitStack() as on_failure:
            connection = sqlite3.connect(f"file:{quote(str(path))}?mode={mode}", timeout=30, uri=True)
            on_failure.callback(connection.close)
            try:
                if _version_of(connection, path, schema):
                    on_failure.pop_all()
                    return connection
            except sqlite3.DatabaseError as error:
                if not is_corruption(error):
                    raise
    return _upgraded(sqlite3.connect(":memory:"), path, schema)


def _version_of(connection: sqlite3.Connection, path: Path, schema: Schema) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > len(schema):
        raise NewerFormat(str(path), version)
    return version


def _log_of(path: Path) -> Path:
    return path.with_name(f"{path.name}-wal")


def _inode_of(path: Path) -> int:
    return path.stat().st_ino if path.exists() else 0


def is_corruption(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside_if_damaged(path: Path) -> None:
    with contextlib.suppress(sqlite3.DatabaseError), contextlib.closing(sqlite3.connect(path)) as connection:
        if connection.execute("PRAGMA quick_check").fetchall() == [("ok",)]:
            return
    set_aside(path)


def set_aside(path: Path) -> None:
    """The database is rebuilt from the store, but the old one is kept: its outbox may never have been published."""
    for suffix in ("", "-wal", "-shm"):
        part = path.with_name(path.name + suffix)
        if part.exists():
            own_files.rename(part, path.with_name(f"earlier-{int(time.time())}-{part.name}"))


def below(folder: str) -> tuple[str, str]:
    """The bounds between which all paths inside a folder sort."""
    return f"{folder}/", f"{folder}0"

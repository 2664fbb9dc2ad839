"""The SQLite file of an index. It is a cache: if it is damaged, it is made anew."""

import sqlite3
from pathlib import Path

from onemind_daemon.store import search_index
from onemind_daemon.store.database import is_corruption, switch_to_wal


class Damaged(sqlite3.DatabaseError):
    """For damage that SQLite does not see. It is handled like any other."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def open_index(path: Path, schema: str, patience_s: float = 60) -> sqlite3.Connection:
    try:
        return _connect(path, schema, patience_s)
    except sqlite3.DatabaseError as error:
        if not is_corruption(error):
            raise
    search_index.discard(path.parent, path.name)
    return _connect(path, schema, patience_s)


def _connect(path: Path, schema: str, patience_s: float) -> sqlite3.Connection:
    sql = sqlite3.connect(path, timeout=patience_s, check_same_thread=False)
    try:
        sql.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;")
        if not sql.execute("PRAGMA user_version").fetchone()[0]:
            switch_to_wal(sql)
            sql.executescript(f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = 1; COMMIT;")
    except sqlite3.Error:
        sql.close()
        raise
    return sql

"""Questions about all files' records that need no file's history loaded. A row numbers a record in order of arrival."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from onemind_daemon.merge.records import Record
from onemind_daemon.store.database import Database, below
from onemind_daemon.store.segments import decode_record

_DELETIONS = """SELECT path, row, coalesce(json_extract(record, '$.time'), 0)
                FROM (SELECT path, rowid AS row, CAST(line AS TEXT) AS record FROM records)
                WHERE record LIKE '%"deleted"%' OR record LIKE '%"replaces"%' OR record LIKE '%"conflict"%'
                   OR record LIKE '%"remove"%'"""
LATEST_ROWS = 5000
_LATEST = """SELECT line FROM records NOT INDEXED
             WHERE rowid > (SELECT max(rowid) FROM records) - ? AND path > ? AND path < ? AND ({})"""


class Dated(NamedTuple):
    path: str
    id: str
    time: float


def latest_by_time(database: Database, path: str | None, count: int) -> list[Dated]:
    """Of a file, a folder or the whole store, newest first."""
    query = """SELECT path, id, time FROM records INDEXED BY records_by_time
               WHERE ?1 IS NULL OR path = ?1 OR (path > ?2 AND path < ?3) ORDER BY time DESC LIMIT ?4"""
    return list(map(Dated._make, database.execute(query, path, *below(path or ""), count)))


def deletions(database: Database) -> list[tuple[str, int, float]]:
    """The path, row and time of each record that may end some text."""
    return database.execute(_DELETIONS).fetchall()


def last_rows(database: Database) -> dict[str, int]:
    return dict(database.execute("SELECT path, max(rowid) FROM records GROUP BY path"))


def rows_of(database: Database, path: str) -> dict[str, int]:
    return dict(database.execute("SELECT id, rowid FROM records WHERE path = ?", path))


def records_after(database: Database, row: int) -> Iterator[tuple[int, Record]]:
    rows = database.execute("SELECT rowid, line FROM records WHERE rowid > ? ORDER BY rowid", row)
    return ((number, decode_record(line)) for number, line in rows)


def ever_had(database: Database, path: str, word: str) -> bool:
    """For a file that merges by lines, and a word that JSON leaves as it is."""
    return bool(database.column("SELECT 1 FROM records WHERE path = ? AND instr(line, ?) LIMIT 1", path, word.encode()))


def with_digest(database: Database, digest: str) -> list[Record]:
    lines = database.column("SELECT line FROM records WHERE instr(line, ?)", os.fsencode(digest))
    return [record for record in map(decode_record, lines) if record.digest == digest]


def needs_blob(database: Database, digest: str) -> bool:
    records = with_digest(database, digest)
    return not records or any(record.text is None for record in records)  # no record: it has yet to arrive


def dismissals(database: Database) -> list[Record]:
    lines = database.column("SELECT line FROM records WHERE instr(line, ?)", b'"dismissal":')
    return [record for record in map(decode_record, lines) if record.dismissal]


def files_after(database: Database, row: int) -> list[tuple[str, int, bool]]:
    """Those with later records: the path, the last row, and whether one of the records may rest on a blob."""
    has_no_text = """instr(line, '"digest":') AND NOT instr(line, '"text":')"""
    query = f"SELECT path, max(rowid), max({has_no_text}) FROM records NOT INDEXED WHERE rowid > ? GROUP BY path"
    return database.execute(query, row).fetchall()


def unpublished(database: Database, path: str) -> list[str]:
    return database.column("SELECT id FROM records WHERE path = ? AND segment IS NULL", path)


def latest_departures(database: Database, folder: str, rows: int) -> list[Record]:
    """Removals of files, held ones too, among the last `rows` records."""
    condition = """instr(line, '"kind":"remove"') OR instr(line, '"kind":"hold"')"""
    return [record for record in _latest(database, folder, condition, rows) if not record.digest]


def latest_arrivals(database: Database, folder: str, rows: int = LATEST_ROWS) -> list[Record]:
    """First writes, and the records that say where a file came from."""
    condition = """instr(line, '"moved_from"') OR NOT (instr(line, '"base":') OR instr(line, '"kind":"put"'))"""
    return [record for record in _latest(database, folder, condition, rows) if record.is_write or record.moved_from]


def _latest(database: Database, folder: str, condition: str, rows: int) -> list[Record]:
    return list(map(decode_record, database.column(_LATEST.format(condition), rows, *below(folder))))

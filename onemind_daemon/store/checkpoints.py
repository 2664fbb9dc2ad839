"""The checkpoints of files with a long history. They are a cache in the local database, and never lie in the store."""

import contextlib
import hashlib
from collections.abc import Callable, Iterator

import msgspec

from onemind_daemon import __version__
from onemind_daemon.merge.checkpoint import Checkpoint
from onemind_daemon.merge.cutting import cut_history
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.loaded_records import LoadedRecords
from onemind_daemon.merge.records import Record, digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.database import Database
from onemind_daemon.store.segments import decode_record

LONG = 1024
"""Records. A shorter history loads quickly enough."""
RECENT = 256
"""A checkpoint stays this far behind, since late journals and stale saves reach back. It is renewed as often."""
_RECORDS_OF_ONE_SAVE = 8
"""At most. So the first few after a cut may be part of a save from before it."""
_NOTE_NAME = """INSERT INTO older VALUES (?1, ?2, ?3)
                ON CONFLICT (path, name) DO UPDATE SET clock = ?3 WHERE ?3 < clock"""


class OlderRecords:
    def __init__(self, database: Database, cut: Record) -> None:
        self._database, self._path, self._clock = database, cut.path, cut.clock

    def has(self, name: str) -> bool:
        """The table may go by a later checkpoint already."""
        query = "SELECT 1 FROM older WHERE path = ? AND name = ? AND clock <= ?"
        return bool(self._database.column(query, self._path, _hashed(name), self._clock))

    def all_records(self) -> Iterator[Record]:
        return records_since(self._database, self._path, 0)


def records_since(database: Database, path: str, row: int) -> Iterator[Record]:
    lines = database.column("SELECT line FROM records WHERE path = ? AND rowid > ? ORDER BY rowid", path, row)
    return map(decode_record, lines)


def load(database: Database, document: Document) -> None:
    """Into a blank document: from its checkpoint on, if it has one."""
    row = 0
    if stored := _stored(database, document.path):
        row, checkpoint, later = stored
        document.resume(checkpoint, later, OlderRecords(database, checkpoint.records[-1]))
    for record in records_since(database, document.path, row):
        document.add(record)


def records_around(database: Database, path: str, ids: set[str]) -> list[Record]:
    """If these are all recent, what the checkpoint has and all since. Otherwise all of the file's records."""
    if stored := _stored(database, path):
        row, checkpoint, later = stored
        arrived = list(records_since(database, path, row))
        if ids.issubset(record.id for record in [*later, *arrived][_RECORDS_OF_ONE_SAVE:]):
            (recent := LoadedRecords()).resume(checkpoint, later, OlderRecords(database, checkpoint.records[-1]))
            if not recent.first_misfit(arrived):
                return [*checkpoint.records_with_lines(), *later, *arrived]
    return list(records_since(database, path, 0))


def _stored(database: Database, path: str) -> tuple[int, Checkpoint, list[Record]] | None:
    """The last row that it has taken in, and the records between its cut and that."""
    for seal, row, data in database.execute(
        "SELECT seal, row, CAST(data AS BLOB) FROM checkpoints WHERE path = ?", path
    ).fetchall():
        if seal == _seal(row, data):
            with contextlib.suppress(msgspec.DecodeError):
                return row, *msgspec.json.decode(data, type=tuple[Checkpoint, list[Record]])
    return None


def _seal(row: int, data: bytes) -> str:
    """Neither a damaged checkpoint nor another release's has the right one. SQLite does not check what it stores."""
    return f"{__version__} {row} {digest_of(data)}"


def renew_if_due(database: Database, document: Document, blank: Callable[[], Document]) -> None:
    path, count = document.path, document.records_since_checkpoint
    if count < RECENT and not document.has_outgrown_checkpoint:
        return
    if not document.older and len(document.loaded_history.records) < LONG:
        return
    if path == layout.MANIFEST or layout.skill_of(path):
        return  # consent and namesakes are judged from all records, at every look
    document.records_since_checkpoint, document.has_outgrown_checkpoint = 0, False
    if cut := cut_history(document, RECENT, blank):
        row = database.column("SELECT max(rowid) FROM records WHERE path = ?", path)[0]
        data = msgspec.json.encode((cut.checkpoint, cut.later))
        database.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?)", path, _seal(row, data), row, data)
        database.execute_many(_NOTE_NAME, sorted((path, _hashed(name), clock) for name, clock in cut.names.items()))


def carry_on(database: Database, document: Document, row: int) -> None:
    """With a document that another connection has loaded up to that row."""
    if cut := document.loaded_history.cut_record:
        document.older = OlderRecords(database, cut)
    for record in records_since(database, document.path, row):
        document.add(record)


def paths(database: Database) -> list[str]:
    return database.column("SELECT path FROM checkpoints")


def drop(database: Database, path: str) -> None:
    """It has the file's text, and hashes from which a short line could be guessed."""
    database.execute("DELETE FROM checkpoints WHERE path = ?", path)
    database.execute("DELETE FROM older WHERE path = ?", path)


def _hashed(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=8).digest(), signed=True)

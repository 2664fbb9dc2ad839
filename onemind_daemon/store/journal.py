"""The history of every shared file: read from the store, added to here, and published again."""

import os
import posixpath
import shutil
from collections import OrderedDict, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.merge.diff.grammar import JSON_KEYS, MARKDOWN
from onemind_daemon.merge.disputes import Disputes
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.graph import Graph
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Kind, Record
from onemind_daemon.merge.whole.document import WholeDocument
from onemind_daemon.store import layout, team_header
from onemind_daemon.store.blobs import BlobStore
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.database import Database, below
from onemind_daemon.store.machines import ThisMachine
from onemind_daemon.store.segments import Segments, decode_record

_DOCUMENTS_IN_MEMORY = 256
_LONGEST_SIDE = 2000
_RECORDS_SINCE = "SELECT line FROM records WHERE path = ? AND rowid > ? ORDER BY rowid"
_SAME_NAME = "SELECT path FROM files WHERE folded = ? AND path != ? AND (present OR NOT settled)"
_IN_SAME_FOLDER = """SELECT files.path FROM folders CROSS JOIN files
                     WHERE folders.folded = ? AND folders.path != ? AND (present OR NOT settled)
                     AND files.path > folders.path || '/' AND files.path < folders.path || '0'"""
_SUMMARY = "SELECT present, settled, conflicts FROM files WHERE path = ?"


class ConflictSide(Struct, frozen=True):
    machine: str
    agent: str
    time: float
    text: str | None

    @property
    def name(self) -> str:
        """As `resolve --keep` takes it."""
        return "/".join(filter(None, (self.machine, self.agent)))


class OpenConflict(Struct, frozen=True):
    id: str
    path: str
    kind: str
    sides: list[ConflictSide]
    paths: list[str] = []
    """All the files of a mass deletion, whose `path` is their folder."""


class Journal:
    def __init__(self, store: Path, name: str, database: Database, blobs: Path, clock: Clock) -> None:
        self.name, self.home = name, database.path.parent
        self.machine = ThisMachine(database, clock)
        self.segments = Segments(store, database, self.machine, clock)
        self.blobs = BlobStore(blobs, store)
        self._store, self._database, self._clock = store, database, clock
        self._documents: OrderedDict[str, Document] = OrderedDict()
        self._erasures = database.fact("erasures", int, 0)
        self._last_row: int = database.column("SELECT coalesce(max(rowid), 0) FROM records")[0]
        """Up to here, the documents in memory have all their records."""

    def document(self, path: str) -> Document:
        if path not in self._documents:
            document = self._blank(path)
            for line in self._database.column(_RECORDS_SINCE, path, 0):
                document.add(decode_record(line))
            self._documents[path] = document
        self._documents.move_to_end(path)
        return self._documents[path]

    def hand_over(self, successor: "Journal") -> None:
        """Spares a daemon the reading of long histories after each command, unless that erased some text."""
        database = successor._database
        if self._database.was_replaced() or self._erasures != successor._erasures:
            return
        successor._documents = self._documents
        for path, document in self._documents.items():
            document.pen = successor._write
            for line in database.column(_RECORDS_SINCE, path, self._last_row):
                document.add(decode_record(line))

    def _blank(self, path: str) -> Document:
        if path == layout.MANIFEST:
            return LineDocument(path, self._write, self.blobs, JSON_KEYS)
        if layout.is_markdown(path):
            return LineDocument(path, self._write, self.blobs, MARKDOWN)
        return WholeDocument(path, self._write, self.blobs)

    def shed(self) -> None:
        """Forgets the documents that were used longest ago. Call it only while none is in use."""
        while len(self._documents) > _DOCUMENTS_IN_MEMORY:
            self._documents.popitem(last=False)

    def rewrite(self, path: str, record: str, change: Callable[[dict[str, Any]], object]) -> None:
        """Changes a record in place, here and in this machine's own segment. Only erasure may do that."""
        line, segment = self._database.execute("SELECT line, segment FROM records WHERE id = ?", record).fetchone()
        change(fields := msgspec.json.decode(line))
        self._database.execute("UPDATE records SET line = ? WHERE id = ?", msgspec.json.encode(fields), record)
        self.segments.outdate(segment)
        self._erasures += 1
        self._database.note("erasures", self._erasures)
        self._documents.pop(path, None)

    def secure_blob(self, data: bytes) -> None:
        self.blobs.secure(data, self.machine.folder(self._store))

    def drop_blob(self, digest: str) -> None:
        """Unless another record still needs it."""
        if not self._needs_blob(digest):
            self.blobs.drop(digest, self.machine.folder(self._store))

    def _needs_blob(self, digest: str) -> bool:
        lines = self._database.column("SELECT line FROM records WHERE instr(line, ?)", os.fsencode(digest))
        records = [record for record in map(decode_record, lines) if record.digest == digest]
        return not records or any(record.text is None for record in records)  # no record: it has yet to arrive

    def take_over(self, machine: str) -> None:
        """Moves another machine's history into this one's folder, as far as it has not been erased. Its events go."""
        theirs = self.machine.folder(self._store).with_name(machine)
        self.segments.take_over(machine)
        for blob in theirs.glob("blobs/*"):
            if not self._needs_blob(blob.name):
                self.blobs.drop(blob.name, theirs)
        shutil.rmtree(theirs / layout.BRIDGE, ignore_errors=True)
        self.scrub()

    def scrub(self) -> None:
        """Makes the next publication also clear erased text out of the database's own files."""
        self._database.note("scrub", True)

    def _write(self, record: Record) -> None:
        record.id, record.machine, record.time = self._clock.new_id(), self.name, round(self._clock.now(), 3)
        self._insert(record, msgspec.json.encode(record), segment=None)

    def _insert(self, record: Record, line: bytes, segment: str | None) -> bool:
        insert = "INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?)"
        if is_new := bool(self._database.execute(insert, record.id, record.path, line, segment).rowcount):
            self.unsettle(record.path)
        return is_new

    def read_store(self) -> set[str]:
        """Takes in other machines' new records, and returns the paths that they concern."""
        paths, writers = set(), set()
        for folder, record, line in self.segments.unread():
            if self._insert(record, line, segment=""):
                paths.add(record.path)
                writers.add(folder)
                if record.path in self._documents:
                    self._documents[record.path].add(record)
        if self.machine.id in writers:
            self.machine.was_cloned = True
            self.machine.take_new_id()
        return paths

    def has_outbox(self) -> bool:
        waiting = self._database.column("SELECT 1 FROM records WHERE segment IS NULL LIMIT 1")
        return bool(waiting) or self._database.fact("scrub", bool, False)

    def publish(self) -> None:
        if rows := self.segments.outbox():
            self._database.commit(durable=True)  # a record that others can see must never be forgotten here
            self.machine.folder(self._store).mkdir(exist_ok=True)
            for record in (decode_record(line) for _, line in rows):
                if record.digest and record.text is None:
                    self.blobs.publish(record.digest, self.machine.folder(self._store))
            self.segments.publish(rows)
        self.segments.pack()
        if self._database.fact("scrub", bool, False):
            self._database.note("scrub", False)
            self._database.empty_log()

    def unsettle(self, path: str) -> None:
        upsert = "INSERT INTO files (path, folded) VALUES (?, ?) ON CONFLICT DO UPDATE SET settled = 0"
        self._database.execute(upsert, path, layout.folded(path))
        for folder in layout.inner_folders(path):
            self._database.execute("INSERT OR IGNORE INTO folders VALUES (?, ?)", layout.folded(folder), folder)

    def summarise(self, document: Document, settled: bool) -> None:
        """Notes what other passes and commands need to know without loading the document."""
        conflicts = [
            OpenConflict(
                conflict.id,
                document.path,
                conflict.kind,
                [
                    ConflictSide(s.record.machine, s.record.agent, s.record.time, s.text and s.text[:_LONGEST_SIDE])
                    for s in conflict.sides
                ],
            )
            for conflict in document.conflicts()
            if not team_header.is_bookkeeping(document.path, conflict) and not layout.is_receipt(document.path)
        ]
        row = (
            not document.holds(None, document.merged),
            settled,
            msgspec.json.encode(conflicts) if conflicts else None,
        )
        if not document.history.records and settled:
            self._database.execute("DELETE FROM files WHERE path = ?", document.path)
        elif self._database.execute(_SUMMARY, document.path).fetchone() != row:
            names = document.path, layout.folded(document.path)
            self._database.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?)", *names, *row)

    def unsettled(self) -> list[str]:
        return self._database.column("SELECT path FROM files WHERE NOT settled")

    def has(self, path: str) -> bool:
        return bool(self._database.column("SELECT 1 FROM files WHERE path = ? AND present", path))

    def namesakes(self, path: str) -> list[str]:
        """Other files, here or on their way, whose name or folder some file systems would take for this one's."""
        found = self._database.column(_SAME_NAME, layout.folded(path), path)
        for folder in layout.inner_folders(path):
            found = found or self._database.column(_IN_SAME_FOLDER, layout.folded(folder), folder)
        return found

    def files(self, folder: str | None = None) -> list[str]:
        if folder is None:
            return self._database.column("SELECT path FROM files WHERE present")
        return self._database.column("SELECT path FROM files WHERE path > ? AND path < ? AND present", *below(folder))

    def skills(self) -> list[str]:
        parts = (path.split("/") for path in self.files(layout.SKILLS))
        return [part[1] for part in parts if part[2:] == [layout.SKILL_FILE]]


def claimed_by(database: Database, path: str) -> list[str]:
    """The same as its document's `disputes.owners()`, without loading the rest of its history."""
    disputes = Disputes(path, history := Graph())
    for line in database.column("SELECT line FROM records WHERE path = ? AND instr(line, ?)", path, b'"claim"'):
        if (record := decode_record(line)).kind == Kind.CLAIM:
            history.add(replace(record, parents=()))
            disputes.add(record)
    return disputes.owners()


def open_conflicts(database: Database) -> list[OpenConflict]:
    rows = database.column("SELECT conflicts FROM files WHERE conflicts NOT NULL ORDER BY path")
    by_id: dict[str, list[OpenConflict]] = defaultdict(list)
    for conflict in (conflict for row in rows for conflict in msgspec.json.decode(row, type=list[OpenConflict])):
        by_id[conflict.id].append(conflict)
    return [
        replace(same[0], path=posixpath.commonpath(paths) or ".", paths=paths)
        for same in by_id.values()
        if (paths := [conflict.path for conflict in same])
    ]

"""The history of every shared file: read from the store, added to here, and published again."""

import math
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from onemind_daemon.disk import own_files
from onemind_daemon.disk.door import Kept
from onemind_daemon.merge.diff.grammar import JSON_KEYS, MARKDOWN
from onemind_daemon.merge.disputes import Disputes
from onemind_daemon.merge.document import Document
from onemind_daemon.merge.graph import Graph
from onemind_daemon.merge.line_document import LineDocument
from onemind_daemon.merge.records import Kind, Record, Version, digest_of
from onemind_daemon.merge.whole.document import WholeDocument
from onemind_daemon.store import checkpoints, layout, record_index, search_index
from onemind_daemon.store.blobs import BlobStore
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.database import Database, below
from onemind_daemon.store.forgotten import Forgotten
from onemind_daemon.store.home import Home
from onemind_daemon.store.machines import FORMAT, Machine, ThisMachine, earlier_folders
from onemind_daemon.store.segments import Segments, decode_record
from onemind_daemon.store.summaries import Summaries
from onemind_daemon.store.summarising import note_doubts

_DOCUMENTS_IN_MEMORY = 256


class Journal(Summaries):
    _blob_store = BlobStore
    is_idle = False

    def __init__(self, store: Path, name: str, database: Database, blobs: Path, clock: Clock) -> None:
        super().__init__(database)
        self.name, self.home = name, database.path.parent
        self.machine = ThisMachine(database, clock)
        self.segments = Segments(store, database, self.machine, clock)
        self.blobs = self._blob_store(blobs, store)
        self.forgotten = Forgotten(Home(self.home), self.is_idle)
        self.store, self._clock = store, clock
        self._last_insertion = 0
        self._marks: list[Callable[[Record], None]] = []
        self._documents: OrderedDict[str, Document] = OrderedDict()
        self.erasures = database.fact("erasures", int, 0)
        self.note_up_to_date()

    @property
    def id(self) -> str:
        return self.machine.id

    def document(self, path: str) -> Document:
        if path not in self._documents:
            checkpoints.load(self._database, document := self._blank(path))
            self._documents[path] = document
        self._documents.move_to_end(path)
        return self._documents[path]

    @contextmanager
    def one_act(self, annotate: Callable[[Record], None] | None = None) -> Iterator[list[Record]]:
        """Marks the records that are written meanwhile as one act, and lists them."""
        records: list[Record] = []

        def mark(record: Record) -> None:
            records.append(record)
            record.act = records[0].id
            if annotate:
                annotate(record)

        with self.marking(mark):
            yield records

    @contextmanager
    def marking(self, mark: Callable[[Record], None]) -> Iterator[None]:
        """Each record that is written meanwhile is handed to `mark` before it is stored."""
        self._marks.append(mark)
        try:
            yield
        finally:
            self._marks.pop()

    def vouch(
        self, document: Document, data: bytes, shared: bytes | None, known_as: Version | None, others: Iterable[Version]
    ) -> Kept | None:
        """Proof that history has a file's bytes: as the version that they are `known_as`, as another, or in a hold.

        `shared` is `data` in the store's terms, which differs for a mirror with a view. None says that it is all the
        framework's own making. What `forget` has erased from the known version is not missed.
        """
        is_kept = (
            shared is None
            or (known_as and document.accounts_for(shared, known_as))
            or any(document.accounts_for(shared, other) and document.holds(shared, other) for other in others)
            or _is_held(document, shared)
            or self._has_all_but_the_forgotten(document, shared, known_as)
            or (known_as and document.regain(shared, known_as))
        )
        if not is_kept:
            return None
        if not self._database.is_flushed(self._last_insertion):
            self._database.commit(durable=True)
        return Kept(data)

    def _has_all_but_the_forgotten(self, document: Document, data: bytes, known_as: Version | None) -> bool:
        forms = {data, self.forgotten.with_lines_erased(data) if document.forgets else data}
        forms = {self.forgotten.scrubbed(document.path, form) for form in forms} - {data}
        return any((known_as and document.accounts_for(form, known_as)) or _is_held(document, form) for form in forms)

    def records_at(self, path: str | None) -> list[Record]:
        """Of a file, a folder, or the whole store."""
        if path is None:
            return list(map(decode_record, self._database.column("SELECT line FROM records")))
        query = "SELECT line FROM records WHERE path = ? OR (path > ? AND path < ?)"
        return list(map(decode_record, self._database.column(query, path, *below(path))))

    def latest_records(self, path: str | None, count: int | None) -> tuple[list[Record], float]:
        """As `records_at`, but only enough to tell the saves after the time that it returns. At least `count`."""
        if not count or len(latest := record_index.latest_by_time(self._database, path, count)) < count:
            return self.records_at(path), -math.inf
        found = {each: checkpoints.records_around(self._database, each, ids) for each, ids in _ids_by_path(latest)}
        arrived = {record.moved_to for records in found.values() for record in records} - {"", *found}
        arrivals = (self.records_at(each) for each in arrived if path is None or each.startswith(f"{path}/"))
        return list(chain(*found.values(), *arrivals)), latest[-1].time

    def record_beginning(self, id: str) -> Record | None:
        """None unless just one record's id begins like that."""
        found = self._database.column("SELECT line FROM records WHERE id >= ? AND id < ? LIMIT 2", id, f"{id}~")
        return decode_record(found[0]) if len(found) == 1 else None

    def dismissals(self) -> list[Record]:
        return record_index.dismissals(self._database)

    def own_records(self, path: str) -> set[str]:
        """The ids of those that this machine publishes."""
        return set(self._database.column("SELECT id FROM records WHERE path = ? AND segment IS NOT ''", path))

    def count_records(self, path: str) -> int:
        return int(self._database.column("SELECT count(*) FROM records WHERE path = ?", path)[0])

    def show_card(self, machines: list[Machine], agents: tuple[str, ...]) -> bool:
        was_written = self.machine.show_card(self.store, self.name, agents, machines)
        self._database.note("card", self.id)
        return was_written

    def remove_unfinished(self) -> None:
        """What a crash left half published."""
        for folder in (*layout.JOURNALS, "blobs"):
            own_files.remove_unfinished(self.machine.folder(self.store) / folder)

    def hand_over(self, successor: "Journal") -> None:
        """Spares a daemon the reading of long histories after each command, unless that erased some text."""
        database = successor._database
        if self._database.was_replaced() or self.erasures != successor.erasures:
            return
        successor._documents = self._documents
        for document in self._documents.values():
            document.pen = successor._write
            checkpoints.carry_on(database, document, self._last_row)

    def note_up_to_date(self) -> int:
        """The documents in memory have all the records that there are now. Returns the last one's row."""
        self._last_row = self.last_row
        return self._last_row

    def catch_up(self) -> bool:
        """Takes in the records that another process has written. False if that took a new id for this machine."""
        database = self._database
        if (erasures := database.fact("erasures", int, 0)) != self.erasures:
            self.erasures, self._documents = erasures, OrderedDict()
        for document in self._documents.values():
            checkpoints.carry_on(database, document, self._last_row)
        self.note_up_to_date()
        return ThisMachine(database, self._clock).id == self.id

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

    def renew_checkpoint(self, document: Document) -> None:
        """If that is due. Erase what was forgotten first."""
        if self._documents.get(document.path) is document:  # or else it still has text that was just erased
            checkpoints.renew_if_due(self._database, document, lambda: self._blank(document.path))

    def shed_long_histories(self) -> None:
        """Those that were loaded in full, or have grown. They come back from their checkpoints."""
        for path in checkpoints.paths(self._database):
            if path in self._documents and len(self._documents[path].loaded_history.records) >= checkpoints.LONG:
                del self._documents[path]

    def rewrite(self, path: str, record: str, change: Callable[[dict[str, Any]], object]) -> None:
        """Changes a record in place, here and in this machine's own segment. Only erasure may do that."""
        line, segment = self._database.execute("SELECT line, segment FROM records WHERE id = ?", record).fetchone()
        change(fields := msgspec.json.decode(line))
        self._database.execute("UPDATE records SET line = ? WHERE id = ?", msgspec.json.encode(fields), record)
        self.segments.outdate(segment)
        self._documents.pop(path, None)
        self._note_erasure(path)

    def _note_erasure(self, path: str) -> None:
        """Other processes then load their documents anew."""
        self.erasures += 1
        self._database.note("erasures", self.erasures)
        checkpoints.drop(self._database, path)

    def secure_blob(self, data: bytes) -> None:
        self.blobs.secure(data, self.machine.folder(self.store))

    def drop_checkpoint(self, path: str) -> None:
        if path in checkpoints.paths(self._database):
            self._note_erasure(path)

    def drop_blob(self, digest: str) -> None:
        """Unless another record still needs it."""
        if not record_index.needs_blob(self._database, digest):
            self.blobs.drop(digest, self.own_folders())

    def own_folders(self) -> list[Path]:
        """In the store. The present one comes first."""
        return [self.machine.folder(self.store), *earlier_folders(self.store, self.id)]

    def drop_stray_blobs(self, is_unwanted: Callable[[bytes], bool]) -> None:
        """Among those on this machine that no record names, as after a crash."""
        for digest in self.blobs.local_digests():
            if is_unwanted(self.blobs.find(digest) or b"") and not record_index.with_digest(self._database, digest):
                self.blobs.drop(digest, self.own_folders())
        self.blobs.remove_unfinished()

    def scrub(self) -> None:
        """Makes the next publication also clear erased text out of the database's files and this machine's old ones."""
        self._database.note("scrub", True)

    def _write(self, record: Record) -> None:
        record.id, record.machine, record.time = self._clock.new_id(), self.name, round(self._clock.now(), 3)
        record.format = FORMAT
        for mark in self._marks:
            mark(record)
        self._insert(record, msgspec.json.encode(record), segment=None)

    def _insert(self, record: Record, line: bytes, segment: str | None) -> bool:
        insert = "INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?)"
        if is_new := bool(self._database.execute(insert, record.id, record.path, line, segment, record.time).rowcount):
            self.unsettle(record.path)
            self._last_insertion = self._database.changes
            if record.allows:
                self.forgotten.allow(record.allows)
        return is_new

    def read_store(self) -> set[str]:
        """Takes in other machines' new records, and returns the paths that they concern."""
        paths, writers, with_forgets = set(), set(), set()
        for folder, record, line in self.segments.unread():
            if self._insert(record, line, segment=""):
                paths.add(record.path)
                writers.add(folder)
                if record.spans:
                    with_forgets.add(record.path)
                if record.kind == Kind.FORGET and not self.is_idle:  # a search may have read the text in a plain file
                    search_index.discard(self.home)
                if record.path in self._documents:
                    self._documents[record.path].add(record)
        for path in with_forgets:  # before any file is looked at, since any may have a copy of that text
            self.forgotten.learn(self.document(path))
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
            own_files.make_folder(self.machine.folder(self.store))
            self._publish_blobs(decode_record(line) for _, line in rows)
            self.segments.publish(rows)
        if has_erased := self._database.fact("scrub", bool, False):
            self.segments.take_over_outdated()
        self.segments.pack()
        if has_erased:
            self._database.note("scrub", False)
            for path in {item.path for item in self.review_items(now=-math.inf)}:  # they may quote what was erased
                note_doubts(self, self.document(path))
            self._database.empty_log()

    def _publish_blobs(self, records: Iterable[Record]) -> None:
        """After a long time away most are old versions, which go to the store only once the budget has room."""
        by_path: dict[str, set[str]] = {}
        for record in (record for record in records if record.digest and record.text is None):
            if self.blobs.is_here(record.digest):
                by_path.setdefault(record.path, set()).add(record.digest)
        for path, digests in by_path.items():
            wanted = self._blobs_in_use(self.document(path), digests) if len(digests) > 1 else digests
            for digest in sorted(digests):
                if digest in wanted:
                    self.blobs.publish(digest, self.machine.folder(self.store))
                else:
                    self.blobs.set_aside(digest)

    def _blobs_in_use(self, document: Document, among: set[str]) -> set[str]:
        if document.loaded_history.incomplete:
            return among
        return set(document.present_blobs(among)).union(*document.disputed_blobs(among))


def _ids_by_path(records: list[record_index.Dated]) -> Iterator[tuple[str, set[str]]]:
    return ((path, {each.id for each in same}) for path, same in groupby(sorted(records), lambda each: each.path))


def _is_held(document: Document, data: bytes) -> bool:
    document.reach_content(digest := digest_of(data))
    holds = (record for record in document.loaded_history.records.values() if record.kind == Kind.HOLD)
    return any(hold.id in document.forgotten or not hold.is_erased for hold in holds if hold.digest == digest)


def note_in(database: Database, path: str, blobs: BlobStore) -> LineDocument:
    """For a reader, which has no journal to write to."""
    checkpoints.load(database, document := LineDocument(path, lambda _: None, blobs, MARKDOWN))
    return document


def claimed_by(database: Database, path: str) -> list[str]:
    """The same as its document's `disputes.owners()`, without loading the rest of its history."""
    disputes = Disputes(path, history := Graph())
    for line in database.column("SELECT line FROM records WHERE path = ? AND instr(line, ?)", path, b'"claim"'):
        if (record := decode_record(line)).kind == Kind.CLAIM:
            history.add(replace(record, parents=()))
            disputes.add(record)
    return disputes.owners()

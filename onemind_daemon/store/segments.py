"""The journal's files in the store. None changes once it is published, so no sync client trips over it."""

import contextlib
import gzip
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from onemind_daemon.disk import own_files
from onemind_daemon.disk.reading import Found, is_out_of_reach, look, names_in, status_of
from onemind_daemon.merge.records import Record, digest_of, short_id
from onemind_daemon.store import layout
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.database import Database
from onemind_daemon.store.machines import ThisMachine, earlier_folders, machine_folders

_JOURNAL = layout.JOURNALS[-1]
_PACK_AT = 32
"""This many segments of one tier become one of the next."""
_FULL_SIZE = 2 * 1024 * 1024
_COMPRESSED_SIZES = range(4096, 8 * _FULL_SIZE)
"""A smaller file takes one block anyway. The upper limit lets readers refuse a compression bomb."""
_OUTDATED, _LASTING = -1, 100
"""Tiers with a meaning of their own: to be written anew, and never to be packed."""

_REWIND_TAKES_S = 600
"""A sync client may bring the plain files of a rewound store this much later than it takes the journal away."""

decode_record = msgspec.json.Decoder(Record).decode


class _Rewind(msgspec.Struct):
    noticed: float = 0
    lost: dict[str, list[str]] = {}
    """By path, the records that the store has lost."""
    unread: list[str] = []
    """The segments that were out of reach, and may hold some of them after all."""


class Segments:
    def __init__(self, store: Path, database: Database, machine: ThisMachine, clock: Clock) -> None:
        self._store, self._database, self._machine, self._clock = store, database, machine, clock
        self._root = store / layout.MACHINES

    def folder_of(self, machine: str) -> Path:
        return self._root / machine

    def _listing(self) -> dict[str, str]:
        signatures = {}
        for folder in machine_folders(self._store):
            for name, status in segments_in(folder):
                signatures[f"{folder.name}/{name}"] = _signature(status)
        return signatures

    def unread(self) -> Iterator[tuple[str, Record, bytes]]:
        """The records of new segments, each with its machine's folder. Our own damaged ones go back to the outbox."""
        database, listing = self._database, self._listing()
        known = {name: rest for name, *rest in database.execute("SELECT name, signature, digest, tier FROM segments")}
        vanished, arrived = known.keys() - listing.keys(), listing.keys() - known.keys()
        for name in sorted({*known, *listing}):
            signature, digest, tier = known.get(name, ("", "", None))
            if listing.get(name) == signature:
                continue
            found = look(self._root / name) if name in listing else None
            if isinstance(found, Found) and digest_of(found.data) == digest:
                database.execute("UPDATE segments SET signature = ? WHERE name = ?", listing[name], name)
            elif isinstance(found, Found) or name not in listing:
                database.execute("DELETE FROM segments WHERE name = ?", name)
                if tier is not None:
                    database.execute("UPDATE records SET segment = NULL WHERE segment = ?", name)
                if isinstance(found, Found):
                    yield from self._read(name, found, was_ours=tier is not None)
        if any(known[name][2] is not None or not _has_successor(name, arrived) for name in vanished):
            self._note_lost_records(listing)

    def _note_lost_records(self, names: Iterable[str]) -> None:
        rewind = self._rewind() or _Rewind()
        present, rewind.unread = self._ids_in(names)
        for id, path in self._database.execute("SELECT id, path FROM records"):
            if id not in present:
                rewind.lost.setdefault(path, []).append(id)
        rewind.noticed = self._clock.now()
        self._database.note("rewind", rewind)

    def _ids_in(self, names: Iterable[str]) -> tuple[set[str], list[str]]:
        """Those of the records in these segments, and the segments that are out of reach."""
        ids, unread = set[str](), []
        for name in names:
            if isinstance(found := look(self._root / name), Found):
                ids.update(record.id for record in records_in(name, found.data))
            elif is_out_of_reach(found):
                unread.append(name)
        return ids, unread

    def _rewind(self) -> _Rewind | None:
        rewind = self._database.fact("rewind", _Rewind, _Rewind())
        if rewind.lost and abs(self._clock.now() - rewind.noticed) > _REWIND_TAKES_S:
            self._database.note("rewind", rewind := _Rewind())
        return rewind if rewind.lost else None

    def _note_returned(self, records: Iterable[Record]) -> None:
        """Their machine had only packed them, and the sync client took the old files away first."""
        if rewind := self._rewind():
            for record in records:
                if record.id in rewind.lost.get(record.path, ()):
                    del rewind.lost[record.path]
            self._database.note("rewind", rewind)

    def was_rewound(self, path: str) -> bool:
        """Ask when a plain file has gone, or gone back. If its records went too, they are published again."""
        if not (rewind := self._rewind()) or path not in rewind.lost:
            return False
        if rewind.unread:
            present, rewind.unread = self._ids_in(rewind.unread)
            rewind.lost = {at: left for at, ids in rewind.lost.items() if (left := sorted(set(ids) - present))}
        for id in (lost := rewind.lost.pop(path, [])):
            self._database.execute("UPDATE records SET segment = NULL WHERE id = ? AND segment = ''", id)
        self._database.note("rewind", rewind)
        return bool(lost)

    def _read(self, name: str, found: Found, was_ours: bool) -> Iterator[tuple[str, Record, bytes]]:
        folder, lines = name.partition("/")[0], (data := unpacked(name, found.data)).splitlines()
        records = [(record, line) for line in lines if (record := _parse(line))]
        yield from ((folder, record, line) for record, line in records)
        if folder != self._machine.id:
            self._note_returned(record for record, _ in records)
        is_whole = bool(data) and (len(records) == len(lines) or b"\0" not in data)  # some clients fill a file in later
        if was_ours or (is_whole and folder == self._machine.id):
            self._make_ours(name, found)  # or erasure would never reach it
        elif is_whole:
            self._note(name, found.data, found.status, tier=None)

    def _note(self, name: str, data: bytes, status: os.stat_result, tier: int | None) -> None:
        row = name, _signature(status), digest_of(data), tier
        self._database.execute("INSERT OR REPLACE INTO segments VALUES (?, ?, ?, ?)", *row)

    def _make_ours(self, name: str, found: Found) -> None:
        """It is removed once those of its records that no other file of ours has are written anew."""
        for record in filter(None, map(_parse, unpacked(name, found.data).splitlines())):
            self._database.execute("UPDATE records SET segment = ? WHERE id = ? AND segment = ''", name, record.id)
        self._note(name, found.data, found.status, _OUTDATED)

    def outbox(self) -> list[tuple[int, bytes]]:
        return self._database.execute("SELECT rowid, line FROM records WHERE segment IS NULL ORDER BY rowid").fetchall()

    def publish(self, rows: list[tuple[int, bytes]], tier: int = 0) -> None:
        batch, size = [], 0
        for row in rows:
            batch.append(row)
            size += len(row[1])
            if size >= _FULL_SIZE or row is rows[-1]:
                self._write(batch, _LASTING if size >= _FULL_SIZE else tier)
                batch, size = [], 0

    def _write(self, rows: list[tuple[int, bytes]], tier: int) -> None:
        folder = self._machine.folder(self._store) / _JOURNAL
        self._machine.make_folder(folder)
        data = b"".join(line + b"\n" for _, line in rows)
        file = f"{int(self._clock.now())}-{short_id(self._clock.new_id(), tier)}.jsonl"
        if len(data) in _COMPRESSED_SIZES:
            file, data = f"{file}.gz", gzip.compress(data, 6, mtime=0)
        name = f"{self._machine.id}/{_JOURNAL}/{file}"
        own_files.write(folder / file, data, durable=tier > 0)
        self._note(name, data, (folder / file).stat(), tier if self._has_room_for_packable() else _LASTING)
        for rowid, _ in rows:
            self._database.execute("UPDATE records SET segment = ? WHERE rowid = ?", name, rowid)

    def _has_room_for_packable(self) -> bool:
        """rclone bisync stops for good if over half of the files have gone since its last run, whenever that was.

        So those that packing may remove never outnumber those that it leaves.
        """
        counts = "SELECT total(tier BETWEEN 0 AND ?1 - 1) < total(tier = ?1) FROM segments"
        return bool(self._database.column(counts, _LASTING)[0])

    def outdate(self, name: str | None) -> None:
        self._database.execute("UPDATE segments SET tier = ? WHERE name = ? AND tier NOT NULL", _OUTDATED, name)

    def pack(self) -> None:
        """Keeps the number of files small. The packed file is on disk before its parts are removed."""
        database = self._database
        self._replace(database.column("SELECT name FROM segments WHERE tier = ?", _OUTDATED), tier=1)
        crowded = "SELECT tier FROM segments WHERE tier < ? GROUP BY tier HAVING count(*) >= ?"
        for tier in database.column(crowded, _LASTING, _PACK_AT):
            self._replace(database.column("SELECT name FROM segments WHERE tier = ?", tier), tier + 1)

    def _replace(self, names: list[str], tier: int) -> None:
        database = self._database
        query = "SELECT rowid, line FROM records WHERE segment = ?"
        if rows := sorted(row for name in names for row in database.execute(query, name)):
            self.publish(rows, tier)
            database.commit(durable=True)
        for name in names:
            own_files.remove(self._root / name)
            database.execute("DELETE FROM segments WHERE name = ?", name)

    def take_over(self, machine: str) -> None:
        """Makes another machine's segments ours, to be written anew. If it returns, it publishes its own again."""
        for name, found in self._files_of(machine):
            if found:
                self._make_ours(name, found)

    def take_over_outdated(self) -> None:
        """Those segments of this machine's earlier ids that have text which has since been erased here."""
        stored = "SELECT 1 FROM records WHERE id = ? AND line != ?"
        for name, found in self._earlier_files():
            lines = ((decode_record(line).id, line) for line in unpacked(name, found.data).splitlines())
            if any(self._database.column(stored, *each) for each in lines):
                self._make_ours(name, found)

    def earlier_records(self) -> set[str]:
        """The ids of those that this machine published under an earlier id."""
        return {record.id for name, found in self._earlier_files() for record in records_in(name, found.data)}

    def _earlier_files(self) -> Iterator[tuple[str, Found]]:
        folders = earlier_folders(self._store, self._machine.id)
        return ((name, found) for folder in folders for name, found in self._files_of(folder.name) if found)

    def unread_of(self, machine: str) -> list[Path]:
        """Its segments that are torn, or came just now. They must not be removed."""
        return [self._root / name for name, found in self._files_of(machine) if not found]

    def _files_of(self, machine: str) -> Iterator[tuple[str, Found | None]]:
        """Each with its content, if the database has all of that."""
        for name, _ in segments_in(self._root / machine):
            found, known = look(self._root / machine / name), "SELECT 1 FROM records WHERE id = ?"
            if isinstance(found, Found) and (records := records_in(name, found.data)):
                yield f"{machine}/{name}", found if all(self._database.column(known, r.id) for r in records) else None
            else:
                yield f"{machine}/{name}", None

    def take_on_missing(self) -> None:
        """Queues every known record that this store lacks, whoever wrote it. For joining a store anew."""
        ours = set(self._database.column("SELECT id FROM records WHERE segment IS NOT ''"))
        self._database.execute("DELETE FROM segments")
        self._database.execute("UPDATE records SET segment = NULL")
        for folder, record, _ in self.unread():
            if folder == self._machine.id or record.id not in ours:  # another's copy of ours may lack its blob
                self._database.execute("UPDATE records SET segment = '' WHERE id = ?", record.id)
        self._database.execute("DELETE FROM segments")


def _has_successor(name: str, arrived: Iterable[str]) -> bool:
    """A machine that packs or erases writes a later file before it removes one. Names begin with the time."""
    folder = name.partition("/")[0]
    return any(other.startswith(f"{folder}/") and _time_in(other) >= _time_in(name) for other in arrived)


def _time_in(name: str) -> str:
    return name.rpartition("/")[2].partition("-")[0].zfill(12)


def machines_read(database: Database) -> set[str]:
    """The ids of those whose segments this machine knows."""
    return {name.partition("/")[0] for name in database.column("SELECT name FROM segments")}


def segments_in(machine_folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Each by its path from that folder."""
    for journal in layout.JOURNALS:
        for name in names_in(machine_folder / journal):
            if name.endswith((".jsonl", ".jsonl.gz")) and layout.is_spellable(machine_folder.name + name):
                with contextlib.suppress(OSError):
                    yield f"{journal}/{name}", status_of(f"{machine_folder}/{journal}/{name}")


def records_in(name: str, data: bytes) -> list[Record]:
    """None at all, unless the segment is whole."""
    records = list(map(_parse, unpacked(name, data).splitlines()))
    return [] if None in records else list(filter(None, records))


def unpacked(name: str, data: bytes) -> bytes:
    """A compressed file that fails its checksum reads like one that has yet to be filled in."""
    if not name.endswith(".gz"):
        return data
    inflater = zlib.decompressobj(wbits=31)
    try:
        text = inflater.decompress(data, _COMPRESSED_SIZES.stop)
    except zlib.error:
        return b"\0"
    return text if inflater.eof else b"\0"


def _signature(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns}"


def _parse(line: bytes) -> Record | None:
    """None for a torn line, and for one that names a path outside the shared folders."""
    try:
        record = decode_record(line)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    return record if record.id and layout.is_shared(record.path) else None

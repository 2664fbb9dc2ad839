"""The events that this machine knows, in the order of their arrival here, and their files in the store.

That order is the readers' position. So an event that syncs late, or bears a wrong time, still comes next.
"""

import contextlib
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from onemind_daemon.bridge.events import Event
from onemind_daemon.disk import own_files
from onemind_daemon.disk.reading import Found, look, names_in, signature_of, status_of
from onemind_daemon.disk.system import link_target
from onemind_daemon.store import layout
from onemind_daemon.store.bridge_rules import BridgeRules, Detail
from onemind_daemon.store.database import Database
from onemind_daemon.store.machines import CARD, machine_folders, read_card, read_machines
from onemind_daemon.store.manifest import Manifest

SCHEMA = """
-- file: NULL while it waits to be published; '' while its project is not shared
CREATE TABLE IF NOT EXISTS events (
    position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE NOT NULL, time REAL NOT NULL, arrived REAL NOT NULL,
    file TEXT, line BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS events_by_file ON events (file);
CREATE INDEX IF NOT EXISTS events_by_time ON events (time);
CREATE INDEX IF NOT EXISTS events_by_arrival ON events (arrived);
CREATE TABLE IF NOT EXISTS erased (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, signature TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS channels (
    machine TEXT, agent TEXT, channel TEXT, time REAL NOT NULL, PRIMARY KEY (machine, agent, channel)
) WITHOUT ROWID;
"""

_CHANNELS = "channels.jsonl"
_EVENTS_IN_A_FILE = 500
_RULES, _UNERASED = "rules in force", "files with erased text"
_PROJECTS, _REWRITES, _KEPT_IN = "projects in force", "events rewritten", ""
_IS_ERASED = "SELECT 1 FROM erased WHERE id = ?"
_decode = msgspec.json.Decoder(Event).decode


class Stream:
    def __init__(self, database: Database, store: Path, machine_id: str, machine_name: str, manifest: Manifest) -> None:
        self._database, self._store, self._name = database, store, machine_name
        self._manifest, self._rules = manifest, manifest.bridge
        self._root, self._own = store / layout.MACHINES, f"{machine_id}/{layout.BRIDGE}/"

    def add(self, event: Event, file: str | None = None) -> None:
        event = self._as_allowed(event)
        if self._stays_here(event) and (file is None or file.startswith(self._own)):
            file = _KEPT_IN
        elif self._stays_here(event) and event.machine != self._name:
            return
        row = event.id, event.time, time.time(), file, msgspec.json.encode(event)
        if not self._database.execute("INSERT OR IGNORE INTO events VALUES (NULL, ?, ?, ?, ?, ?)", *row).rowcount:
            return
        if event.erases:
            self._erase(event.erases)
        elif not event.picks:
            self._note_channel(event)

    def _as_allowed(self, event: Event) -> Event:
        is_kept = self._rules.keeps_text(event.agent, event.channel)
        if event.has_text and (not is_kept or self._database.column(_IS_ERASED, event.id)):
            return replace(event, title="", text="", is_whole=False)
        return event if self._rules.detail is Detail.WHOLE else event.as_excerpt

    def _stays_here(self, event: Event) -> bool:
        return bool(event.project) and not self._manifest.shares_project(event.project)

    def apply_rules(self) -> None:
        """Text that today's rules would not record is erased for good, as each machine learns of them."""
        database = self._database
        if database.fact(_RULES, BridgeRules, BridgeRules()) != self._rules:
            for event in [allowed for event in self.after(0) if (allowed := self._as_allowed(event)) != event]:
                if event.has_text:
                    self._rewrite(event.id)
                else:
                    self._erase([event.id])
            database.note(_RULES, self._rules)
        if database.fact(_PROJECTS, tuple[str, ...], ()) != self._manifest.shared_projects:
            self._follow_projects()
            database.note(_PROJECTS, self._manifest.shared_projects)

    def _follow_projects(self) -> None:
        """A project's events are published once it is shared. Once it no longer is, only their machine keeps them."""
        database = self._database
        for file in database.fact(_UNERASED, set[str], set()):  # they may have come ahead of the manifest
            self._look_again_at(file)
        for line, file in database.execute("SELECT line, file FROM events").fetchall():
            if (stays := self._stays_here(event := _decode(line))) == (file == _KEPT_IN):
                continue
            if not file or file.startswith(self._own):
                database.execute("UPDATE events SET file = ? WHERE id = ?", _KEPT_IN if stays else None, event.id)
            elif event.machine != self._name:
                database.execute("DELETE FROM events WHERE id = ?", event.id)
                self._note_rewrite()
            self._look_again_at(file)

    def rename_project(self, old: str, new: str) -> None:
        """In the events that have stayed here."""
        query = "SELECT line FROM events WHERE file = ? AND instr(line, ?)"
        for line in self._database.column(query, _KEPT_IN, b'"project":' + msgspec.json.encode(old)):
            event = replace(_decode(line), project=new)
            row = _KEPT_IN if self._stays_here(event) else None, msgspec.json.encode(event), event.id
            self._database.execute("UPDATE events SET file = ?, line = ? WHERE id = ?", *row)
            self._note_rewrite()

    def _note_channel(self, event: Event) -> None:
        upsert = """INSERT INTO channels VALUES (?, ?, ?, ?) ON CONFLICT (machine, agent, channel)
                    DO UPDATE SET time = max(time, excluded.time)"""
        self._database.execute(upsert, event.machine, event.agent, event.channel, event.time)

    def _erase(self, ids: Iterable[str]) -> None:
        for id in ids:
            self._database.execute("INSERT OR IGNORE INTO erased VALUES (?)", id)
            self._rewrite(id)

    def _rewrite(self, id: str) -> None:
        database = self._database
        for line, file in database.execute("SELECT line, file FROM events WHERE id = ?", id).fetchall():
            allowed = msgspec.json.encode(self._as_allowed(_decode(line)))
            database.execute("UPDATE events SET line = ? WHERE id = ?", allowed, id)
            self._look_again_at(file)
        self._note_rewrite()

    def _note_rewrite(self) -> None:
        self._database.note(_REWRITES, self._database.fact(_REWRITES, int, 0) + 1)
        self._database.note("scrub", True)

    def _look_again_at(self, file: str | None) -> None:
        """And at any copy that a sync client has made of it."""
        if file:
            self._database.execute("DELETE FROM files WHERE instr(name, ?) = 1", file.removesuffix(".jsonl"))

    @property
    def position(self) -> int:
        return int(self._database.column("SELECT coalesce(max(position), 0) FROM events")[0])

    def after(self, position: int) -> Iterator[Event]:
        rows = self._database.execute("SELECT line FROM events WHERE position > ? ORDER BY position", position)
        return (event for (line,) in rows if not (event := _decode(line)).erases and not event.picks)

    def extent(self) -> tuple[str, int, int]:
        """The series, its latest position and the number of events. Within a series no event's text changes."""
        database = self._database
        began = database.fact("since", float, 0.0)  # a new database may well get the old one's inode
        series = f"{database.inode} {began} {database.fact(_REWRITES, int, 0)}"
        return series, self.position, database.column("SELECT count(*) FROM events")[0]

    def positions(self) -> list[int]:
        return self._database.column("SELECT position FROM events")

    def at(self, position: int) -> Event | None:
        return next(map(_decode, self._database.column("SELECT line FROM events WHERE position = ?", position)), None)

    def named(self, ids: list[str]) -> list[Event]:
        statement = "SELECT line FROM events WHERE id IN (SELECT value FROM json_each(?)) ORDER BY position"
        return list(map(_decode, self._database.column(statement, msgspec.json.encode(ids).decode())))

    def newest_first(self, with_picks: bool = False) -> Iterator[Event]:
        rows = self._database.execute("SELECT line FROM events ORDER BY time DESC, position DESC")
        return (event for (line,) in rows if not (event := _decode(line)).erases and (with_picks or not event.picks))

    def latest_in(self, agent: str, session: str) -> Event | None:
        statement = "SELECT line FROM events WHERE instr(line, ?) ORDER BY position DESC"
        rows = self._database.execute(statement, b'"session":' + msgspec.json.encode(session))
        return next((e for (line,) in rows if (e := _decode(line)).conversation[:2] == (self._name, agent)), None)

    def channels(self) -> list[Event]:
        """The latest activity on each, as an event without text. It outlasts the events themselves."""
        rows = self._database.execute("SELECT time, machine, agent, channel FROM channels ORDER BY time DESC")
        return [Event("", *row) for row in rows]

    def exchange(self) -> None:
        """Takes in other machines' events and publishes ours. Raises OSError."""
        database, oldest = self._database, time.time() - self._rules.keep_days * 86_400
        database.execute("DELETE FROM events WHERE arrived < ? AND file NOT NULL", oldest)
        if not (self._root / self._own).with_name(CARD).exists():
            return
        listing = dict(self._listing())
        changed = self._read_changed(listing)
        changed += self._read_changed(listing)  # those in which an event was erased just now
        expired = self._in_our_care(name for name in listing if _has_expired(name, oldest))
        for name in expired:
            own_files.remove(self._root / name)
        # Another machine's events go with their file, even if they have arrived here only lately.
        for name in {*expired, *(name for name in changed if name not in listing and _has_expired(name, oldest))}:
            database.execute("DELETE FROM events WHERE file = ?", name)
        # Another folder's file is not rewritten: if two machines did that, the sync client would keep both.
        for name in self._in_our_care(database.fact(_UNERASED, set[str], set()) & listing.keys()) - expired:
            if not (name.startswith(self._own) and self._lines_of(name)):
                own_files.remove(self._root / name)
            changed.append(name)
        if outdated := {name for name in [*changed, *self._file_new_events(oldest)] if name.startswith(self._own)}:
            for name in outdated - expired - {self._own + _CHANNELS}:
                self._write(name, self._lines_of(name))
            latest = (event for event in self.channels() if event.machine == self._name)
            self._write(self._own + _CHANNELS, list(map(msgspec.json.encode, latest)))

    def _lines_of(self, name: str) -> list[bytes]:
        return self._database.column("SELECT line FROM events WHERE file = ? ORDER BY position", name)

    def _in_our_care(self, names: Iterable[str]) -> set[str]:
        """This machine's files, also under an earlier id, and those of machines that are retired or have ejected."""
        folders = {name: name.partition("/")[0] for name in names}
        if not folders:
            return set()
        others = {machine.card.name for machine in read_machines(self._store)} - {self._name}
        cards = {folder: read_card(self._root / folder / CARD) for folder in set(folders.values())}
        return {name for name, folder in folders.items() if (card := cards[folder]) and card.name not in others}

    def _read_changed(self, listing: dict[str, str]) -> list[str]:
        known = dict(self._database.execute("SELECT name, signature FROM files"))
        changed = sorted(name for name in {*known, *listing} if known.get(name) != listing.get(name))
        for name in changed:
            self._read(name, listing.get(name))
        return changed

    def _note_unerased(self, name: str, is_unerased: bool) -> None:
        """Kept for all files, since their machine may be retired later."""
        if (name in (names := self._database.fact(_UNERASED, set[str], set()))) != is_unerased:
            self._database.note(_UNERASED, names ^ {name})

    def _listing(self) -> Iterator[tuple[str, str]]:
        for machine in (each for each in machine_folders(self._store) if not link_target(each / layout.BRIDGE)):
            for name in names_in(folder := machine / layout.BRIDGE):
                if name.endswith(".jsonl") and layout.is_spellable(machine.name + name):
                    with contextlib.suppress(OSError):
                        yield f"{machine.name}/{layout.BRIDGE}/{name}", str(signature_of(status_of(folder / name)))

    def _read(self, name: str, signature: str | None) -> None:
        if signature is None:
            self._database.execute("DELETE FROM files WHERE name = ?", name)
            self._note_unerased(name, False)
        elif isinstance(found := look(self._root / name), Found):
            self._database.execute("INSERT OR REPLACE INTO files VALUES (?, ?)", name, signature)
            is_unerased = False
            for line in found.data.splitlines():
                with contextlib.suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                    if name.endswith(_CHANNELS):
                        self._note_channel(_decode(line))
                    else:
                        self.add(event := _decode(line), name)
                        is_unerased = is_unerased or self._as_allowed(event) != event or self._stays_here(event)
            self._note_unerased(name, is_unerased)

    def _file_new_events(self, oldest: float) -> Iterator[str]:
        """Under the day on which they were said, so that they expire in time however late they are published."""
        database, now, filed = self._database, time.time(), dict[str, int]()
        waiting = database.execute("SELECT position, time FROM events WHERE file IS NULL ORDER BY position")
        for position, said in waiting.fetchall():
            if (day := self._own + _day(said if oldest < said < now else now)) not in filed:
                query = "SELECT count(*) FROM events WHERE file > ? AND file < ?"
                filed[day] = database.column(query, day, f"{day}~")[0]
            part, filed[day] = filed[day] // _EVENTS_IN_A_FILE, filed[day] + 1
            name = f"{day}.{part}.jsonl" if part else f"{day}.jsonl"
            database.execute("UPDATE events SET file = ? WHERE position = ?", name, position)
            database.execute("DELETE FROM files WHERE name = ?", name)
            yield name

    def _write(self, name: str, lines: list[bytes]) -> None:
        if not lines:
            return
        path, data = self._root / name, b"".join(line + b"\n" for line in lines)
        if not (isinstance(found := look(path), Found) and found.data == data):
            own_files.make_folder(path.parent)
            own_files.write(path, data, durable=False)
        self._database.execute("INSERT OR REPLACE INTO files VALUES (?, ?)", name, str(signature_of(path.stat())))
        self._note_unerased(name, False)


def _has_expired(name: str, oldest: float) -> bool:
    return name.rpartition("/")[2] < _day(oldest)


def _day(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d")

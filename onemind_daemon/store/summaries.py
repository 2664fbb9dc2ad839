"""What is known of each shared file without loading its history: if it exists, is in step, or needs a person."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.errors import Problem
from onemind_daemon.store import layout
from onemind_daemon.store.database import Database, below
from onemind_daemon.store.review_items import ReviewItem

_SAME_NAME = "SELECT path FROM files WHERE folded = ? AND path != ? AND (present OR NOT settled)"
_IN_SAME_FOLDER = """SELECT files.path FROM folders CROSS JOIN files
                     WHERE folders.folded = ? AND folders.path != ? AND (present OR NOT settled)
                     AND files.path > folders.path || '/' AND files.path < folders.path || '0'"""
_SUMMARY = "SELECT present, settled, conflicts FROM files WHERE path = ?"
_TO_REVIEW = "to review"
_LEFT_IN_STORE = "left in the store"
_IGNORED = "ignored, and in history"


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


class Summaries:
    def __init__(self, database: Database) -> None:
        self._database = database

    def note_summary(self, path: str, exists: bool, settled: bool, conflicts: list[OpenConflict]) -> None:
        """A file is settled once all its replicas are in step. Until then each full pass looks at it."""
        row = exists, settled, msgspec.json.encode(conflicts) if conflicts else None
        if self._database.execute(_SUMMARY, path).fetchone() != row:
            self._database.execute(
                "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?)", path, layout.folded(path), *row
            )

    def forget_summary(self, path: str) -> None:
        self._database.execute("DELETE FROM files WHERE path = ?", path)

    def unsettle(self, path: str) -> None:
        upsert = "INSERT INTO files (path, folded) VALUES (?, ?) ON CONFLICT (path) DO UPDATE SET settled = 0"
        self._database.execute(upsert, path, layout.folded(path))
        for folder in layout.inner_folders(path):
            self._database.execute("INSERT OR IGNORE INTO folders VALUES (?, ?)", layout.folded(folder), folder)

    def unsettled(self) -> list[str]:
        return self._database.column("SELECT path FROM files WHERE NOT settled")

    @property
    def last_row(self) -> int:
        """Rows number the records of all files in the order of their arrival."""
        return int(self._database.column("SELECT coalesce(max(rowid), 0) FROM records")[0])

    def journalled_after(self, row: int) -> list[str]:
        return self._database.column("SELECT DISTINCT path FROM records NOT INDEXED WHERE rowid > ?", row)

    def has(self, path: str) -> bool:
        return bool(self._database.column("SELECT 1 FROM files WHERE path = ? AND present", path))

    def unknown_among(self, paths: Collection[str]) -> list[str]:
        """Those that have no history."""
        query = "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM files WHERE files.path = value)"
        return self._database.column(query, msgspec.json.encode(list(paths)).decode()) if paths else []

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

    def files_ever_at(self, path: str | None) -> list[str]:
        """At or below `path`, deleted ones too."""
        if path is None:
            return self._database.column("SELECT path FROM files")
        query = "SELECT path FROM files WHERE path = ? OR (path > ? AND path < ?)"
        return self._database.column(query, path, *below(path))

    def counts(self) -> tuple[int, int]:
        """How many files there are, and how many are not settled."""
        files, unsettled = self._database.execute("SELECT total(present), total(NOT settled) FROM files").fetchone()
        return int(files), int(unsettled)

    def note_left_in_store(self, path: str) -> None:
        self._database.note(f"{_LEFT_IN_STORE}/{path}", path)

    def left_in_store(self) -> list[str]:
        return self._database.facts_below(_LEFT_IN_STORE, str)

    def note_ignored(self, path: str, is_in_history: bool) -> None:
        if is_in_history:
            self._database.note(f"{_IGNORED}/{path}", path)
        else:
            self._database.forget(f"{_IGNORED}/{path}")

    def once_ignored(self) -> list[str]:
        """The files that were ignored at some look, and whose text history had then."""
        return self._database.facts_below(_IGNORED, str)

    def note_notice(self, notice: Problem, now: float, for_s: float) -> None:
        others = [(until, old) for until, old in self._notices() if now < until and old != notice]
        self._database.note("notices", [*others, (now + for_s, notice)])

    def notices(self, now: float) -> list[Problem]:
        return [notice for until, notice in self._notices() if now < until]

    def _notices(self) -> list[tuple[float, Problem]]:
        return self._database.fact("notices", list[tuple[float, Problem]], [])

    def note_review_items(self, path: str, items: list[ReviewItem]) -> None:
        if items:
            self._database.note(f"{_TO_REVIEW}/{path}", items)
        else:
            self._database.forget(f"{_TO_REVIEW}/{path}")

    def note_held_back(self, subject: str, items: list[ReviewItem]) -> None:
        """Items that only this machine knows of. One that was listed before keeps its time, and its answer."""
        before = {item.id: item for item in self.held_back(subject)}
        if items or before:
            kept = (old if (old := before.get(item.id)) and old.is_held == item.is_held else item for item in items)
            self.note_review_items(f":held/{subject}", list(kept))

    def held_back(self, subject: str) -> list[ReviewItem]:
        return self._database.fact(f"{_TO_REVIEW}/:held/{subject}", list[ReviewItem], [])

    def stop_listing(self, subject: str, id: str) -> None:
        items = [replace(item, lapses=0) if item.id == id else item for item in self.held_back(subject)]
        self.note_review_items(f":held/{subject}", items)

    def change_review_lines(self, change: Callable[[str], str]) -> None:
        for key in self._database.column("SELECT key FROM facts WHERE key > ? AND key < ?", *below(_TO_REVIEW)):
            items = self._database.fact(key, list[ReviewItem], [])
            changed = [replace(i, lines=[replace(line, text=change(line.text)) for line in i.lines]) for i in items]
            self._database.note(key, changed)

    def review_items(self, now: float) -> list[ReviewItem]:
        """Those that have not lapsed, oldest first."""
        items = (item for items in self._database.facts_below(_TO_REVIEW, list[ReviewItem]) for item in items)
        return sorted((i for i in items if i.lapses is None or now < i.lapses), key=lambda item: (item.time, item.id))

    def conflicts(self) -> list[OpenConflict]:
        rows = self._database.column("SELECT conflicts FROM files WHERE conflicts NOT NULL ORDER BY path")
        by_id: dict[str, list[OpenConflict]] = defaultdict(list)
        for conflict in (conflict for row in rows for conflict in msgspec.json.decode(row, type=list[OpenConflict])):
            by_id[conflict.id].append(conflict)
        return [
            replace(same[0], path=posixpath.commonpath(paths) or ".", paths=paths)
            for same in by_id.values()
            if (paths := [conflict.path for conflict in same])
        ]

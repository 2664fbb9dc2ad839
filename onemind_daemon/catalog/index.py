"""The search index: a local SQLite file that follows the shelf, and that can be deleted at any time."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from onemind_daemon.catalog.shelf import UNSETTLED, Shelf
from onemind_daemon.catalog.skill import Skill
from onemind_daemon.search.database import open_index
from onemind_daemon.search.words import terms

# Two tables, since FTS5 weighs a match by the length of its whole row, and bodies would drown descriptions.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS skills (
    id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE, stamp INTEGER, skill BLOB, lead TEXT
);
CREATE INDEX IF NOT EXISTS stamps ON skills (key, stamp);
CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, model TEXT, vector BLOB);
CREATE TABLE IF NOT EXISTS findings (place TEXT PRIMARY KEY, stamp TEXT, ids TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS head USING fts5(name, description, tags, tokenize = ascii);
CREATE VIRTUAL TABLE IF NOT EXISTS body USING fts5(lead, text, tokenize = ascii);
CREATE VIRTUAL TABLE IF NOT EXISTS head_terms USING fts5vocab(head, row);
CREATE VIRTUAL TABLE IF NOT EXISTS body_terms USING fts5vocab(body, row);
"""
_LEAD = 1500
"""Characters at the start of a body, where authors say what a skill is for."""
_INDEXED = 100_000
_BATCH = 200
_EXTRACTION_S = 10
"""For one call. The PDFs and web pages that are left over wait for the next."""

_decode_skill = msgspec.json.Decoder(Skill).decode


class Index:
    def __init__(self, path: Path) -> None:
        self.sql = open_index(path, _SCHEMA)

    def follow(self, shelf: Shelf) -> None:
        """Reads only the files that have changed."""
        indexed = dict(self.sql.execute("SELECT key, stamp FROM skills"))
        shelf.survey(known=indexed)
        stale = [key for key, stamp in shelf.stamps.items() if stamp == UNSETTLED or indexed.get(key) != stamp]
        stale += indexed.keys() - shelf.stamps.keys()
        entries = _read([key for key in stale if key in shelf.stamps], shelf)
        for start in range(0, len(stale), _BATCH):
            # Read before the transaction begins, which keeps every other search waiting.
            batch = {key: next(entries) if key in shelf.stamps else None for key in stale[start : start + _BATCH]}
            with self.sql:
                self.sql.execute("BEGIN IMMEDIATE")
                for key, entry in batch.items():
                    self._drop(key)
                    if entry:
                        self._add(*entry, stamp=shelf.stamps[key])
        if len(stale) > _BATCH:
            with self.sql:
                self.sql.execute("INSERT INTO head (head) VALUES ('optimize')")
                self.sql.execute("INSERT INTO body (body) VALUES ('optimize')")

    def _drop(self, key: str) -> None:
        if (id := self.id_of(key)) is not None:
            for table in ("skills", "vectors", "head", "body"):
                self.sql.execute(f"DELETE FROM {table} WHERE rowid = ?", (id,))

    def _add(self, skill: Skill, body: str, stamp: int) -> None:
        row = (skill.key, UNSETTLED if skill.is_away else stamp, msgspec.json.encode(skill), body[:_LEAD])
        id = self.sql.execute("INSERT INTO skills VALUES (NULL, ?, ?, ?, ?)", row).lastrowid
        head = [" ".join(terms(text)) for text in (skill.name, skill.description, " ".join(skill.tags))]
        self.sql.execute("INSERT INTO head (rowid, name, description, tags) VALUES (?, ?, ?, ?)", (id, *head))
        texts = (_condensed(body[:_LEAD]), _condensed(body))
        self.sql.execute("INSERT INTO body (rowid, lead, text) VALUES (?, ?, ?)", (id, *texts))

    def id_of(self, key: str) -> int | None:
        row = self.sql.execute("SELECT id FROM skills WHERE key = ?", (key,)).fetchone()
        return int(row[0]) if row else None

    def skill(self, id: int) -> Skill | None:
        """None if another process has replaced it meanwhile."""
        row = self.sql.execute("SELECT skill FROM skills WHERE id = ?", (id,)).fetchone()
        return _decode_skill(row[0]) if row else None

    def skills(self) -> Iterator[Skill]:
        return (
            _decode_skill(skill) for (skill,) in self.sql.execute("SELECT skill FROM skills ORDER BY key").fetchall()
        )

    def findings_at(self, place: str, stamp: str) -> set[str] | None:
        """Their ids, if the skill there was checked when its files had that stamp."""
        row = self.sql.execute("SELECT ids FROM findings WHERE place = ? AND stamp = ?", (place, stamp)).fetchone()
        return set(row[0].split()) if row else None

    def note_findings(self, place: str, stamp: str, ids: set[str]) -> None:
        with self.sql:
            self.sql.execute("INSERT OR REPLACE INTO findings VALUES (?, ?, ?)", (place, stamp, " ".join(ids)))


def _read(keys: list[str], shelf: Shelf) -> Iterator[tuple[Skill, str]]:
    from onemind_daemon.catalog.reader import needs_extraction, read_skill, unread_skill

    spent = 0.0
    for key in keys:
        began, is_slow = time.monotonic(), needs_extraction(key)
        is_put_off = is_slow and spent > _EXTRACTION_S
        skill, body = unread_skill(key) if is_put_off else read_skill(key, Path(shelf.file_of(key)))
        spent += time.monotonic() - began if is_slow else 0
        yield skill, body[:_INDEXED]


def _condensed(text: str) -> str:
    """A term that stands n times is kept about log n times: repeats say ever less, and each costs time in a query."""
    return "".join(f"{term} " * count.bit_length() for term, count in Counter(terms(text)).items())

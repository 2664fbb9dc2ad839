"""Keeps the index in step with the notes in the store."""

import re
import time
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from onemind_daemon.disk import reading
from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import Reader
from onemind_daemon.merge.records import short_id
from onemind_daemon.recall.index import Index
from onemind_daemon.recall.periods import DATE
from onemind_daemon.store import conflict_names, layout

FACT_FILES = ("MEMORY.md", "PROFILE.md")
_STALE = ""
"""The stamp of a note that must be read again, whatever its file is like."""
_SURVEY = "notes as last surveyed"
_CLOCK_TICK_NS = 20 * 10**6
"""A further write within this time may leave a file's time as it is."""
_AT_ONCE = 200


class _Survey(Struct, frozen=True):
    rules: str = ""
    journal: tuple[int, int] = (0, 0)
    files: str = ""
    """A digest of all stamps. Empty while any note is yet to be read."""


def follow_notes(index: Index, reader: Reader) -> set[str]:
    """Returns those that there was no time for. What the index has of them may be out of date."""
    last, manifest = index.fact(_SURVEY, _Survey, _Survey()), reader.manifest
    survey = _Survey(short_id(reader.store, manifest.ignore, manifest.policy), reader.journal_position, last.files)
    if last.files and survey == last and _is_watched(reader):
        return set()
    stamps = dict(_stamps(reader))
    if (survey := replace(survey, files=short_id(*stamps.values(), *stamps))) == last:
        return set()
    stamps = {path: stamp for path, stamp in stamps.items() if _is_note(reader, path)}
    with index.writing():
        _mark_stale(index, reader, stamps, last, survey)
        index.note(_SURVEY, replace(survey, files=""))
    stale = sorted(path for (path,) in index.sql.execute("SELECT path FROM notes WHERE stamp = ?", (_STALE,)))
    stale.sort(key=lambda path: path in FACT_FILES)  # these first, and then the newest
    while stale and not index.is_out_of_time:
        from onemind_daemon.recall.note_entries import NoteEntries  # it brings all of merging with it

        entries = NoteEntries(reader)
        with index.writing():
            for path in stale[: -_AT_ONCE - 1 : -1]:
                index.require_time()
                index.replace(path, entries.of(path), context=_name_of(path))
                index.sql.execute("UPDATE notes SET stamp = ? WHERE path = ?", (stamps.get(path, _STALE), path))
                stale.pop()
    if not stale and _STALE not in stamps.values():
        with index.writing():
            index.note(_SURVEY, survey)
    return set(stale)


def _is_watched(reader: Reader) -> bool:
    """Then no note changes without a record, and looking at thousands of files would only cost time."""
    return reader.home.daemon_alive() and not (reader.pause or reader.store_is_away or reader.files.unsettled())


def _stamps(reader: Reader) -> Iterator[tuple[str, str]]:
    """A domain may be missing from the store and yet be told of, if a stranger to it has deleted the file."""
    if not (reader.store / layout.OWN).exists() and not (reader.store / layout.MANIFEST).exists():
        raise Refusal(f"The store, {reader.store}, is missing.", "Mount it or start its sync client.")
    yield from ((path, "missing") for path in reader.files.files(layout.TEAM))
    now = time.time_ns()
    for area in (*FACT_FILES, "agents", *layout.MIND_FOLDERS):
        for path, signature in reading.walk(reader.store, area, layout.is_content, lambda *_: None):
            yield path, _STALE if 0 <= now - signature[2] < _CLOCK_TICK_NS else str(signature)


def _is_note(reader: Reader, path: str) -> bool:
    is_persona = path.startswith("agents/") and path.split("/", 2)[-1] not in FACT_FILES
    is_shared = layout.is_markdown(path) and layout.is_shared(path) and not conflict_names.suspect(path)
    return is_shared and not is_persona and not reader.manifest.ignores(path)


def _mark_stale(index: Index, reader: Reader, stamps: dict[str, str], last: _Survey, survey: _Survey) -> None:
    known = dict(index.sql.execute("SELECT path, stamp FROM notes"))
    for path in known.keys() - stamps.keys():
        index.replace(path, [], context="")
        index.sql.execute("DELETE FROM notes WHERE path = ?", (path,))
    # A record says who wrote a line, and may come after its file.
    stale = {*reader.journalled_since(last.journal), *(path for path in stamps if stamps[path] != known.get(path))}
    stale.update(filter(layout.is_team_file, stamps) if survey.rules != last.rules else ())
    index.sql.executemany(
        "INSERT OR REPLACE INTO notes VALUES (?, ?)", ((path, _STALE) for path in stale & stamps.keys())
    )


def _name_of(path: str) -> str:
    """Without its folder at the top, its date and its ending."""
    return "" if path.rpartition("/")[2] in FACT_FILES else re.sub(DATE, " ", path.partition("/")[2].rpartition(".")[0])

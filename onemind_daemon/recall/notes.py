"""Keeps the index in step with the notes in the store."""

import re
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
_AT_ONCE = 200
_BYTES_A_SECOND = 500_000
"""A note is read in one go, at no less than this rate. One that would take longer than there is must wait."""

_Stamps = dict[str, str]
"""By a note's path, a text that changes whenever its file does."""


class _Survey(Struct, frozen=True):
    """All on which the index's notes depend. While it stays the same, there is nothing to do."""

    rules: str = ""
    journal: tuple[int, int] = (0, 0)
    is_watched: bool = False
    files: str = ""
    """A digest of all stamps. Empty while any note is yet to be read."""

    @classmethod
    def without_files(cls, reader: Reader) -> "_Survey":
        manifest = reader.manifest
        rules = short_id(reader.store, manifest.ignore, manifest.policy, manifest.shared_projects)
        return cls(rules, reader.journal_position, _is_watched(reader))


def follow_notes(index: Index, reader: Reader) -> set[str]:
    """Returns those that there was no time for. What the index has of them may be out of date."""
    last, survey = index.fact(_SURVEY, _Survey, _Survey()), _Survey.without_files(reader)
    if survey.is_watched and last.files and survey == replace(last, files=""):
        return set()
    stamps = dict(_stamps(reader))
    if (whole := replace(survey, files=short_id(*stamps.values(), *stamps))) == last:
        return set()
    stamps = _of_notes(reader, stamps)
    with index.writing():
        _mark_stale(index, reader, stamps, survey)
    if not (left := _read_stale(index, reader, stamps)) and _STALE not in stamps.values():
        with index.writing():
            if _known(index) == stamps:  # another search may have come between, with the files as it had found them
                index.note(_SURVEY, whole)
    return left


def drop_outdated(index: Index, reader: Reader) -> None:
    """The text of notes that have gone, and of those that had changed at the last call and were not read since.

    One that has only just changed is spared: the next search keeps most of its passages, with their vectors.
    """
    stamps, survey = _of_notes(reader, dict(_stamps(reader))), _Survey.without_files(reader)
    with index.writing():
        for path, stamp in _known(index).items():
            if stamp == _STALE or path not in stamps:
                index.remove([id for (id,) in index.sql.execute("SELECT id FROM passages WHERE source = ?", (path,))])
        _mark_stale(index, reader, stamps, survey)
        index.sql.executemany("DELETE FROM notes WHERE path = ?", zip(_known(index).keys() - stamps.keys()))


def _is_watched(reader: Reader) -> bool:
    """Then no note changes without a record, and looking at thousands of files would only cost time."""
    return reader.home.daemon_alive() and not (reader.pause or reader.store_is_away or reader.files.unsettled())


def _stamps(reader: Reader) -> Iterator[tuple[str, str]]:
    """A domain may be missing from the store and yet be told of, if a stranger to it has deleted the file."""
    if not (reader.store / layout.OWN).exists() and not (reader.store / layout.MANIFEST).exists():
        raise Refusal(f"The store, {reader.store}, is missing.", "Mount it or start its sync client.")
    yield from ((path, "missing") for path in reader.files.files(layout.TEAM))
    for area in (*FACT_FILES, "agents", *layout.MIND_FOLDERS, layout.PROJECTS):
        for path, signature in reading.walk(reader.store, area, layout.is_content, lambda *_: None):
            yield path, _STALE if reading.is_of_this_tick(signature[2]) else str(signature)


def _of_notes(reader: Reader, stamps: _Stamps) -> _Stamps:
    return {path: stamp for path, stamp in stamps.items() if _is_note(reader, path)}


def _is_note(reader: Reader, path: str) -> bool:
    is_persona = path.startswith("agents/") and path.split("/", 2)[-1] not in FACT_FILES
    is_shared = layout.is_markdown(path) and layout.is_shared(path) and not conflict_names.suspect(path)
    return is_shared and not is_persona and not reader.manifest.ignores(path)


def _known(index: Index) -> _Stamps:
    return dict(index.sql.execute("SELECT path, stamp FROM notes"))


def _mark_stale(index: Index, reader: Reader, stamps: _Stamps, survey: _Survey) -> None:
    """The notes that have come, changed or gone."""
    last, known = index.fact(_SURVEY, _Survey, _Survey()), _known(index)
    stale = {path for path in {*stamps, *known} if stamps.get(path) != known.get(path)}
    stale |= stamps.keys() & reader.journalled_since(last.journal)  # a line's writer may be told after its file
    stale.update(filter(layout.is_team_file, stamps) if survey.rules != last.rules else ())
    index.sql.executemany("INSERT OR REPLACE INTO notes VALUES (?, ?)", ((path, _STALE) for path in stale))
    index.note(_SURVEY, survey)


def _read_stale(index: Index, reader: Reader, stamps: _Stamps) -> set[str]:
    """The memory and the profile first, and then by name, the newest day first. Returns those that are left."""
    left = {path for path, stamp in _known(index).items() if stamp == _STALE}
    queue = sorted(left, key=lambda path: (path in FACT_FILES, path), reverse=True)
    for start in range(0, len(queue), _AT_ONCE):
        if index.is_out_of_time:
            break
        from onemind_daemon.recall.note_entries import NoteEntries  # it brings all of merging with it

        entries = NoteEntries(reader)
        with index.writing():
            for path in queue[start : start + _AT_ONCE]:
                index.require_time()
                if path not in stamps:
                    index.replace(path, [], context="")
                    index.sql.execute("DELETE FROM notes WHERE path = ?", (path,))
                elif _size_of(reader, path) <= index.patience_s * _BYTES_A_SECOND:
                    index.replace(path, entries.of(path), context=_name_of(path))
                    index.sql.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (path, stamps[path]))
                else:
                    continue
                left.remove(path)
    return left


def _size_of(reader: Reader, path: str) -> int:
    try:
        return reading.status_of(reader.store / path).st_size
    except OSError:
        return 0


def _name_of(path: str) -> str:
    """Without its folder at the top, its date and its ending. A project's note has the last word of its project."""
    if project := layout.project_in(path):
        return f"{project.rpartition('/')[2]} {_name_of(path.partition('/')[2])}"
    return "" if path.rpartition("/")[2] in FACT_FILES else re.sub(DATE, " ", path.partition("/")[2].rpartition(".")[0])

"""Keeps the index in step with a coding agent's own notes on a project that is not shared. Only it finds them."""

import os
from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found
from onemind_daemon.local.projects import signatures_in
from onemind_daemon.local.reader import Reader
from onemind_daemon.merge.diff.grammar import MARKDOWN
from onemind_daemon.merge.records import short_id
from onemind_daemon.recall.index import Entry, Index
from onemind_daemon.store import layout
from onemind_daemon.store.clock import LATEST_TIME
from onemind_daemon.store.forgotten import Forgotten
from onemind_daemon.text.encoding import decode

OWN_NOTE = "?"
"""With this begins the `source` of such a note. No path does."""
_FACT = "own notes"

_Stamps = dict[str, str]
"""By a note's path in its folder. An empty one says that the note must be read again."""


def prefix_of(folder: str) -> str:
    return f"{OWN_NOTE}{short_id(folder)}/"


def follow_own_notes(index: Index, reader: Reader, folder: str) -> None:
    stamps = _stamps(folder)
    if stamps == _known(index).get(folder, {}) and all(stamps.values()):
        return
    with index.writing():
        known = _drop_changed(index, folder, stamps)
        try:
            for inner in sorted(stamps.keys() - known[folder].keys()):
                index.require_time()
                known[folder][inner] = ""  # the time may be up in the middle of it
                index.add(_entries(reader, folder, inner), context=inner.rpartition(".")[0])
                known[folder][inner] = stamps[inner]
        finally:
            index.note(_FACT, known)


def drop_outdated_own_notes(index: Index) -> None:
    with index.writing():
        for folder in _known(index):
            known = _drop_changed(index, folder, _stamps(folder))
            index.note(_FACT, {each: stamps for each, stamps in known.items() if stamps})


def _known(index: Index) -> dict[str, _Stamps]:
    return index.fact(_FACT, dict[str, _Stamps], {})


def _stamps(folder: str) -> _Stamps:
    found = signatures_in(folder) if os.path.isdir(folder) else ()
    readable = (each for each in found if layout.is_spellable(each[0]) and each[1][1] <= layout.LARGEST_MARKDOWN)
    return {inner: "" if reading.is_of_this_tick(signature[2]) else str(signature) for inner, signature in readable}


def _drop_changed(index: Index, folder: str, stamps: _Stamps) -> dict[str, _Stamps]:
    """Returns what is then known of all folders."""
    known = _known(index)
    for inner, stamp in list(known.setdefault(folder, {}).items()):
        if not stamp or stamp != stamps.get(inner):
            rows = index.sql.execute("SELECT id FROM passages WHERE source = ?", (prefix_of(folder) + inner,))
            index.remove([id for (id,) in rows.fetchall()])
            del known[folder][inner]
    return known


def _entries(reader: Reader, folder: str, inner: str) -> list[Entry]:
    from onemind_daemon.recall.passages import passages_in

    if not isinstance(found := reading.look(Path(folder, inner)), Found):
        return []
    text = decode(Forgotten(reader.home).scrubbed(inner, found.data))[0].encode(errors="replace").decode()
    source, when = prefix_of(folder) + inner, min(max(found.mtime_ns / 1e9, 0), LATEST_TIME)
    passages = enumerate(passages_in(MARKDOWN.split(text)))
    return [Entry(source, place, each.lines[0] + 1, each.heading, each.text, "", "", when) for place, each in passages]

"""Removing a secret from the files and from their history, on every machine."""

import json
from dataclasses import dataclass
from functools import partial

from onemind_daemon.disk.reading import Found, look
from onemind_daemon.errors import Refusal
from onemind_daemon.merge.differences import CODECS, codec_of
from onemind_daemon.merge.document import ContentMissing, Document
from onemind_daemon.merge.records import ERASED, Kind, Record
from onemind_daemon.store import layout
from onemind_daemon.store.machines import CARD, machine_folders, read_card
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.store.segments import decode_record, unpacked
from onemind_daemon.sync.engine import Engine

_SHORTEST = 6

_Spellings = dict[bytes, str]
"""The bytes that a secret may stand as, each with its encoding."""


@dataclass(frozen=True)
class Forgotten:
    paths: list[str]
    still_held_by: list[str]
    """Machines whose own part of the journal has the text until they next run."""
    still_in: list[str]
    """Files on this machine that could not be changed, such as read-only ones."""


def lines_of(secret: str) -> list[str]:
    lines = [line.strip() for line in secret.splitlines() if line.strip()]
    if not lines or min(map(len, lines)) < _SHORTEST or any(line in ERASED for line in lines):
        raise Refusal("That text is too short to be erased safely.", f"Give at least {_SHORTEST} characters a line.")
    return lines


def forget(engine: Engine, secret: str, take_over: tuple[str, ...]) -> Forgotten:
    spellings = _spellings(lines_of(secret))
    engine.require_store()
    journal, folders = engine.history, _other_folders(engine)
    if unknown := set(take_over) - {name for name, _ in folders}:
        raise Refusal(f"No other machine is named {unknown.pop()}.", "See `onemind status`.")
    paths = [path for path in _suspects(engine, spellings) if _forget_in(journal.document(path), spellings)]
    engine.spread(paths)
    Rescue(engine.home).erase(partial(_without, spellings))
    for name, folder in folders:
        if name in take_over or name == engine.members.name:  # our own name: an id that this machine had before
            engine.members.take_over(folder)
    engine.finish()
    replicas = ((at, look(at)) for path in paths for at in engine.reader().replicas_of(path))
    left = [
        str(at) for at, found in replicas if isinstance(found, Found) and _without(spellings, found.data) != found.data
    ]
    return Forgotten(paths, sorted({name for name, folder in folders if _holds(engine, folder, spellings)}), left)


def _other_folders(engine: Engine) -> list[tuple[str, str]]:
    """The name and the id of each other machine."""
    ours = engine.members.id
    cards = {folder.name: read_card(folder / CARD) for folder in machine_folders(engine.store)}
    return [(card.name if card else id, id) for id, card in cards.items() if id != ours]


def _spellings(lines: list[str]) -> _Spellings:
    """As they stand in a blob, in a record, and in a record of the manifest. The longest come first."""
    once = [json.dumps(line, ensure_ascii=False)[1:-1] for line in lines]
    twice = [json.dumps(line, ensure_ascii=False)[1:-1] for line in once]
    texts = sorted({*lines, *once, *twice}, key=len, reverse=True)
    return {text.encode(codec): codec for codec in CODECS for text in texts}


def _suspects(engine: Engine, spellings: _Spellings) -> list[str]:
    def may_hold(line: bytes) -> bool:
        in_blob = b'"digest"' in line and decode_record(line).text is None
        return in_blob or any(spelling in line for spelling in spellings)

    return engine.history.paths_where(may_hold)


def _forget_in(document: Document, spellings: _Spellings) -> bool:
    erased = []
    for record in document.history.records.values():
        for run in record.runs:
            erased += [run.slot(i) for i, text in enumerate(run.lines) if any(s in text.encode() for s in spellings)]
    for record, data in document.contents.read_all():  # in full, since a difference may hold only half a secret
        parts = record.difference.parts if record.difference else ()
        texts = [data] if data else [part.encode() for part in parts if isinstance(part, str)]
        if any(spelling in text for spelling in spellings for text in texts):
            erased.append(record.id)
    if erased:
        try:
            data = document.content(document.merged)
        except ContentMissing:
            raise Refusal(
                f"{document.path} holds it, and has not arrived whole.", "Wait for the sync client."
            ) from None
        if data is not None:
            document.overwrite(_without(spellings, data))
        document.append(Record(kind=Kind.FORGET, erased=tuple(erased)))
    return bool(erased)


def _without(spellings: _Spellings, data: bytes) -> bytes:
    """The file's own encoding goes first: one byte further on, UTF-16 can pass for the other byte order."""
    own = codec_of(data)
    for spelling, codec in sorted(spellings.items(), key=lambda item: item[1] != own):
        data = data.replace(spelling, "[forgotten]".encode(codec))
    return data


def _holds(engine: Engine, machine: str, spellings: _Spellings) -> bool:
    folder = engine.store / layout.MACHINES / machine
    texts = (unpacked(file.name, found.data) for file in folder.glob("*/*") if isinstance(found := look(file), Found))
    return any(spelling in text for text in texts for spelling in spellings)

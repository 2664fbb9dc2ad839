"""Keeps the index in step with the bridge's events."""

import contextlib
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from onemind_daemon.bridge.channels import Bridge
from onemind_daemon.bridge.events import Event
from onemind_daemon.bridge.stream import SCHEMA
from onemind_daemon.local.reader import Reader
from onemind_daemon.recall.index import CONVERSATION, Entry, Index
from onemind_daemon.store.database import Database

_EXTENT = "events as last seen"
_SAID = f"source > '{CONVERSATION}' AND source < '{CONVERSATION}~'"


class Conversation(Struct, frozen=True, array_like=True):
    """All that decides who may hear of an event."""

    machine: str
    agent: str
    channel: str
    chat: str
    own: bool | None
    session: str
    project: str

    @classmethod
    def named(cls, source: str) -> "Conversation":
        return msgspec.json.decode(source.removeprefix(CONVERSATION), type=cls)

    @property
    def source(self) -> str:
        return CONVERSATION + msgspec.json.encode(self).decode()

    def as_event(self) -> Event:
        return Event("", 0, **msgspec.structs.asdict(self))


class _Extent(Struct, frozen=True):
    """How far the index has followed the bridge's events."""

    series: str = ""
    """While this stays the same, so does the text of the event at each position."""
    latest: int = 0
    count: int = 0

    @classmethod
    def of(cls, bridge: Bridge) -> "_Extent":
        return cls(*bridge.stream.extent())


@contextlib.contextmanager
def bridge_as_it_is(reader: Reader) -> Iterator[Bridge]:
    with contextlib.closing(Database.for_reading(reader.home.bridge, (SCHEMA,))) as database:
        yield Bridge(reader, database)


def follow_conversations(index: Index, bridge: Bridge) -> None:
    if (extent := _Extent.of(bridge)) == index.fact(_EXTENT, _Extent, _Extent()):
        return
    with index.writing():
        indexed = drop_expired(index, bridge)
        for position in sorted(set(bridge.stream.positions()) - indexed):
            index.require_time()
            if (event := bridge.stream.at(position)) and event.text:
                index.add(_entries(index, event, position))
        index.note(_EXTENT, extent)


def drop_expired(index: Index, bridge: Bridge) -> set[int]:
    """Returns the positions of the events that stay."""
    last, extent = index.fact(_EXTENT, _Extent, _Extent()), _Extent.of(bridge)
    is_same = last.series == extent.series and last.latest <= extent.latest
    live = set(bridge.stream.positions() if is_same else ())
    rows = index.sql.execute(f"SELECT id, line FROM passages WHERE {_SAID}").fetchall()
    index.remove([id for id, position in rows if position not in live])
    index.note(_EXTENT, _Extent(extent.series, extent.latest, count=-1))  # the new ones are yet to be added
    return live.intersection(position for _, position in rows)


def _entries(index: Index, event: Event, position: int) -> list[Entry]:
    from onemind_daemon.recall.passages import pieces_of

    source = Conversation(*event.conversation, event.own, event.session, event.project).source
    (first,) = index.sql.execute(
        "SELECT coalesce(max(place), 0) + 1 FROM passages WHERE source = ?", (source,)
    ).fetchone()
    speaker = {"user": "user: ", "agent": f"{event.agent}: "}.get(event.role, "")
    pieces = enumerate(pieces_of(speaker + event.text), first)
    return [
        Entry(source, at, position, event.title, text, event.agent, event.machine, event.time) for at, text in pieces
    ]

"""Memories are merged. Personas never are: two different ones stay two."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from onemind_daemon.adapters.base import Adapter, LastGiven, Stock, View
from onemind_daemon.adapters.personas import describes_the_agent
from onemind_daemon.store import layout
from onemind_daemon.text.encoding import decode, flaw_in

Shelf = Callable[[str], Sequence[bytes]]
"""A shared file's present content, then earlier ones. Empty if the store has no such file."""


class Fate(Enum):
    SHARED = auto()
    """It is the shared file already, or becomes it, or is merged into it."""
    TEMPLATE = auto()
    OWN = auto()
    """It becomes this agent's own version."""
    OUTVOTED = auto()
    """The store has another version for this agent, which wins. This one is kept beside it, if it was edited."""


@dataclass(frozen=True)
class Persona:
    name: str
    location: Path
    data: bytes
    fate: Fate
    edited: bool
    is_first: bool
    """The store has no such file yet."""
    is_stored: bool
    """The store has this very text, or has had it."""


def read_personas(
    workspace: Path, adapter: Adapter, agent: str, known: bool, shelf: Shelf, may_share: bool
) -> list[Persona]:
    """`known` says that this agent was adopted before, and `may_share` that no other was picked."""
    personas = []
    for name in () if adapter.is_coding else layout.PERSONA_FILES:
        if not (place := adapter.place_of(name)) or (view := adapter.view(place, agent) or View()).is_partial:
            continue
        if (
            (location := workspace / place).is_file()
            and (data := _read(location)).strip()
            and not flaw_in(decode(data)[0])
        ):
            known_texts = (*shelf(layout.own_version(agent, name)), *shelf(name))
            shown = {_text(view.to_local(each, None, LastGiven(None))): each for each in reversed(known_texts)}
            stock = adapter.stock(name, data)
            fate = _fate(name, shown.get(_text(data), data), stock, agent, known, shelf)
            is_first = fate is Fate.SHARED and not shelf(name) and not shelf(layout.own_version(agent, name))
            if is_first and not may_share and describes_the_agent(name, data):
                fate = Fate.OWN
            personas.append(Persona(name, location, data, fate, stock is None, is_first, _text(data) in shown))
    return personas


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror}; without reading it, its persona cannot be kept", path) from None


def _fate(name: str, data: bytes, stock: Stock | None, agent: str, known: bool, shelf: Shelf) -> Fate:
    if stock is Stock.TEMPLATE:
        return Fate.TEMPLATE
    own = shelf(layout.own_version(agent, name))
    theirs = own or shelf(name)
    if stock and known:  # a fresh install: the agent has whatever persona it has elsewhere
        return Fate.OUTVOTED if theirs and _text(data) != _text(theirs[0]) else Fate.SHARED if theirs else Fate.TEMPLATE
    if any(_text(data) == _text(version) for version in theirs):
        return Fate.SHARED
    if not theirs:
        return Fate.OWN if stock else Fate.SHARED
    if not describes_the_agent(name, data, theirs[0]):
        return Fate.SHARED
    return Fate.OUTVOTED if own or known else Fate.OWN


def _text(data: bytes) -> str:
    return decode(data)[0].strip()

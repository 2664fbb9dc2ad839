"""Each machine's calling card in the store, and which of them is this one."""

import contextlib
import fnmatch
import os
import re
import stat
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from onemind_daemon import __version__
from onemind_daemon.disk import own_files, system
from onemind_daemon.disk.reading import Found, look, names_in, status_of
from onemind_daemon.errors import NewerFormat
from onemind_daemon.merge.records import short_id
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.computer_names import computer_names
from onemind_daemon.store.database import Database
from onemind_daemon.store.home import Home
from onemind_daemon.store.layout import JOURNALS, MACHINES, OWN

FORMAT = 2
CARD = "machine.json"
HEARTBEAT_S = 3600
SILENT_AFTER_S = 3 * 86_400
_RETIRED_BY = "retired-by-{}.json"
_SEGMENT_TIME = re.compile(r"([0-9]{1,11})-.*\.jsonl")


class Card(Struct, frozen=True):
    format: int
    name: str = ""
    host: str = ""
    """A hash. It shows that a new id belongs to a machine that had another before."""
    joined: float = 0
    heartbeat: int = 0
    folder_inode: int = 0
    """Whoever sees the same number on this folder has the same mount."""
    onemind: str = ""
    heard: dict[str, int] = {}
    """By id, the heartbeat of each other machine as it stood here when this card was written."""
    computer: tuple[str, ...] = ()
    """The names of its computer."""
    agents: tuple[str, ...] = ()
    """Those that are attached there."""

    def is_of_same_home_as(self, other: "Card") -> bool:
        """Containers that were made from one image have the same `host`."""
        return (self.host, self.name) == (other.host, other.name)

    def is_successor_of(self, other: "Card") -> bool:
        return self.is_of_same_home_as(other) and other.heartbeat <= self.joined


class _AnyCard(Struct):
    """What is understood of a card in any format."""

    format: int
    name: Any = ""


class Machine(Struct, frozen=True):
    id: str
    card: Card
    last_heard: float
    same_mount: bool
    retired: bool = False


def read_machines(store: Path) -> list[Machine]:
    """Those that take part."""
    return [machine for machine in all_machines(store) if not machine.retired]


def all_machines(store: Path) -> list[Machine]:
    """A machine that has since taken a new id is left out."""
    machines = []
    for folder in machine_folders(store):
        with contextlib.suppress(OSError):
            if card := read_card(folder / CARD) or _stand_in_for(folder / CARD):
                written = (_SEGMENT_TIME.match(name) for journal in JOURNALS for name in names_in(folder / journal))
                heard = max([card.heartbeat, *(int(match[1]) for match in written if match)])
                same_mount = card.folder_inode == folder.stat().st_ino
                machines.append(Machine(folder.name, card, heard, same_mount, bool(_retirement_marks(folder))))
    return [old for old in machines if not any(_succeeds(new, old) for new in machines)]


def earlier_folders(store: Path, id: str) -> list[Path]:
    """Those of the ids that this machine had before it lost its database."""
    cards = {folder: card for folder in machine_folders(store) if (card := read_card(folder / CARD))}
    ours = cards.pop(store / MACHINES / id, None)
    return [at for at, card in cards.items() if ours and ours.is_successor_of(card)]


def read_card(path: Path) -> Card | None:
    """None while it has not arrived whole."""
    if isinstance(found := look(path), Found):
        with contextlib.suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            card = msgspec.json.decode(found.data, type=_AnyCard)
            return (
                Card(card.format, str(card.name))
                if card.format > FORMAT
                else msgspec.json.decode(found.data, type=Card)
            )
    return None


def _stand_in_for(card: Path) -> Card:
    """One that is online only or torn still shows that there is such a machine. Raises OSError if there is none."""
    return Card(FORMAT, card.parent.name, heartbeat=int(status_of(card).st_mtime))


def require_known_format(machines: list[Machine]) -> None:
    for card in (machine.card for machine in machines if machine.card.format > FORMAT):
        raise NewerFormat("The store", card.format)


def mark_retired(folder: Path, by: str) -> None:
    """In a file of the writer's own, so that two who do it at once make no conflict."""
    own_files.write(folder / _RETIRED_BY.format(by), b'{"format": %d}\n' % FORMAT)


def _retirement_marks(folder: Path) -> list[Path]:
    return [folder / name for name in fnmatch.filter(names_in(folder), _RETIRED_BY.format("*"))]


def _succeeds(new: Machine, old: Machine) -> bool:
    later = (new.card.joined, new.id) > (old.card.joined, old.id) and new.card.joined >= old.last_heard
    return later and new.card.is_of_same_home_as(old.card)


def machine_folders(store: Path) -> list[Path]:
    try:
        with os.scandir(store / MACHINES) as entries:
            return sorted(Path(entry.path) for entry in entries if entry.is_dir(follow_symlinks=False))
    except OSError:
        return []


def make_store(store: Path) -> None:
    """A new one is for a group only if its parent is: a generous umask is no wish to share it."""
    store.parent.mkdir(parents=True, exist_ok=True)
    if store.parent.stat().st_mode & stat.S_ISGID:
        own_files.make_folder(store)
    store.mkdir(0o755, exist_ok=True)
    make_own_folders(store)


def make_own_folders(store: Path) -> None:
    for folder in (OWN, MACHINES):
        own_files.make_folder(store / folder)


def give_tag(home: Home) -> None:
    own_files.write(home.tag, os.urandom(8).hex().encode(), 0o600)


def tag_of(home: Home) -> str:
    """It keeps apart the temporary files of machines on one folder. A home from format 1 has none of its own."""
    with contextlib.suppress(FileNotFoundError):
        return short_id(system.host_name(), home.root, home.tag.read_bytes().hex())
    return short_id(system.host_name(), home.root)


class ThisMachine:
    """The id lives in the database, and is given up whenever a second writer may have it too."""

    def __init__(self, database: Database, clock: Clock) -> None:
        self._database, self._clock = database, clock
        self._host = short_id(system.host_name(), database.path)
        self.id, self._joined, fingerprint = database.fact("machine", tuple[str, float, str], ("", 0.0, ""))
        of_format_1 = short_id(short_id("", database.path), database.inode)  # it could not tell one Mac from another
        self.was_cloned = bool(self.id) and fingerprint not in (self._fingerprint(), of_format_1)
        if self.was_cloned or not self.id:
            self.take_new_id()

    def _fingerprint(self) -> str:
        return short_id(self._host, self._database.inode)

    def take_new_id(self) -> None:
        self.id, self._joined = self._clock.new_id(), self._clock.now()
        self._database.note("machine", (self.id, self._joined, self._fingerprint()))
        self._database.execute("UPDATE records SET segment = '' WHERE segment IS NOT NULL")
        self._database.execute("UPDATE segments SET tier = NULL")

    def folder(self, store: Path) -> Path:
        return store / MACHINES / self.id

    def make_folder(self, folder: Path) -> None:
        """Its own, or one in that. If it has been there before, Syncthing is deaf to it from now on: see `nudge`."""
        key = f"has made {folder}"
        if self._database.has_fact(key) and not folder.exists():
            own_files.write(Home(self._database.path.parent).remade, b"", 0o600)
        own_files.make_folder(folder)
        self._database.note(key, True)

    def show_card(self, store: Path, name: str, agents: tuple[str, ...], machines: list[Machine]) -> bool:
        """Writes the card if it is missing, outdated or an hour old, which ends a retirement. Returns if it did."""
        now = int(self._clock.now())
        mine = next((machine for machine in machines if machine.id == self.id), None)
        shown = mine and (mine.card.format, mine.card.name, mine.card.onemind, mine.card.agents)
        current = shown == (FORMAT, name, __version__, agents)
        heard = {machine.id: machine.card.heartbeat for machine in machines if machine.id != self.id}
        # One that is heard again after hours may be waiting to learn that its sync client works.
        is_back = mine and any(beat - mine.card.heard.get(id, beat) > 2 * HEARTBEAT_S for id, beat in heard.items())
        if mine and current and not is_back and abs(now - mine.card.heartbeat) < HEARTBEAT_S:
            return False
        folder = self.folder(store)
        self.make_folder(folder)
        inode = folder.stat().st_ino
        card = Card(FORMAT, name, self._host, self._joined, now, inode, __version__, heard, computer_names(), agents)
        own_files.write(folder / CARD, msgspec.json.format(msgspec.json.encode(card)) + b"\n", durable=False)
        for mark in _retirement_marks(folder):
            own_files.remove(mark)
        return True

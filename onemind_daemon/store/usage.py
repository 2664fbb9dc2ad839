"""What fills the store and the home. The engine notes that as it changes, so `status` walks no folder."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from onemind_daemon.errors import Problem
from onemind_daemon.store import layout
from onemind_daemon.store.database import Database, below
from onemind_daemon.store.home import Home

MB = 10**6
_MEASURED, _JOURNAL = "measured sizes", "journal by file"
_LISTED = 3
_LARGE_JOURNAL, _LARGE_DISPUTES, _LARGE_HOME = 250 * MB, 100 * MB, 2000 * MB
_PLAIN_SIZE = "coalesce(json_extract(CAST(signature AS TEXT), '$[1]'), 0)"
_PLAIN_FILES = f"FROM replicas WHERE location > ? AND location < ? AND {_PLAIN_SIZE} > 0"


class Measured(Struct, frozen=True):
    """The sizes that only a listing of folders gives."""

    current: int = 0
    disputed: int = 0
    old_versions: int = 0
    bridge: int = 0
    largest: dict[str, int] = {}
    """By path, for the files that have the most in blobs."""
    old_versions_here: int = 0
    largest_here: str = ""
    rescued: int = 0
    rest_of_home: int = 0


class Usage(Struct, frozen=True):
    """In bytes."""

    total: int
    files: int
    current: int
    """History's copies of big and binary files, as they are now."""
    disputed: int
    """Other versions of them, which an open conflict needs."""
    old_versions: int
    journal: int
    bridge: int
    largest: dict[str, int]
    """The files that take more than a megabyte, with their history."""
    old_versions_here: int
    rescued: int
    rest_of_home: int
    """Databases, logs, and copies of blobs. These three lie in the home."""


def sizes_in(folder: Path) -> dict[str, int]:
    sizes = {}
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            with contextlib.suppress(OSError):
                if entry.is_file(follow_symlinks=False):
                    sizes[entry.name] = entry.stat().st_size
    return sizes


def total_in(folders: Iterable[Path]) -> int:
    return sum(size for folder in folders for size in sizes_in(folder).values())


def note(database: Database, measured: Measured) -> None:
    database.note(_MEASURED, measured)


def note_journal(database: Database) -> None:
    """Which files fill it. Finding that out reads every record, so it waits until the size has moved by a quarter."""
    size, (before, _) = _journal_size(database), _journal_shares(database)
    if size > MB and not 0.8 < before / size < 1.25:
        sizes = Counter(dict(database.execute("SELECT path, sum(length(line)) FROM records GROUP BY path")))
        database.note(_JOURNAL, (size, {path: each / sizes.total() for path, each in sizes.most_common(_LISTED)}))


def _journal_size(database: Database) -> int:
    """A segment's signature begins with its size."""
    return int(database.column("SELECT total(CAST(signature AS INTEGER)) FROM segments")[0])


def _journal_shares(database: Database) -> tuple[int, dict[str, float]]:
    return database.fact(_JOURNAL, tuple[int, dict[str, float]], (0, {}))


def usage_of(database: Database, store: Path) -> Usage:
    measured, journal = database.fact(_MEASURED, Measured, Measured()), _journal_size(database)
    bounds = below(store.as_posix())
    files = int(database.column(f"SELECT total({_PLAIN_SIZE}) {_PLAIN_FILES}", *bounds)[0])
    sizes = Counter(measured.largest)
    sizes.update({path: int(share * journal) for path, share in _journal_shares(database)[1].items()})
    if files > MB:
        big = f"SELECT path, {_PLAIN_SIZE} AS size {_PLAIN_FILES} AND size > {MB // 10}"
        sizes.update(dict(database.execute(big, *bounds).fetchall()))
    parts = files, measured.current, measured.disputed, measured.old_versions, journal, measured.bridge
    largest = {path: size for path, size in sizes.most_common(_LISTED) if size >= MB}
    return Usage(sum(parts), *parts, largest, measured.old_versions_here, measured.rescued, measured.rest_of_home)


def warnings_of(database: Database, home: Home) -> list[Problem]:
    """About what has no budget, since it is the only copy of something."""
    measured, journal = database.fact(_MEASURED, Measured, Measured()), _journal_size(database)
    found, stop = [], "If an agent keeps rewriting it, add it to `ignore` in manifest.json."
    if journal > _LARGE_JOURNAL and (shares := _journal_shares(database)[1]):
        path = max(shares, key=shares.__getitem__)
        message = f"The journal takes {in_units(journal)} of the store, and {path} has the largest part."
        found.append(Problem(path, message, f"{stop} Replaced text is erased after 180 days."))
    if measured.disputed > _LARGE_DISPUTES:
        message = f"Open conflicts hold {in_units(measured.disputed)} of the store, outside the budget."
        found.append(Problem(layout.OWN, message, "Settle them with `onemind resolve`."))
    if measured.old_versions_here > _LARGE_HOME:
        size, path = in_units(measured.old_versions_here), measured.largest_here
        message = f"Old versions take {size} on this machine, and {path} has the largest part."
        remedy = f"{stop} They go after 180 days. To give them up for good now, delete {home.old_versions}."
        found.append(Problem(path, message, remedy))
    if measured.rescued > _LARGE_HOME:
        message = f"Rescued copies take {in_units(measured.rescued)}. History does not have their text."
        found.append(Problem(str(home.rescued), message, "Look through them, and delete what you do not need."))
    return found


def in_units(size: int) -> str:
    unit, name = (1000 * MB, "GB") if size >= 1000 * MB else (MB, "MB") if size >= MB else (1000, "KB")
    return f"{size / unit:.{size < 10 * unit:d}f} {name}"

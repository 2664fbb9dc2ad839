"""projects.json: where this machine's coding agents have worked. It outlasts the database, and is never synced.

Only the engine writes it. A hook must not wait for the engine, so it leaves a `Visit` for the next survey to take in.
"""

import contextlib
from pathlib import Path

import msgspec
from msgspec import Struct

from onemind_daemon.disk import own_files
from onemind_daemon.disk.reading import names_in
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home


class Use(Struct, frozen=True, omit_defaults=True):
    """What is known of a directory that a coding agent was started in."""

    memory: str = ""
    """The folder in which the agent keeps its notes about that directory."""
    project: str = ""
    clone: str = ""
    mark: str = ""
    """As in `Checkout`."""
    fault: str = ""
    """Why that folder must be left alone, if it must."""
    is_gone: bool = False


class Book(Struct):
    uses: dict[str, dict[str, Use]] = {}
    """By workspace and directory."""
    earlier: dict[str, dict[str, str]] = {}
    """By memory folder, the projects that have left notes in it and no longer use it, each with its workspace."""
    read: dict[str, int] = {}
    """The programs' own records, each with its time when it was last read."""
    version: int = 1

    @classmethod
    def load(cls, home: Home) -> "Book":
        with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(home.projects.read_bytes(), type=cls)
        return cls()

    def save(self, home: Home) -> None:
        if self != Book.load(home):
            own_files.write(home.projects, msgspec.json.encode(self), 0o600)


class Visit(Struct, frozen=True):
    workspace: str
    directory: str
    use: Use
    version: int = 1

    def leave(self, home: Home) -> None:
        data = msgspec.json.encode(self)
        if not (file := home.visits / digest_of(data)).exists():
            home.visits.mkdir(exist_ok=True)
            own_files.write(file, data, 0o600, durable=False)


def visits_in(home: Home) -> dict[Path, Visit]:
    """The oldest first."""
    found = []
    for file in (home.visits / name for name in names_in(home.visits) if layout.is_content(name)):
        with contextlib.suppress(OSError, msgspec.DecodeError):
            found.append((file.stat().st_mtime_ns, file, msgspec.json.decode(file.read_bytes(), type=Visit)))
    return {file: visit for _, file, visit in sorted(found, key=lambda each: each[:2])}


def clear_visits(files: list[Path]) -> None:
    for file in files:
        own_files.remove(file)

"""What the plugins tell of their models: what each has read, and which version its next save is made from.

These are small files beside the database, so that a plugin neither waits for the daemon nor disturbs it. They hold
digests and no text, so `forget` has nothing to erase here.
"""

import contextlib
import os
import time
from collections import Counter
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from onemind_daemon.disk import own_files
from onemind_daemon.merge.records import Version, short_id
from onemind_daemon.store.home import Home

_KEPT_S = 7 * 86_400

Shape = TypeVar("Shape")


def text_key(text: str) -> str:
    return short_id(text.removesuffix("\n"))


def change_key(before: str, after: str) -> str:
    """The same for one edit, whichever version it is made to. Empty if it only moves lines or white space."""
    old, new = (Counter(filter(None, map(str.strip, text.split("\n")))) for text in (before, after))
    return "" if old == new else short_id(sorted((old - new).items()), sorted((new - old).items()))


class Intent(Struct, frozen=True):
    """A save that is about to be made. It is known again by its content, so no other save can be taken for it."""

    call: str
    time: float
    locations: list[str]
    """The replica and, if that is a link, the plain file."""
    before: str
    """The `text_key` of the file that it replaces."""
    after: str
    change: str
    """For an edit, its `change_key`: the daemon may deliver a newer file before the tool reads it."""
    base: Version | None
    """None if the file that it replaces was not in the journal yet."""


class Sight(Struct, frozen=True):
    """What one session's model has seen of one file."""

    lines: frozenset[str] = frozenset()
    """Their digests."""
    version: Version | None = None
    """Only if those lines are all of a version, and the model has not written since."""
    call: str = ""
    earlier: "Sight | None" = None
    """What holds again if that call fails to write."""


class Writers:
    """For one shared file."""

    def __init__(self, home: Home, path: str) -> None:
        self._root, self._path = home.writers, path

    @property
    def _intents(self) -> Path:
        return self._root / "intents" / short_id(self._path)

    def intents(self) -> list[Intent]:
        """Oldest first."""
        try:
            names = [name for name in os.listdir(self._intents) if not name.startswith(".")]
        except OSError:
            return []
        found = filter(None, (_load(self._intents / name, Intent) for name in names))
        return sorted(found, key=lambda intent: intent.time)

    def intend(self, intent: Intent) -> None:
        _save(self._intents / short_id(intent.call), intent)

    def withdraw(self, call: str) -> None:
        with contextlib.suppress(OSError):
            own_files.remove(self._intents / short_id(call))

    def sight(self, session: str) -> Sight:
        return _load(self._sight_file(session), Sight) or Sight()

    def note_sight(self, session: str, sight: Sight) -> None:
        _save(self._sight_file(session), sight)

    def _sight_file(self, session: str) -> Path:
        return self._root / "sights" / short_id(self._path, session)


def _load(file: Path, shape: type[Shape]) -> Shape | None:
    try:
        return msgspec.json.decode(file.read_bytes(), type=shape)
    except (OSError, ValueError):
        return None


def _save(file: Path, value: object) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for other in () if file.exists() else list(file.parent.iterdir()):
        with contextlib.suppress(OSError):
            if time.time() - other.stat().st_mtime > _KEPT_S:
                own_files.remove(other)
    own_files.write(file, msgspec.json.encode(value), mode=0o600, durable=False)

"""Who can reach an agent, as far as its framework's settings tell."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onemind_daemon.text.encoding import decode
from onemind_daemon.text.lenient_json import parse_object

ANYONE = "*"

Admitted = Mapping[str, set[str]]
"""For each outside channel that is on, the ids of the people whom it lets in, or ANYONE."""


@dataclass(frozen=True)
class Audience:
    channels: tuple[str, ...] = ()
    """The outside channels that are on."""
    open: tuple[str, ...] = ()
    """Those of them that let in more than one person, directly or in a group."""
    is_unreadable: bool = False
    """The settings could not be understood, so they count as open. They may only be half written."""

    @property
    def surely_open(self) -> str:
        """A channel for which an attached agent loses the memory. A typo in its settings is none."""
        return "" if self.is_unreadable else next(iter(self.open), "")


_UNREADABLE = Audience(("unknown",), ("unknown",), is_unreadable=True)
SETTINGS_FAULTS = (OSError, ValueError, LookupError, AttributeError, TypeError, RecursionError, sqlite3.Error)


def audience_from(read: Callable[[Path], Admitted], workspace: Path) -> Audience:
    try:
        admitted = read(workspace)
    except SETTINGS_FAULTS:
        return _UNREADABLE
    channels = tuple(sorted(admitted))
    return Audience(channels, tuple(name for name in channels if ANYONE in admitted[name] or len(admitted[name]) > 1))


def settings_in(file: Path) -> dict[str, Any]:
    """Empty if there is no such file. A blank one is being written, and raises ValueError."""
    try:
        text = decode(file.read_bytes())[0]
    except FileNotFoundError:
        return {}
    if not text.strip():
        raise ValueError(f"{file.name} is empty")
    return parse_object(text, foreign=True)


def people_in(listed: Iterable[object] | str | int | None) -> set[str]:
    """An allow list, which may also be one id or several with commas between them."""
    entries = str(listed).split(",") if isinstance(listed, str | int) else listed or ()
    return {str(entry).strip() for entry in entries} - {""}


def is_on(value: object) -> bool:
    return str(value).strip().lower() in ("true", "1", "yes", "on")

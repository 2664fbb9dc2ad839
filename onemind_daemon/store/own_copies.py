"""Erasing forgotten text from the files that OneMind keeps in the home. Its live databases see to themselves."""

import os
import stat
from pathlib import Path

import msgspec

from onemind_daemon.disk import own_files
from onemind_daemon.disk.reading import TEMPORARY_PREFIX, Found
from onemind_daemon.store.home import Home
from onemind_daemon.store.phrases import Phrases
from onemind_daemon.store.scrubbing import replaced, scrubbed

_WAITING = "waiting"


def areas_of(home: Home) -> list[str]:
    """The names of the files and folders there that may hold an agent's text."""
    whole = (home.originals.name, _WAITING, home.current_context.name)
    return [
        name
        for name in sorted(os.listdir(home.root))
        if name in whole or name.startswith(TEMPORARY_PREFIX) or is_masked_in_place(home, home.root / name)
    ]


def is_masked_in_place(home: Home, file: Path) -> bool:
    """A log, which the daemon has open, or a database that was set aside, in which no byte may move."""
    return file.parent == home.root and file.name.startswith((home.log.name, home.service_output.name, "earlier-"))


def erase_from(home: Home, phrases: Phrases, file: Path, found: Found) -> bool:
    """False for a binary file. Raises OSError."""
    if is_masked_in_place(home, file):
        own_files.mask(file, [(hit.start, hit.end) for hit in phrases.find(found.data)])
        return True
    is_waiting = (home.root / _WAITING) in file.parents
    data = (is_waiting and _scrubbed_json(phrases, found.data)) or scrubbed(phrases, file.name, found.data)
    if data != found.data:
        own_files.write(file, data, 0o600)
        file.chmod(stat.S_IMODE(found.status.st_mode))  # an original is given back with its mode
    return data != found.data


def _scrubbed_json(phrases: Phrases, data: bytes) -> bytes | None:
    """Only its values, so that it can still be read."""

    def clean(value: object) -> object:
        if isinstance(value, str):
            return replaced(text := value.encode(), phrases.find(text)).decode()
        if isinstance(value, dict):
            return {key: clean(each) for key, each in value.items()}
        return list(map(clean, value)) if isinstance(value, list) else value

    try:
        return msgspec.json.encode(clean(msgspec.json.decode(data)))
    except (msgspec.DecodeError, UnicodeError):
        return None

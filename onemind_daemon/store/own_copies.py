"""Erasing forgotten text from the files that OneMind keeps in the home. Its live databases see to themselves."""

import contextlib
import os
import stat
from pathlib import Path

import msgspec

from onemind_daemon.disk import own_files
from onemind_daemon.disk.reading import TEMPORARY_PREFIX, Found
from onemind_daemon.store.home import Home
from onemind_daemon.store.phrases import Phrases
from onemind_daemon.store.scrubbing import scrubbed
from onemind_daemon.store.waiting import WaitingSave


def areas_of(home: Home) -> list[str]:
    """The names of the files and folders there that may hold an agent's text."""
    whole = (home.originals.name, home.waiting.name, home.current_context.name)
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
    data = scrubbed(phrases, file.name, found.data)
    if file.parent == home.waiting:
        with contextlib.suppress(msgspec.DecodeError, UnicodeError):
            data = msgspec.json.encode(msgspec.json.decode(found.data, type=WaitingSave).without(phrases))
    if data != found.data:
        own_files.write(file, data, 0o600)
        file.chmod(stat.S_IMODE(found.status.st_mode))  # an original is given back with its mode
    return data != found.data

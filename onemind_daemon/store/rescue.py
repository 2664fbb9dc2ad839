"""The rescue folder: local copies of bytes that had to leave a file, and that history does not have."""

import os
from collections.abc import Callable
from pathlib import Path

from onemind_daemon.disk import own_files
from onemind_daemon.disk.door import Kept
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store.home import Home

_RECENT_VERSIONS = 10


class Rescue:
    def __init__(self, home: Home) -> None:
        self._rescued, self._recent = home.originals / "rescued", home.originals / "recent"

    def keep(self, location: Path, data: bytes) -> Kept:
        """For good."""
        return _write(self._rescued, location, data)

    def keep_recent(self, location: Path, data: bytes) -> Kept:
        """For a file that is changed often, such as settings: each version has all that the change did not concern."""
        kept = _write(folder := self._recent / digest_of(os.fsencode(location))[:16], location, data)
        older = sorted((copy for copy in folder.iterdir() if copy != kept.copy), key=os.path.getmtime, reverse=True)
        for copy in older[_RECENT_VERSIONS - 1 :]:
            own_files.remove(copy)
        return kept

    def erase(self, without_secret: Callable[[bytes], bytes]) -> None:
        for copy in [*self._rescued.glob("[!.]*"), *self._recent.glob("*/[!.]*")]:
            if (erased := without_secret(data := copy.read_bytes())) != data:
                own_files.write(copy, erased, 0o600)


def _write(folder: Path, location: Path, data: bytes) -> Kept:
    folder.mkdir(parents=True, exist_ok=True)
    own_files.write(copy := folder / f"{digest_of(data)[:8]}-{location.name[-100:]}", data, 0o600)
    return Kept(data, copy)

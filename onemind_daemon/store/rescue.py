"""The rescue folder: local copies of bytes that had to leave a file, and that history does not have."""

import os
from pathlib import Path

from onemind_daemon.disk import own_files
from onemind_daemon.disk.door import Keep, Kept
from onemind_daemon.disk.reading import Found
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store.home import Home

RESCUED = "A copy is in originals/rescued, in OneMind's own folder."
_RECENT_VERSIONS = 10


class Rescue:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._rescued, self._recent = home.rescued, home.originals / "recent"

    def keep(self, location: Path, data: bytes) -> Kept:
        """For good."""
        return self._write(self._rescued, location, data)

    def keep_recent(self, location: Path, data: bytes) -> Kept:
        """For a file that is changed often, such as settings: each version has all that the change did not concern."""
        kept = self._write(folder := self._recent / digest_of(os.fsencode(location))[:16], location, data)
        older = sorted((copy for copy in folder.iterdir() if copy != kept.copy), key=os.path.getmtime, reverse=True)
        for copy in older[_RECENT_VERSIONS - 1 :]:
            own_files.remove(copy)
        return kept

    def keep_unless_forgotten(self, found: Found) -> Keep:
        """For a file that loses only forgotten text. One with hard links is rewritten in place, and could tear."""
        is_swapped = found.status.st_nlink == 1
        return lambda location, data: Kept(data) if is_swapped and data == found.data else self.keep(location, data)

    def _write(self, folder: Path, location: Path, data: bytes) -> Kept:
        """Forgotten text is not kept."""
        from onemind_daemon.store.forgotten import Forgotten  # most who import this module never rescue

        rest = Forgotten(self._home).scrubbed(location.name, data)
        folder.mkdir(parents=True, exist_ok=True)
        own_files.write(copy := folder / f"{digest_of(rest)[:8]}-{location.name[-100:]}", rest, 0o600)
        return Kept(data, copy)

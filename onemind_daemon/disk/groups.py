"""A folder that several users share. What one of them makes there must be open to the others, whatever the umask."""

import contextlib
import os
import stat
import sys
from pathlib import Path

from msgspec import Struct

from onemind_daemon.disk import system

_NOT_OWNER = stat.S_IRWXG | stat.S_IRWXO
_READERS = stat.S_IRGRP | stat.S_IROTH


class Group(Struct, frozen=True):
    folder: Path
    id: int
    mode: int

    @classmethod
    def of(cls, folder: Path) -> "Group | None":
        """None unless the folder's group may write to it."""
        with contextlib.suppress(OSError):
            if sys.platform != "win32" and (status := folder.stat()).st_mode & stat.S_IWGRP:
                return cls(folder, status.st_gid, status.st_mode & (_NOT_OWNER | stat.S_ISGID))
        return None

    def take_in(self, path: Path | str) -> None:
        """Gives a file or folder of this user's the group and the mode. A read-only file stays read-only."""
        system.regroup(path, self.id, self._mode_for)

    def let_in(self, path: Path | str, meant: int | None = None) -> None:
        """Only opens it, and only if it was not `meant` to have fewer readers than the folder. That is its mode."""

        def mode_for(mode: int) -> int | None:
            is_closed = self.mode & _READERS & ~(mode if meant is None else meant)
            return None if is_closed else stat.S_IMODE(mode) | self._mode_for(mode)

        system.regroup(path, self.id, mode_for)

    def take_in_folders_of(self, path: Path) -> None:
        for folder in path.parents:
            if self.folder in folder.parents:
                self.take_in(folder)

    def take_in_all_below(self, top: Path) -> None:
        for folder, _, names in () if system.link_target(top) else os.walk(top):
            for name in (".", *names):
                self.take_in(Path(folder, name))

    def _mode_for(self, mode: int) -> int:
        owner = mode & stat.S_IRWXU
        return owner | (self.mode if stat.S_ISDIR(mode) else self.mode & (owner >> 3 | owner >> 6))

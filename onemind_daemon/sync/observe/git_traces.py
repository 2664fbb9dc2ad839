"""Whether git, and no agent, has changed a workspace's files. It reads git's own files, and never runs git."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.store import layout
from onemind_daemon.store.repositories import work_tree_at

_TAKES_S = 10
"""From git's change to a file until its entry in the reflog."""
_TAIL = 4096
_MOVE = re.compile(rb"(?m)^(\w+) (\w+) .* (\d+) [+-]\d+\t(reset|checkout): moving ")
"""`git stash` is logged as a reset. What a pull or a revert takes out, someone has meant."""


@dataclass(frozen=True)
class WorkTree:
    top: Path
    git: Path

    @classmethod
    def around(cls, folder: Path) -> "WorkTree | None":
        """The nearest, since a skill may be a clone of its own."""
        try:
            return cls(*folders) if (folders := work_tree_at(folder)) else None
        except (OSError, ValueError):
            return None

    def has_reset(self, location: Path) -> bool:
        """Whether a stash, a reset or a switch of branch was under way when that file changed or went."""
        try:
            with open(self.git / "logs/HEAD", "rb") as reflog:
                status = os.fstat(reflog.fileno())
                reflog.seek(max(status.st_size - _TAIL, 0))
                moves = _MOVE.findall(reflog.read())
            changed = _changed_at(location)
        except OSError:
            return False
        times = (int(time) for old, new, time, verb in moves if verb == b"reset" or old != new)  # not a new branch
        return changed <= status.st_mtime and any(time - _TAKES_S < changed < time + 1 for time in times)

    def has_cleaned(self, workspace: Path, gone: Collection[Path]) -> bool:
        """`git clean` leaves no trace but its result: all untracked files have gone, and no others."""
        try:
            # `git rm` and `git add` also leave a missing file untracked, but they write the index afterwards.
            if (self.git / "index").stat().st_mtime >= min(map(_changed_at, gone)):
                return False
            index = (self.git / "index").read_bytes()
        except OSError:
            return False

        def is_tracked(location: Path) -> bool:
            return os.fsencode(Path(os.path.relpath(location, self.top)).as_posix()) + b"\0" in index

        areas = {location.relative_to(workspace).parts[0] for location in gone}
        left = (path for area in areas for path, _ in reading.walk(workspace, area, layout.is_content, lambda *_: None))
        return not any(map(is_tracked, gone)) and all(is_tracked(workspace / path) for path in left)


def _changed_at(location: Path) -> float:
    """For a missing file, the time of the nearest folder that is left."""
    return next(filter(os.path.lexists, (location, *location.parents))).lstat().st_mtime

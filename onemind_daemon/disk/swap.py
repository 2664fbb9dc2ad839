"""How the door changes a file without losing a write that lands at the same moment.

A new file is staged beside its target and swapped in. What it displaced stays under the `aside`
name until it is known to be kept, so even a crash in between leaves it on disk.
"""

import contextlib
import hashlib
import os
import sys
from functools import lru_cache
from pathlib import Path

from onemind_daemon.disk import system
from onemind_daemon.disk.reading import TEMPORARY_PREFIX, TRIPWIRE_ATIME_NS
from onemind_daemon.disk.sharing import patiently


@lru_cache(maxsize=512)  # each step of a swap asks
def temporaries(target: Path, tag: str) -> tuple[str, str]:
    """The names beside `target` for its new content, and for its old."""
    folder, name = os.path.split(target)
    stem = os.path.join(folder, TEMPORARY_PREFIX + hashlib.sha256(os.fsencode(f"{tag}/{name}")).hexdigest()[:12])
    return f"{stem}.new.tmp", f"{stem}.old.tmp"


class Swap:
    def __init__(self, target: Path, tag: str) -> None:
        """`tag` keeps apart the machines that share one folder."""
        self.target = target
        self.staged, self.aside = temporaries(target, tag)

    def stage_file(self, data: bytes, mode: int, mtime_ns: int, durable: bool) -> None:
        self._clear_stage()
        with open(self.staged, "xb+", buffering=0, opener=lambda path, flags: os.open(path, flags, mode)) as file:
            view = memoryview(data)
            while view:
                view = view[file.write(view) :]
            if durable:
                os.fsync(file.fileno())
                with contextlib.suppress(OSError):
                    os.chmod(self.staged, mode)  # the file that is replaced keeps its mode, whatever the umask
            tripwire = _records_reads(file.fileno(), mtime_ns)
        os.utime(self.staged, ns=(TRIPWIRE_ATIME_NS if tripwire else mtime_ns, mtime_ns))

    def stage_link(self, source: Path, hard: bool) -> None:
        self._clear_stage()
        if hard:
            os.link(source, self.staged)
        else:
            os.symlink(source, self.staged)

    def _clear_stage(self) -> None:
        if os.path.isdir(folder := os.path.dirname(self.staged)):
            discard(self.staged)
        else:
            os.makedirs(folder, exist_ok=True)

    def create(self) -> None:
        patiently(lambda: system.rename_if_free(self.staged, self.target))

    def replace(self) -> None:
        """Where names cannot be exchanged, it leaves a gap with no file. Renaming over it could destroy a save."""
        if sys.platform != "win32":
            os.replace(self.staged, self.aside)  # whole by now: only whole files ever bear this name
            if system.exchange(self.aside, self.target):
                return
            os.replace(self.aside, self.staged)
        self.remove()
        self.create()

    def remove(self) -> None:
        os.replace(self.target, self.aside)

    @property
    def has_left_gap(self) -> bool:
        """It has taken the old file away, and not put the new one there. Someone else may have made one since."""
        return os.path.lexists(self.aside) and os.path.lexists(self.staged)

    def close_gap(self) -> None:
        """Puts the old file back, unless the name is taken."""
        if self.has_left_gap:
            with contextlib.suppress(FileExistsError):
                system.rename_if_free(self.aside, self.target)

    def abandon(self) -> bool:
        """Returns whether all is as it was before the swap."""
        with contextlib.suppress(OSError):
            self.close_gap()
            if not self.has_left_gap:
                os.unlink(self.staged)
        return not os.path.lexists(self.aside)

    def finish(self) -> None:
        discard(self.staged)
        discard(self.aside)


def discard(temporary: str) -> None:
    if os.path.lexists(temporary):
        with contextlib.suppress(FileNotFoundError):  # FUSE and network mounts answer from a cache
            patiently(lambda: os.unlink(temporary))


def _records_reads(descriptor: int, mtime_ns: int) -> bool:
    """Whether this file system will show that someone has read the file."""
    if sys.platform != "linux":
        return False
    os.utime(descriptor, ns=(TRIPWIRE_ATIME_NS, mtime_ns))
    os.pread(descriptor, 1, 0)
    return os.fstat(descriptor).st_atime_ns != TRIPWIRE_ATIME_NS

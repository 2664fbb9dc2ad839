"""Changing a file that lies outside the journal, such as a framework's settings.

Its owner may save it at any moment. Such a write wins, and one that cannot stay in place is rescued.
"""

import contextlib
import errno
import os
import stat
import time
from collections.abc import Callable
from pathlib import Path

from onemind_daemon.disk import system
from onemind_daemon.disk.reading import Found, Unreadable, look
from onemind_daemon.disk.writing import Swap

Rescue = Callable[[Path, bytes], object]

_TAG = "edit"


def recover(path: Path, rescue: Rescue) -> None:
    """Clears up after a crash. Call it before reading a file that is to be replaced."""
    swap = Swap(path, _TAG)
    if os.path.lexists(swap.aside) and os.path.lexists(swap.staged) and not os.path.lexists(path):
        system.rename_if_free(swap.aside, path)  # with neither exchange nor links, a swap takes two renames
    _finish(swap, rescue)


def replace_if_unchanged(
    path: Path, found: Found | None, data: bytes | None, rescue: Rescue, new_mode: int = 0o666
) -> bool:
    """Returns False if the file is no longer as it was found. Keeping what was found is up to the caller."""
    swap = Swap(path, _TAG)
    if data is not None:
        mode = stat.S_IMODE(found.status.st_mode) if found else new_mode
        swap.stage_file(data, mode, time.time_ns(), durable=bool(found))
    try:
        if not found:
            swap.create()
        elif data is None:
            swap.remove()
        else:
            swap.replace()
    except (FileExistsError, FileNotFoundError):
        _finish(swap, rescue)
        return False
    if not found or _holds(swap.aside, found.data):
        swap.finish()
        return True
    _put_back(swap, data, rescue)
    return False


def _put_back(swap: Swap, ours: bytes | None, rescue: Rescue) -> None:
    """The swap has displaced a write. It gets its place back, unless a later one has taken that."""
    if isinstance(displaced := look(Path(swap.aside)), Found):
        rescue(swap.target, displaced.data)
    with contextlib.suppress(FileExistsError, FileNotFoundError):
        if ours is None:
            system.rename_if_free(swap.aside, swap.target)
        elif _holds(swap.target, ours):
            os.replace(swap.aside, swap.staged)
            swap.replace()
    if ours is not None and _holds(swap.aside, ours):
        swap.finish()
    else:
        _finish(swap, rescue)


def _holds(location: Path | str, data: bytes) -> bool:
    return isinstance(found := look(Path(location)), Found) and found.data == data and not found.in_flux


def _finish(swap: Swap, rescue: Rescue) -> None:
    """What lies aside goes only once there is a copy of it."""
    left = look(Path(swap.aside))
    if isinstance(left, Unreadable):
        raise OSError(errno.EIO, f"an earlier version, {swap.aside}, cannot be read ({left.reason})")
    if isinstance(left, Found):
        rescue(swap.target, left.data)
    swap.finish()


def rewrite_if_unchanged(path: Path, found: Found, data: bytes) -> bool:
    """In place, which keeps the file's hard links. A crash may tear it, so keep what was found first."""
    with open(path, "rb+") as file:
        if not system.hold_off_others(file.fileno()) or file.read() != found.data:
            return False
        file.seek(0)
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())
    return True

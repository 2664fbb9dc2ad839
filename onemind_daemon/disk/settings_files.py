"""Changing a file that lies outside the journal, such as a framework's settings."""

import os
import stat
import time
from pathlib import Path

from onemind_daemon.disk.reading import Found, look
from onemind_daemon.disk.writing import Swap


def replace_if_unchanged(path: Path, found: Found | None, data: bytes | None) -> bool:
    """For a file outside the journal. If it is no longer as it was found, it stays, and the result is False."""
    swap = Swap(path, "edit")
    if data is not None:
        swap.stage_file(data, stat.S_IMODE(found.status.st_mode) if found else 0o666, time.time_ns(), bool(found))
    try:
        swap.create() if not found else swap.remove() if data is None else swap.replace()
    except (FileExistsError, FileNotFoundError):
        swap.finish()
        return False
    unchanged = not found or (isinstance(displaced := look(swap.aside), Found) and displaced.data == found.data)
    if not unchanged:
        os.replace(swap.aside, path)
    swap.finish()
    return unchanged

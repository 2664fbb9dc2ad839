"""Looking at files that daemons and sync clients are changing."""

import contextlib
import os
import time
from pathlib import Path


def comes_true(check, seconds, step):
    deadline = time.monotonic() + seconds
    while not check():
        if time.monotonic() > deadline:
            return False
        time.sleep(step)
    return True


def read(path):
    """Nothing while it is missing."""
    try:
        return path.read_bytes().decode(errors="replace")
    except OSError:
        return ""


def stamps(folder):
    """Each file's time and size, without temporary files and the database that Nextcloud rewrites at each run."""
    found = {}
    for top, _, names in os.walk(folder):
        for path in (Path(top, name) for name in names if not name.endswith(".tmp") and not name.startswith(".sync_")):
            with contextlib.suppress(OSError):
                status = path.stat()
                found[path.relative_to(folder)] = (status.st_mtime_ns, status.st_size)
    return found


def have_same_files(folders):
    """Hidden ones are the sync client's."""
    first, *others = [
        {path: read(folder / path) for path in stamps(folder) if not path.parts[0].startswith(".")}
        for folder in folders
    ]
    return all(other == first for other in others)

"""The names that sync clients give to the losing side of a conflict."""

import re

_MARKERS = [
    r"\.sync-conflict-\d{8}-\d{6}(?:-[A-Z0-9]{7})?",  # Syncthing
    r" \([^()]*conflicted copy \d{4}-\d\d-\d\d[^()]*(?:\(\d+\))?\)",  # Dropbox, Nextcloud
]
_COPY = re.compile(rf"(?P<stem>.+?)(?:{'|'.join(_MARKERS)})+(?P<suffix>\.[^.]*)?")


def original_of(path: str) -> str | None:
    """The file of which `path` is a conflict copy, if it is one."""
    folder, slash, name = path.rpartition("/")
    match = _COPY.fullmatch(name) if "conflict" in name else None
    return f"{folder}{slash}{match['stem']}{match['suffix'] or ''}" if match else None

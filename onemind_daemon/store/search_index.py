"""Where the catalog keeps its index, which may be deleted at any time."""

from pathlib import Path

from onemind_daemon.disk import own_files

FILE_NAME = "catalog-2.db"
"""Bears the format's version, so that two versions of OneMind never share one. Raise it when reading changes."""


def discard(home: Path) -> None:
    for part in home.glob("catalog-*.db*"):
        own_files.remove(part)

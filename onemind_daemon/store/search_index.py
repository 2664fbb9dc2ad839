"""Where the search indexes are kept. Each may be deleted at any time."""

from pathlib import Path

from onemind_daemon.disk import own_files

CATALOG, RECALL = "catalog-2.db", "recall-1.db"
"""Each bears its format's version, so that two versions of OneMind never share one. Raise it when reading changes."""


def discard(home: Path, *names: str) -> None:
    """These or both, in whatever version."""
    for name in names or (CATALOG, RECALL):
        for part in home.glob(f"{name.partition('-')[0]}-*.db*"):
            own_files.remove(part)

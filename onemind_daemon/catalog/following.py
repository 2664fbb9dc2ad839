"""Keeps the index in step with the store, without the work lock and at little cost for each call."""

import contextlib
import sqlite3
import time
from pathlib import Path

from onemind_daemon.catalog.index import Index
from onemind_daemon.catalog.shelf import Shelf
from onemind_daemon.disk.reading import Found, look
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home
from onemind_daemon.store.manifest import Manifest, parse_manifest
from onemind_daemon.store.search_index import CATALOG
from onemind_daemon.text.lenient_json import Unparsable

SMALL_STORE = 500
"""Up to this many skills, every call looks at every file."""
SURVEY_EVERY_S = 30


class Follower:
    def __init__(self, home: Home, store: Path) -> None:
        self.store, self.shelf = store, Shelf(store)
        self._home = home
        self._surveyed_at = 0.0
        self.index = Index(home.root / CATALOG)

    def catch_up(self) -> None:
        if not any((self.store / name).exists() for name in (layout.SKILLS, layout.MANIFEST, layout.MACHINES)):
            raise Refusal(f"The store, {self.store}, is missing.", "Mount it or start its sync client.")
        is_due = len(self.shelf.stamps) <= SMALL_STORE or time.monotonic() - self._surveyed_at > SURVEY_EVERY_S
        if is_due or self.shelf.has_changed_at(self._lately_journalled()):
            self._surveyed_at = -SURVEY_EVERY_S  # still due, if this fails
            self.index.follow(self.shelf)
            self._surveyed_at = time.monotonic()

    def _lately_journalled(self) -> list[str]:
        """A file is in the journal before it is written, so these are the ones that may be about to change."""
        address = f"{self._home.database.as_uri()}?mode=ro"  # with no timeout: the catalog works without it
        with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(address, 0, uri=True)) as sql:
            rows = sql.execute("SELECT path FROM records ORDER BY rowid DESC LIMIT 100")
            return [path.removeprefix(f"{layout.SKILLS}/") for (path,) in rows]
        return []

    def manifest(self, for_agent: bool) -> Manifest:
        """The reader knows what an agent may have. A person's search does without its slow imports, if it can."""
        if not for_agent and isinstance(found := look(self.store / layout.MANIFEST), Found):
            with contextlib.suppress(Unparsable):
                return parse_manifest(found.data)
        from onemind_daemon.local.reader import reader_for

        with reader_for(self._home) as reader:
            return reader.manifest

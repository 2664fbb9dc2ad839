"""Once a day, what has expired leaves the index's files, whether or not anybody searches."""

import contextlib
import sqlite3
from datetime import date

from onemind_daemon.local.reader import Reader
from onemind_daemon.recall.conversations import bridge_as_it_is, drop_expired
from onemind_daemon.recall.index import Index
from onemind_daemon.store.search_index import RECALL

_TIDIED = "tidied on"


def tidy_index(reader: Reader) -> None:
    """If it is busy or damaged, the next search sees to that."""
    if not (reader.home.root / RECALL).exists():
        return
    with contextlib.suppress(sqlite3.Error, OSError), contextlib.closing(Index(reader.home, 0.1)) as index:
        if index.fact(_TIDIED, date, date.min) == date.today():
            return
        with bridge_as_it_is(reader) as bridge, index.writing():
            drop_expired(index, bridge)
            index.note(_TIDIED, date.today())
        index.compact()

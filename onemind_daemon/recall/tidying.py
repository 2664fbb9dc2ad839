"""Once a day, what has expired or was deleted leaves the index's files, whether or not anybody searches."""

import contextlib
import sqlite3
from datetime import date

from onemind_daemon.errors import Refusal
from onemind_daemon.local.reader import Reader
from onemind_daemon.recall.conversations import bridge_as_it_is, drop_expired
from onemind_daemon.recall.index import Index
from onemind_daemon.recall.notes import drop_outdated
from onemind_daemon.recall.own_notes import drop_outdated_own_notes
from onemind_daemon.store import search_index
from onemind_daemon.store.database import is_corruption

_TIDIED = "tidied on"


def tidy_index(reader: Reader) -> None:
    """If it is busy, the next call tries again."""
    if not (reader.home.root / search_index.RECALL).exists():
        return
    with contextlib.suppress(OSError):
        try:
            with contextlib.closing(Index(reader.home, 0.1)) as index:
                _tidy(index, reader)
        except sqlite3.Error as error:
            if is_corruption(error):
                search_index.discard(reader.home.root, search_index.RECALL)


def _tidy(index: Index, reader: Reader) -> None:
    if index.fact(_TIDIED, date, date.min) == date.today():
        return
    with bridge_as_it_is(reader) as bridge, index.writing():
        drop_expired(index, bridge)
    with contextlib.suppress(Refusal):  # the store is away
        drop_outdated(index, reader)
    drop_outdated_own_notes(index)
    index.compact()
    with index.writing():
        index.note(_TIDIED, date.today())

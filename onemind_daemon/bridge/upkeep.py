"""The bridge's share of a pass."""

import contextlib
import sqlite3
from collections.abc import Iterator

from onemind_daemon.bridge import topic
from onemind_daemon.bridge.channels import Bridge, bridge_for
from onemind_daemon.bridge.stream import SCHEMA
from onemind_daemon.errors import Problem
from onemind_daemon.local.reader import Reader
from onemind_daemon.store import database


def keep_up(reader: Reader) -> list[Problem]:
    """Whatever goes wrong here, syncing carries on."""
    try:
        with bridge_for(reader) as bridge:
            topic.follow(bridge)
        return bridge.problems
    except (sqlite3.Error, OSError) as error:
        if isinstance(error, sqlite3.Error) and database.is_corruption(error):
            database.set_aside(reader.home.bridge)
        return [_failure(reader, error)]


def problems_ahead(reader: Reader) -> list[Problem]:
    """Those that `keep_up` would meet in the frameworks' records. It changes nothing."""
    try:
        with bridge_on_trial(reader) as bridge:
            return bridge.problems
    except (sqlite3.Error, OSError) as error:
        return [_failure(reader, error)]


@contextlib.contextmanager
def bridge_on_trial(reader: Reader) -> Iterator[Bridge]:
    """On a copy of its database, with the frameworks' latest messages."""
    with contextlib.closing(database.Database.copy_in_memory(reader.home.bridge, (SCHEMA,))) as copy:
        (bridge := Bridge(reader, copy)).collect()
        yield bridge


def _failure(reader: Reader, error: Exception) -> Problem:
    from onemind_daemon.store.failures import cause_of

    return Problem(str(reader.home.bridge), f"The bridge failed: {cause_of(error)}.", "OneMind tries again by itself.")

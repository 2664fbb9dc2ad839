"""The engine, for a command that needs everything up to date."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from onemind_daemon.store.home import Home

if TYPE_CHECKING:
    from onemind_daemon.sync.engine import Engine


@contextlib.contextmanager
def synced_engine() -> Iterator["Engine"]:
    """The daemon waits while this is open, so never ask a person anything inside it."""
    from onemind_daemon.sync.session import engine_for

    with engine_for(Home.find()) as engine:
        engine.sync_unless_busy()
        yield engine

"""A command's use of the engine, whether or not the daemon is running."""

import contextlib
from collections.abc import Iterator

from onemind_daemon.store.home import Home
from onemind_daemon.sync.context import Log, silent
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.setup import Setup


@contextlib.contextmanager
def engine_for(home: Home, log: Log = silent, dry_run: bool = False) -> Iterator[Engine]:
    Setup(home)  # refuses before the lock file would create the home
    with home.work_lock(), contextlib.closing(Engine(home, log=log, dry_run=dry_run)) as engine:
        yield engine

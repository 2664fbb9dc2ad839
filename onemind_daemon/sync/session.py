"""Getting an engine: for the daemon, for a command, or for a dry run."""

import contextlib
import sqlite3
from collections.abc import Iterator

from onemind_daemon.disk.door import Door, IdleDoor
from onemind_daemon.errors import Log, silent
from onemind_daemon.local.setup import Setup
from onemind_daemon.merge.saved_content import ContentMissing
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.database import Database, is_corruption, set_aside_if_damaged
from onemind_daemon.store.history import History
from onemind_daemon.store.home import Home
from onemind_daemon.store.idle_journal import IdleJournal
from onemind_daemon.store.journal import Journal
from onemind_daemon.store.machines import tag_of
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.store.settings import Identity
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.engine import Engine
from onemind_daemon.sync.loop import Loop


def open_engine(home: Home, log: Log = silent, clock: Clock | None = None) -> Engine:
    """Hold the home's work lock around every use."""
    (setup := Setup(home)).remember()
    return _start(setup, Database.open(home.database), Journal, Door, log, clock)


@contextlib.contextmanager
def engine_for(home: Home, log: Log = silent, clock: Clock | None = None) -> Iterator[Engine]:
    """For a command, whether or not the daemon is running."""
    Setup(home)  # refuses before the lock file would create the home
    with home.work_lock():
        try:
            with contextlib.closing(open_engine(home, log, clock)) as engine:
                yield engine
        except ContentMissing as missing:
            raise missing.refusal() from None
        except sqlite3.DatabaseError as error:
            if is_corruption(error):
                set_aside_if_damaged(home.database)
            raise


@contextlib.contextmanager
def dry_run(home: Home, log: Log = silent, clock: Clock | None = None, may_wait: bool = True) -> Iterator[Engine]:
    """The same engine, on a copy of the database and behind a door that does nothing. `log` hears what it would do."""
    setup = Setup(home)
    with home.work_lock() if may_wait and home.daemon_alive() else contextlib.nullcontext():
        engine = _start(setup, Database.copy_in_memory(home.database), IdleJournal, IdleDoor, log, clock)
        with contextlib.closing(engine):
            yield engine


@contextlib.contextmanager
def history_in(home: Home, identity: Identity) -> Iterator[History]:
    """That of a store which this machine may have yet to join. Nothing is written."""
    with contextlib.closing(Database.copy_in_memory(home.database)) as database:
        (journal := IdleJournal(identity.store, identity.machine, database, home.blobs, Clock())).read_store()
        yield journal


def _start(
    setup: Setup, database: Database, journal: type[Journal], door: type[Door], log: Log, clock: Clock | None
) -> Engine:
    home, identity, clock = setup.home, setup.identity, clock or Clock()
    try:
        history = journal(identity.store, identity.machine, database, home.blobs, clock)
        context = Context(database, history, door(tag_of(home)), Rescue(home), clock, log, home, setup.agents)
        return Engine(Loop(setup, context))
    except BaseException:
        database.close()  # or its open transaction would lock the next engine out
        raise

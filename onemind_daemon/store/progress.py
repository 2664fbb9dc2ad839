"""How far a long pass has come. Its process notes that, and `status` shows it."""

from msgspec import Struct

from onemind_daemon.disk import system
from onemind_daemon.store.database import Database
from onemind_daemon.store.home import Home

_KEY = "progress"


class Progress(Struct, frozen=True):
    done: int
    total: int


def note_progress(database: Database, progress: Progress) -> None:
    if progress.done < progress.total:
        database.note(_KEY, progress)
    else:
        database.forget(_KEY)


def read_progress(database: Database, home: Home) -> Progress | None:
    """None unless a long pass is under way. One that was cut short leaves its note behind."""
    progress = database.fact(_KEY, Progress, Progress(0, 0))
    return progress if progress.total and system.is_locked(home.pass_lock) else None

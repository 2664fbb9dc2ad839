"""Telling a workspace that is not mounted from one whose files were deleted."""

import contextlib
import os

from onemind_daemon.disk.reading import reason_of
from onemind_daemon.store import layout
from onemind_daemon.store.database import Database
from onemind_daemon.store.replicas import ReplicaStates
from onemind_daemon.store.settings import Agent


def absence_of(database: Database, agent: Agent) -> str | None:
    """Once it was away, only a file that it had shows that it is back: anything may write into a mount point."""
    try:
        names, identity = os.listdir(agent.folder), _identity(agent)
    except OSError as error:
        return f"cannot be opened ({reason_of(error)})"
    was_away = database.fact(f"{agent.folder} is away", bool, False)
    if not was_away and any(layout.is_content(name) and name != "lost+found" for name in names):
        return None
    # The loss of a single file is its deletion, unless the folder is another one too.
    is_another = identity != database.fact(f"identity of {agent.folder}", str, identity)
    lost = ReplicaStates(database).lost_entirely(agent.folder, at_least=1 if is_another else 2)
    return "has become empty" if lost else None


def note_absence(database: Database, agent: Agent, is_away: bool) -> bool:
    """Returns whether it was away before."""
    was_away = database.fact(f"{agent.folder} is away", bool, False)
    if was_away != is_away:
        database.note(f"{agent.folder} is away", is_away)
    if not is_away:
        with contextlib.suppress(OSError):
            database.note(f"identity of {agent.folder}", _identity(agent))
    return was_away


def _identity(agent: Agent) -> str:
    status = agent.folder.stat()
    return f"{status.st_dev} {status.st_ino}"

"""An unmounted workspace must not look like the deletion of everything in it, and is never written into."""

import contextlib
import os

from onemind_daemon.disk.reading import reason_of
from onemind_daemon.store import layout
from onemind_daemon.store.database import Database
from onemind_daemon.store.home import Home
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.replica import ReplicaStates


def _key(agent: Agent) -> str:
    return f"{agent.folder} is away"


def _identity_key(agent: Agent) -> str:
    return f"identity of {agent.folder}"


def _identity(agent: Agent) -> str:
    status = agent.folder.stat()
    return f"{status.st_dev} {status.st_ino}"


def _absence(database: Database, agent: Agent) -> str | None:
    """Once it was away, only a file that it had shows that it is back: anything may write into a mount point."""
    try:
        names, identity = os.listdir(agent.folder), _identity(agent)
    except OSError as error:
        return f"cannot be opened ({reason_of(error)})"
    was_away = database.fact(_key(agent), bool, False)
    if not was_away and any(layout.is_content(name) and name != "lost+found" for name in names):
        return None
    # The loss of a single file is its deletion, unless the folder is another one too.
    is_another = identity != database.fact(_identity_key(agent), str, identity)
    lost = ReplicaStates(database).lost_entirely(agent.folder, at_least=1 if is_another else 2)
    return "has become empty" if lost else None


def is_away(home: Home, agent: Agent) -> bool:
    with contextlib.closing(Database(home.database)) as database:
        return _absence(database, agent) is not None


def check_workspace(context: Context, agent: Agent) -> tuple[bool, bool]:
    """Whether it is there, and whether it has just come back."""
    subject, database = ("workspace", agent.name), context.database
    context.problems.pop(subject, None)
    was_away, fault = database.fact(_key(agent), bool, False), _absence(database, agent)
    if was_away != bool(fault):
        database.note(_key(agent), bool(fault))
    if fault:
        remedy = f"Mount it, or run `onemind agent add {agent.name} --workspace DIR` to fill it again."
        context.report(subject, agent.folder, f"The workspace of {agent.name} {fault}. Nothing was deleted.", remedy)
        return False, False
    with contextlib.suppress(OSError):
        database.note(_identity_key(agent), _identity(agent))
    if was_away:
        context.states.forget_missing(agent.folder)  # it may have come back in part
    return True, was_away

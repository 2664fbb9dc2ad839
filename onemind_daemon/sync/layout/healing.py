"""Someone deleted `_onemind/` as junk. Each machine has all of the history, and puts it back where that is safe."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from onemind_daemon.disk.reading import reason_of
from onemind_daemon.errors import Problem
from onemind_daemon.store import layout
from onemind_daemon.store.machines import machine_folders, make_own_folders, read_machines
from onemind_daemon.sync.context import Context

QUIET_S = 10.0
"""If the store is being deleted, moved or downloaded, more files go or come within this time."""
_INODE, _MEMBERS, _LOSS = "inode of the store", "machines of the store", "loss of this machine's folder"


def remember(context: Context, store: Path) -> None:
    """While the store has this machine's card."""
    with contextlib.suppress(OSError):
        context.database.note(_INODE, store.stat().st_ino)
    known = context.database.fact(_MEMBERS, set[str], set())  # they may be deleted before this machine's card is
    context.database.note(_MEMBERS, known.union(machine.id for machine in context.machines))
    context.database.forget(_LOSS)


def has_lost_only_history(context: Context, store: Path) -> bool:
    """It is no empty mount point, no folder that is being downloaded anew, and no store that others have made since."""
    database = context.database
    try:
        if store.stat().st_ino != database.fact(_INODE, int, -1) or not os.access(store, os.W_OK):
            return False
    except OSError:
        return False
    members = {folder.name for folder in machine_folders(store) if any(_files_in(folder))}
    if members and members.isdisjoint(database.fact(_MEMBERS, set[str], set())):
        return False
    present = sum(os.path.lexists(store / path) for path in context.journal.files())
    if not present:
        database.forget(_INODE)  # it was emptied, so whatever comes now is a download
    if not (store / layout.MANIFEST).exists() or 2 * present < len(_placed(context, store)):
        database.forget(_LOSS)
        return False
    now, count = context.clock.now(), present + len(list(_files_in(context.journal.machine.folder(store))))
    since, before = database.fact(_LOSS, tuple[float, int], (now, count))
    database.note(_LOSS, (min(since, now) if count == before else now, count))
    return True


def _files_in(folder: Path) -> Iterator[str]:
    """Not hidden ones, such as `.DS_Store`, for whose sake a sync client leaves a deleted folder behind."""
    return (name for _, _, names in os.walk(folder) for name in names if not name.startswith("."))


def _placed(context: Context, store: Path) -> list[str]:
    """Not the files that agents have made since, which never were in the store."""
    return [path for path, _ in context.states.signatures(store).values() if context.journal.has(path)]


def heal(context: Context, store: Path) -> bool:
    """Once files have stopped going and coming. Returns whether it did."""
    since, _ = context.database.fact(_LOSS, tuple[float, int], (0, 0))
    if context.door.is_idle or context.clock.now() - since < QUIET_S:
        return False
    try:
        make_own_folders(store)
        context.members.enter_store(context.agent_names)
    except OSError as error:
        message = f"The store has lost its history, and cannot be written: {reason_of(error)}."
        context.report("store", store, message, "Make it writable, or free some space.", "store")
        return False
    context.machines = read_machines(store)
    context.log("healed", path=str(store / layout.OWN))
    message = "This machine's folder in it had been deleted, and was put back. Nothing was lost."
    remedy = "Leave it there: it holds the history that merges edits. To erase some text, use `onemind forget`."
    context.tell(Problem(str(store / layout.OWN), message, remedy))
    return True

"""An unmounted store or workspace must not look like the deletion of all in it, and is never written into."""

import errno
import os
import shutil
import stat
import sys
from pathlib import Path

from onemind_daemon.disk import cloud, system
from onemind_daemon.disk.groups import Group
from onemind_daemon.disk.reading import reason_of
from onemind_daemon.errors import NewerFormat
from onemind_daemon.local.setup import check_format
from onemind_daemon.store import layout
from onemind_daemon.store.absence import absence_of, note_absence
from onemind_daemon.store.machines import CARD, read_machines
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync.context import Context
from onemind_daemon.sync.layout import healing
from onemind_daemon.sync.layout.hearing import check_hearing
from onemind_daemon.sync.replica import Replica, Role

_MADE_PRIVATE = "store that was made private"
_OPENED = "group that the store was opened to"
_UNWRITABLE = "store/unwritable"


def check_store(context: Context, store: Path, thorough: bool) -> bool:
    """Notes whether the store can be used, and who else uses it. Returns True if it has just come back.

    The store is there if a card that this machine wrote is: an empty mount point has none.
    After the loss of the database, any card will do.
    """
    database = context.database
    last_card = database.fact("card", str, "")
    machine_id = last_card or next((machine.id for machine in read_machines(store)), "")
    is_there = cloud.exists(store / layout.MACHINES / machine_id / CARD)
    if is_there and context.online and last_card == context.journal.id and not thorough:
        return False
    was_away, was_paused = database.fact("store away", bool, False), database.fact("paused", str, "")
    context.problems.pop("store", None)
    context.machines, pause = read_machines(store) or context.machines, _reason_to_pause(store)
    can_heal = not (is_there or pause) and healing.has_lost_only_history(context, store)
    is_there = is_there or (can_heal and healing.heal(context, store))
    context.online = is_there and not pause
    database.note("store away", not is_there or (was_away and bool(pause)))
    database.note("paused", pause)
    if pause:
        remedy = "Upgrade OneMind. Saves are kept here meanwhile."
        context.report("store", store, f"Syncing is paused: {pause}", remedy, "store/newer format")
    elif can_heal and not is_there:
        message = f"The store has lost this machine's folder in {layout.OWN}/. Changes are kept here meanwhile."
        remedy = "The daemon puts it back in a moment. Without one, run `onemind init`."
        context.report("store", store, message, remedy, "store")
    elif not is_there:
        message = "The store is missing or has lost this machine's folder. Changes are kept here meanwhile."
        remedy = "Mount it or start its sync client. If it has moved or was wiped, run `onemind init STORE`."
        context.report("store", store, message, remedy, "store")
    else:
        context.is_store_remote = system.is_on_network_mount(store, store.stat())
        _show_card(context, store)
        healing.remember(context, store)
        check_hearing(context)
        _keep_private(context, store)
        _open_to_group(context, store)
    if context.online and was_away:
        context.states.forget_missing(store)  # it may have come back in part
    return context.online and bool(was_away or was_paused)


def _keep_private(context: Context, store: Path) -> None:
    """Once for each store, so that the user can open it again. One that was made for several users stays so."""
    if sys.platform == "win32":
        return
    status = store.stat()
    is_for_a_group = status.st_mode & stat.S_IWGRP and (status.st_gid != os.getegid() or status.st_mode & stat.S_ISGID)
    is_for_several = status.st_uid != os.geteuid() or status.st_mode & stat.S_IWOTH or is_for_a_group
    if context.database.fact(_MADE_PRIVATE, str, "") != str(store) and not is_for_several:
        context.door.make_private(store)
        context.database.note(_MADE_PRIVATE, str(store))
    context.is_store_private = not store.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def _open_to_group(context: Context, store: Path) -> None:
    """Once for each group and mode, for what is there already. What is made later is opened as it is made."""
    context.door.group = group = Group.of(store)
    terms = f"{store} {group.id} {group.mode:o}" if group else ""
    if terms != context.database.fact(_OPENED, str, ""):
        for name in (layout.OWN, layout.MANIFEST, layout.TEAM):
            context.door.open_to_group(store / name, even_if_private=True)
        for path in context.journal.files() if group else ():
            context.door.open_to_group(store / path, even_if_private=False)
        context.database.note(_OPENED, terms)


def _reason_to_pause(store: Path) -> str:
    try:
        check_format(store)
    except NewerFormat as refusal:
        return refusal.cause
    return ""


def _show_card(context: Context, store: Path) -> None:
    try:
        if context.journal.show_card(context.machines, context.agent_names):
            context.machines = read_machines(store)
        _require_writable(context, store)
    except OSError as error:
        message = f"The store cannot be written: {reason_of(error)}."
        context.report("store", store, message, "Make it writable, or free some space.", _UNWRITABLE)


def _require_writable(context: Context, store: Path) -> None:
    """A dry run, and so `status` without a daemon, would never find out by trying."""
    folder = store / layout.MACHINES / context.journal.id
    if context.door.is_idle and folder.exists():
        if not os.access(folder, os.W_OK):
            raise OSError(errno.EROFS, "it is read-only")
        if (usage := shutil.disk_usage(folder)).used and not usage.free:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def kind_of_standstill(error: OSError, replica: Replica) -> str:
    """Empty if the fault may be that of one file alone."""
    if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EROFS):
        return ""
    return _UNWRITABLE if replica.role is Role.PLAIN else f"workspace/{replica.agent}/unwritable"


def check_workspace(context: Context, agent: Agent) -> tuple[bool, bool]:
    """Whether it is there, and whether it has just come back."""
    subject, fault = ("workspace", agent.name), absence_of(context.database, agent)
    context.problems.pop(subject, None)
    was_away = note_absence(context.database, agent, is_away=bool(fault))
    if fault:
        remedy = f"Mount it, or run `onemind agent add {agent.name} --workspace DIR` to fill it again."
        message = f"The workspace of {agent.name} {fault}. Nothing was deleted."
        context.report(subject, agent.folder, message, remedy, f"workspace/{agent.name}")
    elif was_away:
        context.states.forget_missing(agent.folder)  # it may have come back in part
    return not fault, was_away and not fault

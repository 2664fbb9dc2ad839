"""An unmounted store or workspace must not look like the deletion of all in it, and is never written into."""

import os
import stat
import sys
from pathlib import Path

from onemind_daemon.disk.groups import Group
from onemind_daemon.disk.reading import reason_of
from onemind_daemon.errors import NewerFormat
from onemind_daemon.local.setup import check_format
from onemind_daemon.store import layout
from onemind_daemon.store.absence import absence_of, note_absence
from onemind_daemon.store.machines import CARD, read_machines
from onemind_daemon.store.settings import Agent
from onemind_daemon.sync.context import Context

_MADE_PRIVATE = "store that was made private"
_OPENED = "group that the store was opened to"


def check_store(context: Context, store: Path, thorough: bool) -> bool:
    """Notes whether the store can be used, and who else uses it. Returns True if it has just come back.

    The store is there if a card that this machine wrote is: an empty mount point has none.
    After the loss of the database, any card will do.
    """
    database = context.database
    last_card = database.fact("card", str, "")
    is_there = (store / layout.MACHINES / (last_card or next((m.id for m in read_machines(store)), "")) / CARD).exists()
    if is_there and context.online and last_card == context.journal.id and not thorough:
        return False
    was_away, was_paused = database.fact("store away", bool, False), database.fact("paused", str, "")
    context.problems.pop("store", None)
    context.machines, pause = read_machines(store) or context.machines, _reason_to_pause(store)
    context.online = is_there and not pause
    database.note("store away", not is_there or (was_away and bool(pause)))
    database.note("paused", pause)
    if pause:
        context.report("store", store, f"Syncing is paused: {pause}", "Upgrade OneMind. Saves are kept here meanwhile.")
    elif not is_there:
        message = "The store is missing or has lost this machine's folder. Changes are kept here meanwhile."
        remedy = "Mount it or start its sync client. If it has moved or was wiped, run `onemind init STORE`."
        context.report("store", store, message, remedy)
    else:
        _show_card(context, store)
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
        if context.journal.show_card(context.machines):
            context.machines = read_machines(store)
    except OSError as error:
        message = f"The store cannot be written: {reason_of(error)}."
        context.report("store", store, message, "Make it writable, or free some space.")


def check_workspace(context: Context, agent: Agent) -> tuple[bool, bool]:
    """Whether it is there, and whether it has just come back."""
    subject, fault = ("workspace", agent.name), absence_of(context.database, agent)
    context.problems.pop(subject, None)
    was_away = note_absence(context.database, agent, is_away=bool(fault))
    if fault:
        remedy = f"Mount it, or run `onemind agent add {agent.name} --workspace DIR` to fill it again."
        context.report(subject, agent.folder, f"The workspace of {agent.name} {fault}. Nothing was deleted.", remedy)
    elif was_away:
        context.states.forget_missing(agent.folder)  # it may have come back in part
    return not fault, was_away and not fault

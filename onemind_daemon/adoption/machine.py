"""Setting this machine up with a store, new or existing."""

import contextlib
import os
import shlex
import socket
from itertools import chain, count
from pathlib import Path

from msgspec.structs import replace

from onemind_daemon.adapters import ADAPTERS
from onemind_daemon.adoption import links
from onemind_daemon.adoption.sync_clients import is_store
from onemind_daemon.errors import Refusal
from onemind_daemon.local.newcomers import usable_name
from onemind_daemon.local.setup import check_format
from onemind_daemon.store import layout
from onemind_daemon.store.clock import Clock
from onemind_daemon.store.database import Database, set_aside
from onemind_daemon.store.home import Home, absolute, overlap, portable
from onemind_daemon.store.machines import give_tag, machine_folders, make_store, read_machines
from onemind_daemon.store.segments import machines_read
from onemind_daemon.store.settings import Agents, Identity, SettingsFile
from onemind_daemon.sync.session import engine_for

DEFAULT_STORE = "~/OneMind"


def check_name(name: str, of: str) -> None:
    if not layout.is_name(name):
        raise Refusal(f"{name!r} cannot be the name of {of}.", "Use up to 64 letters, digits, hyphens and dots.")


def choose_identity(home: Home, store: Path | None, machine: str | None, agent: str | None = None) -> Identity:
    """What the identity would be. Checks it, and writes nothing."""
    known = SettingsFile(home.identity, Identity).load()
    if machine is not None:
        check_name(machine, "a machine")
    folder = known.store if known and not store else absolute(store or DEFAULT_STORE)
    _check_store(home, folder)
    if not known:
        return Identity(machine or _default_name(folder, agent), {"CLOUD": portable(folder)})
    if folder != known.store:
        known = replace(known, placeholders=known.placeholders | {"CLOUD": portable(folder)})
    return replace(known, machine=machine or known.machine)


def _default_name(store: Path, agent: str | None) -> str:
    """Containers on one folder often have one host name. Those that start at once differ only by their agents."""
    host = usable_name(socket.gethostname().partition(".")[0]) or "machine"
    stem = usable_name(f"{host[:24]}-{agent}") if agent else host
    taken = {machine.card.name for machine in read_machines(store) if machine.same_mount and not agent}
    return next(name for name in chain([stem], (f"{stem}-{n}" for n in count(2))) if name not in taken)


def _check_store(home: Home, store: Path) -> None:
    elsewhere = "Choose a folder of its own, such as ~/Dropbox/OneMind."
    if store.exists() and not store.is_dir():
        raise Refusal(f"{store} is not a folder.", elsewhere)
    _require_open(store)
    if not is_store(store) and (near := _store_in_the_way(store)):
        cause = f"A new store in {store} would overlap the one in {near}. Nothing was changed."
        raise Refusal(cause, f"Did you mean {portable(near)}? If not, choose a folder of its own.")
    if overlap(store, home.root):
        raise Refusal(f"The store, {store}, would overlap this machine's own OneMind folder, {home.root}.", elsewhere)
    for adapter in ADAPTERS.values():
        if any(home.root.is_relative_to(folder) for folder in adapter.private_folders()):
            raise Refusal(f"{home.root} lies in the folder of {adapter.framework}.", "Set ONEMIND_HOME elsewhere.")
    for agent in (SettingsFile(home.agents, Agents).load() or Agents()).agents:
        if overlap(store, agent.folder):
            raise Refusal(f"The store, {store}, would overlap the workspace of {agent.name}.", elsewhere)
    check_format(store)


def _store_in_the_way(folder: Path) -> Path | None:
    """One that lies directly in this folder, or that would share what this folder holds."""
    above = (each.parent for each in (folder, *folder.parents) if each.name in (*layout.AREAS, layout.OWN))
    return next(filter(is_store, chain(above, sorted(folder.glob("*")))), None)


def _require_open(store: Path) -> None:
    for folder in (store, store / layout.OWN, store / layout.MACHINES):
        if os.path.exists(folder) and not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
            commands = f"`chgrp GROUP {shlex.quote(str(store))}`, `chmod g+rwxs` on it, and `onemind sync`"
            remedy = f"To share it between users, put them in one group, and have its owner run {commands}."
            raise Refusal(f"This user may not write to {folder}. Nothing was changed.", remedy)


def _leave(home: Home, old: Path, new: Path) -> None:
    """History follows a store that has moved, or into a new one. It is never poured into somebody else's."""
    with contextlib.closing(Database.for_reading(home.database)) as database:
        known = machines_read(database)
    if (members := {folder.name for folder in machine_folders(new)}) and members.isdisjoint(known):
        set_aside(home.database)
    for agent in (SettingsFile(home.agents, Agents).load() or Agents()).agents:
        if agent.framework in ADAPTERS:
            links.follow_store(agent, old, new)


def join_store(home: Home, identity: Identity, clock: Clock | None = None) -> None:
    """Safe to repeat. History that this machine has and the store lacks is published again."""
    store = identity.store
    make_store(store)
    home.create()
    with home.work_lock():
        before = SettingsFile(home.identity, Identity).load()
        if before and before.store != store and (before.store / layout.MACHINES).is_dir():
            with contextlib.suppress(Refusal), engine_for(home, clock=clock) as engine:
                engine.sync()  # a write through a link may be in the old store alone
        if not before:
            give_tag(home)
        SettingsFile(home.identity, Identity).save(identity)
        if before and before.store != store:
            _leave(home, before.store, store)
        with engine_for(home, clock=clock) as engine:
            engine.join()

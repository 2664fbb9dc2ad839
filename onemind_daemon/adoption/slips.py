"""Paths for a new store that were probably not meant."""

import os
from difflib import get_close_matches
from pathlib import Path

from msgspec import Struct

from onemind_daemon.adoption.sync_clients import is_store, synced_folders
from onemind_daemon.store import layout
from onemind_daemon.store.home import portable


class Slip(Struct, frozen=True):
    cause: str
    meant: Path


def slip_in(store: Path) -> Slip | None:
    if is_store(store):
        return None
    synced = {folder.path: folder for folder in synced_folders()}
    # A Syncthing folder is often made for the store alone.
    if (folder := synced.get(store)) and (folder.client != "Syncthing" or _holds_other_things(store)):
        return Slip(f"{portable(store)} is the top of a folder that {folder.client} syncs.", folder.store)
    missing = next((path for path in (*reversed(store.parents), store) if not os.path.lexists(path)), None)
    for near in _near(missing) if missing else ():
        meant = near / store.relative_to(missing or store)
        if is_store(meant) or (near in synced and meant != near):
            return Slip(f"{portable(missing or store)} does not exist, but {portable(near)} does.", meant)
    return None


def _holds_other_things(folder: Path) -> bool:
    return any(layout.is_content(name) and name not in (*layout.AREAS, layout.OWN) for name in os.listdir(folder))


def _near(missing: Path) -> list[Path]:
    """A name such as `store2` or `store-b` is meant to be like another."""
    try:
        names = {name.casefold(): name for name in os.listdir(missing.parent)}
    except OSError:
        return []
    typed = missing.name.casefold()
    close = get_close_matches(typed, names, cutoff=0.8) if typed[-2:].isalpha() else ()
    return [missing.parent / names[name] for name in close if abs(len(name) - len(typed)) <= 1]

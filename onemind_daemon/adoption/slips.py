"""Paths and names that were probably not meant. To make what they name would hide the slip."""

import os
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from pathlib import Path

from msgspec import Struct

from onemind_daemon.adoption.sync_clients import is_store, synced_folders
from onemind_daemon.errors import Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.home import portable


class Slip(Struct, frozen=True):
    cause: str
    meant: Path

    def refusal(self, otherwise: str = "make that folder first") -> Refusal:
        return Refusal(
            f"{self.cause} Nothing was changed.", f"Did you mean {portable(self.meant)}? If not, {otherwise}."
        )


def slip_in(store: Path) -> Slip | None:
    if is_store(store):
        return None
    synced = {folder.path: folder for folder in synced_folders()}
    # A Syncthing folder is often made for the store alone.
    if (folder := synced.get(store)) and (folder.client != "Syncthing" or _holds_other_things(store)):
        return Slip(f"{portable(store)} is the top of a folder that {folder.client} syncs.", folder.store)
    return misspelling_in(store, lambda near, meant: is_store(meant) or (near in synced and meant != near))


def misspelling_in(
    path: Path, is_likely: Callable[[Path, Path], bool] = lambda _, meant: meant.is_dir()
) -> Slip | None:
    """`is_likely` takes the folder whose name is like that of the missing one, and the whole path through it."""
    if missing := next((each for each in (*reversed(path.parents), path) if not os.path.lexists(each)), None):
        for near in _near(missing):
            if is_likely(near, meant := near / path.relative_to(missing)):
                return Slip(f"{portable(missing)} does not exist, but {portable(near)} does.", meant)
    return None


def _holds_other_things(folder: Path) -> bool:
    return any(layout.is_content(name) and name not in (*layout.AREAS, layout.OWN) for name in os.listdir(folder))


def _near(missing: Path) -> list[Path]:
    try:
        return [missing.parent / name for name in names_like(missing.name, os.listdir(missing.parent))]
    except OSError:
        return []


def names_like(typed: str, known: Iterable[str]) -> list[str]:
    """A name such as `store2` or `store-b` is meant to be like another, and `wealth` is no slip for `health`."""
    names, typed = {name.casefold(): name for name in known}, typed.casefold()
    close = get_close_matches(typed, names, cutoff=0.8) if typed[-2:].isalpha() else ()
    return [names[name] for name in close if abs(len(name) - len(typed)) <= 1 and name[0] == typed[0]]

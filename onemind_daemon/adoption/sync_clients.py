"""The folders that sync clients carry on this machine. Only their files are read; no client is asked."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from onemind_daemon.disk import cloud, system
from onemind_daemon.store import layout
from onemind_daemon.store.home import absolute

_USUAL_PLACES = {
    "Dropbox": ("Dropbox", "Dropbox (*)", "Library/CloudStorage/Dropbox*"),
    "OneDrive": ("OneDrive", "OneDrive - *", "Library/CloudStorage/OneDrive-*"),
    "iCloud": ("Library/Mobile Documents/com~apple~CloudDocs", "iCloudDrive"),
    "Nextcloud": ("Nextcloud", "Library/CloudStorage/Nextcloud-*"),
    "Google Drive": ("Google Drive", "My Drive", "Library/CloudStorage/GoogleDrive-*/My Drive"),
}
_MARKERS = {
    ".stfolder": "Syncthing",
    ".dropbox.cache": "Dropbox",
    ".nextcloudsync.log": "Nextcloud",
    ".tmp.driveupload": "Google Drive",
    ".shortcut-targets-by-id": "Google Drive",
}
"""What a client leaves at the top of its folder."""


@dataclass(frozen=True)
class SyncedFolder:
    client: str
    path: Path

    @property
    def store(self) -> Path:
        """The store that is in it already, under any name, or else the place for one."""
        candidates = (self.path, self.path / "OneMind", *_matching(self.path, "*"))
        return next(filter(is_store, candidates), self.path / "OneMind")


def is_store(folder: Path) -> bool:
    return os.path.isdir(folder / layout.MACHINES)


def synced_folders() -> list[SyncedFolder]:
    from onemind_daemon.adoption.syncthing_config import usual_configs

    found = {folder: "Syncthing" for config in usual_configs() for folder in config.folders}
    for client, place in _other_places():
        found.setdefault(absolute(place), client)
    return [SyncedFolder(client, path) for path, client in found.items() if os.path.isdir(path)]


def carrier_of(store: Path) -> str | None:
    """What takes the store to other machines, as far as can be seen."""
    above = (store, *store.parents)
    marked = (client for folder in above for name, client in _MARKERS.items() if os.path.lexists(folder / name))
    placed = (client for client, place in _other_places() if absolute(place) in above)
    return next(marked, None) or next(placed, None) or ("a network mount" if system.is_network_mount(store) else None)


def is_yet_to_be_pinned(store: Path) -> bool:
    """Whether its client may make files online only, and OneMind can tell it not to."""
    is_on_demand = cloud.client.can_pin and carrier_of(store) in ("OneDrive", "Dropbox", "iCloud", "Nextcloud")
    return is_on_demand and store.is_dir() and not cloud.client.is_pinned(store)


def _other_places() -> Iterator[tuple[str, str | Path]]:
    env, home = os.environ.get, Path.home()
    local, roaming = (Path(env(name) or home / "AppData") for name in ("LOCALAPPDATA", "APPDATA"))
    settings = Path(env("XDG_CONFIG_HOME") or home / ".config")
    for folder in (home / ".dropbox", local / "Dropbox", roaming / "Dropbox"):
        with contextlib.suppress(ValueError, LookupError, AttributeError, TypeError):
            accounts = json.loads(_text(folder / "info.json")).values()
            yield from (("Dropbox", os.fspath(account["path"])) for account in accounts)
    yield from (("OneDrive", place) for name in ("OneDriveConsumer", "OneDriveCommercial") if (place := env(name)))
    for place in re.findall(r'(?m)^sync_dir\s*=\s*"(.+)"', _text(settings / "onedrive/config")):
        yield "OneDrive", place
    for folder in (settings, home / "Library/Preferences", roaming):
        for place in re.findall(r'(?m)\\localPath="?([^"\n]+)', _text(folder / "Nextcloud/nextcloud.cfg")):
            yield "Nextcloud", place
    for client, patterns in _USUAL_PLACES.items():
        yield from ((client, place) for pattern in patterns for place in _matching(home, pattern))
    if os.name == "nt":
        yield "Google Drive", "G:/My Drive"


def _text(file: Path) -> str:
    try:
        return file.read_text("utf-8", "replace").replace("\0", "")
    except OSError:
        return ""


def _matching(folder: Path, pattern: str) -> list[Path]:
    try:
        return sorted(folder.glob(pattern))
    except OSError:
        return []

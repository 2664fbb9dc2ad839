"""Reading the config.xml of this user's Syncthing."""

import base64
import contextlib
import hashlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from onemind_daemon.disk.reading import reason_of
from onemind_daemon.disk.system import is_locked
from onemind_daemon.errors import Refusal
from onemind_daemon.store.home import absolute

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_DATABASES, _LOCKS = ("index-v2", "index-v0.14.0.db"), ("syncthing.lock", "index-v0.14.0.db/LOCK")
"""Of Syncthing 2 and 1."""


class Sharing(Struct, frozen=True):
    """How Syncthing is set to share one folder."""

    type: str = "sendreceive"
    is_paused: bool = False
    devices: int | None = None
    """How many others have it, if that is known."""
    paused_devices: int = 0


class SyncthingConfig(Struct, frozen=True):
    file: Path
    folders: dict[Path, str]
    """The id of each."""
    address: str
    """Of its API; empty if that is switched off."""
    key: str
    tls: bool
    sharing: dict[Path, Sharing]

    def is_stopped(self) -> bool:
        """A running Syncthing holds a lock beside its database. False if that is elsewhere, or cannot be told."""
        home = self.file.parent
        if os.name == "nt" or not any(os.path.isdir(home / name) for name in _DATABASES):
            return False
        try:
            return not any(is_locked(home / name) for name in _LOCKS)
        except OSError:
            return False


def usual_configs() -> list[SyncthingConfig]:
    env = os.environ.get
    places = [
        env("STCONFDIR") or env("STHOMEDIR"),
        f"{env('XDG_STATE_HOME') or '~/.local/state'}/syncthing",
        f"{env('XDG_CONFIG_HOME') or '~/.config'}/syncthing",
        "~/Library/Application Support/Syncthing",
        f"{env('LOCALAPPDATA') or '~/AppData/Local'}/Syncthing",
    ]
    configs = []
    for place in filter(None, places):
        with contextlib.suppress(Refusal):
            configs.append(read_config(absolute(place)))
    return configs


def read_config(place: Path) -> SyncthingConfig:
    from xml.etree import ElementTree

    file = place / "config.xml" if os.path.isdir(place) else place
    try:
        root = ElementTree.parse(file).getroot()
    except (OSError, ElementTree.ParseError) as error:
        reason = reason_of(error) if isinstance(error, OSError) else f"line {error.position[0]} is not valid XML"
        raise Refusal(f"{file} cannot be read: {reason}.", "`syncthing paths` says where config.xml is.") from None
    elements = {absolute(path): each for each in root.findall("folder") if (path := each.get("path"))}
    folders = {path: each.get("id", "") for path, each in elements.items()}
    own, paused = _own_id(file), {each.get("id") for each in root.findall("device[paused='true']")}
    sharing = {path: _sharing(each, own, paused) for path, each in elements.items()}
    gui = "gui[@enabled='true']"
    address, key = (root.findtext(f"{gui}/{name}", "").strip() for name in ("address", "apikey"))
    tls = root.find(f"{gui}[@tls='true']") is not None
    return SyncthingConfig(file, folders, address, key, tls, sharing)


def _sharing(folder: "Element", own_id: str, paused: set[str | None]) -> Sharing:
    others = {id for each in folder.findall("device") if not (id := each.get("id", "")).startswith(own_id)}
    is_paused, devices = folder.findtext("paused") == "true", len(others) if own_id else None
    return Sharing(folder.get("type", "sendreceive"), is_paused, devices, len(others & paused))


def _own_id(file: Path) -> str:
    """Its first group, or "". A device's id is the digest of its public certificate."""
    try:
        certificate = base64.b64decode(file.with_name("cert.pem").read_text("utf-8").split("-----")[2])
    except (OSError, ValueError, IndexError):
        return ""
    return base64.b32encode(hashlib.sha256(certificate).digest()).decode()[:7]

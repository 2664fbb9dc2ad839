"""What `status` is told of running programs: the daemon says what it is in daemon.json."""

import contextlib
import os

import msgspec
from msgspec import Struct

import onemind_daemon
from onemind_daemon.disk import own_files
from onemind_daemon.errors import Standstill
from onemind_daemon.store.home import Home

STUCK = "daemon/stuck"
"""A kind of standstill that only the daemon can see."""


class _Presence(Struct, frozen=True):
    pid: int
    version: str
    paused: str
    code: str = ""
    installed_ns: int = 0
    """Of `code`. An upgrade from git changes it, and not the version."""
    format: int = 1


class DaemonStatus(Struct, frozen=True):
    running: bool = False
    pid: int | None = None
    version: str | None = None
    paused: str = ""
    outdated: bool = False
    """It runs other code than is installed now."""


class SyncthingStatus(Struct, frozen=True):
    state: str
    """Syncthing's own word for the folder, such as `idle`, `syncing` or `paused`."""
    to_download: int
    connected: list[str]
    disconnected: list[str]


def _installed_ns(code: str) -> int:
    try:
        return os.stat(code).st_mtime_ns
    except OSError:
        return 0


_LOADED_NS = _installed_ns(onemind_daemon.__file__)


def pause_of_daemon(home: Home, reason: str) -> Standstill:
    return Standstill(str(home.root), f"Syncing is paused: {reason}", "It resumes once that is mended.", "daemon")


def announce(home: Home, paused: str) -> None:
    presence = _Presence(os.getpid(), onemind_daemon.__version__, paused, onemind_daemon.__file__, _LOADED_NS)
    with contextlib.suppress(OSError):
        own_files.write(home.daemon_file, msgspec.json.encode(presence), 0o600, durable=False)


def daemon_status(home: Home) -> DaemonStatus:
    with contextlib.suppress(OSError, msgspec.DecodeError):
        about = msgspec.json.decode(home.daemon_file.read_bytes(), type=_Presence)
        if home.daemon_alive():
            outdated = (about.version, about.installed_ns) != (onemind_daemon.__version__, _installed_ns(about.code))
            return DaemonStatus(True, about.pid, about.version, about.paused, outdated)
    return DaemonStatus()

"""Running the daemon at login, with one back end for each system's service manager."""

import sys

from onemind_daemon.adapters.patches import Launcher
from onemind_daemon.service.base import Service
from onemind_daemon.service.launchd import Launchd
from onemind_daemon.service.systemd import Systemd
from onemind_daemon.service.windows import LogonTask
from onemind_daemon.store.home import Home

_BACK_ENDS: dict[str, type[Service]] = {"linux": Systemd, "macos": Launchd, "windows": LogonTask}


def this_platform() -> str:
    return {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")


def service_for(home: Home, platform: str | None = None) -> Service:
    return _BACK_ENDS[platform or this_platform()](Launcher(home.root))

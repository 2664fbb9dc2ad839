"""Starting and stopping the daemon, and waiting until that has really happened."""

import time
from collections.abc import Callable
from pathlib import Path

from onemind_daemon.disk import own_files
from onemind_daemon.errors import HOW_TO_START, Refusal
from onemind_daemon.service.base import Service
from onemind_daemon.store.home import Home

_PATIENCE_S = 60.0


def install(service: Service) -> Path | None:
    """The service takes over from a daemon that runs in the foreground, or from an older one.

    Returns the copy of a different definition that was there.
    """
    copy = service.install()
    restart(service)
    return copy


def uninstall(service: Service) -> Path | None:
    if service.is_installed():
        stop_daemon(service.home)
    return service.uninstall()


def start(service: Service) -> None:
    _require_installed(service)
    home = service.home
    if not home.daemon_alive():
        own_files.remove(home.daemon_file)  # a killed daemon leaves it behind
        service.start()
    if not _comes_true(home.daemon_file.exists):
        raise Refusal("The service has not finished starting.", "See `onemind service logs`.")


def stop(service: Service) -> None:
    stop_daemon(service.home)
    if service.is_installed() and not service.obstacle():
        service.stop()


def restart(service: Service) -> None:
    _require_installed(service)
    stop(service)
    start(service)


def stop_daemon(home: Home) -> None:
    """By a file and not a signal: Windows has none that lets it finish, and a stored pid may be another's by now."""

    def is_gone() -> bool:
        if alive := home.daemon_alive():
            own_files.write(home.stop_request, b"", 0o600, durable=False)
        return not alive

    gone = _comes_true(is_gone)
    own_files.remove(home.stop_request)
    if not gone:
        raise Refusal("The daemon does not stop.", "End its process, whose id `onemind status` gives. That is safe.")


def _require_installed(service: Service) -> None:
    if not service.is_installed():
        raise Refusal("The service is not installed, so it cannot run the daemon.", HOW_TO_START)


def _comes_true(condition: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _PATIENCE_S
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True

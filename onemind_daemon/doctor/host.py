"""Checks of what the daemon needs from this machine."""

import os
import shutil
import stat
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from onemind_daemon.daemon.couriers import POPUP, has_desktop, words_of
from onemind_daemon.daemon.presence import daemon_status
from onemind_daemon.daemon.watcher import folders_for
from onemind_daemon.doctor.findings import PATIENCE_S, Finding, Patient, failed, ok, skipped, warning
from onemind_daemon.errors import HOW_TO_START
from onemind_daemon.service import control, service_for

INOTIFY_LIMITS = Path("/proc/sys/fs/inotify")
_ROOM = 2
"""The limit is shared with the user's other programs, and the store grows."""


def privacy(patient: Patient) -> Iterator[Finding]:
    root = patient.home.root
    if patient.home.is_private():
        yield ok(f"Only this user can open {root}.")
    else:
        fix = None if root.stat().st_mode & stat.S_ISVTX else partial(root.chmod, 0o700)  # such as /tmp
        yield failed(f"Other users can open {root}.", "Give it mode 700, or set ONEMIND_HOME to a private folder.", fix)


def service(patient: Patient) -> Iterator[Finding]:
    chosen, daemon = service_for(patient.home), daemon_status(patient.home)
    installed = chosen.is_installed()
    reinstall = partial(control.install, chosen) if installed and not chosen.obstacle() else None
    if installed and not chosen.is_current():
        yield failed(f"{chosen.file} is not what this installation needs.", "Run `onemind service install`.", reinstall)
    elif daemon.outdated:
        remedy = "Run `onemind service restart`." if installed else "Stop it, and run `onemind run` again."
        yield failed("The daemon is from before the last upgrade.", remedy, reinstall)
    elif daemon.paused:
        yield failed(f"The daemon is paused: {daemon.paused}", "It resumes once that is mended.")
    elif daemon.running:
        yield ok(f"The daemon runs (pid {daemon.pid}){'' if installed else ', and is not installed as a service'}.")
    elif installed:
        remedy = f"{HOW_TO_START} `onemind service logs` may say why it stopped."
        yield failed("The service is installed, and is not running.", remedy, reinstall)
    else:
        yield warning("The daemon is not running, so files are synced only by commands.", HOW_TO_START)


def watching(patient: Patient) -> Iterator[Finding]:
    if not INOTIFY_LIMITS.is_dir():
        yield skipped("This system has no inotify limits.")
        return
    watched = {each for each in folders_for(patient.home, patient.setup) if each.folder.is_dir()}
    needed = sum(sum(1 for _ in os.walk(each.folder)) if each.recursive else 1 for each in watched)
    limit = int((INOTIFY_LIMITS / "max_user_watches").read_bytes())
    message = f"{needed} folders need watching, and inotify allows {limit} for all of this user's programs."
    if limit >= _ROOM * needed:
        yield ok(message)
    else:
        setting = f"fs.inotify.max_user_watches={max(524_288, 2 * _ROOM * needed)}"
        yield failed(message, f"As root, run `sysctl {setting}`, and put that setting in /etc/sysctl.d/.")


def notifications(patient: Patient) -> Iterator[Finding]:
    identity, settings = patient.setup.identity, patient.home.identity
    if command := identity.on_conflict:
        try:
            program = words_of(command)[0]
        except (ValueError, IndexError):
            program = ""
        if shutil.which(program):
            yield ok(f"Conflicts, and problems that stop syncing, are passed to {program}.")
        else:
            yield failed(f"`on_conflict` names no program that can be run: {command}.", f"Correct {settings}.")
    if identity.notifications is False:
        yield skipped("Desktop notifications are switched off.")
    elif has_desktop():
        yield _ask_desktop(f'Start or allow notifications, or set "notifications": false in {settings}.')
    elif not command:
        yield warning(
            "There is no desktop, so only `status` tells of conflicts, and of problems that stop syncing.",
            f"Set `on_conflict` in {settings}.",
        )


def _ask_desktop(remedy: str) -> Finding:
    try:
        done = subprocess.run(
            [*POPUP, "--check"], capture_output=True, encoding="utf-8", errors="replace", timeout=PATIENCE_S
        )
    except subprocess.TimeoutExpired:
        return failed("The desktop's notification server does not answer.", remedy)
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        return failed(f"Notifications cannot be shown: {last_line}", remedy)
    return ok("The desktop accepts notifications.")

"""The sync clients, none of which leaves this machine. A new one is a context manager and a line in `CLIENTS`.

It gets a folder for its own files, a path for each machine's store, and the seed. It yields a `Client`.
"""

import contextlib
import os
import random
import shutil
import subprocess
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.storms import nextcloud_server
from tests.storms.files import comes_true
from tests.storms.lossy import Lossy
from tests.support import syncthing as real_syncthing
from tests.support.command import write

SFTP_SERVER = "/usr/lib/openssh/sftp-server"


class Unfit(Exception):
    """These options do not go together."""


@dataclass(frozen=True)
class Client:
    stores: list[Path]
    cut_off: Callable[[int, bool], None] | None = None
    """Takes the machine with that number off the network, or puts it back."""
    faults: Callable[[], dict[str, int]] = dict
    look_every_s: float = 0.25


def require(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


@contextlib.contextmanager
def repeating(action, pause=lambda: 1):
    stop = threading.Event()

    def loop():
        while not stop.wait(pause()):
            action()

    (thread := threading.Thread(target=loop, daemon=True)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


class Program:
    """With a home of its own, where its output goes too."""

    def __init__(self, home, *command):
        home.mkdir(exist_ok=True)
        self._home, self._command = home, list(map(str, command))
        self.is_paused = self.has_failed = False

    def start(self, *more):
        env = {"PATH": os.environ["PATH"], "HOME": str(self._home), "LANG": "C.UTF-8", "QT_QPA_PLATFORM": "offscreen"}
        with open(self._home / "output.log", "ab") as log:
            return subprocess.Popen([*self._command, *more], env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def run(self, *more):
        if not self.is_paused:
            with self.start(*more) as process:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(60)
                process.kill()
            self.has_failed = process.returncode != 0


@contextlib.contextmanager
def in_rounds(stores, programs):
    """Programs that sync once and end, run again each second. A round may fail, but not the last one.

    `programs` has the one that serves each machine, by its number.
    """

    def cut_off(number, is_cut):
        programs[number].is_paused = is_cut

    with contextlib.ExitStack() as stack:
        for program in programs.values():
            stack.enter_context(repeating(program.run))
        yield Client(stores, cut_off, lambda: {"stopped sync clients": sum(p.has_failed for p in programs.values())})


@contextlib.contextmanager
def mounted(stores, programs, **more):
    """Mounts of one folder, which raise no events for each other. SIGTERM unmounts."""
    if not os.path.exists("/dev/fuse"):
        pytest.skip("This kernel offers no FUSE")
    with contextlib.ExitStack() as stack:
        mounts = [stack.enter_context(program.start()) for program in programs]
        for mount in mounts:
            stack.callback(mount.terminate)
        assert comes_true(lambda: all(map(Path.is_mount, stores)), 30, 0.05), "the store was never mounted"
        yield Client(stores, faults=lambda: {"lost mounts": sum(mount.poll() is not None for mount in mounts)}, **more)


def made(*folders):
    for folder in folders:
        folder.mkdir()
    return folders


@contextlib.contextmanager
def syncthing(root, stores, seed):
    with real_syncthing.syncing(root / "syncthing", stores, api="http") as homes:

        def cut_off(number, is_cut):
            real_syncthing.ask(homes[number], "POST", "system/pause" if is_cut else "system/resume")

        yield Client(stores, cut_off)


@contextlib.contextmanager
def lossy(root, stores, seed):
    client = Lossy(made(*stores), rng := random.Random(seed))
    with repeating(client.carry, lambda: rng.uniform(0.2, 0.8)):
        yield Client(stores, client.cut_off)


def one_folder(root, stores, seed):
    return contextlib.nullcontext(Client([*made(stores[0])] * len(stores)))


def unison(root, stores, seed):
    require("unison")
    hub, *others = made(*stores)
    options = ("-batch", "-times", "-prefer", "newer", "-copyonconflict", "-silent")
    return in_rounds(stores, _to_the_first(root, others, lambda store: ("unison", hub, store, *options)))


def bisync(root, stores, seed):
    """With the options that rclone recommends for unattended runs, and its default guard against many deletions."""
    require("rclone")
    hub, *others = made(*stores)
    write(hub / "keep.txt", "bisync refuses an empty folder\n")
    programs = _to_the_first(root, others, lambda store: ("rclone", "bisync", hub, store, "--resilient", "--recover"))
    for program in programs.values():
        program.run("--resync")
    return in_rounds(stores, programs)


def _to_the_first(root, others, command):
    return {number: Program(root / f"client{number}", *command(store)) for number, store in enumerate(others, 1)}


@contextlib.contextmanager
def nextcloud(root, stores, seed):
    require("nextcloudcmd")
    hub, *_ = made(root / "hub", *stores)
    with nextcloud_server.serving(hub) as address:
        command = ("nextcloudcmd", "--non-interactive", "--silent", "--user", "u", "--password", "p")
        programs = {n: Program(root / f"client{n}", *command, store, address) for n, store in enumerate(stores)}
        with in_rounds(stores, programs) as client:
            yield client


def sshfs(root, stores, seed):
    """Each mount has whole-second times and its own inode numbers. It talks to the server by a pipe."""
    require("sshfs", SFTP_SERVER)
    hub, *_ = made(root / "hub", *stores)
    (server := write(root / "sftp.sh", f"#!/bin/sh\nexec {SFTP_SERVER}\n")).chmod(0o755)
    command = ("sshfs", "-f", "-o", f"ssh_command={server},dcache_timeout=1", f"nas:{hub}")
    return mounted(stores, [Program(root / f"client{n}", *command, store) for n, store in enumerate(stores)])


def rclone_mount(root, stores, seed):
    require("rclone", "fusermount3")
    hub, *_ = made(root / "hub", *stores)
    command = ("rclone", "mount", "--dir-cache-time=1s", "--vfs-cache-mode=writes", "--vfs-write-back=1s", hub)
    programs = [Program(root / f"client{n}", *command, store) for n, store in enumerate(stores)]
    return mounted(
        stores, programs, look_every_s=3
    )  # each reading of a file puts its upload off by the write-back time


CLIENTS = {
    "syncthing": syncthing,
    "lossy": lossy,
    "one-folder": one_folder,
    "unison": unison,
    "bisync": bisync,
    "nextcloud": nextcloud,
    "sshfs": sshfs,
    "rclone-mount": rclone_mount,
}

"""Writing the files that are OneMind's alone: its journal, its caches, its markers. A user's go through the door."""

import contextlib
import os
import shutil
import stat
from pathlib import Path

from onemind_daemon.disk.cloud import stub_of
from onemind_daemon.disk.groups import Group
from onemind_daemon.disk.reading import TEMPORARY_PREFIX
from onemind_daemon.disk.sharing import patiently
from onemind_daemon.disk.swap import discard, temporaries


def write(path: Path, data: bytes, mode: int = 0o666, durable: bool = True) -> None:
    """In one step, so that no reader meets half of it. Unless `mode` is private, it is open to its folder's group."""
    staged, _ = temporaries(path, "own")
    discard(staged)
    try:
        with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        if mode & stat.S_IRGRP and (group := Group.of(path.parent)):
            group.take_in(staged)
        patiently(lambda: os.replace(staged, path))
    except OSError:
        discard(staged)
        raise


def make_folder(folder: Path) -> None:
    """If it is missing. Its parent is not made, so that nothing is written where a store is not mounted."""
    with contextlib.suppress(FileExistsError):
        folder.mkdir()
        if group := Group.of(folder.parent):
            group.take_in(folder)


def mask(path: Path, spans: list[tuple[int, int]]) -> None:
    """In place, so that whoever is appending to the file can go on."""
    with open(path, "rb+") as file:
        for start, end in spans:
            file.seek(start)
            file.write(b"*" * (end - start))


def flush(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError), open(path, "rb+") as file:
        os.fsync(file.fileno())


def rename(source: Path, target: Path) -> None:
    source.replace(target)


def remove(path: Path) -> None:
    patiently(lambda: path.unlink(missing_ok=True))
    Path(stub_of(path)).unlink(missing_ok=True)


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def remove_unfinished(folder: Path) -> None:
    """What a crash in the middle of `write` has left."""
    for staged in folder.glob(f"{TEMPORARY_PREFIX}*"):
        staged.unlink()


def remove_bytecode(source: Path) -> None:
    for compiled in source.parent.glob(f"__pycache__/{source.stem}.*.pyc"):
        compiled.unlink()
    with contextlib.suppress(OSError):
        (source.parent / "__pycache__").rmdir()


def link_obstacle(store: Path, workspace: Path, hard: bool) -> str | None:
    """Why a file in `workspace` cannot be linked to one in `store`, if it cannot."""
    (source, _), (_, link) = temporaries(store / "probe", str(os.getpid())), temporaries(workspace / "probe", "")
    try:
        discard(link)
        Path(source).touch()
        (os.link if hard else os.symlink)(source, link)
    except OSError as error:
        if hard and store.stat().st_dev != workspace.stat().st_dev:
            return "the workspace and the store are on different volumes"
        return f"the system does not allow {'hard links' if hard else 'symlinks'} there ({error.strerror})"
    finally:
        for probe in (link, source):
            with contextlib.suppress(OSError):
                os.unlink(probe)
    return None

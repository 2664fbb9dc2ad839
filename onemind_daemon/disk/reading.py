"""Reading files that other programs are writing, replacing and removing at the same time."""

import contextlib
import errno
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import ClassVar, TypeGuard

from msgspec import Struct

from onemind_daemon.disk import cloud, sharing, system
from onemind_daemon.disk.downloads import downloads

LARGEST_FILE = 100 * 1024 * 1024
TEMPORARY_PREFIX = ".~onemind-"
"""Of the files that we stage, or set aside, for a moment."""
TRIPWIRE_ATIME_NS = 10**18
"""The access time that we give to a file, so that its first reader changes it."""

_FLAGS = os.O_RDONLY | sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))
_NO_ATIME = getattr(os, "O_NOATIME", 0)

Signature = tuple[int, int, int, int]
ABSENT: Signature = (0, 0, 0, 0)


def signature_of(status: os.stat_result) -> Signature:
    """Changes whenever the file does."""
    changed = 0 if sys.platform == "win32" else status.st_ctime_ns  # there, `stat` and `fstat` mean different times
    return status.st_ino % 2**63, status.st_size, status.st_mtime_ns, changed


def is_of_this_tick(mtime_ns: int) -> bool:
    """Then a further write may leave the file's time as it is."""
    return 0 <= time.time_ns() - mtime_ns < _tick_of(mtime_ns)


def _tick_of(mtime_ns: int) -> int:
    """Some file systems count in whole seconds."""
    return 20 * 10**6 if mtime_ns % 10**9 else 2 * 10**9


def was_copied_over(file: Path) -> bool:
    """Whether its folder's time was set back after the file changed or went, as `rsync -a` and `cp -a` do."""
    try:
        changed = set_back_at(folder_around(file))
        return bool(changed) and not (os.path.lexists(file) and os.lstat(file).st_ctime_ns > changed)
    except OSError:
        return False


def folder_around(file: Path) -> Path:
    """The nearest that is there."""
    return next(filter(os.path.isdir, file.parents), file.parent)


def set_back_at(folder: Path) -> int:
    """Its change time, if that is later than its modification time. Otherwise 0, as always on Windows."""
    try:
        _, _, modified, changed = signature_of(os.lstat(folder))
    except OSError:
        return 0
    return changed if modified + _tick_of(modified) < changed else 0


def identity_of(folder: Path) -> str:
    """Changes when another folder takes its place. Empty unless it is a real folder."""
    with contextlib.suppress(OSError):
        if stat.S_ISDIR((status := folder.lstat()).st_mode) and not system.link_target(folder):
            return f"{status.st_ino} {system.birth_ns(folder)}"
    return ""


def same_content(one: os.stat_result, other: os.stat_result) -> bool:
    """The signature without the change time, which a new link or mode alters too."""
    return signature_of(one)[:3] == signature_of(other)[:3]


class Found(Struct, frozen=True):
    data: bytes
    status: os.stat_result
    in_flux: bool
    """A writer has the file open, so this may be half of a save."""
    is_remote: bool = False
    """It lies on a network mount, which may hide a writer, and may give new bytes with an old size."""

    @property
    def mtime_ns(self) -> int:
        return self.status.st_mtime_ns

    @property
    def executable(self) -> bool:
        return bool(self.status.st_mode & stat.S_IXUSR)

    @property
    def closed(self) -> int:
        """The read permissions that its group and other users lack."""
        return ~self.status.st_mode & (stat.S_IRGRP | stat.S_IROTH)

    @property
    def is_read_only(self) -> bool:
        return not self.status.st_mode & 0o222

    @property
    def signature(self) -> Signature | None:
        """None while a further write could still fall into the same tick of the file system's clock."""
        return None if is_of_this_tick(self.mtime_ns) or self.in_flux else signature_of(self.status)

    def same_file(self, other: "Found") -> bool:
        return os.path.samestat(self.status, other.status)


class Link(Struct, frozen=True):
    target: Path


class Unreadable(Struct, frozen=True):
    """Never to be taken for an empty or a deleted file."""

    reason: str
    is_for_now: bool = False
    """It is a sound file, and a later look will read it."""


ONLINE_ONLY = Unreadable("it is online only, and not downloaded yet", is_for_now=True)
HELD_OPEN = Unreadable("a program holds it open", is_for_now=True)
BEING_SAVED = Unreadable("it is being saved", is_for_now=True)
_TOO_LARGE = Unreadable(f"it is larger than {LARGEST_FILE >> 20} MB")


class OpenFile:
    """It stays readable after it was replaced, and its inode number stays unused."""

    lasts = True

    def __init__(self, path: Path | str, status: os.stat_result) -> None:
        self.is_remote = system.is_on_network_mount(path, status)
        try:
            self._descriptor = os.open(path, _FLAGS | _NO_ATIME)
        except PermissionError:
            self._descriptor = os.open(path, _FLAGS)

    def read(self) -> Found | Unreadable:
        try:
            before = os.fstat(self._descriptor)
            if not stat.S_ISREG(before.st_mode):
                return Unreadable("it is not a regular file")
            if before.st_size > LARGEST_FILE:
                return _TOO_LARGE
            with open(self._descriptor, "rb", buffering=0, closefd=False) as file:
                file.seek(0)
                data = file.readall()
            busy = system.open_for_writing_elsewhere(self._descriptor)
            after = os.fstat(self._descriptor)
        except OSError as error:
            return Unreadable(reason_of(error))
        changed = (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns)
        return Found(data, after, busy or changed or len(data) != after.st_size, self.is_remote)

    def status(self) -> os.stat_result:
        return os.fstat(self._descriptor)

    def is_at(self, path: Path | str) -> bool:
        try:
            return os.path.samestat(self.status(), os.lstat(path))
        except OSError:
            return False

    def never_opened(self) -> bool:
        """True only for a file that was staged with a tripwire, and that nobody has read since."""
        try:
            return self.status().st_atime_ns == TRIPWIRE_ATIME_NS
        except OSError:
            return False

    def close(self) -> None:
        os.close(self._descriptor)


class _BrieflyOpenFile(OpenFile):
    """On Windows nobody can rename a file over one that we have open. So it is opened seldom, for one read."""

    lasts = False
    _last_read: ClassVar[dict[Path | str, Found]] = {}
    _REMEMBERED, _SMALL = 64, 1024 * 1024

    def __init__(self, path: Path | str, status: os.stat_result) -> None:
        self._path, self._status = path, status
        self.is_remote = system.is_on_network_mount(path, status)

    def read(self) -> Found | Unreadable:
        found = self._last_read.pop(self._path, None)
        if not found or not same_content(found.status, self._status) or found.status.st_mode != self._status.st_mode:
            try:
                found = self._read_anew()
            except (FileNotFoundError, InterruptedError):
                return BEING_SAVED
            except OSError as error:
                return HELD_OPEN if sharing.is_violation(error) else Unreadable(reason_of(error))
        if found.signature and len(found.data) < self._SMALL and not self.is_remote:
            self._last_read[self._path] = found
            for path in list(self._last_read)[: -self._REMEMBERED]:
                self._last_read.pop(path, None)
        return found

    def _read_anew(self) -> Found:
        descriptor, size = sharing.open_shared(self._path), self._status.st_size
        try:
            data, after = os.read(descriptor, size + 1), os.fstat(descriptor)
        finally:
            os.close(descriptor)
        if (len(data), after.st_size, after.st_mtime_ns) != (size, size, self._status.st_mtime_ns):
            raise InterruptedError  # a save has come between; only a part of it may have been read
        return Found(data, self._status, False, self.is_remote)

    def status(self) -> os.stat_result:
        return self._status

    def close(self) -> None:
        pass


def reason_of(error: OSError) -> str:
    return (error.strerror or str(error)).lower().rstrip(".")


def open_file(path: Path | str) -> OpenFile | Link | Unreadable | None:
    """None if there is nothing at `path`. A file that is online only is fetched, if that is quick enough."""
    opened = _open_if_here(path)
    return _open_if_here(path) if opened is ONLINE_ONLY and downloads.fetch(Path(path)) else opened


def _open_if_here(path: Path | str) -> OpenFile | Link | Unreadable | None:
    try:
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode) and (target := system.link_target(path)):
            return Link(target)
        if stat.S_ISDIR(status.st_mode):  # one that has taken a file's name
            return None if os.listdir(path) else Unreadable("it is not a regular file")
        if status.st_size > LARGEST_FILE:
            return _TOO_LARGE
        if downloads.is_needed(path, status):
            return ONLINE_ONLY
        return (_BrieflyOpenFile if sys.platform == "win32" else OpenFile)(path, status)
    except (FileNotFoundError, NotADirectoryError):
        return ONLINE_ONLY if os.path.lexists(cloud.stub_of(path)) else None
    except OSError as error:
        if error.errno == errno.ELOOP and (target := system.link_target(path)):
            return Link(target)
        return Unreadable(reason_of(error))


def is_out_of_reach(found: object) -> TypeGuard[Unreadable]:
    return isinstance(found, Unreadable) and found.is_for_now


def is_online_only(path: Path) -> bool:
    """Asking starts no download."""
    with contextlib.suppress(OSError):
        return downloads.is_needed(path, path.lstat())
    return os.path.lexists(cloud.stub_of(path))


def names_in(folder: Path) -> list[str]:
    """Of all that is there, or online only. Empty if it cannot be listed."""
    try:
        return list(dict.fromkeys(map(cloud.real_name, os.listdir(folder))))
    except OSError:
        return []


def status_of(path: Path | str) -> os.stat_result:
    """Its own, or that of the stub which stands for it."""
    try:
        return os.lstat(path)
    except FileNotFoundError:
        return os.lstat(cloud.stub_of(path))


def look(path: Path | str) -> Found | Link | Unreadable | None:
    opened = open_file(path)
    if not isinstance(opened, OpenFile):
        return opened
    try:
        return opened.read()
    finally:
        opened.close()


def leaves(root: Path, path: Path) -> bool:
    """Whether one of the folders between `root` and `path` is a link."""
    folder, shortest = os.path.dirname(path), len(str(root))
    while len(folder) > shortest:
        if system.link_target(folder):
            return True
        folder = os.path.dirname(folder)
    return False


def is_spelt_otherwise(root: Path, path: Path) -> bool:
    """Whether the file system has `path`, or one of its folders, in another case or Unicode form."""
    steps = (step for step in (path, *path.parents) if root in step.parents)
    return any(os.path.lexists(step) and step.name not in os.listdir(step.parent) for step in steps)


def _is_real_folder(status: os.stat_result) -> bool:
    return stat.S_ISDIR(status.st_mode) and not getattr(status, "st_reparse_tag", 0) & 0x20000000


def walk(
    root: Path, start: str, wanted: Callable[[str], bool], failed: Callable[[str, OSError], None]
) -> Iterator[tuple[str, Signature]]:
    """Everything but folders at or below `start`, by its path from `root`. Links are not followed."""
    prefix, stack = f"{root}/", [(start, False)]
    while stack:
        relative, is_folder = stack.pop()
        try:
            if is_folder or _is_real_folder(status := status_of(prefix + relative)):
                with os.scandir(prefix + relative) as entries:
                    for entry in entries:
                        if wanted(name := cloud.real_name(entry.name)):  # on Windows only its status tells a junction
                            stack.append(
                                (f"{relative}/{name}", os.name != "nt" and entry.is_dir(follow_symlinks=False))
                            )
            else:
                yield relative, signature_of(status)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            failed(relative, error)

"""Changing a user's file without losing a write that lands at the same moment.

A new file is staged beside its target and swapped in. What it displaced stays under the `aside`
name until the caller has inspected it, so even a crash in between leaves it on disk.
"""

import contextlib
import hashlib
import os
import stat
import sys
from pathlib import Path

from onemind_daemon.disk import system
from onemind_daemon.disk.reading import TRIPWIRE_ATIME_NS, same_content

TEMPORARY_PREFIX = ".~onemind-"


def _temporaries(target: Path, tag: str) -> tuple[str, str]:
    """The names beside `target` for its new content, and for its old."""
    folder, name = os.path.split(target)
    stem = os.path.join(folder, TEMPORARY_PREFIX + hashlib.sha256(os.fsencode(f"{tag}/{name}")).hexdigest()[:12])
    return f"{stem}.new.tmp", f"{stem}.old.tmp"


class Swap:
    def __init__(self, target: Path, tag: str) -> None:
        """`tag` keeps apart the machines that share one folder."""
        self.target = target
        self.staged, self.aside = _temporaries(target, tag)

    def stage_file(self, data: bytes, mode: int, mtime_ns: int, durable: bool) -> None:
        self._clear_stage()
        with open(self.staged, "xb+", buffering=0, opener=lambda path, flags: os.open(path, flags, mode)) as file:
            view = memoryview(data)
            while view:
                view = view[file.write(view) :]
            if durable:
                os.fsync(file.fileno())
                with contextlib.suppress(OSError):
                    os.chmod(self.staged, mode)  # the file that is replaced keeps its mode, whatever the umask
            tripwire = _records_reads(file.fileno(), mtime_ns)
        os.utime(self.staged, ns=(TRIPWIRE_ATIME_NS if tripwire else mtime_ns, mtime_ns))

    def stage_link(self, source: Path, hard: bool) -> None:
        self._clear_stage()
        if hard:
            os.link(source, self.staged)
        else:
            os.symlink(source, self.staged)

    def _clear_stage(self) -> None:
        if os.path.isdir(folder := os.path.dirname(self.staged)):
            _discard(self.staged)
        else:
            os.makedirs(folder, exist_ok=True)

    def create(self) -> None:
        system.rename_if_free(self.staged, self.target)

    def replace(self) -> None:
        os.replace(self.staged, self.aside)  # whole by now: only whole files ever bear this name
        if system.exchange(self.aside, self.target):
            return
        os.replace(self.aside, self.staged)
        try:
            os.link(self.target, self.aside, follow_symlinks=False)
        except (OSError, NotImplementedError):
            os.rename(self.target, self.aside)
            self.create()
        else:
            os.replace(self.staged, self.target)

    def remove(self) -> None:
        os.replace(self.target, self.aside)

    def abandon(self) -> bool:
        """Returns whether the swap had not begun."""
        with contextlib.suppress(OSError):
            os.unlink(self.staged)
        return not os.path.lexists(self.aside)

    def finish(self) -> None:
        """Call once whatever lies aside is in the journal."""
        _discard(self.staged)
        _discard(self.aside)


def _discard(temporary: str) -> None:
    if os.path.lexists(temporary):
        with contextlib.suppress(FileNotFoundError):  # FUSE and network mounts answer from a cache
            os.unlink(temporary)


def _records_reads(descriptor: int, mtime_ns: int) -> bool:
    """Whether this file system will show that someone has read the file."""
    if sys.platform != "linux":
        return False
    os.utime(descriptor, ns=(TRIPWIRE_ATIME_NS, mtime_ns))
    os.pread(descriptor, 1, 0)
    return os.fstat(descriptor).st_atime_ns != TRIPWIRE_ATIME_NS


def mode_for(existing: os.stat_result | None, executable: bool) -> int:
    mode = stat.S_IMODE(existing.st_mode) if existing else 0o666
    return mode | (mode & 0o444) >> 2 if executable else mode & ~0o111


def set_executable(path: Path, executable: bool) -> None:
    with contextlib.suppress(PermissionError):  # some file systems have no modes
        path.chmod(mode_for(path.stat(), executable))


def label(path: Path, **labels: str) -> None:
    """Extended attributes, as a hint for people and tools. Many saves drop them, so nothing depends on them."""
    if sys.platform == "win32":
        return
    import xattr

    with contextlib.suppress(OSError):
        attributes = xattr.xattr(path, xattr.XATTR_NOFOLLOW)
        for name, value in labels.items():
            if attributes.get(f"user.onemind.{name}", default=None) != value.encode():
                attributes.set(f"user.onemind.{name}", value.encode())


def announce_change(path: Path) -> None:
    """Sync clients do not notice a write made through a hard link outside their folder."""
    with contextlib.suppress(OSError):
        status = path.stat()
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def write_own(path: Path, data: bytes, mode: int = 0o666, durable: bool = True) -> None:
    """Replaces, in one step, a file that nobody else is writing."""
    staged, _ = _temporaries(path, "own")
    _discard(staged)
    try:
        with open(staged, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        os.replace(staged, path)
    except OSError:
        _discard(staged)
        raise


def flush(path: Path) -> None:
    with contextlib.suppress(FileNotFoundError), open(path, "rb+") as file:
        os.fsync(file.fileno())


def remove_if_unchanged(path: Path, status: os.stat_result) -> bool:
    with contextlib.suppress(FileNotFoundError):
        if not same_content(path.lstat(), status):
            return False
        path.unlink()
    return True


def remove_bytecode(source: Path) -> None:
    for compiled in source.parent.glob(f"__pycache__/{source.stem}.*.pyc"):
        compiled.unlink()
    with contextlib.suppress(OSError):
        (source.parent / "__pycache__").rmdir()


def remove_link(link: Path) -> None:
    if system.link_target(link):
        os.unlink(link)


def prune_empty_folders(folder: Path, root: Path, spare_top: bool = True) -> None:
    """Removes `folder` and its parents below `root` while they are empty."""
    with contextlib.suppress(OSError):
        while root in (folder.parent if spare_top else folder).parents:
            folder.rmdir()
            folder = folder.parent


def link_obstacle(store: Path, workspace: Path, hard: bool) -> str | None:
    """Why a file in `workspace` cannot be linked to one in `store`, if it cannot."""
    (source, _), (_, link) = _temporaries(store / "probe", str(os.getpid())), _temporaries(workspace / "probe", "")
    try:
        _discard(link)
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

"""What only some operating systems can do."""

import contextlib
import ctypes
import errno
import os
import re
import signal
import stat
import struct
import sys
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

_LOCAL_TYPES = re.compile(
    r"ext\d|xfs|btrfs|zfs|bcachefs|f2fs|tmpfs|ramfs|overlay|aufs|ecryptfs|apfs|hfs|exfat|msdos|ntfs"
)
_IS_NETWORK_DEVICE: dict[int, bool] = {}
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW = -100, 0x100
_STATX_BTIME = 0x800
_STATX = struct.Struct("=I76xqI164x")
"""Of `struct statx`: which fields are filled, and the seconds and nanoseconds of the birth."""
_UNSUPPORTED = {errno.ENOSYS, errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EPERM}


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _rename_with(source: Path | str, target: Path, linux_flag: int, macos_flag: int) -> bool:
    failed: int
    if sys.platform == "linux" and hasattr(_libc(), "renameat2"):
        failed = _libc().renameat2(_AT_FDCWD, os.fsencode(source), _AT_FDCWD, bytes(target), linux_flag)
    elif sys.platform == "darwin":
        failed = _libc().renamex_np(os.fsencode(source), bytes(target), macos_flag)
    else:
        return False
    if failed and (code := ctypes.get_errno()) not in _UNSUPPORTED:
        raise OSError(code, os.strerror(code), str(target))
    return not failed


def exchange(one: Path | str, other: Path) -> bool:
    """Swaps two names in one step. False where the system cannot."""
    return _rename_with(one, other, linux_flag=2, macos_flag=2)


def rename_if_free(source: Path | str, target: Path) -> None:
    """Raises FileExistsError rather than replace anything."""
    if not _rename_with(source, target, linux_flag=1, macos_flag=4):
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
        os.rename(source, target)


def birth_ns(path: Path | str) -> int:
    """When it was made, on Linux, where a new file often gets the inode number of one just removed. Otherwise 0."""
    status = ctypes.create_string_buffer(_STATX.size)
    if sys.platform == "linux" and hasattr(_libc(), "statx"):
        _libc().statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, status)
    filled, seconds, nanoseconds = _STATX.unpack(status.raw)
    return int(seconds * 10**9 + nanoseconds) if filled & _STATX_BTIME else 0


def open_for_writing_elsewhere(descriptor: int) -> bool:
    """Linux refuses a read lease while any process has the file open for writing. Elsewhere, False."""
    return _is_lease_refused(descriptor, exclusive=False)


def hold_off_others(descriptor: int) -> bool:
    """On Linux, whoever opens the file waits until we close it. False if someone has it open already."""
    return not _is_lease_refused(descriptor, exclusive=True)


def _is_lease_refused(descriptor: int, exclusive: bool) -> bool:
    """An exclusive lease is kept, and a read lease given back at once."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease would otherwise end us with SIGIO
        for lease in [fcntl.F_WRLCK] if exclusive else [fcntl.F_RDLCK, fcntl.F_UNLCK]:
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, lease)
    except OSError as error:
        return error.errno == errno.EAGAIN
    return False


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Takes another program's lock file, which must stay in place. Raises BlockingIOError if it is held."""
    with open(path, "ab") as file:
        if sys.platform == "win32":
            import msvcrt

            file.seek(0)
            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            except PermissionError as error:
                raise BlockingIOError from error
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield


def is_locked(path: Path) -> bool:
    """Unlike taking the lock, asking makes no file."""
    try:
        with locked(path) if path.exists() else contextlib.nullcontext():
            return False
    except BlockingIOError:
        return True


def regroup(path: Path | str, group: int, new_mode: Callable[[int], int | None]) -> None:
    """For what belongs to this user. It follows no link, since other users can put one there at any moment."""
    if sys.platform == "win32":
        return
    with contextlib.suppress(OSError):  # some file systems have no modes, and the user may not be in that group
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            status = os.fstat(descriptor)
            if status.st_uid == os.geteuid() and (mode := new_mode(status.st_mode)) is not None:
                if status.st_gid != group:
                    os.fchown(descriptor, -1, group)
                if stat.S_IMODE(status.st_mode) != mode:
                    os.fchmod(descriptor, mode)
        finally:
            os.close(descriptor)


def user_name(user: int) -> str:
    if sys.platform != "win32":
        import pwd

        with contextlib.suppress(KeyError):
            return pwd.getpwuid(user).pw_name
    return f"user {user}"


def allow_open_files(count: int) -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:
            resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard))


def link_folder(target: Path, link: Path) -> None:
    if sys.platform == "win32":
        import _winapi

        _winapi.CreateJunction(str(target), str(link))  # unlike a symlink, a junction needs no privilege
    else:
        link.symlink_to(target, target_is_directory=True)


def link_target(path: Path | str) -> Path | None:
    """Where a symlink or a junction leads; None for anything else."""
    try:
        os.readlink(path)
    except (OSError, ValueError):
        return None
    return Path(os.path.realpath(path))


def is_network_mount(folder: Path | str) -> bool:
    """Other hosts may write there, raising no events. Any file system that is not known to be local counts as one."""
    real = Path(os.path.realpath(folder))
    if sys.platform == "win32":
        remote_drive = 4
        return bool(ctypes.windll.kernel32.GetDriveTypeW(real.anchor) == remote_drive)
    try:
        device = real.stat().st_dev
    except OSError:
        device = 0
    if sys.platform == "linux" and os.major(device):
        return False  # a block device, which spares `status` the import below
    above = [(point, kind) for point, kind in _mounts() if real.is_relative_to(point)]
    kind = max(reversed(above), key=lambda mount: len(mount[0]))[1] if above else ""
    _IS_NETWORK_DEVICE[device] = is_remote = bool(kind) and not _LOCAL_TYPES.fullmatch(kind)
    return is_remote


def is_on_network_mount(path: Path | str, status: os.stat_result) -> bool:
    """Quick enough to ask of each file."""
    if status.st_dev not in _IS_NETWORK_DEVICE:
        _IS_NETWORK_DEVICE[status.st_dev] = is_network_mount(path)
    return _IS_NETWORK_DEVICE[status.st_dev]


def _mounts() -> list[tuple[str, str]]:
    import psutil

    with contextlib.suppress(OSError):
        return [(mount.mountpoint, mount.fstype) for mount in psutil.disk_partitions(all=True)]
    return []


def privacy_remedy(error: OSError, platform: str = sys.platform) -> str | None:
    """macOS guards cloud folders with EPERM, where a file's own mode gives EACCES. Its leave is per program."""
    if platform != "darwin" or error.errno != errno.EPERM:
        return None
    return (
        "macOS denies access to that folder. In System Settings > Privacy & Security > Full Disk Access, "
        f"add {os.path.realpath(sys.executable)}, then run `onemind service restart`."
    )


def host_name() -> str:
    """Something that differs between hosts, and that does not change with the network."""
    if sys.platform == "darwin":
        uuid, seconds_to_wait = ctypes.create_string_buffer(16), (ctypes.c_long * 2)(5, 0)
        _libc().gethostuuid(uuid, seconds_to_wait)
        return uuid.raw.hex()
    with contextlib.suppress(OSError):
        return Path("/etc/machine-id").read_text("ascii", "replace").strip()
    return os.environ.get("COMPUTERNAME", "")

"""The one door through which a user's files are replaced, moved and removed.

Bytes go only against proof that they are kept, and a file that its user has made read-only is left alone.
Through the `IdleDoor` of a dry run nothing changes, and each method that would change something returns None.
"""

import contextlib
import errno
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from msgspec import Struct

from onemind_daemon.disk import reading, system
from onemind_daemon.disk.groups import Group
from onemind_daemon.disk.reading import TEMPORARY_PREFIX, Found, Link, OpenFile, Unreadable, look
from onemind_daemon.disk.swap import Swap

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


class Kept(Struct, frozen=True):
    """Proof that these bytes can be had again. Only history and the rescue folder issue it."""

    data: bytes
    copy: Path | None = None
    """Where the rescue folder has them."""


Keep = Callable[[Path, bytes], Kept]
"""Keeps the bytes that are about to leave a file, or shows that they are kept already."""


class NewFile(Struct, frozen=True):
    data: bytes
    mode: int
    mtime_ns: int


class NewLink(Struct, frozen=True):
    source: Path
    same_file_as: os.stat_result | None
    """For a hard link, the file that is expected there. Without one, it is a symlink."""


class Swapped(Struct, frozen=True):
    opened: OpenFile | None
    """The new file, opened before anyone else could write to it."""


class Overtaken(OSError):
    def __init__(self) -> None:
        super().__init__(errno.EBUSY, "a file changed while it was being edited, so it was left as it is")


def _unless_idle(
    method: Callable[Concatenate["Door", Arguments], Answer],
) -> Callable[Concatenate["Door", Arguments], Answer | None]:
    @wraps(method)
    def call(door: "Door", /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Answer | None:
        return None if door.is_idle else method(door, *arguments, **options)

    return call


class Door:
    is_idle = False

    def __init__(self, tag: str = "edit") -> None:
        """`tag` keeps apart the temporary files of machines that share one folder."""
        self._tag = tag
        self.group: Group | None = None
        """That of the store, if it may write there."""

    @_unless_idle
    def swap(
        self,
        location: Path,
        found: Found | Link | None,
        new: NewFile | NewLink | None,
        keep: Keep,
        lock: Path | None = None,
    ) -> Swapped:
        """Puts `new`, or nothing, in place of what was found. That lies aside until `clear`, in case of a late write.

        Raises Overtaken, or BlockingIOError while another program holds `lock`.
        """
        swap, opened = Swap(location, self._tag), None
        _require_kept(location, found, keep)
        try:
            opened = _stage(swap, new, durable=isinstance(found, Found))
            if isinstance(new, NewFile) and self.group and self.group.folder in location.parents:
                self.group.take_in_folders_of(location)
                self.group.let_in(swap.staged, new.mode)
            with self.locked(lock) if lock else nullcontext():
                _require_unchanged(location, found)
                (swap.remove if new is None else swap.replace if found else swap.create)()
        except BaseException as error:
            if opened:
                opened.close()
            if isinstance(error, FileExistsError | FileNotFoundError) and not location.is_dir():
                raise Overtaken from None
            raise
        return Swapped(opened)

    def aside(self, location: Path) -> str:
        return Swap(location, self._tag).aside

    def has_left_gap(self, location: Path) -> bool:
        """Whether an interrupted swap has taken the file away, and put none in its place."""
        return Swap(location, self._tag).has_left_gap

    @_unless_idle
    def abandon(self, location: Path) -> bool:
        """After a swap has failed. Returns whether all is as it was before."""
        return Swap(location, self._tag).abandon()

    @_unless_idle
    def clear(self, location: Path, keep: Keep) -> None:
        """Removes what a swap, or a crash in the middle of one, has left beside a file."""
        swap = Swap(location, self._tag)
        left = look(swap.aside)
        if isinstance(left, Unreadable):
            raise OSError(errno.EIO, f"an earlier version, {swap.aside}, cannot be read ({left.reason})")
        if isinstance(left, Found):
            _demand_proof(location, left.data, keep)
        swap.finish()

    @_unless_idle
    def let_go(self, location: Path, data: bytes, keep: Keep) -> None:
        """For a late write into a file that has lost its name already, and that goes once it is closed."""
        _demand_proof(location, data, keep)

    @_unless_idle
    def recover(self, location: Path, keep: Keep) -> None:
        """Clears up after a crash in `edit`. Call it before reading the file."""
        Swap(location, self._tag).close_gap()
        self.clear(location, keep)

    def edit(self, location: Path, found: Found | None, data: bytes | None, keep: Keep, new_mode: int = 0o666) -> None:
        """For a file outside the journal, such as settings. Raises Overtaken if someone saves it meanwhile."""
        _require_writable(location, found)
        self._edit(location, found, data, keep, new_mode)

    @_unless_idle
    def _edit(self, location: Path, found: Found | None, data: bytes | None, keep: Keep, new_mode: int) -> None:
        if found and found.status.st_nlink > 1 and data is not None:
            _require_kept(location, found, keep)
            _rewrite_in_place(location, found, data)
            return
        mode = stat.S_IMODE(found.status.st_mode) if found else new_mode
        try:
            swapped = self.swap(location, found, None if data is None else NewFile(data, mode, time.time_ns()), keep)
        except OSError:
            self.recover(location, keep)
            raise
        if swapped and swapped.opened:
            swapped.opened.close()
        if found and not _holds(self.aside(location), found.data):
            self._put_back(location, data, keep)
            raise Overtaken
        Swap(location, self._tag).finish()

    def put(self, location: Path, data: bytes | None, keep: Keep, new_mode: int = 0o666) -> None:
        """`edit`, whatever the file holds now. A link is followed, since people keep settings among their dotfiles."""
        self.recover(location := system.link_target(location) or location, keep)
        if isinstance(found := look(location), Link | Unreadable):
            raise OSError(errno.EIO, "it is not a readable file", str(location))
        if data != (found.data if found else None):
            self.edit(location, found, data, keep, new_mode)

    def _put_back(self, location: Path, ours: bytes | None, keep: Keep) -> None:
        """The swap has displaced a save. It gets its place back, unless a later one has taken that."""
        swap = Swap(location, self._tag)
        if isinstance(displaced := look(swap.aside), Found):
            _demand_proof(location, displaced.data, keep)
        with contextlib.suppress(FileExistsError, FileNotFoundError):
            if ours is None:
                system.rename_if_free(swap.aside, location)
            elif _holds(location, ours):
                os.replace(swap.aside, swap.staged)
                swap.replace()
        self.clear(location, keep)

    @_unless_idle
    def remove(self, location: Path, found: Found, keep: Keep) -> bool:
        """For a file that nobody is expected to write, such as a conflict copy. Raises Overtaken."""
        _require_kept(location, found, keep)
        if os.path.lexists(location):
            _require_unchanged(location, found)
            location.unlink(missing_ok=True)
        return True

    @_unless_idle
    def move(self, source: Path, target: Path) -> bool:
        """Raises FileExistsError rather than replace anything."""
        if not source.is_dir():
            _require_writable(source, look(source))
        system.rename_if_free(source, target)
        return True

    @_unless_idle
    def move_away(self, source: Path, target: Path) -> None:
        """With all that is in it, to a new place that may be on another volume."""
        target.parent.mkdir(parents=True, exist_ok=True)
        if os.path.lexists(target):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
        shutil.move(source, target)

    @_unless_idle
    def copy(self, source: Path, target: Path) -> None:
        """Adds the files, folders and links that `target` lacks. What cannot be read is left out."""
        with contextlib.suppress(PermissionError, FileExistsError):
            if source.is_symlink():
                target.parent.mkdir(parents=True, exist_ok=True)
                target.symlink_to(os.readlink(source))
            elif source.is_dir() and not system.link_target(target):
                is_new = not target.exists()
                target.mkdir(0o700, parents=True, exist_ok=True)
                for child in source.iterdir():
                    self.copy(child, target / child.name)
                if is_new:
                    target.chmod(stat.S_IMODE(source.stat().st_mode) | stat.S_IRWXU)
            elif source.is_file() and not os.path.lexists(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(source, staged := Swap(target, self._tag).staged)
                system.rename_if_free(staged, target)

    @_unless_idle
    def make_folder(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)

    @_unless_idle
    def link(self, source: Path, link: Path, is_folder: bool) -> bool:
        link.parent.mkdir(exist_ok=True)
        system.link_folder(source, link) if is_folder else link.symlink_to(source)
        return True

    @_unless_idle
    def unlink(self, link: Path) -> bool:
        """A link holds no bytes. Anything else is left alone."""
        if system.link_target(link):
            os.unlink(link)
        return True

    @_unless_idle
    def make_real(self, link: Path) -> None:
        """Replaces a link by a copy of what it leads to, which itself stays untouched."""
        if not system.link_target(link):
            return
        staged = link.with_name(f"{TEMPORARY_PREFIX}copy.tmp")
        shutil.rmtree(staged) if staged.is_dir() else staged.unlink(missing_ok=True)
        self.copy(Path(os.path.realpath(link)), staged)
        self.unlink(link)
        if os.path.lexists(staged):
            system.rename_if_free(staged, link)

    @_unless_idle
    def break_hard_link(self, location: Path, keep: Keep) -> None:
        """Gives the name a file of its own. Its content and mode stay, so this is done to a read-only file too."""
        if not isinstance(found := look(location), Found):
            return
        swap = Swap(location, self._tag)
        swap.stage_file(found.data, stat.S_IMODE(found.status.st_mode), found.mtime_ns, durable=True)
        try:
            swap.replace()
        except OSError:
            self.recover(location, keep)
            raise
        swap.finish() if _holds(swap.aside, found.data) else self.clear(location, keep)

    @_unless_idle
    def prune(self, folder: Path, up_to: Path) -> None:
        """Removes `folder` and its parents below `up_to` while they are empty."""
        with contextlib.suppress(OSError):
            while up_to in folder.parents:
                folder.rmdir()
                folder = folder.parent

    @_unless_idle
    def set_mode(self, location: Path, found: Found, executable: bool, closed: int) -> bool:
        _require_writable(location, found)
        _require_unchanged(location, found)
        with contextlib.suppress(PermissionError):  # some file systems have no modes
            location.chmod(mode_for(location.stat(), executable, closed))
        return True

    @_unless_idle
    def make_private(self, folder: Path) -> None:
        """A group that may write to it keeps it."""
        closed = stat.S_IRWXO | (0 if Group.of(folder) else stat.S_IRWXG)
        with contextlib.suppress(OSError):  # some file systems have no modes
            folder.chmod(stat.S_IMODE(folder.stat().st_mode) & ~closed)

    @_unless_idle
    def open_to_group(self, location: Path, even_if_private: bool) -> None:
        """For a file or a whole folder in the store, with the folders above it."""
        if self.group and not reading.leaves(self.group.folder, location):
            self.group.take_in_folders_of(location)
            (self.group.take_in if even_if_private else self.group.let_in)(location)
            if even_if_private:
                self.group.take_in_all_below(location)

    @_unless_idle
    def label(self, /, location: Path, **labels: str) -> None:
        """Extended attributes, as a hint for people and tools. Many saves drop them, so nothing depends on them."""
        if sys.platform == "win32":
            return
        import xattr

        with contextlib.suppress(OSError):
            attributes = xattr.xattr(location, xattr.XATTR_NOFOLLOW)
            for name, value in labels.items():
                if attributes.get(f"user.onemind.{name}", default=None) != value.encode():
                    attributes.set(f"user.onemind.{name}", value.encode())

    @_unless_idle
    def announce_change(self, location: Path) -> None:
        """Sync clients do not notice a write made through a hard link outside their folder."""
        with contextlib.suppress(OSError):
            status = location.stat()
            os.utime(location, ns=(status.st_atime_ns, status.st_mtime_ns))

    def locked(self, lock: Path) -> AbstractContextManager[None]:
        """Another program's lock file, which is made if need be. Raises BlockingIOError if it is held."""
        return nullcontext() if self.is_idle else system.locked(lock)


class IdleDoor(Door):
    """For a dry run. It asks for no proof either, since that could write a copy."""

    is_idle = True


def mode_for(existing: os.stat_result | None, executable: bool, closed: int) -> int:
    """Whoever may not read it, by `closed`, may not write or run it either."""
    mode = (stat.S_IMODE(existing.st_mode) if existing else 0o666) & ~(closed | closed >> 1 | closed >> 2)
    return mode | (mode & 0o444) >> 2 if executable else mode & ~0o111


def _require_kept(location: Path, found: Found | Link | None, keep: Keep) -> None:
    _require_writable(location, found)
    if isinstance(found, Found):
        _demand_proof(location, found.data, keep)


def _demand_proof(location: Path, data: bytes, keep: Keep) -> None:
    if data and not (isinstance(kept := keep(location, data), Kept) and kept.data == data):
        raise OSError(errno.EIO, "there is no proof that its content is kept", str(location))


def _require_writable(location: Path, found: object) -> None:
    if isinstance(found, Found) and found.is_read_only:
        raise PermissionError(errno.EACCES, "it is read-only", str(location))


def _require_unchanged(location: Path, found: Found | Link | None) -> None:
    if isinstance(found, Link) and system.link_target(location) != found.target:
        raise Overtaken
    if isinstance(found, Found):
        try:
            now = os.lstat(location)
        except FileNotFoundError:
            raise Overtaken from None
        if not reading.same_content(now, found.status):
            raise Overtaken


def _stage(swap: Swap, new: NewFile | NewLink | None, durable: bool) -> OpenFile | None:
    if isinstance(new, NewFile):
        swap.stage_file(new.data, new.mode, new.mtime_ns, durable)
        return opened if isinstance(opened := reading.open_file(swap.staged), OpenFile) and opened.lasts else None
    if new:
        swap.stage_link(new.source, hard=bool(new.same_file_as))
        if new.same_file_as and not os.path.samestat(os.lstat(swap.staged), new.same_file_as):
            raise Overtaken
    return None


def _holds(location: Path | str, data: bytes) -> bool:
    return isinstance(found := look(location), Found) and found.data == data and not found.in_flux


def _rewrite_in_place(location: Path, found: Found, data: bytes) -> None:
    """A swap would break the file's hard links."""
    with open(location, "rb+") as file:
        if not system.hold_off_others(file.fileno()) or file.read() != found.data:
            raise Overtaken
        file.seek(0)
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())

"""Files that are online only: OneDrive, iCloud and their like list them, and fetch them when a program asks.

`Client` is all that OneMind knows of that. It is written from their makers' documentation, and the tests put a fake in
its place.
"""

import ctypes
import errno
import os
import sys
import time
from pathlib import Path

_STUB_ENDING = ".icloud"
_DATALESS = 0x40000000
"""macOS's flag."""
_OFFLINE, _PINNED, _UNPINNED, _RECALL_ON_DATA_ACCESS = 0x1000, 0x80000, 0x100000, 0x400000
"""Windows's attributes."""
_STUB_PATIENCE_S = 60


def stub_of(path: Path | str) -> str:
    """Until macOS 14, iCloud puts `.NAME.icloud` in the place of a file that is online only."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}{_STUB_ENDING}")


def real_name(name: str) -> str:
    """Of the file for which an entry of a folder stands."""
    is_stub = name.endswith(_STUB_ENDING) and name.startswith(".")
    return (name[1 : -len(_STUB_ENDING)] if is_stub else "") or name


def exists(path: Path | str) -> bool:
    return os.path.lexists(path) or os.path.lexists(stub_of(path))


class Client:
    can_pin = sys.platform == "win32"

    def is_online_only(self, status: os.stat_result) -> bool:
        """Such a file has its name, size and time. Reading it would block, or fail."""
        attributes = getattr(status, "st_file_attributes", 0)
        return bool(getattr(status, "st_flags", 0) & _DATALESS or attributes & (_OFFLINE | _RECALL_ON_DATA_ACCESS))

    def download(self, path: Path) -> None:
        """May block for any length of time. Raises OSError."""
        if not os.path.lexists(path):
            return self._download_stub(path)
        with open(path, "rb") as file:
            while file.read(1 << 20):
                pass
        return None

    def _download_stub(self, path: Path) -> None:
        import subprocess

        if sys.platform != "darwin":
            raise OSError(errno.ENOTSUP, "only a Mac can download it from iCloud")
        subprocess.run(["/usr/bin/brctl", "download", str(path)], capture_output=True, check=False)
        deadline = time.monotonic() + _STUB_PATIENCE_S
        while os.path.lexists(stub_of(path)) and not os.path.lexists(path):
            if time.monotonic() > deadline:
                raise TimeoutError(errno.ETIMEDOUT, "iCloud has not delivered it")
            time.sleep(0.2)

    def is_pinned(self, folder: Path) -> bool:
        return bool(getattr(folder.stat(), "st_file_attributes", 0) & _PINNED)

    def pin(self, folder: Path) -> None:
        """What "Always keep on this device" does. Files that come later take it from their folder."""
        if sys.platform == "win32":
            for path in (folder, *folder.rglob("*")):
                attributes = path.lstat().st_file_attributes & ~_UNPINNED | _PINNED
                if not ctypes.windll.kernel32.SetFileAttributesW(str(path), attributes):
                    raise ctypes.WinError()


client = Client()

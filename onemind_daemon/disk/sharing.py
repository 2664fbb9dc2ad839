"""On Windows, a program that has a file open can keep all others from reading, renaming or removing it."""

import ctypes
import os
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

_READ, _DELETE = 0x80000000, 0x10000
_SHARING_VIOLATION = 32
_PAUSES_S = (0.001, 0.005, 0.02, 0.05, 0.1, 0.3)


@cache
def _create_file() -> Callable[..., int]:
    if sys.platform != "win32":
        raise NotImplementedError
    function = ctypes.WinDLL("kernel32", use_last_error=True).CreateFileW
    number, pointer = ctypes.c_uint32, ctypes.c_void_p
    function.argtypes = [ctypes.c_wchar_p, number, number, pointer, number, number, pointer]
    function.restype = ctypes.c_ssize_t
    return function


def open_shared(path: Path | str, access: int = _READ) -> int:
    """Unlike `os.open`, it lets others rename and remove the file meanwhile."""
    if sys.platform != "win32":
        raise NotImplementedError
    import msvcrt

    share_all, existing = 7, 3
    if (handle := _create_file()(str(path), access, share_all, None, existing, 0, None)) == -1:
        raise ctypes.WinError(ctypes.get_last_error())
    return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)


def is_violation(error: OSError) -> bool:
    """Whether it failed because a program has the file open."""
    return getattr(error, "winerror", 0) == _SHARING_VIOLATION


def is_held_open(path: Path | str) -> bool:
    """Whether a program keeps us from reading or replacing it."""
    if sys.platform == "win32":
        try:
            os.close(open_shared(path, _READ | _DELETE))
        except OSError as error:
            return is_violation(error)
    return False


def patiently(change: Callable[[], object]) -> None:
    """Virus scanners, indexers and sync clients hold each new file for a moment."""
    for pause in _PAUSES_S if sys.platform == "win32" else ():
        try:
            change()
        except PermissionError:
            time.sleep(pause)
        else:
            return
    change()

"""Finds a framework's own program files, which tell of a release that came after OneMind's. They are never run."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
_remembered: dict[object, Any] = {}


def folders_of_command(command: str) -> list[Path]:
    """The one that it is in, and the one that it links to. A service's PATH may lack the user's own commands."""
    found = shutil.which(command) or shutil.which(command, path=os.path.expanduser("~/.local/bin"))
    return [Path(found).parent, Path(os.path.realpath(found)).parent] if found else []


def python_packages(environments: Iterable[Path]) -> list[Path]:
    return [each for root in environments for lib in ("lib/*", "Lib") for each in root.glob(f"{lib}/*-packages")]


def read_each(paths: Iterable[Path], read: Callable[[Path], T]) -> list[T]:
    """Those that exist and can be understood. Each is read once, and again after an upgrade."""
    found = []
    for path in dict.fromkeys(paths):
        with contextlib.suppress(OSError, ValueError, SyntaxError, RecursionError):
            key = read, path, (status := path.stat()).st_mtime_ns, status.st_ctime_ns
            if key not in _remembered:
                _remembered[key] = read(path)
            found.append(_remembered[key])
    return found

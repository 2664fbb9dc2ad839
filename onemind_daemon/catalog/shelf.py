"""Which files the catalog lists, and whether any of them has changed."""

import os
import time
from collections.abc import Container, Iterable
from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.store import conflict_names, layout

BUNDLED = Path(__file__).parent.parent / "bundled"
"""Skills that ship with OneMind. The store's own of the same name comes first."""

UNSETTLED = 0
"""The stamp of a file that must be read again, whatever its stamp is next time."""

_ENDING = f"/{layout.SKILL_FILE}"
_REPORT = "/Primary/final.md"
"""That of a research run which was kept. It goes by the name of the run."""
CLOCK_TICK_NS = 20 * 10**6


def key_of(name: str) -> str:
    return name + _ENDING


def name_of(key: str) -> str:
    return key.removesuffix(_ENDING).removesuffix(_REPORT).rpartition("/")[2]


def is_reference(key: str) -> bool:
    return key.startswith(f"{layout.RESOURCE}/")


class Shelf:
    def __init__(self, store: Path) -> None:
        self.folder = store / layout.SKILLS
        self.stamps: dict[str, int] = {}
        """By key, as of the last survey. A stamp changes whenever its file does."""
        self.bundled: set[str] = set()
        self._prefix = f"{self.folder}/"
        self._growing: dict[str, int | None] = {}
        """The stamps of places where a new skill would show: folders, and a SKILL.md that is yet to arrive."""

    def file_of(self, key: str) -> str:
        return f"{BUNDLED}/{key}" if key in self.bundled else self._prefix + key

    def survey(self, known: Container[str] = ()) -> None:
        """`known` holds keys whose names have passed before: judging a name takes as long as looking at its file."""
        self._growing = {folder: _stamp(self._prefix + folder) for folder in ("", layout.RESOURCE)}
        stamps = self._references()
        for name in _names_in(self.folder):
            key = name + _ENDING
            if name == layout.RESOURCE or not (key in known or _is_ordinary(name)):
                continue
            if (stamp := _stamp(self._prefix + key)) is None:
                self._growing[key] = None
            else:
                stamps[key] = stamp
        shipped = {key: _stamp(f"{BUNDLED}/{key}") for key in map(key_of, _names_in(BUNDLED)) if key not in stamps}
        bundled = {key: stamp for key, stamp in shipped.items() if stamp is not None}
        self.stamps, self.bundled = stamps | bundled, set(bundled)

    def has_changed_at(self, keys: Iterable[str]) -> bool:
        """Looks only at these, and at the places where new skills show."""
        known = self._growing | {key: self.stamps[key] for key in keys if key in self.stamps}
        return any(stamp == UNSETTLED or _stamp(self.file_of(key)) != stamp for key, stamp in known.items())

    def _references(self) -> dict[str, int]:
        """Each skill in resource/, and each loose file outside those."""
        walked = reading.walk(self.folder, layout.RESOURCE, _is_ordinary, lambda *_: None)
        files = {key for key, _ in walked if is_reference(key)}
        skills = {key.removesuffix(_ENDING) for key in files if key.endswith(_ENDING)} - {layout.RESOURCE}
        loose = {key for key in files if skills.isdisjoint(parent.as_posix() for parent in Path(key).parents)}
        reports = (key for key in files if key.endswith(_REPORT))  # also beside a SKILL.md that its run has made
        stamps = {key: _stamp(self._prefix + key) for key in (*loose, *reports, *map(key_of, skills))}
        return {key: stamp for key, stamp in stamps.items() if stamp is not None}


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def _is_ordinary(name: str) -> bool:
    return layout.is_content(name) and layout.is_spellable(name) and not conflict_names.suspect(name)


def _stamp(file: str) -> int | None:
    try:
        status = os.lstat(file)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return UNSETTLED
    if 0 <= time.time_ns() - status.st_mtime_ns < CLOCK_TICK_NS:
        return UNSETTLED  # a further write could bear the same time
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))

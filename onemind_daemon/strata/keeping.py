"""The copy of a finished run that goes into the catalog: all of Primary/, and the run's files that it links to.

It has the run's own folders, so a relative link between two of its files works as it is.
"""

import contextlib
import os
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from onemind_daemon.disk import reading
from onemind_daemon.disk.reading import Found, Unreadable
from onemind_daemon.errors import Problem
from onemind_daemon.store import conflict_names, layout, machine_files
from onemind_daemon.store.secret_lines import has_secret, secrets_in, with_masks
from onemind_daemon.strata import links
from onemind_daemon.strata.runs import FINAL, PRIMARY, RECORD, SEALS, Run
from onemind_daemon.text.encoding import decode, flaw_in

_PAGES = (".md", ".markdown", ".html", ".htm")


@dataclass(frozen=True)
class KeptFile:
    data: bytes
    closed: int = 0
    """The read permissions that its group and other users lack."""
    executable: bool = False


@dataclass
class Copy:
    files: dict[str, KeptFile] = field(default_factory=dict)
    """By their paths in the run. The report is the first."""
    problems: list[Problem] = field(default_factory=list)
    """Such as a file that is left out."""


def copy_of(run: Run, destination: Path, is_ignored: Callable[[str], bool]) -> Copy:
    return _Copier(run, destination, is_ignored).copy()


class _Copier:
    def __init__(self, run: Run, destination: Path, is_ignored: Callable[[str], bool]) -> None:
        self._run, self._destination, self._is_ignored = run, destination, is_ignored
        self._copy = Copy()
        walked = reading.walk(run.folder, ".", layout.is_content, self._leave_out_folder)
        self._all = sorted({file.removeprefix("./") for file, _ in walked} - {RECORD, SEALS})
        self._shareable = set(machine_files.without_them(run.folder, self._all))
        self._wanted = [FINAL]

    def copy(self) -> Copy:
        self._want(PRIMARY)
        for file in self._wanted:  # it grows as links are met
            found = reading.look(self._run.folder / file)
            if isinstance(found, Unreadable):
                self._leave_out(file, found.reason)
            elif not isinstance(found, Found):
                self._leave_out(file, "it is a symlink" if found else "it is missing")
            elif why := self._objection_to(file, found):
                self._leave_out(file, why)
            else:
                self._copy.files[file] = KeptFile(self._as_kept(file, found.data), found.closed, found.executable)
        return self._copy

    def _objection_to(self, file: str, found: Found) -> str:
        if layout.is_markdown(file) and (flaw := flaw_in(decode(found.data)[0])):
            return str(flaw)
        if file not in self._shareable or secrets_in(file):
            return "it belongs to this machine, as a key or a virtual environment does"
        if machine_files.is_open_database(self._run.folder / file, found.data):
            return "it is a database that is in use"
        if not layout.is_spellable("/".join((*self._destination.parts[-3:], file))) or conflict_names.suspect(file):
            return "the store cannot hold a file of that name"
        return "the manifest ignores it" if self._is_ignored(file) else ""

    def _leave_out(self, file: str, why: str) -> None:
        place = with_masks(str(self._run.folder / file))
        self._copy.problems.append(Problem(place, f"It is left out: {why}.", "It stays in the run's folder."))

    def _leave_out_folder(self, folder: str, error: OSError) -> None:
        self._leave_out(folder, reading.reason_of(error))

    def _want(self, place: str) -> bool:
        """A file, or all that is in a folder. Returns whether the run has it."""
        files = [file for file in self._all if f"{file}/".startswith(f"{place}/")]
        known = set(self._wanted)
        self._wanted += [file for file in files if file not in known]
        return bool(files)

    def _as_kept(self, file: str, data: bytes) -> bytes:
        is_page = file.lower().endswith(_PAGES)
        if not is_page and not has_secret(data):
            return data
        text, style = decode(data)
        kept = links.redirected(text, partial(self._new_path, posixpath.dirname(file))) if is_page else text
        return data if (kept := with_masks(kept)) == text else style.encode(kept)

    def _new_path(self, folder: str, path: str) -> str:
        """For a link in a file of this folder."""
        if os.path.isabs(path) or re.match(r"[/~]|[A-Za-z]:", path):
            # Workers are given full paths, and on another machine those begin otherwise.
            way = f"/{self._run.folder.parent.name}/{self._run.folder.name}/"
            _, is_in_run, rest = path.replace("\\", "/").rpartition(way)
            return self._from(folder, rest, path) if is_in_run else path
        if self._want(place := posixpath.normpath(posixpath.join(folder, path))):
            return path
        if place.partition("/")[0] == "..":
            with contextlib.suppress(ValueError):  # Windows has no way from one drive to another
                return Path(os.path.relpath(self._run.folder / place, self._destination / folder)).as_posix()
        return self._from(folder, path, path)  # models also write them from the top of the run

    def _from(self, folder: str, place: str, otherwise: str) -> str:
        return posixpath.relpath(f"/{place}", f"/{folder}") if self._want(posixpath.normpath(place)) else otherwise

"""Where each coding agent keeps its notes about a project, and which directories it has worked in."""

import contextlib
import os
import re
import string
import time
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from onemind_daemon.adapters.terminal import MIND
from onemind_daemon.disk.reading import names_in
from onemind_daemon.merge.records import short_id
from onemind_daemon.store.home import absolute

Shape = TypeVar("Shape", bound=Struct)

MEMORY = "memory"
PROGRAMS_OWN = ("skills/", "team/")
"""In a memory folder: Gemini's drafts of skills, and what Claude Code itself syncs with an organisation."""
_LONGEST_SLUG, _FIRST_LINES = 200, 50
_STARTING_S = 30
"""Within this time, a new transcript says where its session is."""


class ProjectNotes:
    """For one survey. An agent's folders are `<base>/<name>/memory`, unless its settings say otherwise."""

    place: str
    loads_index = True
    """It puts the folder's MEMORY.md before its model by itself."""
    loads_after_hook = False
    """It does that only once its start hook has returned."""
    follows_imports = False

    def __init__(self, workspace: Path, read: dict[str, int] | None = None) -> None:
        """`read` has the times of the records that earlier surveys have read, and is kept up to date."""
        self.workspace, self._read = workspace, {} if read is None else read
        self.is_starting = False
        """A session has begun, and its record does not say yet where."""

    @cached_property
    def base(self) -> str:
        return str(absolute(self.workspace / self.place))

    @property
    def registry(self) -> Path | None:
        """A file outside `base` that changes when it starts in a new directory."""
        return None

    def directories(self) -> Iterator[str]:
        """Those that its own records name. It may leave out what it has given before."""
        raise NotImplementedError

    def folder_for(self, directory: str, root: str) -> tuple[str, str]:
        """The memory folder, and why it must be left alone if it must. `root` is that of the main checkout."""
        raise NotImplementedError

    def _folder(self, name: str) -> str:
        return one_spelling(os.path.join(self.base, name, MEMORY))

    def _is_unread(self, record: str) -> bool:
        if is_unread := (now := _modified(record)) != self._read.get(record, 0):
            self._read[record] = now
        return is_unread


class _Projects(Struct):
    projects: dict[str, msgspec.Raw] = {}


class _Settings(Struct, rename="camel"):
    auto_memory_directory: str = ""


class _Line(Struct):
    cwd: str = ""


class ClaudeCodeNotes(ProjectNotes):
    place = "projects"
    loads_after_hook = True

    def directories(self) -> Iterator[str]:
        """Its state names only those of interactive sessions."""
        beside = [absolute("~")] if self.workspace == absolute("~/.claude") else []
        for state in (str(folder / ".claude.json") for folder in (self.workspace, *beside)):
            yield from _decoded(state, _Projects).projects if self._is_unread(state) else ()
        for folder in (os.path.join(self.base, name) for name in names_in(Path(self.base)) if name.isascii()):
            since = self._read.get(folder, 0)
            if self._is_unread(folder):
                yield from self._in_transcripts(folder, since)

    def _in_transcripts(self, folder: str, since: int) -> Iterator[str]:
        for file in (os.path.join(folder, name) for name in names_in(Path(folder)) if name.endswith(".jsonl")):
            if (modified := _modified(file)) < since:
                continue
            if directory := _directory_in(file):
                yield directory
            elif abs(time.time() - modified / 1e9) < _STARTING_S:
                self._read[folder], self.is_starting = since, True

    def folder_for(self, directory: str, root: str) -> tuple[str, str]:
        places = dict.fromkeys((root, directory))
        if folder := _moved_by(*(f"{place}/.claude/settings.local.json" for place in places)):
            return folder, ""
        if folder := _moved_by(*(f"{place}/.claude/settings.json" for place in places if place != self._above)):
            return folder, "is named by the repository's own settings, which anyone may have written"
        if self._common_folder:
            return self._common_folder, "is for all of Claude Code's projects"
        return self._folder(slug_of(root)), ""

    @cached_property
    def _above(self) -> str:
        return str(self.workspace.parent)

    @cached_property
    def _common_folder(self) -> str:
        return _moved_by(str(self.workspace / "settings.json"))


def slug_of(root: str) -> str:
    """As JavaScript works it out, in which an emoji is two characters."""
    text = unicodedata.normalize("NFC", root)
    slug = re.sub("[^A-Za-z0-9]", lambda other: "--" if other[0] > "\uffff" else "-", text)
    if len(slug) <= _LONGEST_SLUG:
        return slug
    number, digits = 0, ""
    for unit in memoryview(text.encode("utf-16", "surrogatepass")).cast("H")[1:]:
        number = (number * 31 + unit) % 2**32
    number = min(number, 2**32 - number)
    while number:
        number, digit = divmod(number, 36)
        digits = (string.digits + string.ascii_lowercase)[digit] + digits
    return f"{slug[:_LONGEST_SLUG]}-{digits or 0}"


def _moved_by(*settings: str) -> str:
    """The first that names a folder decides. Claude Code passes over a relative path."""
    for file in settings:
        folder = os.path.expanduser(_decoded(file, _Settings).auto_memory_directory)
        if os.path.isabs(folder) and "\0" not in folder:
            return one_spelling(os.path.normpath(folder))
    return ""


def one_spelling(memory: str) -> str:
    """Two names may lead to one folder: through a link above it, or as `C--shop` and `c--shop` do on Windows."""
    above, name = os.path.split(memory)
    return memory and os.path.join(os.path.realpath(above), name)


def _directory_in(transcript: str) -> str:
    with contextlib.suppress(OSError), open(transcript, "rb") as lines:
        for line in islice(lines, _FIRST_LINES):
            with contextlib.suppress(ValueError, RecursionError):
                if directory := msgspec.json.decode(line, type=_Line).cwd:
                    return directory
    return ""


class _Names(Struct):
    projects: dict[str, str] = {}


class GeminiNotes(ProjectNotes):
    """Each directory that it is started in gets a folder, also a subfolder or a worktree."""

    place = "tmp"
    follows_imports = True

    @property
    def registry(self) -> Path:
        return self.workspace / "projects.json"

    def directories(self) -> Iterator[str]:
        return iter(self._names)

    def folder_for(self, directory: str, root: str) -> tuple[str, str]:
        name = self._names.get(key := os.path.normcase(directory))
        return self._folder(name) if name and self._owner_of(name) in ("", key) else "", ""

    @cached_property
    def _names(self) -> dict[str, str]:
        """Like Gemini, it finds a name that the registry has lost by the mark in that folder."""
        listed = _decoded(str(self.registry), _Names).projects
        names = {os.path.normcase(at): name for at, name in listed.items() if re.fullmatch(r"[\w-]+", name)}
        unlisted = set(names_in(Path(self.base))).difference(names.values())
        return names | {owner: name for name in sorted(unlisted) if (owner := self._owner_of(name))}

    def _owner_of(self, name: str) -> str:
        return os.path.normcase(
            _content(os.path.join(self.base, name, ".project_root")).decode(errors="replace").strip()
        )


class CodexNotes(ProjectNotes):
    """It has no memory by project, so OneMind keeps a folder for each clone."""

    place = f"{MIND}/projects"
    loads_index = False

    def directories(self) -> Iterator[str]:
        """Those that the user has trusted."""
        settings = str(self.workspace / "config.toml")
        text = _content(settings).decode(errors="replace") if self._is_unread(settings) else ""
        for literal, quoted in re.findall(r"""(?m)^\[projects\.(?:'(.*)'|(".*"))\]""", text):
            with contextlib.suppress(ValueError):
                yield literal or msgspec.json.decode(quoted, type=str)

    def folder_for(self, directory: str, root: str) -> tuple[str, str]:
        name = re.sub(r"\W", "-", os.path.basename(root))[:40]
        return self._folder(f"{name}-{short_id(os.path.normcase(root))[:8]}"), ""


PROJECT_NOTES: dict[str, type[ProjectNotes]] = {
    "claude-code": ClaudeCodeNotes,
    "codex": CodexNotes,
    "gemini": GeminiNotes,
}


def _modified(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0


def _content(file: str) -> bytes:
    """Empty if it cannot be read. A repository may have anything under that name, such as a link to a device."""
    if os.path.isfile(file):
        with contextlib.suppress(OSError), open(file, "rb") as opened:
            return opened.read().removeprefix(b"\xef\xbb\xbf")
    return b""


def _decoded(file: str, shape: type[Shape]) -> Shape:
    if data := _content(file):
        with contextlib.suppress(ValueError, RecursionError):
            return msgspec.json.decode(data, type=shape)
    return shape()

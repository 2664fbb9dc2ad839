"""Files among notes and skills that belong to one machine: keys, virtual environments, what a skill keeps to itself."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path

from onemind_daemon.disk.reading import Found, is_out_of_reach, look
from onemind_daemon.store import layout
from onemind_daemon.store.bad_patterns import cautious
from onemind_daemon.store.patterns import matches
from onemind_daemon.text.encoding import decode

_NAMES = re.compile(
    r"id_(rsa|dsa|ecdsa|ed25519)(_\w+)?|.*\.(env|key|p12|pfx|ppk|jks|keystore|token)"
    r"|(.*[-_.])?(tokens?|credentials?|secrets?|cookies|service[-_]account)\.(json|pickle|pkl|txt|ya?ml|toml|ini)"
    r"|client_secret.*\.json|.*\.(db|sqlite)3?-(wal|shm|journal)",
    re.IGNORECASE,
)
_NOT_CREDENTIALS = re.compile(r"(?i).*(design|colou?r|theme|special|added|example|sample|template)[-_.].*")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


@lru_cache(maxsize=4096)
def is_named_as_one(path: str) -> bool:
    """What the user puts in config/ is there to be shared."""
    name = path.rpartition("/")[2]
    is_agents = bool(layout.skill_of(path)) or path.partition("/")[0] in layout.MIND_FOLDERS
    return is_agents and bool(_NAMES.fullmatch(name)) and not _NOT_CREDENTIALS.fullmatch(name)


def is_open_database(location: Path, data: bytes) -> bool:
    """Without its side files, a copy would be behind or broken."""
    ends = ("-wal", "-journal") if data.startswith(b"SQLite format 3\0") else ()
    return any(_is_in_use(f"{location}{end}") for end in ends)


def _is_in_use(side_file: str) -> bool:
    """SQLite may leave one behind, empty or with its header zeroed."""
    with contextlib.suppress(FileNotFoundError), open(side_file, "rb") as file:
        return any(file.read(28))
    return False


class Folders:
    """What the folders on the way to a file say of it, in a workspace or the store. For one look."""

    def __init__(
        self, root: Path, stands_for: str = "", shared: Callable[[str], bytes | None] = lambda _: None
    ) -> None:
        """`stands_for` is the folder that `root` is, if it is not the top. `shared` gives what the disk lacks."""
        self._root, self._prefix, self._shared = root, stands_for, shared
        self._environments: dict[str, bool] = {}
        self._patterns: dict[str, tuple[str, ...]] = {}
        self._unread: set[str] = set()
        """The folders whose .gitignore is out of reach."""

    def is_in_environment(self, relative: str) -> bool:
        """A skill's own folder is never taken for one."""
        folders = layout.inner_folders(relative)
        return any(map(self._is_environment, folders[1:] if layout.skill_of(relative) else folders))

    def is_gitignored(self, relative: str) -> bool:
        rules = ((self._patterns_in(folder), relative[len(folder) + 1 :]) for folder in _ruling(relative))
        return any(patterns and matches(patterns, inner) for patterns, inner in rules)

    def may_be_gitignored(self, relative: str) -> bool:
        """It is, or a .gitignore that could name it is out of reach."""
        return self.is_gitignored(relative) or not self._unread.isdisjoint(_ruling(relative))

    def _place(self, folder: str) -> str:
        return f"{self._root}/{folder.removeprefix(self._prefix)}"

    def _is_environment(self, folder: str) -> bool:
        if folder not in self._environments:
            self._environments[folder] = any(os.path.lexists(f"{self._place(folder)}/{m}") for m in _ENVIRONMENT_MARKS)
        return self._environments[folder]

    def _patterns_in(self, folder: str) -> tuple[str, ...]:
        if folder not in self._patterns:
            if is_out_of_reach(found := look(self._place(file := f"{folder}/{layout.GITIGNORE}"))):
                self._unread.add(folder)
            written = patterns_in(decode(found.data if isinstance(found, Found) else self._shared(file) or b"")[0])
            self._patterns[folder] = cautious(written, opens=False)
        return self._patterns[folder]


def _ruling(relative: str) -> Iterable[str]:
    """The folders whose .gitignore has a say on this file."""
    skill = layout.skill_of(relative)
    is_exempt = not skill or relative == layout.skill_file(skill) or relative.endswith(f"/{layout.GITIGNORE}")
    return () if is_exempt else layout.inner_folders(relative)


def patterns_in(gitignore: str) -> tuple[str, ...]:
    return tuple(line for line in gitignore.splitlines() if line.strip() and line.lstrip()[0] != "#")


def without_them(skill: Path, files: Iterable[str]) -> list[str]:
    """For a skill that is not shared yet, of which history has nothing to say. `files` are paths inside it."""
    folders = Folders(skill, stands_for=(top := f"{layout.SKILLS}/any"))
    tests = is_named_as_one, folders.is_in_environment, folders.may_be_gitignored
    return [inner for inner in files if not any(is_one(f"{top}/{inner}") for is_one in tests)]

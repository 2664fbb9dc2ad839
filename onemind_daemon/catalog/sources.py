"""Where skills come from: a git URL, `owner/repo` on GitHub, or a folder. Their files are read, and never run."""

import contextlib
import os
import posixpath
import re
import stat
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from onemind_daemon.catalog import addresses, git
from onemind_daemon.catalog.files import File, Files
from onemind_daemon.disk import reading, system
from onemind_daemon.disk.reading import Found
from onemind_daemon.errors import Refusal
from onemind_daemon.store import conflict_names, layout, machine_files
from onemind_daemon.store.home import absolute, portable

MOST_FILES = 2000
LARGEST_SKILL = 100 * 1024 * 1024

_GITHUB = re.compile(
    r"(?:github:|(?:https://)?(?:www\.)?github\.com/)?(\w[\w-]*/[\w.-]+?)(?:\.git)?(?:/(?:tree|blob)/([^/]+)(?:/(.+?))?)?/?"
)
_URL = re.compile(r"(?:https?|ssh|git|file)://\S.*|\w[\w.-]*@\w[\w.-]*:\S+")


@dataclass(frozen=True)
class Source:
    label: str
    """What is recorded as `installed_from`. It has no part that could hold a token, and `parse` takes it."""
    address: str
    ref: str = ""
    inside: str = ""
    """The skill that a link into a repository points at."""

    @property
    def is_folder(self) -> bool:
        return self.label.startswith("folder:")

    @classmethod
    def parse(cls, typed: str, ref: str = "") -> "Source":
        if not re.fullmatch(r"(\w[\w./@+-]*)?", ref):
            raise Refusal(f"{ref!r} is no branch, tag or commit.", "Correct --ref.")
        is_folder = typed.startswith("folder:") or os.path.isdir(os.path.expanduser(typed))
        if is_folder and (folder := absolute(typed.removeprefix("folder:"))).is_dir():
            is_bare_repository = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
            if not ref and not is_bare_repository:
                return cls(f"folder:{portable(folder)}", str(folder))
            typed = folder.as_uri()
        if match := _GITHUB.fullmatch(re.split("[?#]", typed)[0]):  # GitHub takes no token there
            inside = (match[3] or "").removesuffix(f"/{layout.SKILL_FILE}")
            return cls(f"github:{match[1]}", f"https://github.com/{match[1]}.git", ref or match[2] or "", inside)
        url = typed if typed.startswith("git://") else typed.removeprefix("git:")
        if _URL.fullmatch(url):
            return cls(f"git:{addresses.public(url)}", url, ref)
        cause = f"{addresses.public(typed)} is not a folder here, a git URL or owner/repo."
        raise Refusal(cause, "Check its spelling. Nothing was changed.")


class _Node(NamedTuple):
    mode: int
    size: int
    handle: str


class Snapshot:
    """A source as it is now."""

    def __init__(self, source: Source, commit: str, nodes: dict[str, _Node], read: Callable[[list[str]], list[bytes]]):
        self.source, self.commit = source, commit
        self._nodes, self._read = nodes, read
        self.places = sorted(posixpath.dirname(path) for path in nodes if posixpath.basename(path) == layout.SKILL_FILE)
        """The folders that hold a skill."""

    def name_at(self, place: str) -> str:
        return posixpath.basename(place) or re.split(r"[/:\\]", self.source.label.rstrip("/"))[-1].removesuffix(".git")

    def files_at(self, place: str) -> Files:
        prefix = f"{place}/" if place else ""
        inside = {path.removeprefix(prefix): node for path, node in self._nodes.items() if path.startswith(prefix)}
        for path in inside:
            if ".." in path.split("/") or not layout.is_spellable(path) or conflict_names.suspect(path):
                raise self._refusal(place, f"the path {path!r} leaves its folder, or cannot be synced")
        shared = [path for path in inside if layout.travels_in_a_skill(path) and path != layout.RECEIPT]
        if self.source.is_folder:  # someone's working folder, with all that they keep in it
            shared = machine_files.without_them(Path(self.source.address, place), shared)
        nodes = {path: self._followed(place, path, inside) for path in shared}
        if len(nodes) > MOST_FILES or sum(node.size for node in nodes.values()) > LARGEST_SKILL:
            raise self._refusal(place, f"it has more than {MOST_FILES} files or {LARGEST_SKILL >> 20} MB")
        if len({path.casefold() for path in nodes}) < len(nodes):
            raise self._refusal(place, "two of its files differ only by case")
        contents = zip(nodes.items(), self._read([node.handle for node in nodes.values()]), strict=True)
        return {path: File(data, bool(node.mode & stat.S_IXUSR)) for (path, node), data in contents}

    def _followed(self, place: str, path: str, inside: dict[str, _Node]) -> _Node:
        """A link to another of the skill's files becomes a copy of it."""
        node: _Node | None = inside[path]
        if node and stat.S_ISLNK(node.mode):
            target = os.fsdecode(self._read([node.handle])[0])
            node = inside.get(posixpath.normpath(posixpath.join(posixpath.dirname(path), target)))
        if not node or not stat.S_ISREG(node.mode):
            raise self._refusal(place, f"{path} is neither a file nor a link to one inside the skill")
        return node

    def _refusal(self, place: str, reason: str) -> Refusal:
        cause = f"{self.name_at(place)} is refused: {reason}."
        return Refusal(cause, "Nothing was changed. Ask its author, or install a corrected copy from a folder.")


@contextlib.contextmanager
def opened(source: Source) -> Iterator[Snapshot]:
    if source.is_folder:
        folder = Path(source.address)
        yield Snapshot(source, git.head_of(folder), dict(_nodes_in(folder)), lambda files: list(map(_read, files)))
        return
    with tempfile.TemporaryDirectory(prefix="onemind-", ignore_cleanup_errors=True) as scratch:
        repository = Path(scratch)
        commit = git.fetch(source.address, source.ref, repository)
        nodes = {path: _Node(mode, size, name) for path, mode, name, size in git.tree(repository, commit)}
        yield Snapshot(source, commit, nodes, lambda objects: git.contents(repository, objects))


def _nodes_in(folder: Path) -> Iterator[tuple[str, _Node]]:
    def fail(_: str, error: OSError) -> None:
        raise error

    def is_wanted(name: str) -> bool:
        return name not in (".git", ".venv", "node_modules")

    for path, _ in reading.walk(folder.parent, folder.name, is_wanted, fail):
        status = (file := folder.parent / path).lstat()
        yield path.partition("/")[2], _Node(status.st_mode, status.st_size, str(file))


def _read(file: str) -> bytes:
    """As git has it: a link's content is its target."""
    if system.link_target(Path(file)):
        return os.fsencode(os.readlink(file))
    if not isinstance(found := reading.look(Path(file)), Found):
        raise Refusal(f"{file} cannot be read.", "Make it readable. Nothing was changed.")
    return found.data

"""Where skills come from: a git URL, `owner/repo` on GitHub, or a folder. Their files are read, and never run."""

import contextlib
import os
import posixpath
import re
import stat
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from onemind_daemon.catalog import addresses, git, large_files
from onemind_daemon.catalog.files import File, Files, mentions_in
from onemind_daemon.catalog.reader import LARGEST_TEXT
from onemind_daemon.disk import reading, system
from onemind_daemon.disk.reading import Found
from onemind_daemon.errors import Refusal
from onemind_daemon.store import conflict_names, layout, machine_files, skill_support
from onemind_daemon.store.home import absolute, portable

MOST_FILES = 2000
LARGEST_SKILL = 100 * 1024 * 1024

_GITHUB = re.compile(
    r"(?:github:|(?:https://)?(?:www\.)?github\.com/)?(\w[\w-]*/[\w.-]+?)(?:\.git)?(?:/(?:tree|blob)/(.+?))?/?"
)
_REF = re.compile(r"(?![-+])[^\x00-\x20:~^?*\[\\]*")
_URL = re.compile(r"(?:https?|ssh|git|file)://\S.*|\w[\w.-]*@\w[\w.-]*:\S+")


@dataclass(frozen=True)
class Source:
    label: str
    """What is recorded as `installed_from`. It has no part that could hold a token, and `parse` takes it."""
    address: str
    ref: str = ""
    link: str = ""
    """Where a link into a repository points: a ref and a folder, as in `fix/fonts/skills/pdf`."""

    @property
    def refs(self) -> list[str]:
        """Those that may be meant. Only the repository can tell where a link's ref ends."""
        parts = self.link.split("/")
        beginnings = ("/".join(parts[:end]) for end in range(1, len(parts) + 1))
        return [self.ref] if self.ref else list(filter(_REF.fullmatch, beginnings))

    @property
    def is_folder(self) -> bool:
        return self.label.startswith("folder:")

    @classmethod
    def parse(cls, typed: str, ref: str = "") -> "Source":
        if not _REF.fullmatch(ref):
            raise Refusal(f"{ref!r} is no branch, tag or commit.", "Correct --ref.")
        is_folder = typed.startswith("folder:") or os.path.isdir(os.path.expanduser(typed))
        if is_folder and (folder := absolute(typed.removeprefix("folder:"))).is_dir():
            is_bare_repository = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
            if not ref and not is_bare_repository:
                return cls(f"folder:{portable(folder)}", str(folder))
            typed = folder.as_uri()
        if match := _GITHUB.fullmatch(re.split("[?#]", typed)[0]):  # GitHub takes no token there
            link = unquote(match[2] or "").removesuffix(f"/{layout.SKILL_FILE}")
            if not (source := cls(f"github:{match[1]}", f"https://github.com/{match[1]}.git", ref, link)).refs:
                raise Refusal(f"{link!r} begins with no branch, tag or commit.", "Copy the link again.")
            return source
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

    def __init__(
        self,
        source: Source,
        commit: str,
        nodes: dict[str, _Node],
        read: Callable[[list[str]], list[bytes]],
        download: Callable[[bytes], bytes] | None = None,
    ) -> None:
        self.source, self.commit = source, commit
        self._nodes, self._read, self._download = nodes, read, download
        self.places = sorted(posixpath.dirname(path) for path in nodes if posixpath.basename(path) == layout.SKILL_FILE)
        """The folders that hold a skill."""

    def linked_places(self) -> list[str]:
        """The skill that the source's link points at, or those in that folder. All of them if it has no link."""
        link, ref = f"{self.source.link}/", f"{self.source.ref}/"
        after_any_ref = [link[at + 1 :] for at, letter in enumerate(link) if letter == "/"]
        # A link's own ref is not known if it was a short commit, or if --ref has named another.
        for folder in [link.removeprefix(ref)] if link.startswith(ref) else after_any_ref[:-1] or [""]:
            if inside := [place for place in self.places if f"{place}/".startswith(folder)]:
                return inside[:1] if f"{inside[0]}/" == folder else inside
        return []

    def name_at(self, place: str) -> str:
        last = re.split(r"[/:\\]", self.source.label.rstrip("/"))[-1].removesuffix(".git")
        return posixpath.basename(place) or (last if self.source.is_folder else unquote(last))

    @cached_property
    def skill_files(self) -> dict[str, bytes]:
        """By place. Those that are too large to be read as skills are left out."""
        nodes = {place: self._nodes[posixpath.join(place, layout.SKILL_FILE)] for place in self.places}
        handles = {
            at: node.handle for at, node in nodes.items() if stat.S_ISREG(node.mode) and node.size <= LARGEST_TEXT
        }
        if self.source.is_folder:  # one that cannot be read must not keep the others out
            handles = {place: file for place, file in handles.items() if os.access(file, os.R_OK)}
        return dict(zip(handles, self._read(list(handles.values())), strict=True))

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
        self._require_small(place, [node.size for node in nodes.values()])
        if len({path.casefold() for path in nodes}) < len(nodes):
            raise self._refusal(place, "two of its files differ only by case")
        contents = dict(zip(nodes, self._read([node.handle for node in nodes.values()]), strict=True))
        self._require_small(place, list(map(large_files.real_size, contents.values())))
        contents = large_files.resolved(self.name_at(place), contents, self._download)
        return {path: File(contents[path], bool(node.mode & stat.S_IXUSR)) for path, node in nodes.items()}

    def support_for(self, place: str, files: Files) -> dict[str, Files]:
        """By their places, the folders beside that skill which it reads."""
        beside, read = partial(posixpath.join, posixpath.dirname(place)), cache(self.files_at)

        def may_be_support(name: str) -> bool:
            inside = [path for path in self._nodes if path.startswith(f"{beside(name)}/")]
            has_skills = any(posixpath.basename(path) == layout.SKILL_FILE for path in inside)
            return bool(inside) and not has_skills and layout.is_content(name) and name != layout.RESOURCE

        names = skill_support.folders_read(
            mentions_in(files) if place else (),
            lambda name: mentions_in(read(beside(name))),
            may_be_support,
            lambda path: beside(path) in self._nodes,
        )
        return {at: read(at) for at in map(beside, names)}

    def _require_small(self, place: str, sizes: list[int]) -> None:
        if len(sizes) > MOST_FILES or sum(sizes) > LARGEST_SKILL:
            raise self._refusal(place, f"it has more than {MOST_FILES} files or {LARGEST_SKILL >> 20} MB")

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
        repository, ref, commit = git.fetch(source.address, source.refs, Path(scratch))
        nodes = {path: _Node(mode, size, name) for path, mode, name, size in git.tree(repository, commit)}
        read, download = partial(git.contents, repository), partial(git.large_file, repository, source.address)
        yield Snapshot(replace(source, ref=ref), commit, nodes, read, download)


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

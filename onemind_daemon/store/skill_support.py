"""The folders beside a skill that its text and scripts read, such as `../_shared`."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from onemind_daemon.store import layout, skill_folders
from onemind_daemon.text.encoding import decode

_SOURCES = (".md", ".markdown", ".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".ps1")
_PATH = re.compile(rf"(?:((?:\.\./)+)|\b{layout.SKILLS}/)(\w[\w.@/-]*)")
_BARE_PATH = re.compile(r"(?<![\w/.-])_[a-z][\w-]*/[\w.@/-]+")
_IN_CODE = re.compile(r"""["'](_[a-z][\w-]*)["']|\b(?:from|import) (_[a-z]\w*)""")
"""As in `parent.parent / "_shared"` and `from _shared import hosts`."""


def mentions_in(paths: Collection[str], read: Callable[[str], bytes]) -> set[str]:
    """Of a skill with these files. Each is a folder's name, or a path from `skills` that counts if it is a file.

    A skill may also name `../output`, `../data/inbox.json` or a blog's `_drafts/`, which nobody has meant to share.
    """
    own = {path.partition("/")[0] for path in paths}
    sources = (path for path in paths if path.lower().endswith(_SOURCES))
    return {each for path in sources for each in _mentions(path, decode(read(path))[0].replace("\\", "/"), own)}


def _mentions(path: str, text: str, own: set[str]) -> Iterator[str]:
    named = [bare for bare in _BARE_PATH.findall(text) if bare.partition("/")[0] not in own]
    for up, target in _PATH.findall(text):
        folder = target.partition("/")[0].rstrip(".")
        if not up or up.count("/") > path.count("/") or folder not in own:  # from `scripts`, `../data` may be its own
            named.append(target)
            yield from [folder] * skill_folders.is_named_as_support(folder)
    yield from (
        file for file in (each.rstrip("./") for each in named) if "/" in file and file.lower().endswith(_SOURCES)
    )
    yield from (name for names in _IN_CODE.findall(text) for name in names if name and name not in own)


def folders_read(
    mentions: Iterable[str],
    mentions_of: Callable[[str], Iterable[str]],
    may_be_support: Callable[[str], bool],
    is_file: Callable[[str], bool],
) -> list[str]:
    """One such folder may read another."""
    found, queue = list[str](), list(mentions)
    for mention in queue:  # it grows
        name, _, inner = mention.partition("/")
        if name not in found and may_be_support(name) and (not inner or is_file(mention)):
            found.append(name)
            queue += mentions_of(name)
    return sorted(found)


def folders_read_in(root: Path, mentions: Iterable[str], mentions_of: Callable[[str], Iterable[str]]) -> list[str]:
    """`folders_read`, by what a workspace or the store has in `skills`."""

    def may_be_support(name: str) -> bool:
        is_folder = name != layout.RESOURCE and layout.is_content(name) and os.path.isdir(root / layout.SKILLS / name)
        return is_folder and not (skill_folders.is_skill(root, name) or skill_folders.is_category(root, name))

    return folders_read(mentions, mentions_of, may_be_support, lambda at: os.path.isfile(root / layout.SKILLS / at))

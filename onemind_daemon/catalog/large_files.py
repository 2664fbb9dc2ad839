"""Git LFS: a repository holds only a short pointer to such a file, and its content is fetched apart."""

import hashlib
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from onemind_daemon.errors import Refusal

_POINTER = re.compile(
    rb"version https://(?:git-lfs|hawser)\.github\.com/spec/v1\r?\n(?:ext-.*\n)*"
    rb"oid sha256:(?P<digest>[0-9a-f]{64})\r?\nsize (?P<size>\d{1,18})\s*"
)
_AT_ONCE = 8


def real_size(data: bytes) -> int:
    return int(pointer["size"]) if (pointer := _POINTER.fullmatch(data)) else len(data)


def resolved(skill: str, contents: dict[str, bytes], download: Callable[[bytes], bytes] | None) -> dict[str, bytes]:
    """With each pointer replaced by its file. A folder has no `download`."""
    pointers = {path: pointer for path, data in contents.items() if (pointer := _POINTER.fullmatch(data))}

    def content_of(path: str) -> bytes:
        cause = f"{skill}/{path} is kept in Git LFS"
        if not download:
            remedy = "Run `git lfs pull` there, or install from the repository's URL. Nothing was changed."
            raise Refusal(f"{cause}, and that folder has only the pointer to it.", remedy)
        remedy = "Check that git-lfs is installed, and that the source has the file. Nothing was changed."
        try:
            data = download(contents[path])
        except Refusal as refusal:
            raise Refusal(f"{cause}, and could not be fetched: {refusal.cause}", remedy) from None
        if hashlib.sha256(data).hexdigest().encode() != pointers[path]["digest"]:
            raise Refusal(f"{cause}, and git-lfs gave something else for it.", remedy)
        return data

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return contents | dict(zip(pointers, pool.map(content_of, pointers), strict=True))

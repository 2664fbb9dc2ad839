"""Which project a folder belongs to. A project is a git repository, known by its remote wherever it is cloned."""

import re
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

_REMOTE = r'(?ims)^\s*\[remote\s+"([^"]+)"\][^[]*?^\s*url\s*=\s*"?([^"\r\n]+)'
_ADDRESS = r"(?:[a-z+]+://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]+@)?([^/:\\]{2,}):(?!//))(.+)"
"""A URL, or `git@host:path`. A drive's letter is no host."""
LOCAL = "localhost"
"""The host of a remote that is a folder, or that cannot be told."""


@dataclass(frozen=True)
class Checkout:
    root: Path
    """Of the main checkout, also for a worktree."""
    project: str
    """Such as `example.com/acme/shop`. Empty if it has no remote."""
    branch: str


def checkout_at(directory: Path) -> Checkout | None:
    """It reads git's own files, since git may be missing, or refuse a folder that another user owns."""
    for folder in (directory, *directory.parents):
        try:
            if (folder / ".git").is_file() or (folder / ".git/HEAD").is_file():
                return _checkout(folder)
        except OSError:
            return Checkout(folder, f"{LOCAL}/{folder.name}", "")
    return None


def _checkout(folder: Path) -> Checkout:
    def text(file: Path) -> str:
        return file.read_text("utf-8-sig", "replace").strip()

    own = folder / text(link).removeprefix("gitdir:").strip() if (link := folder / ".git").is_file() else link
    common = (own / text(own / "commondir")).resolve() if (own / "commondir").is_file() else own
    remotes = dict(re.findall(_REMOTE, text(common / "config")))
    remote = remotes.get("origin") or next(iter(remotes.values()), "")
    root = common.parent if common.name == ".git" else folder
    return Checkout(root, remote and project_of(remote), text(own / "HEAD").partition("ref: refs/heads/")[2])


def project_of(remote: str) -> str:
    """The same for SSH and HTTPS, and never with a user or a token."""
    remote = re.sub(r"(\.git)?/*$", "", re.split("[?#]", remote.strip().lower())[0])
    if match := re.fullmatch(_ADDRESS, remote):
        return f"{match[1] or match[2]}/{match[3].strip('/')}"
    return f"{LOCAL}/{PureWindowsPath(remote).name}"

"""Which project a folder belongs to. A project is a git repository, known by its remote wherever it is cloned."""

import contextlib
import os
import re
import stat
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from onemind_daemon.merge.records import short_id

_REMOTE = r'(?ims)^\s*\[remote\s+"([^"]+)"\][^[]*?^\s*url\s*=\s*"?([^"\r\n]+)'
_ADDRESS = r"(?:[\w+.-]+://([^/:]+)(?::\d*)?/|([^/:\\]{2,}):(?!//))(.+)"
"""A URL, or `host:path`. A drive's letter is no host."""
_HELPER_AND_USER = r"^(?:[\w+.-]+::)*(?:([\w+.-]+://)(?:[^/:]*:(?!\d*/).*@|[^/]*@)?|[^/]*@)?"
"""As in `gcrypt::https://ann:token@`. People paste a password as it is, with any `/`, `?` or `#`."""
_SHORTHAND = r'(?m)^\s*(?:\[url\s+"(.+)"\]|insteadof\s*=\s*"?([^"\s]+))'
_SAME_PLACE = (
    (r"^(?:ssh|altssh|www)\.(?=[^/]+\.)", ""),
    (r"^dev\.azure\.com/(?:v3/(.*)|(.*)/_git(/.*))", r"dev.azure.com/\1\2\3"),
    (r"^([^/]+)/scm/(?=[^/]+/[^/]+$)", r"\1/"),
)
"""GitHub, GitLab, Azure and Bitbucket's server have other addresses for SSH than for HTTPS."""
_OTHER_SYSTEMS = (".svn", ".hg", ".jj", ".sl", ".bzr", "$tf")
"""Their checkouts may be an employer's too. Each counts as a repository without a remote."""
LOCAL = "localhost"
"""The host of a remote that is a folder, that cannot be told, or that there is not."""


@dataclass(frozen=True)
class Checkout:
    root: Path
    """Of the main checkout, also for a worktree."""
    project: str
    """Such as `example.com/acme/shop`."""
    branch: str
    mark: str = ""
    """Tells this clone from a later one in the same place. Empty if git's files cannot be read."""

    def holds(self, home: str) -> bool:
        """A repository of dotfiles around the home folder is no project: it would take in all other work."""
        return f"{home}{os.sep}".startswith(os.path.join(self.root, ""))


def checkout_at(directory: Path) -> Checkout | None:
    """It reads git's own files, since git may be missing, or refuse a folder that another user owns."""
    folder = directory
    while True:
        try:
            if _is_top(folder):
                return _checkout(folder)
            if own := next(filter(os.path.isdir, (f"{folder}/{name}" for name in _OTHER_SYSTEMS)), None):
                return Checkout(folder, local_name(folder, mark := _mark_of(own)), "", mark)
        except (OSError, ValueError):
            return Checkout(folder, f"{LOCAL}/{folder.name}", "")
        if folder == (folder := folder.parent):
            return None


def work_tree_at(directory: Path) -> tuple[Path, Path] | None:
    """The top of the work tree, and git's own folder for it. Raises OSError."""
    top = next(filter(_is_top, (directory, *directory.parents)), None)
    return (top, Path(_own_folder(top))) if top else None


def has_remote(top: str) -> bool:
    """Whether this very folder is a clone."""
    with contextlib.suppress(OSError, ValueError):
        return bool(re.search(_REMOTE, _text(f"{_own_folder(top)}/config")))
    return False


def _is_top(folder: Path) -> bool:
    return _is_file(f"{folder}/.git/HEAD") or _is_file(f"{folder}/.git")


def _own_folder(top: Path | str) -> str:
    """In a worktree or a submodule, `.git` is a file that names it."""
    return os.path.join(top, _text(own).removeprefix("gitdir:").strip()) if _is_file(own := f"{top}/.git") else own


def _is_file(path: str) -> bool:
    """Raises OSError if that cannot be told."""
    try:
        return stat.S_ISREG(os.stat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return False


def _text(file: str) -> str:
    with open(file, "rb", buffering=0) as opened:
        return opened.read().decode("utf-8", "replace").removeprefix("\ufeff").strip()


def _checkout(folder: Path) -> Checkout:
    own = common = _own_folder(folder)
    root = folder
    if _is_file(f"{own}/commondir"):
        root = Path(common := os.path.realpath(os.path.join(own, _text(f"{own}/commondir"))))
        root = root.parent if root.name == ".git" else root
    remotes = dict(re.findall(_REMOTE, _text(f"{common}/config")))
    remote = remotes.get("origin") or next(iter(remotes.values()), "")
    branch = _text(f"{own}/HEAD").partition("ref: refs/heads/")[2]
    mark = _mark_of(common)
    return Checkout(root, project_of(remote) if remote else local_name(root, mark), branch, mark)


def local_name(root: Path | str, mark: str) -> str:
    """What a repository is called until it has a remote. The mark tells two of one name apart."""
    name = re.sub(r"\W+", "-", os.path.basename(os.path.realpath(root)).lower())[:40].strip("-")
    return f"{LOCAL}/{name}-{short_id(mark)[:6]}"


def _mark_of(repository: str) -> str:
    """Git writes `description` when it makes a clone, and never again."""
    try:
        return str(os.stat(f"{repository}/description").st_mtime_ns)
    except FileNotFoundError:
        return str(os.stat(repository).st_ino)


def project_of(remote: str) -> str:
    """The same for SSH and HTTPS, and never with a user or a token."""
    remote = _without_user(_written_out(remote.strip().lower()))
    remote = re.sub(r"(\.git)?/*$", "", re.split("[?#]", remote)[0])
    if not (match := re.fullmatch(_ADDRESS, remote)):
        return f"{LOCAL}/{PureWindowsPath(remote).name}"
    project = f"{_real_host(match[1] or match[2])}/{match[3].strip('/')}"
    for spelling, usual in _SAME_PLACE:
        project = re.sub(spelling, usual, project)
    return project


def _without_user(remote: str) -> str:
    return re.sub(_HELPER_AND_USER, r"\1", remote)


def _written_out(remote: str) -> str:
    """A clone keeps a shorthand such as `gh:acme/shop`. Other uses of `insteadOf` only choose a way to the host."""
    if not re.match(r"[\w-]{2,}:(?![:/])", remote):
        return remote
    meant, address = dict[str, str](), ""
    for file in (f"{os.environ.get('XDG_CONFIG_HOME') or '~/.config'}/git/config", "~/.gitconfig"):
        with contextlib.suppress(OSError):
            for heading, short in re.findall(_SHORTHAND, _text(os.path.expanduser(file)).lower()):
                meant[short] = address = heading or address
    short = max(filter(remote.startswith, meant), key=len, default="")
    return meant[short] + remote.removeprefix(short) if short else remote


def _real_host(host: str) -> str:
    """People with two accounts call a host `github-work` or `github.com-work` in their settings for SSH."""
    if "." in host and "-" not in host.rpartition(".")[2]:
        return host
    with contextlib.suppress(OSError):
        for block in re.split(r"(?m)^\s*host[\s=]+", _text(os.path.expanduser("~/.ssh/config")).lower())[1:]:
            real = re.search(r"(?m)^\s*hostname[\s=]+([\w.-]*[a-z])\s*$", block)
            if real and host in block.partition("\n")[0].split():
                return real[1]
    return host


def pattern_of(given: str) -> str:
    """What a person has typed: a remote in any spelling, or a pattern for projects."""
    given = _without_user(given.strip().lower())
    return project_of(given) if re.fullmatch(_ADDRESS, given) else re.sub(r"(\.git)?/*$", "", given)

"""Running git on what strangers wrote. Nothing is checked out, so no hook, filter or link takes effect."""

import contextlib
import io
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from onemind_daemon.catalog import addresses
from onemind_daemon.errors import Refusal

_PATIENCE_S = 300
_SETTINGS = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file", "GIT_LFS_SKIP_SMUDGE": "0"}


class Fetched(NamedTuple):
    repository: Path
    ref: str
    """As an update is to ask for it."""
    commit: str


class _Failed(Refusal):
    """Git ran to its end, and reported an error."""


def _run(folder: Path, *words: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    inherited = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    try:
        return subprocess.run(
            ["git", *words],
            cwd=folder,
            input=given,
            env=inherited | _SETTINGS,
            capture_output=True,
            timeout=_PATIENCE_S,
        )
    except FileNotFoundError:
        raise Refusal("git is not installed.", "Install it, or download the skill and give its folder.") from None
    except subprocess.TimeoutExpired:
        raise Refusal(f"git did not finish in {_PATIENCE_S} seconds.", "Check the connection, and try again.") from None


def _output(folder: Path, *words: str, given: bytes = b"", url: str = "") -> bytes:
    if (done := _run(folder, *words, given=given)).returncode:
        reason = addresses.hidden_in(done.stderr.decode(errors="replace"), url).strip().partition("\n")[0]
        raise _Failed(
            f"git failed: {reason}", "Check the source and --ref, and that git may read it. Nothing was changed."
        )
    return done.stdout


def fetch(url: str, refs: Sequence[str], scratch: Path) -> Fetched:
    """The first of `refs` that the source has; "" is its default branch. The usual case takes one connection."""
    with contextlib.suppress(_Failed):
        return _fetch_tip(_new_repository(scratch / "usual"), url, refs[0])
    listing = _output(scratch, "ls-remote", "--heads", "--tags", "--", url, url=url).decode(errors="replace")
    commits = {name: commit for commit, _, name in (line.partition("\t") for line in listing.splitlines())}
    hashing = ["--object-format=sha256"] if any(len(commit) == 64 for commit in commits.values()) else []
    repository = _new_repository(scratch / "as-listed", *hashing)
    listed = [ref for ref in refs if not commits.keys().isdisjoint((ref, f"refs/heads/{ref}", f"refs/tags/{ref}"))]
    if not listed and re.fullmatch(r"[0-9a-fA-F]{4,63}", refs[0]):
        return _fetch_commit(repository, url, refs[0])
    return _fetch_tip(repository, url, (listed or refs)[0])


def _new_repository(folder: Path, *options: str) -> Path:
    _output(folder.parent, "init", "--quiet", "--bare", "--template=", *options, folder.name)
    return folder


def _fetch_tip(repository: Path, url: str, ref: str) -> Fetched:
    _output(repository, "--git-dir=.", "fetch", "--quiet", "--depth=1", "--no-tags", "--", url, ref or "HEAD", url=url)
    commit = _output(repository, "--git-dir=.", "rev-parse", "FETCH_HEAD^{commit}").decode().strip()
    return Fetched(repository, ref, commit)


def _fetch_commit(repository: Path, url: str, beginning: str) -> Fetched:
    """No server looks up a short name, so that takes all of history."""
    everything = (f"+refs/{kind}/*:refs/{kind}/*" for kind in ("heads", "tags"))
    _output(repository, "--git-dir=.", "fetch", "--quiet", "--", url, *everything, url=url)
    found = _run(repository, "--git-dir=.", "rev-parse", "--verify", "--quiet", f"{beginning}^{{commit}}")
    if not (commit := found.stdout.decode().strip()):
        cause = f"{beginning} is no branch or tag there, and no single commit begins with it."
        raise Refusal(cause, "Correct --ref, or give more of the commit. Nothing was changed.")
    return Fetched(repository, commit, commit)


def large_file(repository: Path, url: str, pointer: bytes) -> bytes:
    """What git-lfs makes of a pointer. It would install its hooks wherever the user's settings keep theirs."""
    settings = ("-c", f"remote.origin.url={url}", "-c", f"core.hooksPath={repository / 'hooks'}")
    return _output(repository, "--git-dir=.", *settings, "lfs", "smudge", given=pointer, url=url)


def head_of(folder: Path) -> str:
    if not (folder / ".git").exists() or not shutil.which("git"):
        return ""
    return _run(folder, "rev-parse", "--verify", "--quiet", "HEAD").stdout.decode().strip()


def tree(repository: Path, commit: str) -> Iterator[tuple[str, int, str, int]]:
    """Each file's path, mode, object and size."""
    for row in filter(None, _output(repository, "--git-dir=.", "ls-tree", "-rlz", commit).split(b"\0")):
        details, _, path = row.partition(b"\t")
        mode, _, name, size = details.decode().split()
        yield os.fsdecode(path), int(mode, 8), name, int(size) if size.isdigit() else 0


def contents(repository: Path, objects: list[str]) -> list[bytes]:
    stream = io.BytesIO(_output(repository, "--git-dir=.", "cat-file", "--batch", given="\n".join(objects).encode()))
    return [stream.read(int(stream.readline().split()[2]) + 1)[:-1] for _ in objects]


def merged(ours: bytes, base: bytes, theirs: bytes) -> bytes | None:
    """None unless the edits are to different lines of a text."""
    if not shutil.which("git"):
        return None
    sides = {"ours": ours, "base": base, "theirs": theirs}
    with tempfile.TemporaryDirectory() as scratch:
        for name, data in sides.items():
            Path(scratch, name).write_bytes(data)
        done = _run(Path(scratch), "merge-file", "--stdout", *sides)
    return None if done.returncode else done.stdout

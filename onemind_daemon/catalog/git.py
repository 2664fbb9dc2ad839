"""Running git on what strangers wrote. Nothing is checked out, so no hook, filter or link takes effect."""

import io
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from onemind_daemon.catalog import addresses
from onemind_daemon.errors import Refusal

_PATIENCE_S = 300
_SETTINGS = {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}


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
        raise Refusal(
            f"git failed: {reason}", "Check the source and --ref, and that git may read it. Nothing was changed."
        )
    return done.stdout


def fetch(url: str, ref: str, into: Path) -> str:
    """Returns the commit."""
    _output(into, "init", "--quiet", "--bare", "--template=")
    _output(into, "--git-dir=.", "fetch", "--quiet", "--depth=1", "--no-tags", "--", url, ref or "HEAD", url=url)
    return _output(into, "--git-dir=.", "rev-parse", "FETCH_HEAD^{commit}").decode().strip()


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

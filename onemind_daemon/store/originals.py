"""Local copies of what a workspace held before OneMind changed it."""

import os
import shutil
import tempfile
from pathlib import Path

from onemind_daemon.disk.writing import write_own
from onemind_daemon.merge.records import digest_of


class Originals:
    def __init__(self, root: Path) -> None:
        self._root = root

    def of(self, agent: str) -> Path:
        return self._root / "agents" / agent

    def save(self, agent: str, workspace: Path, names: list[str]) -> None:
        """The first adoption of a name is the one that is kept."""
        if (folder := self.of(agent)).exists():
            return
        partial = folder.with_name(f".{agent}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        for name in names:
            if os.path.lexists(workspace / name):
                (partial / name).parent.mkdir(parents=True, exist_ok=True)
                copy_tree(workspace / name, partial / name)
        partial.rename(folder)

    def retire(self, agent: str) -> None:
        """Keeps them, and makes room for those of a later adoption."""
        if self.of(agent).exists():
            self.of(agent).rename(self.new_folder(f"{agent}-originals") / agent)

    def new_folder(self, label: str) -> Path:
        (self._root / "earlier").mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=f"{label}-", dir=self._root / "earlier"))

    def rescue(self, location: Path, data: bytes) -> Path:
        """Keeps bytes that are about to be replaced and that may not enter the journal."""
        folder = self._root / "rescued"
        folder.mkdir(parents=True, exist_ok=True)
        write_own(copy := folder / f"{digest_of(data)[:8]}-{location.name[-100:]}", data, 0o600)
        return copy


def copy_tree(source: Path, target: Path) -> None:
    """Copies files, folders and links as links. What cannot be read is left out: OneMind will not touch it either."""
    try:
        if source.is_symlink():
            target.symlink_to(os.readlink(source))
        elif source.is_dir():
            target.mkdir(exist_ok=True)
            for child in source.iterdir():
                copy_tree(child, target / child.name)
        elif source.is_file():
            shutil.copy2(source, target)
    except PermissionError:
        return

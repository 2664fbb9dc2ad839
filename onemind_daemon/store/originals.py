"""Local copies of what a workspace held before OneMind changed it."""

import glob
import os
import tempfile
from pathlib import Path

from onemind_daemon.disk import own_files
from onemind_daemon.disk.door import Door
from onemind_daemon.disk.reading import Found, leaves, look

_HAD_NOTES = ".had-shared-notes"
_LOOKED_FOR = ".looked-for"


class Originals:
    def __init__(self, root: Path) -> None:
        self._root = root

    def of(self, agent: str) -> Path:
        return self._root / "agents" / agent

    def brought(self, agent: str, relative: str) -> bytes | None:
        """A file as it was before the agent was ever given shared text."""
        earlier = self._root.glob(f"earlier/{glob.escape(agent)}-originals-*/{glob.escape(agent)}")
        first = min(earlier, key=lambda folder: folder.parent.stat().st_mtime, default=self.of(agent))
        is_clean = not (first / _HAD_NOTES).exists() and not leaves(first, first / relative)
        return found.data if is_clean and isinstance(found := look(first / relative), Found) else None

    def save(self, agent: str, workspace: Path, names: list[str], had_notes: bool) -> None:
        """The first adoption of a name is the one that is kept."""
        if (folder := self.of(agent)).exists():
            return
        partial = folder.with_name(f".{agent}.partial")
        own_files.remove_folder(partial)
        partial.mkdir(parents=True)
        for name in names:
            if os.path.lexists(workspace / name):
                (partial / name).parent.mkdir(parents=True, exist_ok=True)
                Door().copy(workspace / name, partial / name)
        own_files.write(partial / _LOOKED_FOR, "\n".join(names).encode())
        if had_notes:
            own_files.write(partial / _HAD_NOTES, b"")
        own_files.rename(partial, folder)

    def speak_for(self, agent: str, name: str) -> bool:
        """Whether the adoption looked for this. An earlier release kept no list, and looked for less."""
        found = look(self.of(agent) / _LOOKED_FOR)
        return isinstance(found, Found) and name.encode() in found.data.splitlines()

    def was_detached(self, agent: str) -> bool:
        return any(self._root.glob(f"earlier/{glob.escape(agent)}-originals-*/{glob.escape(agent)}"))

    def hand_over(self, agent: str, to: str) -> None:
        for folder in list(self._root.glob(f"earlier/{glob.escape(agent)}-originals-*/{glob.escape(agent)}")):
            times = folder.parent.stat()  # they tell which came first
            own_files.rename(folder, (aside := self.new_folder(f"{to}-originals")) / to)
            os.utime(aside, ns=(times.st_atime_ns, times.st_mtime_ns))
        if self.of(agent).exists():
            self.retire(to)
            own_files.rename(self.of(agent), self.of(to))

    def retire(self, agent: str) -> None:
        """Keeps them, and makes room for those of a later adoption."""
        if self.of(agent).exists():
            own_files.rename(self.of(agent), self.new_folder(f"{agent}-originals") / agent)

    def new_folder(self, label: str) -> Path:
        (self._root / "earlier").mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=f"{label}-", dir=self._root / "earlier"))

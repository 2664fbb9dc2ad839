"""What connects a framework to OneMind: a plugin's files, and entries in the framework's own settings."""

import contextlib
import json
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

from onemind_daemon.disk import settings_files, writing
from onemind_daemon.disk.reading import Found, Link, Unreadable, look
from onemind_daemon.errors import Refusal
from onemind_daemon.merge.encoding import decode
from onemind_daemon.store.originals import Rescue

_PLUGINS = Path(__file__).parent.parent / "plugins"


@dataclass(frozen=True)
class Launcher:
    """How a framework starts this very installation, whatever its own environment and working folder."""

    home: Path
    python: str = field(default=sys.executable)

    def command(self, *words: str) -> list[str]:
        return [self.python, "-P", "-m", "onemind_daemon", "--home", str(self.home), *words]


@dataclass(frozen=True)
class Fitting(ABC):
    """Our part of one file. Both changes are idempotent, and raise ValueError for text that they cannot edit."""

    path: Path

    @abstractmethod
    def added_to(self, text: str) -> str: ...

    @abstractmethod
    def taken_from(self, text: str) -> str: ...

    def is_in_place(self) -> bool:
        with contextlib.suppress(OSError, ValueError):
            return self.added_to(text := decode(self.path.read_bytes())[0]) == text
        return False

    def install(self, rescue: Rescue) -> None:
        self._change(rescue, adding=True)

    def remove(self, rescue: Rescue) -> None:
        self._change(rescue, adding=False)

    def _change(self, rescue: Rescue, adding: bool) -> None:
        path, found = self.path, look(self.path)
        if isinstance(found, Link):  # people keep settings in a repository of dotfiles
            path, found = found.target, look(found.target)
        if isinstance(found, Unreadable | Link):
            raise Refusal(f"{self.path} cannot be read, so it was left as it is.", "Make it a readable file.")
        before, style = decode(found.data if found else b"")
        try:
            after = self.added_to(before) if adding else self.taken_from(before)
        except ValueError as error:
            raise Refusal(f"{self.path} cannot be edited ({error}), so it was left as it is.", "Correct it.") from None
        if after != before:
            stays = after or path != self.path  # a link must not be left dangling
            self._write(path, found, style.encode(after) if stays else None, rescue)

    def _write(self, path: Path, found: Found | None, data: bytes | None, rescue: Rescue) -> None:
        if found:
            rescue(path, found.data)
        if not settings_files.replace_if_unchanged(path, found, data):
            raise Refusal(f"{self.path} changed while it was being edited, so it was left as it is.", "Try again.")


@dataclass(frozen=True)
class OwnFile(Fitting):
    text: str

    def added_to(self, text: str) -> str:
        return self.text

    def taken_from(self, text: str) -> str:
        return ""

    def _write(self, path: Path, found: Found | None, data: bytes | None, rescue: Rescue) -> None:
        super()._write(path, found, data, rescue if found and found.data != self.text.encode() else lambda *_: None)
        if data is None:
            writing.remove_bytecode(path)
            writing.prune_empty_folders(path.parent, path.parent.parent, spare_top=False)


def plugin_files(framework: str, folder: Path, launcher: Launcher) -> list[Fitting]:
    """A copy and not a link, so that the framework still starts when OneMind was uninstalled."""
    sources = [file for file in sorted((_PLUGINS / framework).iterdir()) if file.is_file()]
    if any(source.suffix == ".py" for source in sources):
        sources.append(_PLUGINS / "client.py")
    settings = json.dumps({"command": launcher.command("hook")}, indent=2) + "\n"
    copies = [OwnFile(folder / source.name, source.read_text(encoding="utf-8")) for source in sources]
    return [OwnFile(folder / "onemind.json", settings), *copies]

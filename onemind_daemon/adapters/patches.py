"""What connects a framework to OneMind: a plugin's files, and entries in the framework's own settings."""

import contextlib
import json
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from onemind_daemon import __version__
from onemind_daemon.disk import own_files, system
from onemind_daemon.disk.door import Door, Keep, Overtaken
from onemind_daemon.disk.reading import Link, Unreadable, look
from onemind_daemon.errors import Refusal
from onemind_daemon.merge.diff.align import common_lines
from onemind_daemon.merge.records import digest_of
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.text.encoding import Style, decode, require_text

_PLUGINS = Path(__file__).parent.parent / "plugins"
_LINE_END = re.compile(r"(?<!\r)\r*\n")


@dataclass(frozen=True)
class Launcher:
    """How a framework starts this very installation, whatever its own environment and working folder."""

    home: Path
    python: str = field(default=sys.executable)

    def command(self, *words: str) -> list[str]:
        return [self.python, "-P", "-m", "onemind_daemon", "--home", str(self.home), *words]


@dataclass(frozen=True)
class ConfigPatch(ABC):
    """Our part of one file. Both changes are idempotent, and raise ValueError for text that they cannot edit."""

    path: Path
    theirs: tuple[str, ...] = field(default=(), kw_only=True, compare=False)
    """What `theirs_in` found before it was first installed."""

    @abstractmethod
    def added_to(self, text: str) -> str: ...

    @abstractmethod
    def taken_from(self, text: str) -> str: ...

    def theirs_in(self, text: str) -> list[str] | None:
        """What the user has there already, and removal would take for ours. None if there can be no such thing."""
        return None

    def is_in_place(self) -> bool:
        with contextlib.suppress(OSError, ValueError):
            return self.added_to(text := decode(self.path.read_bytes())[0]) == text
        return False

    def has_traces(self) -> bool:
        """Whether `remove` would change the file."""
        with contextlib.suppress(OSError, ValueError):
            return self.taken_from(text := decode(self.path.read_bytes())[0]) != text
        return False

    def was_left_in(self) -> bool:
        """Whether an upgrade is to bring it up to date. What the user has taken out stays out."""
        return self.has_traces()

    def install(self, door: Door, rescue: Rescue) -> None:
        self._change(self.added_to, door, self._keep(rescue), may_delete=False)

    def remove(self, door: Door, rescue: Rescue, may_delete: bool = True) -> None:
        """`may_delete` lets the file go if nothing else is in it."""
        self._change(self.taken_from, door, self._keep(rescue), may_delete)

    def _keep(self, rescue: Rescue) -> Keep:
        return rescue.keep

    def _change(self, edit: Callable[[str], str], door: Door, keep: Keep, may_delete: bool) -> None:
        path = self.path
        if target := system.link_target(path):  # people keep settings in a repository of dotfiles
            path, may_delete = target, False
        door.recover(path, keep)
        if isinstance(found := look(path), Unreadable | Link):
            raise Refusal(f"{self.path} cannot be read, so it was left as it is.", "Make it a readable file.")
        original = found.data if found else b""
        try:
            after = edit(before := require_text(original))
        except ValueError as error:
            raise Refusal(f"{self.path} cannot be edited ({error}), so it was left as it is.", "Correct it.") from None
        if after == before:
            return
        may_delete &= not (found and found.status.st_nlink > 1)
        try:
            door.edit(path, found, None if may_delete and not after else _spelt_like(original, after), keep)
        except Overtaken:
            cause = f"{self.path} changed while it was being edited, so it was left as it is."
            raise Refusal(cause, "Close any program that is writing to it, and try again.") from None


def _spelt_like(original: bytes, text: str) -> bytes:
    """In the original's encoding. Each line that stays keeps its own line end."""
    before, style = decode(original)
    old_ends = _LINE_END.findall(original.decode(style.codec, "replace"))
    if set(old_ends) <= {style.newline}:
        return style.encode(text)
    *lines, unended = text.split("\n")
    ends = {new: old_ends[old] for new, old in common_lines(before.split("\n")[: len(old_ends)], lines).items()}
    ended = (line + ends.get(number, style.newline) for number, line in enumerate(lines))
    return Style(style.mark).encode("".join(ended) + unended)


@dataclass(frozen=True)
class OwnFile(ConfigPatch):
    text: str

    def added_to(self, text: str) -> str:
        return self.text

    def taken_from(self, text: str) -> str:
        return ""

    def was_left_in(self) -> bool:
        return self.path.parent.is_dir()

    def remove(self, door: Door, rescue: Rescue, may_delete: bool = True) -> None:
        super().remove(door, rescue, may_delete)
        if not self.path.exists():
            own_files.remove_bytecode(self.path)
            door.prune(self.path.parent, self.path.parent.parent)

    def _keep(self, rescue: Rescue) -> Keep:
        return lambda path, data: (rescue.keep_recent if data == self.text.encode() else rescue.keep)(path, data)


@cache
def edition() -> str:
    """Differs after an upgrade, also after one from git that keeps the version and changes a plugin or a hook."""
    files = (*_PLUGINS.rglob("*.*"), *Path(__file__).with_name("terminal").glob("*.py"))
    sources = sorted(file for file in files if file.suffix != ".pyc")
    return f"{__version__} {digest_of(b''.join(map(Path.read_bytes, sources)))}"


def plugin_files(framework: str, folder: Path, launcher: Launcher) -> list[ConfigPatch]:
    """A copy and not a link, so that the framework still starts when OneMind was uninstalled."""
    sources = [file for file in sorted((_PLUGINS / framework).iterdir()) if file.is_file()]
    if any(source.suffix == ".py" for source in sources):
        sources[:0] = [_PLUGINS / "client.py", _PLUGINS / f"{framework}_speech.py"]  # before what imports them
    settings = json.dumps({"command": launcher.command("hook")}, indent=2) + "\n"
    copies = [OwnFile(folder / source.name, source.read_text(encoding="utf-8")) for source in sources]
    return [OwnFile(folder / "onemind.json", settings), *copies]

"""The two local files that people may edit: machine_identity.json and agents.json."""

import contextlib
import os
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from onemind_daemon.disk import own_files
from onemind_daemon.disk.door import Door
from onemind_daemon.disk.reading import reason_of
from onemind_daemon.errors import Problem, Refusal
from onemind_daemon.store import layout
from onemind_daemon.store.home import Home, absolute, overlap
from onemind_daemon.store.rescue import Rescue
from onemind_daemon.text.encoding import decode, require_text
from onemind_daemon.text.json_edits import updated
from onemind_daemon.text.lenient_json import Unparsable, line_of, parse_object

Shape = TypeVar("Shape", bound=Struct)
Version1 = Annotated[int, Meta(le=1)]
_LONGEST_NAME = 255


class Attach(StrEnum):
    AUTO = "auto"
    MIRROR = "mirror"
    HARDLINK = "hardlink"
    SYMLINK = "symlink"


class Identity(Struct, frozen=True, dict=True):
    machine: str
    placeholders: dict[str, str]
    version: Version1 = 1
    on_conflict: str | tuple[str, ...] | UnsetType = UNSET
    notifications: bool | UnsetType = UNSET
    search_model: str | UnsetType = UNSET

    def __post_init__(self) -> None:
        if not self.placeholders.get("CLOUD", "").strip():
            raise ValueError('"placeholders" must give "CLOUD", the folder of the store')
        _require_path('"CLOUD"', self.placeholders["CLOUD"])
        if any("\n" in value or "\0" in value for value in self.placeholders.values()):
            raise ValueError("a placeholder must be one line of text")

    @cached_property
    def store(self) -> Path:
        return absolute(self.placeholders["CLOUD"])


class Agent(Struct, frozen=True, dict=True):
    name: str
    workspace: str
    framework: str = "generic"
    attach: Attach = Attach.AUTO
    fallback: str = ""
    """Why its links are mirrors instead, if they are."""
    headless: bool = False
    """The user has said that its runs without a terminal are their own: they may use the tools, and hear all."""

    def __post_init__(self) -> None:
        if not layout.is_name(self.name):
            raise ValueError(f"{self.name!r} cannot be the name of an agent")
        if self.attach is Attach.AUTO:
            msgspec.structs.force_setattr(self, "fallback", "")  # format 1 linked its skills, and may have noted one

    @cached_property
    def folder(self) -> Path:
        return absolute(self.workspace)


class Agents(Struct, frozen=True):
    agents: tuple[Agent, ...] = ()
    skipped: dict[str, str] = {}
    """The agents that are to stay out, each with its workspace."""
    version: Version1 = 1

    def __post_init__(self) -> None:
        for name, workspace in (*((agent.name, agent.workspace) for agent in self.agents), *self.skipped.items()):
            _require_path(f"the workspace of {name}", workspace)


def _require_path(what: str, path: str) -> None:
    """Any other would mean one folder to the daemon and another to a command, or none at all."""
    if not Path(os.path.expanduser(path)).is_absolute():
        raise ValueError(f"{what} must be a full path, or begin with ~")
    if "\0" in path or max(len(os.fsencode(name)) for name in Path(path).parts) > _LONGEST_NAME:
        raise ValueError(f"{what} cannot be a path: it has a null character, or a name in it is too long")


def parse(data: bytes, shape: type[Shape]) -> Shape:
    """Raises Unparsable, with the line."""
    text = require_text(data)
    return convert(parse_object(text), text, shape)


def convert(content: dict[str, Any], text: str, shape: type[Shape]) -> Shape:
    """`content` is what `text` says."""
    try:
        return msgspec.convert(content, shape, strict=False)
    except msgspec.ValidationError as error:
        from onemind_daemon.text.shapes import fault_in

        fault = fault_in(content, shape, error)
        raise Unparsable(fault.reason, line_of(text, *fault.keys)) from None


class SettingsFile(Generic[Shape]):
    """While the file is broken, the last good one stays in force."""

    def __init__(self, path: Path, shape: type[Shape]) -> None:
        self.path = path
        self.problem: Problem | None = None
        self._shape = shape
        self._last_good = path.with_name(f".{path.stem}.last-good.json")

    def load(self) -> Shape | None:
        """None if the file was never written."""
        self.problem = None
        try:
            return self._parse(self.path.read_bytes())
        except OSError as error:
            if isinstance(error, FileNotFoundError) and not self._last_good.exists():
                return None
            return self._fall_back(f"{self.path.name} cannot be read: {reason_of(error)}.")
        except Unparsable as error:
            return self._fall_back(f"{self.path.name}, {error}.")

    def remember(self) -> None:
        with contextlib.suppress(OSError, Unparsable):
            data = self.path.read_bytes()
            if not self._last_good.exists() or self._last_good.read_bytes() != data:
                self._parse(data)
                own_files.write(self._last_good, data, 0o600)

    def _parse(self, data: bytes) -> Shape:
        if isinstance(value := parse(data, self._shape), Identity) and overlap(value.store, self.path.parent):
            reason = f"the store overlaps OneMind's own folder, {self.path.parent}"
            raise Unparsable(reason, line_of(decode(data)[0], "CLOUD"))
        return value

    def _fall_back(self, message: str) -> Shape:
        try:
            value = self._parse(self._last_good.read_bytes())
        except (OSError, Unparsable):
            raise Refusal(message, f"Correct {self.path}.") from None
        remedy = f"Correct it, or copy {self._last_good.name} over it. Until then the last good version is in force."
        self.problem = Problem(str(self.path), message, remedy)
        return value

    def save(self, value: Shape) -> None:
        """Comments stay in place, and so do keys that a person, or a later version, added."""
        self.load()
        if self.problem and self.path.exists():
            raise Refusal(self.problem.message, f"Correct {self.path}, then try again. Nothing was changed.")
        text, style = decode(self.path.read_bytes() if self.path.exists() else b"")
        content = _with_unknown_keys(
            msgspec.json.decode(msgspec.json.encode(value)), parse_object(text) if text else {}
        )
        Door().put(self.path, style.encode(updated(text, content)), Rescue(Home(self.path.parent)).keep_recent, 0o600)
        self.remember()


def _with_unknown_keys(content: dict[str, Any], present: dict[str, Any]) -> dict[str, Any]:
    if "agents" in content:
        entries = {entry["name"]: entry for entry in present.get("agents", ())}
        content["agents"] = [entries.get(entry["name"], {}) | entry for entry in content["agents"]]
    return present | content

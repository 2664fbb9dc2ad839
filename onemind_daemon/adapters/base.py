"""What an adapter provides. The defaults describe a `generic` workspace: any folder."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from onemind_daemon.store.settings import Attach


@dataclass(frozen=True)
class Discovered:
    name: str
    workspace: Path
    framework: str


class Stock(Enum):
    """Text that came with the framework, and that nobody has edited."""

    TEMPLATE = auto()
    SPECIALIST = auto()
    """The persona of a built-in agent with a job of its own."""


@dataclass(frozen=True)
class LastGiven:
    """The shared text that a mirror was last in step with, and its view's `key` at that time."""

    shared: bytes | None
    key: str = ""


class ViewObstacle(Exception):
    """The mirror cannot be brought up to date without harm. Takes the cause and the remedy."""


class View:
    """A mirror's translation between shared and local text. An unedited view gives back the shared text."""

    key = ""
    """When it changes, the local text is made anew."""
    is_private = False
    """Nothing that is done to the local file is shared."""

    def to_shared(self, local: bytes, last: LastGiven) -> bytes | None:
        """None if nothing in `local` is to be shared."""
        return local

    def to_local(self, shared: bytes, local: bytes | None, last: LastGiven) -> bytes:
        return shared

    def withholds(self, local: bytes, last: LastGiven) -> bool:
        """Whether someone wrote text in `local` that exists nowhere else."""
        return False


class Switches(Protocol):
    """A framework's own record of which skills are on, held under its lock."""

    enabled: dict[str, bool]
    was_reset: bool
    """The framework has rebuilt the record from nothing, so what it says is nobody's choice."""

    def carry_over(self, old: str, new: str) -> None:
        """Gives a renamed skill the settings that it had."""

    def save(self, enabled: dict[str, bool]) -> None: ...


Rescue = Callable[[Path, bytes], object]


class Adapter:
    framework = "generic"
    links_skill_folders = True
    switches_file: str | None = None
    """Without one, a skill is on by being in the workspace."""

    def discover(self) -> list[Discovered]:
        return []

    def view(self, relative: str) -> View | None:
        return None

    def stock(self, relative: str, data: bytes) -> Stock | None:
        return None

    def is_private(self, relative: str) -> bool:
        """Whether this path in a workspace is the framework's own, which no share may write."""
        return False

    def private_folders(self) -> list[Path]:
        return []

    def objection(self, attach: Attach) -> str | None:
        """What goes wrong in the framework with this kind of link."""
        return None

    def switches(self, workspace: Path, rescue: Rescue) -> AbstractContextManager[Switches]:
        """Raises BlockingIOError while the framework is changing them."""
        raise NotImplementedError

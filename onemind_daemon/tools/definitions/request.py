"""What every tool has."""

from enum import Enum, auto
from typing import ClassVar

import msgspec
from msgspec import Struct

from onemind_daemon.store.access import require_writer
from onemind_daemon.tools.caller import Caller
from onemind_daemon.tools.holding import Save, hold
from onemind_daemon.tools.scope import Scope


class Effect(Enum):
    """The most that a tool may do. Programs go by it when they decide whether to ask the user."""

    READS = auto()
    ADDS = auto()
    REPLACES = auto()


class Request(Struct, forbid_unknown_fields=True):
    name: ClassVar[str]
    effect: ClassVar[Effect] = Effect.REPLACES

    def answer(self, caller: Caller) -> object:
        raise NotImplementedError

    def answer_within(self, caller: Caller, scope: Scope) -> object:
        """Where others may be listening. A tool that does not say what it may do there does nothing."""
        raise scope.refusal()

    def placed(self, caller: Caller) -> "Request":
        """One that speaks of the project at hand becomes one that names it, and so can wait for a yes."""
        return self

    def saves_team_context(self) -> bool:
        """Such a save needs no yes in a team-only agent's own chat."""
        return False

    def as_addition(self, caller: Caller, text: str) -> tuple[str, "Request"] | None:
        """For a tool that saves its `text`: the file, and the request that would add this text to it."""
        return None

    def shown(self, lines: list[str]) -> list[str]:
        """What the user is shown of it while it waits, given the lines of its text."""
        return lines

    def wait(self, caller: Caller, scope: Scope, path: str, lines: list[str]) -> object:
        require_writer(scope.manifest, caller.agent, path)
        return hold(caller, Save(path, lines, self.name, msgspec.structs.asdict(self)))

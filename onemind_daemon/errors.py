"""What OneMind tells a person when something is wrong, and the log that hears all that it does."""

from dataclasses import dataclass
from typing import Protocol

HOW_TO_START = "Start it with `onemind up`."
"""The one remedy for a stopped daemon. `up` knows whether there is a service, or can be one."""
_CONFLICTS = {
    "delete": "one save changed it, and another deleted it",
    "owner": "an agent that is not its owner has changed or claimed it",
    "reset": "a save looks like an accident, and is held",
}


class Refusal(Exception):
    """A request that was not carried out, with its cause and its remedy."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy


class UnknownId(Refusal):
    """It names nothing of the kind that was wanted, but may name something else."""

    def __init__(self, id: str, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.id = id


@dataclass(frozen=True)
class Problem:
    """Something that needs a person, and that OneMind works around meanwhile."""

    path: str
    message: str
    remedy: str

    @classmethod
    def of_conflict(cls, path: str, kind: str) -> "Problem":
        return cls(
            path, f"There is an open conflict: {_CONFLICTS.get(kind, 'two saves disagree')}.", "Run `onemind resolve`."
        )


@dataclass(frozen=True)
class Standstill(Problem):
    """A problem because of which edits do not travel. The daemon announces it, and its end."""

    kind: str
    """It stays the same while the wording changes. One like `store/unwritable` cannot be seen while `store` lasts."""


class NewerFormat(Refusal):
    def __init__(self, what: str, version: int) -> None:
        cause = f"{what} has format {version}, which is newer than this OneMind reads."
        super().__init__(cause, "Upgrade OneMind on this machine. Nothing was written.")


class Log(Protocol):
    def __call__(self, event: str, **details: object) -> object: ...


def silent(event: str, **details: object) -> None:
    pass

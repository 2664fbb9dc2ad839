"""What OneMind tells a person when something is wrong."""

from dataclasses import dataclass


class Refusal(Exception):
    """A request that was not carried out, with its cause and its remedy."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy


@dataclass(frozen=True)
class Problem:
    """Something that needs a person, and that OneMind works around meanwhile."""

    path: str
    message: str
    remedy: str

    @classmethod
    def of_conflict(cls, path: str, kind: str) -> "Problem":
        return cls(path, f"There is an open conflict of kind {kind}.", "Run `onemind resolve`.")

"""What deserves a person's look and is no conflict, and how it can be answered."""

from enum import StrEnum

from msgspec import Struct

from onemind_daemon.store.grants import Grant

DOUBT = "doubt"
LAPSE_DAYS = 30
GRANTS = ":grants"
CODE = ":code"


def new_skills_of(agent: str) -> str:
    return f":new skills of {agent}"


class ItemKind(StrEnum):
    DOUBT = DOUBT
    SECRET = "secret"
    """A token or a key: it stays with its writer, or is in the store already."""
    SKILL = "skill"
    """What a skills-only or team-only agent has written into a skill."""
    CHAT = "chat"
    """A save from a chat that is not known to be the user's."""
    GRANT = "grant"
    """The manifest came to share more, and no person was seen to ask for that."""
    CODE = "code"
    """What a skill would run unasked in a coding agent of this machine."""
    DUPLICATE = "duplicate"
    CONTRADICTION = "contradiction"


class Fate(StrEnum):
    """What became of a line in a doubt. `OpenDoubt` explains each."""

    KEPT = "kept"
    DROPPED = "dropped"
    IGNORED = "ignored"
    APPLIED = "applied"


class ReviewLine(Struct, frozen=True):
    text: str
    agent: str
    machine: str
    time: float
    fate: str = ""
    path: str = ""
    line: int = 0
    """Where a repeated or rival fact stands. Lines count from 1."""


class ReviewItem(Struct, frozen=True):
    id: str
    kind: str
    path: str
    agent: str
    machine: str
    time: float
    """These three are those of the save that gave rise to it or, among facts, of the newest."""
    lines: list[ReviewLine]
    lapses: float | None = None
    """The time from which it is no longer listed."""
    chat: str = ""
    is_held: bool = False
    """It takes effect only if it is accepted."""
    grant: Grant | None = None
    accepts: tuple[str, ...] = ()
    """For a whole new skill, the ids of its files. For code, those of its commands and scripts."""

    @property
    def skill(self) -> str:
        """Of an item about a whole skill."""
        return self.path.rpartition("/")[2]

    @property
    def subject(self) -> str:
        """Under which it is kept, if it is no doubt."""
        if self.kind == ItemKind.CODE:
            return CODE
        return GRANTS if self.grant else new_skills_of(self.agent) if self.accepts else self.path

    @property
    def is_about_facts(self) -> bool:
        return self.kind in (ItemKind.DUPLICATE, ItemKind.CONTRADICTION)

    def lines_that_were(self, *fates: Fate) -> list[ReviewLine]:
        return [line for line in self.lines if line.fate in fates]


class Answer(StrEnum):
    LEAVE = "leave"
    """The shared file stays as it is. Every kind of item takes this one."""
    ACCEPT = "accept"
    AS_WRITTEN = "as-written"
    BRING_BACK = "bring-back"


def keeping(number: int) -> str:
    """The answer that keeps this one of an item's facts, and takes the others out."""
    return f"keep-{number}"


def answers_to(item: ReviewItem) -> list[str]:
    """Those that make a difference to it."""
    if item.is_about_facts:
        return [Answer.LEAVE, *map(keeping, range(1, len(item.lines) + 1))]
    would_change = {
        Answer.ACCEPT: item.is_held,
        Answer.AS_WRITTEN: item.lines_that_were(Fate.KEPT, Fate.IGNORED),
        Answer.BRING_BACK: item.lines_that_were(Fate.DROPPED),
    }
    return [Answer.LEAVE, *(answer for answer, lines in would_change.items() if lines)]

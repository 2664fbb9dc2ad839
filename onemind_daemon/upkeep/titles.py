"""What a line's titles say of it: whom it is about, and whether it is still meant to hold."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from onemind_daemon.upkeep.vocabulary import MONTH, NEUTRAL, PAST, TOPIC, WEEKDAY, WEEKDAY_ZH
from onemind_daemon.upkeep.wording import stems_of

_ALONE = r"(?<![a-z]){}(?![a-z])|(?![a-z]){}"
"""An English word must stand whole. A Chinese one has no spaces around it."""
_NEUTRAL, _TOPIC, _PAST = (re.compile(_ALONE.format(each, each)) for each in (NEUTRAL, TOPIC, PAST))
DATE = (
    r"(?:(?:19|20)\d\d(?:[-/._ ]?[01]\d(?:[-/._ ]?[0-3]\d)?(?!\d)|[-/.]\d\b|[- ]?[WwQq]\d|年)"
    rf"|\d\d?[/.]\d\d?[/.]\d{{2,4}}|\d\d?月\d|\b(?i:{MONTH})[-. ]+\d|\d(?:st|nd|rd|th)?[- ](?i:{MONTH})\b)"
)
_OF_ONE_TIME = re.compile(
    rf"{DATE}|\b(?i:week) \d|第.{{1,3}}周"
    rf"|^(?:{WEEKDAY}|{WEEKDAY_ZH}|(?i:{MONTH}|today|yesterday)|今天|昨天|(?:19|20)\d\d)$"
)

Stems = frozenset[str]
Topics = frozenset[Stems]


class Reach(Enum):
    """How far from a line its rivals may stand. That depends on how much of its subject the line itself names."""

    SECTION = auto()
    """`Status: open` is about whatever its titles name."""
    TOPIC = auto()
    """`Lives in Lisbon` is about the user, under `Home` as under `Facts`. Under `Tom` it is not."""
    ANYWHERE = auto()
    """`Ana's birthday is 3 May`."""


@dataclass(frozen=True)
class Title:
    stems: Stems
    """Those of its words that tell it from others."""
    subject: Stems
    """Those of them that name more than a topic."""
    is_past: bool = False

    def again(self, number: int) -> "Title":
        """Two sections that are both called `Bug` are about two bugs."""
        mark = {f"#{number}"} if number and self.subject else set()
        return Title(self.stems | mark, self.subject | mark, self.is_past)

    def as_topic(self) -> "Title":
        return Title(self.stems, frozenset(), self.is_past)


@lru_cache(maxsize=4096)
def title(text: str) -> Title:
    if text.startswith("Noted by "):
        return Title(frozenset(), frozenset())
    telling = _NEUTRAL.sub(" ", lower := re.sub(r"[\W_]+", " ", text.casefold().replace("'s ", " ")))
    is_past = bool(_OF_ONE_TIME.search(text) or _PAST.search(lower))
    return Title(frozenset(stems_of(telling)), frozenset(stems_of(_TOPIC.sub(" ", telling))), is_past)


def setting(titles: tuple[Title, ...], said: Stems, reach: Reach) -> tuple[Stems, Topics]:
    """The words of a line's titles that a rival's must have too, and the titles that a rival may lack.

    A title that the line itself repeats adds nothing.
    """
    telling = [each for each in titles if not each.stems <= said]
    if reach is Reach.SECTION:
        return Stems().union(*(each.stems for each in telling)), Topics()
    subject = Stems().union(*(each.subject for each in telling if reach is Reach.TOPIC))
    return subject, Topics(filter(None, (each.stems - subject for each in telling)))

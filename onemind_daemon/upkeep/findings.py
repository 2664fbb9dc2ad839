"""Which facts repeat or rival one another. Each is filed under its wording and its frames, so no two are compared."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import TypeVar

from onemind_daemon.store.review_items import ItemKind
from onemind_daemon.upkeep.claims import Claim, claims_of, reach_of
from onemind_daemon.upkeep.facts import Fact
from onemind_daemon.upkeep.titles import Reach, Topics, setting
from onemind_daemon.upkeep.values import differ
from onemind_daemon.upkeep.wording import stems_of

_MOST_VALUES = 4
"""More lines that differ only in one value are a list, whatever they say."""
_WORDS_THAT_STAND_ALONE = 6

Filed = TypeVar("Filed")


@dataclass(frozen=True)
class Finding:
    kind: ItemKind
    facts: list[Fact]
    may_be_a_list: bool = False
    """Its lines stand side by side. If one agent wrote them all, it meant them all."""


def findings_among(facts: Iterable[Fact]) -> list[Finding]:
    """Contradictions come first. A fact may be in several findings."""
    by_wording: dict[Hashable, list[tuple[Topics, Fact]]] = defaultdict(list)
    by_frame: dict[Hashable, list[tuple[Topics, tuple[Fact, Claim]]]] = defaultdict(list)
    for fact in (fact for fact in facts if fact.wording):
        reach = reach_of(fact)
        is_long = reach is Reach.TOPIC and len(fact.wording) >= _WORDS_THAT_STAND_ALONE * (2 - fact.text.isascii())
        subject, topics = setting(fact.titles, frozenset(stems_of(fact.text)), Reach.ANYWHERE if is_long else reach)
        by_wording[fact.wording, subject].append((topics, fact))
        for claim in claims_of(fact):
            subject, topics = setting(fact.titles, claim.key.union(claim.frame), reach)
            by_frame[claim.frame, claim.key | subject].append((topics, (fact, claim)))
    rivals = (_contradiction(group) for filed in by_frame.values() for group in _about_one_thing(filed))
    repeats = (group for filed in by_wording.values() for group in _about_one_thing(filed))
    return [*filter(None, rivals), *(Finding(ItemKind.DUPLICATE, group) for group in repeats)]


def _about_one_thing(filed: list[tuple[Topics, Filed]]) -> list[list[Filed]]:
    """Groups of two or more. A line under no topic goes with those under `Work`, unless others are under `Home`."""
    if len(filed) < 2:
        return []
    by_topics = defaultdict(list)
    for topics, each in filed:
        by_topics[topics].append(each)
    if all(fewer < more for fewer, more in pairwise(sorted(by_topics, key=len))):
        return [[each for _, each in filed]]
    return [group for group in by_topics.values() if len(group) > 1]


def _contradiction(claims: list[tuple[Fact, Claim]]) -> Finding | None:
    facts, is_sure = list(dict.fromkeys(fact for fact, _ in claims)), any(claim.is_sure for _, claim in claims)
    values = {stems_of(claim.value): claim.value for _, claim in claims}.values()
    if len(facts) < 2 or len(values) > (_MOST_VALUES if is_sure else 2):
        return None
    if not any(differ(*pair) for pair in combinations(values, 2)):
        return None
    may_be_a_list = (len(values) > 2 or not is_sure) and all(map(_is_right_above, pairwise(facts)))
    return Finding(ItemKind.CONTRADICTION, facts, may_be_a_list)


def _is_right_above(pair: tuple[Fact, Fact]) -> bool:
    return pair[0].path == pair[1].path and pair[0].index + 1 == pair[1].index

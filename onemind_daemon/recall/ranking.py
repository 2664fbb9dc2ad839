"""Choosing and ordering the passages for a question.

FTS5 finds those that have its words. They and their neighbours are then scored by BM25, in which a word of the
heading or of a neighbour counts as part of one's own.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, Protocol

from onemind_daemon.recall.index import Index
from onemind_daemon.recall.question import Question
from onemind_daemon.recall.sight import Sight
from onemind_daemon.recall.terms import is_character, length_in_words
from onemind_daemon.search.ranking import MOST_TERMS, Scores, Vocabulary, affordable, any_of

_LEADS, _BUDGET = 40, 2000
"""How many passages that have the words are looked at, and among how many matches."""
_AT_EACH_END = 2 * MOST_TERMS
_SATURATION, _LENGTH = 1.0, 0.4
_NEIGHBOURS = {1: 0.3, 2: 0.2, -1: 0.25, -2: 0.1}
"""What a word is worth to the passage that stands so many places further on."""
_ANSWER, _HEADING, _SAME_SECTION = 0.8, 1.0, 0.2
"""What it is worth to the passage after a question, to those under its heading, and to all in its section."""
_LONE_CHARACTER = 0.4
_MEANING, _NEARBY_MEANING = 0.5, {0: 1.0, -1: 0.5, 1: 0.3}
_LABELLED, _IN_PERIOD = 1.6, 2.5
"""Factors for a line that begins with a word of the question and a colon, and for one from the time that it names."""
_BRIEF_PERIOD_S, _FROM_THEN = 8 * 86_400, 0.6
"""A day or a week is a clue by itself. It counts as so much of a word that all passages from then have."""
_SHORT_FACT, _RIVALS_AMONG = 12, 12
_LABEL = re.compile(r"[^:：\n]{1,40}[:：]")


class Found(NamedTuple):
    id: int
    source: str
    place: int
    line: int
    heading: str
    text: str
    agent: str
    machine: str
    time: float
    is_persona: bool
    terms: str
    context: str
    score: float = 0
    is_then: bool = False
    """It is from the time that the question names."""
    older_rival: "Found | None" = None
    """The one that it was put before, since it may correct that one."""


class Nearness(Protocol):
    """How close each passage is to the question in meaning."""

    def nearest(self) -> Iterable[int]: ...

    def of(self, id: int) -> float: ...


@dataclass
class Ranking:
    index: Index
    sight: Sight
    question: Question
    nearness: Nearness | None = None

    def __post_init__(self) -> None:
        self._sql, (passages, terms) = self.index.sql, self.index.size
        self._mean_length = terms / max(passages, 1) or 1
        sought = self.question.terms  # what is asked stands before or after what was pasted
        self._counts = Vocabulary(self._sql, "words").counts(
            sought[:_AT_EACH_END] + sought[_AT_EACH_END:][-_AT_EACH_END:]
        )
        self._period = self._latest_period()
        self._rows: dict[tuple[str, int], Found] = {}
        self._passages = passages

    def weight(self, term: str) -> float:
        """Rare words say most."""
        return self._rarity(self._counts.get(term, 1)) * (_LONE_CHARACTER if is_character(term) else 1)

    def is_rare(self, term: str) -> bool:
        return self._counts.get(term, math.inf) <= max(10, self._passages // 100)

    def allow_for_typos(self) -> None:
        vocabulary = Vocabulary(self._sql, "words")
        for term in [term for term in self.question.terms if term not in self._counts and term.isalpha()][:4]:
            self._counts |= vocabulary.counts(vocabulary.meant_by(term, may_be_misspelt=not self._counts))

    def best(self, limit: int) -> list[Found]:
        self._load(self._leads(max(limit, _LEADS)))
        scores = _scaled(self._with_time(self._by_words(), max(limit, _LEADS)))
        if self.nearness:
            scores = self._with_meaning(scores, self.nearness)
        rows = {row.id: row for row in self._rows.values() if row.id in scores}
        for row in rows.values():
            scores[row.id] *= (_LABELLED if self._is_labelled(row) else 1) * (_IN_PERIOD if row.is_then else 1)
        ranked = sorted(rows.values(), key=lambda row: (-round(scores[row.id], 9), -row.time, row.place))
        ranked = [row._replace(score=scores[row.id]) for row in _repeats_last(ranked)[: max(limit, _RIVALS_AMONG)]]
        return (self._newer_rivals_first(ranked[:_RIVALS_AMONG]) + ranked[_RIVALS_AMONG:])[:limit]

    def _rarity(self, count: int) -> float:
        return math.log(1 + (self._passages - count + 0.5) / (count + 0.5))

    def _latest_period(self) -> tuple[float, float] | None:
        """Of those that the question may mean, the latest in which anything was noted."""
        noted = "SELECT 1 FROM passages WHERE time >= ? AND time < ? LIMIT 1"
        bounds = (self.question.within(*period.bounds) for period in self.question.periods)
        return next((each for each in bounds if self._sql.execute(noted, each).fetchone()), None)

    def _leads(self, count: int) -> set[tuple[str, int]]:
        """The commonest words are left out, unless the others find too little."""
        leads, whole = set(), self.question.within(-math.inf, math.inf)
        for bounds in filter(None, (whole, self._period)):
            found = self._matches(rare := affordable(self._counts, _BUDGET), bounds, count)
            if len(found) < count // 2 and len(rare) < len(self._counts):
                found = self._matches(list(self._counts), bounds, count)
            leads.update(found)
        if self.nearness:
            near = "SELECT source, place, is_persona FROM passages WHERE id = ? AND time >= ? AND time < ?"
            rows = (row for id in self.nearness.nearest() for row in self._sql.execute(near, (id, *whole)))
            leads.update(self._visible(rows, count))
        return leads

    def _matches(self, terms: list[str], bounds: tuple[float, float], count: int) -> list[tuple[str, int]]:
        """Among equals the newest, for one line may stand in the notes of a thousand days."""
        statement = """SELECT source, place, is_persona FROM words(?) CROSS JOIN passages ON id = words.rowid
                       WHERE time >= ? AND time < ? ORDER BY bm25(words), time DESC"""
        return self._visible(self._sql.execute(statement, (any_of(terms), *bounds)), count) if terms else []

    def _visible(self, rows: Iterable[tuple[str, int, bool]], count: int) -> list[tuple[str, int]]:
        shown = ((source, place) for source, place, is_persona in rows if self.sight.shows(source, is_persona))
        return list(islice(shown, count))

    def _load(self, leads: set[tuple[str, int]]) -> None:
        statement = "SELECT * FROM passages WHERE source = ? AND place BETWEEN ? AND ? AND time >= ? AND time < ?"
        whole = self.question.within(-math.inf, math.inf)
        for source, place in leads:
            for row in map(self._found, self._sql.execute(statement, (source, place - 2, place + 2, *whole))):
                if not row.is_persona or self.sight.shows(source, True):
                    self._rows[source, row.place] = row

    def _found(self, fields: tuple[Any, ...]) -> Found:
        row = Found(*fields)
        return row._replace(is_then=True) if self._period and self._period[0] <= row.time < self._period[1] else row

    def _neighbour(self, row: Found, step: int) -> Found | None:
        other = self._rows.get((row.source, row.place + step))
        return other if other and other.heading == row.heading else None

    def _by_words(self) -> Scores:
        weights = {term: self.weight(term) for term in self._counts}
        shares: dict[Found, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        in_section: dict[tuple[str, str], set[str]] = defaultdict(set)
        for row in self._rows.values():
            for term in weights.keys() & row.context.split():
                shares[row][term] += _HEADING
            if not (matching := weights.keys() & (terms := row.terms.split())):
                continue
            in_section[row.source, row.heading] |= matching
            worth = _NEIGHBOURS | ({1: _ANSWER} if "?" in row.text[-100:] or "？" in row.text[-30:] else {})
            near = [(other, share) for step, share in worth.items() if (other := self._neighbour(row, step))]
            for term in matching:
                times = terms.count(term) / (1 - _LENGTH + _LENGTH * len(terms) / self._mean_length)
                shares[row][term] += times
                for other, share in () if term == terms[0] and _LABEL.match(row.text) else near:  # that is its own
                    shares[other][term] += share * times
        of_section = {key: _SAME_SECTION * sum(weights[term] for term in terms) for key, terms in in_section.items()}
        return {
            row.id: of_section.get((row.source, row.heading), 0)
            + sum(weights[term] * times * (_SATURATION + 1) / (times + _SATURATION) for term, times in found.items())
            for row, found in shares.items()
        }

    def _with_time(self, scores: Scores, count: int) -> Scores:
        """Passages from then need none of the words: "What did I do yesterday?" has no other clue."""
        if not self._period:
            return scores
        is_a_clue = self._period[1] - self._period[0] < _BRIEF_PERIOD_S or not self.question.terms
        statement = "SELECT * FROM passages WHERE time >= ? AND time < ? ORDER BY time DESC, id"
        rows = map(self._found, self._sql.execute(statement, self._period))
        for row in islice((row for row in rows if self.sight.shows(row.source, row.is_persona)), count):
            self._rows[row.source, row.place] = row
        (noted,) = self._sql.execute(
            "SELECT count(*) FROM passages WHERE time >= ? AND time < ?", self._period
        ).fetchone()
        worth, then = _FROM_THEN * self._rarity(noted), [row.id for row in self._rows.values() if row.is_then]
        return scores | {id: scores.get(id, 0) + worth if is_a_clue or id in scores else 0 for id in then}

    def _with_meaning(self, by_words: Scores, nearness: Nearness) -> Scores:
        near: Scores = defaultdict(float)
        for row in self._rows.values():
            for step, share in _NEARBY_MEANING.items():
                if (other := self._neighbour(row, step)) and (closeness := nearness.of(other.id)):
                    near[row.id] += share * closeness
        near = _scaled(near)
        return {id: by_words.get(id, 0) + _MEANING * near.get(id, 0) for id in {*by_words, *near}}

    def _is_labelled(self, row: Found) -> bool:
        return row.terms.partition(" ")[0] in self._counts and bool(_LABEL.match(row.text))

    def _newer_rivals_first(self, ranked: list[Found]) -> list[Found]:
        """Two facts are rivals if they answer the same words, and are either much alike or both short."""
        terms = {row.id: set(row.terms.split()) for row in ranked}
        answers = {row.id: self._counts.keys() & {*terms[row.id], *row.context.split()} for row in ranked}

        def outdates(row: Found, other: Found) -> bool:
            ours, theirs = terms[row.id], terms[other.id]
            is_alike = (
                2 * len(ours & theirs) >= len(ours | theirs) or max(map(length_in_words, (ours, theirs))) <= _SHORT_FACT
            )
            is_same_answer = answers[row.id] == answers[other.id] and not answers[row.id].isdisjoint(ours)
            return row.time > other.time and is_same_answer and is_alike and row.is_then >= other.is_then

        ordered: list[Found] = []
        for row in ranked:
            if rival := next((other for other in ordered if outdates(row, other)), None):
                ordered.insert(ordered.index(rival), row._replace(older_rival=rival))
            else:
                ordered.append(row)
        return ordered


def _repeats_last(ranked: list[Found]) -> list[Found]:
    """A line that stands in the notes of many days must not crowd out the others."""
    firsts = {(row.text, row.heading): row.id for row in reversed(ranked)}
    return sorted(ranked, key=lambda row: firsts[row.text, row.heading] != row.id)


def _scaled(scores: Scores) -> Scores:
    best = max(scores.values(), default=0) or 1
    return {id: score / best for id, score in scores.items()}

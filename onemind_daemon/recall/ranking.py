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
from typing import NamedTuple, Protocol

from onemind_daemon.recall.index import Index
from onemind_daemon.recall.question import Question
from onemind_daemon.recall.sight import Sight
from onemind_daemon.recall.terms import is_unspaced
from onemind_daemon.search.ranking import MOST_TERMS, Scores, Vocabulary, affordable, any_of

_LEADS, _BUDGET = 40, 2000
"""How many passages that have the words are looked at, and among how many matches."""
_SATURATION, _LENGTH = 1.0, 0.4
_NEIGHBOURS = {1: 0.3, 2: 0.2, -1: 0.25, -2: 0.1}
"""What a word is worth to the passage that stands so many places further on."""
_ANSWER, _HEADING, _SAME_NOTE = 0.8, 1.0, 0.2
"""What it is worth to the passage after a question, to those under its heading, and to all in its note."""
_LONE_CHARACTER = 0.4
_MEANING, _NEARBY_MEANING = 0.5, {0: 1.0, -1: 0.5, 1: 0.3}
_LABELLED, _IN_PERIOD = 1.6, 2.5
"""Factors for a line that begins with a word of the question and a colon, and for one from the time that it names."""
_SHORT_FACT, _RIVALS_AMONG = 8, 12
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
        self._counts = Vocabulary(self._sql, "words").counts(self.question.terms[: 3 * MOST_TERMS])
        self._period = self._latest_period()
        self._rows: dict[tuple[str, int], Found] = {}
        self._passages = passages

    def weight(self, term: str) -> float:
        """Rare words say most."""
        count = self._counts.get(term, 0)
        rarity = math.log(1 + (self._passages - count + 0.5) / (count + 0.5))
        return rarity * (_LONE_CHARACTER if len(term) == 1 and is_unspaced(term) else 1)

    def is_rare(self, term: str) -> bool:
        return self._counts.get(term, 0) <= max(5, self._passages // 100)

    def allow_for_typos(self) -> None:
        vocabulary = Vocabulary(self._sql, "words")
        for term in [term for term in self.question.terms if term not in self._counts and term.isalpha()][:4]:
            self._counts |= vocabulary.counts(vocabulary.meant_by(term, may_be_misspelt=not self._counts))

    def best(self, limit: int) -> list[Found]:
        self._load(self._leads(max(limit, _LEADS)))
        scores = self._by_words()
        if self.nearness:
            scores = self._with_meaning(scores, self.nearness)
        rows = {row.id: row for row in self._rows.values() if row.id in scores}
        for row in rows.values():
            scores[row.id] *= (_LABELLED if self._is_labelled(row) else 1) * (_IN_PERIOD if self._is_then(row) else 1)
        ranked = sorted(rows.values(), key=lambda row: (-round(scores[row.id], 9), -row.time, row.place))
        ranked = self._newer_rivals_first(ranked[:_RIVALS_AMONG]) + ranked[_RIVALS_AMONG:]
        return list(dict.fromkeys([*ranked, *self._all_in_period(limit - len(ranked))]))[:limit]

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
            for row in map(Found._make, self._sql.execute(statement, (source, place - 2, place + 2, *whole))):
                if not row.is_persona or self.sight.shows(source, True):
                    self._rows[source, row.place] = row

    def _neighbour(self, row: Found, step: int) -> Found | None:
        other = self._rows.get((row.source, row.place + step))
        return other if other and other.heading == row.heading else None

    def _by_words(self) -> Scores:
        """The best one has 1."""
        weights = {term: self.weight(term) for term in self._counts}
        shares: dict[Found, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        in_note: dict[str, set[str]] = defaultdict(set)
        for row in self._rows.values():
            for term in weights.keys() & row.context.split():
                shares[row][term] += _HEADING
            if not (matching := weights.keys() & (terms := row.terms.split())):
                continue
            in_note[row.source] |= matching
            worth = _NEIGHBOURS | ({1: _ANSWER} if "?" in row.text[-100:] or "？" in row.text[-30:] else {})
            near = [(other, share) for step, share in worth.items() if (other := self._neighbour(row, step))]
            for term in matching:
                times = terms.count(term) / (1 - _LENGTH + _LENGTH * len(terms) / self._mean_length)
                shares[row][term] += times
                for other, share in () if term == terms[0] and _LABEL.match(row.text) else near:  # that is its own
                    shares[other][term] += share * times
        of_note = {source: _SAME_NOTE * sum(map(weights.__getitem__, terms)) for source, terms in in_note.items()}
        scores = {
            row.id: of_note.get(row.source, 0)
            + sum(weights[term] * times * (_SATURATION + 1) / (times + _SATURATION) for term, times in found.items())
            for row, found in shares.items()
        }
        return _scaled(scores)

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

    def _is_then(self, row: Found) -> bool:
        return bool(self._period and self._period[0] <= row.time < self._period[1])

    def _newer_rivals_first(self, ranked: list[Found]) -> list[Found]:
        """Two facts are rivals if they answer the same words, and are either much alike or both short."""
        terms = {row.id: set(row.terms.split()) for row in ranked}
        answers = {row.id: self._counts.keys() & {*terms[row.id], *row.context.split()} for row in ranked}

        def outdates(row: Found, other: Found) -> bool:
            ours, theirs = terms[row.id], terms[other.id]
            is_alike = 2 * len(ours & theirs) >= len(ours | theirs) or max(len(ours), len(theirs)) <= _SHORT_FACT
            is_same_answer = answers[row.id] == answers[other.id] and not answers[row.id].isdisjoint(ours)
            return row.time > other.time and is_same_answer and is_alike and self._is_then(row) >= self._is_then(other)

        ordered: list[Found] = []
        for row in ranked:
            ordered.insert(next((at for at, other in enumerate(ordered) if outdates(row, other)), len(ordered)), row)
        return ordered

    def _all_in_period(self, count: int) -> list[Found]:
        """For a question that has no other clue, such as "What did I do yesterday?"."""
        if not self._period or count <= 0:
            return []
        statement = "SELECT * FROM passages WHERE time >= ? AND time < ? ORDER BY time DESC, id"
        rows = map(Found._make, self._sql.execute(statement, self._period))
        return list(islice((row for row in rows if self.sight.shows(row.source, row.is_persona)), count))


def _scaled(scores: Scores) -> Scores:
    best = max(scores.values(), default=0) or 1
    return {id: score / best for id, score in scores.items()}

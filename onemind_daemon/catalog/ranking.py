"""Ranking by words: BM25 over what a skill says of itself, plus BM25 over its body."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from onemind_daemon.search.ranking import MOST_TERMS, Scores, Vocabulary, affordable, any_of


@dataclass(frozen=True)
class _Table:
    name: str
    column_weights: str
    weight: float
    budget: int
    """How many matches a query may score."""


_HEAD = _Table("head", "2, 1, 1", 1, 2000)
_BODY = _Table("body", "0.5, 0.5", 1.5, 1500)
_BEST = 300


def by_words(sql: sqlite3.Connection, query: Iterable[str], exhaustive: bool = False) -> Scores:
    """`query` holds terms, as `words.terms` makes them. Unless `exhaustive`, poor matches may be missing."""
    wanted = list(dict.fromkeys(query))[:MOST_TERMS]
    counts = {table: Vocabulary(sql, table.name).counts(wanted) for table in (_HEAD, _BODY)}
    heads = Vocabulary(sql, _HEAD.name)
    for term in wanted:
        if term not in counts[_HEAD] and (meant := heads.meant_by(term, may_be_misspelt=term not in counts[_BODY])):
            for table, known in counts.items():
                known |= Vocabulary(sql, table.name).counts(meant)
    scores: Scores = defaultdict(float)
    for table, known in counts.items():
        if chosen := list(known) if exhaustive else affordable(known, table.budget):
            rank = f"bm25({table.name}, {table.column_weights})"
            statement = f"SELECT rowid, {rank} AS score FROM {table.name}(?) ORDER BY score LIMIT ?"
            for id, score in sql.execute(statement, (any_of(chosen), -1 if exhaustive else _BEST)):
                scores[id] -= table.weight * score
    return scores


def telling_terms(sql: sqlite3.Connection, id: int, count: int = 16) -> list[str]:
    """The rarest terms of a skill's head that some other skill has too."""
    texts = sql.execute("SELECT name, description, tags FROM head WHERE rowid = ?", (id,)).fetchone() or ()
    own = " ".join(texts).split()
    counts = Vocabulary(sql, _HEAD.name).counts(dict.fromkeys(own))
    shared = {term: skills for term, skills in counts.items() if skills > 1}
    return sorted(shared, key=lambda term: shared[term] / own.count(term) ** 2)[:count]

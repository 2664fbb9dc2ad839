"""What every ranking by words needs of an FTS5 table."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

Scores = dict[int, float]
"""By an id in the index. Higher is better."""

MOST_TERMS = 32


@dataclass(frozen=True)
class Vocabulary:
    """The terms of `table`, as `words.terms` makes them. Its `fts5vocab` table is named `<table>_terms`."""

    sql: sqlite3.Connection
    table: str

    def counts(self, terms: Iterable[str]) -> dict[str, int]:
        """In how many rows each stands. Those that stand in none are left out."""
        statement = f"SELECT doc FROM {self.table}_terms WHERE term = ?"
        return {term: rows for term in terms for (rows,) in self.sql.execute(statement, (term,))}

    def meant_by(self, term: str, may_be_misspelt: bool = True) -> list[str]:
        """For a term that no row has: those that it begins, or else the one that it misspells."""
        if len(term) < 4 and term.isascii():
            return []
        if longer := self._starting_with(term):
            return sorted(longer, key=len)[: 3 if term.isascii() else 20]
        if not may_be_misspelt or len(term) < 4:
            return []
        from difflib import get_close_matches

        near = [other for other in self._starting_with(term[0]) if abs(len(other) - len(term)) <= 2]
        return get_close_matches(term, near, 1, 0.8)

    def _starting_with(self, prefix: str) -> list[str]:
        statement = f"SELECT term FROM {self.table}_terms WHERE term >= ? AND term < ?"
        return [term for (term,) in self.sql.execute(statement, (prefix, prefix + "\U0010ffff"))]


def affordable(counts: dict[str, int], budget: int) -> list[str]:
    """The rarest terms, as far as they match `budget` rows in all. The commonest say least, and cost most."""
    chosen: list[str] = []
    for term in sorted(counts, key=counts.__getitem__):
        budget -= counts[term]
        if chosen and budget < 0:
            break
        chosen.append(term)
    return chosen


def any_of(terms: Iterable[str]) -> str:
    return " OR ".join(f'"{term}"' for term in terms)


def best_first(scores: Scores) -> list[int]:
    return sorted(scores, key=lambda id: (-scores[id], id))

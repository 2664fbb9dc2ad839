"""Ranking skills by meaning."""

from onemind_daemon.catalog.index import Index
from onemind_daemon.search.meaning import Model, Vector, numpy, unit
from onemind_daemon.search.ranking import Scores

_NEAREST = 50
_WORDS_WEIGHT = 0.4
"""What the best match by words adds to a cosine."""
_FAINTEST = 0.15
"""A lower cosine is no reason to list a skill."""


class Meanings:
    def __init__(self, model: str) -> None:
        self._model = Model(model)
        self._loaded_at: object = None
        self._ids: list[int] = []
        self._vectors: Vector = numpy.zeros(0)

    def fused(self, index: Index, text: str, by_words: Scores, exhaustive: bool) -> Scores:
        self._follow(index)
        if not self._ids:
            return by_words
        cosines = self._vectors @ self._model.embed(text)
        nearest = numpy.argsort(-cosines)[: None if exhaustive else _NEAREST]
        places = [*nearest[cosines[nearest] > _FAINTEST], *numpy.flatnonzero(numpy.isin(self._ids, list(by_words)))]
        scale = _WORDS_WEIGHT / max(by_words.values(), default=1)
        return {self._ids[at]: float(cosines[at]) + scale * by_words.get(self._ids[at], 0) for at in places}

    def _follow(self, index: Index) -> None:
        """Ids are never reused, so the highest and their number tell whether anything has changed."""
        sql = index.sql
        state = (index, *sql.execute("SELECT max(id), count(*) FROM skills").fetchone())
        if state == self._loaded_at:
            return
        lacking = "SELECT id, lead FROM skills WHERE id NOT IN (SELECT id FROM vectors WHERE model = ?)"
        for id, lead in sql.execute(lacking, (self._model.name,)).fetchall():
            if skill := index.skill(id):
                head = f"{skill.name.replace('-', ' ')}: {skill.description} {' '.join(skill.tags)}"
                vector = unit(sum(self._model.embed(text) for text in (head, lead) if text))
                with sql:
                    sql.execute(
                        "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", (id, self._model.name, vector.tobytes())
                    )
        rows = sql.execute("SELECT id, vector FROM vectors WHERE model = ?", (self._model.name,)).fetchall()
        self._ids = [id for id, _ in rows]
        self._vectors = numpy.array([numpy.frombuffer(vector, numpy.float32) for _, vector in rows])
        self._loaded_at = state

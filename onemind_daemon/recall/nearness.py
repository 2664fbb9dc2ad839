"""How close in meaning each passage is to a question. Needs the `semantic` extra."""

import time
from collections.abc import Iterator
from functools import lru_cache

from onemind_daemon.recall.index import Index
from onemind_daemon.search.meaning import Model, Vector, numpy

_FAINTEST = 0.25
"""A lower cosine is no reason to list a passage."""
_AT_ONCE = 100
_STORED = numpy.float16

model_named = lru_cache(maxsize=1)(Model)
_loaded: dict[object, tuple[list[int], Vector]] = {}
"""A server keeps the vectors from one search to the next."""


def embed_new(index: Index, model: Model, for_s: float) -> None:
    """The newest first. Until its turn comes, a passage is found by its words alone."""
    deadline = time.monotonic() + for_s
    if index.sql.execute(
        "SELECT 1 FROM vectors WHERE model != ? AND id = (SELECT min(id) FROM vectors)", (model.name,)
    ).fetchone():
        with index.writing():
            index.sql.execute("DELETE FROM vectors")
    if _state(index)[0] == index.size[0]:
        return
    lacking = "SELECT id, heading, text FROM passages WHERE id NOT IN (SELECT id FROM vectors) ORDER BY time"
    rows = index.sql.execute(lacking).fetchall()
    while rows and time.monotonic() < deadline:
        rows, batch = rows[:-_AT_ONCE], rows[-_AT_ONCE:]
        vectors = [
            (model.embed(_as_sentence(heading, text)).astype(_STORED).tobytes(), id) for id, heading, text in batch
        ]
        with index.writing():
            insert = "INSERT OR REPLACE INTO vectors SELECT id, ?, ? FROM passages WHERE id = ?"
            index.sql.executemany(insert, ((model.name, *each) for each in vectors))


def _as_sentence(heading: str, text: str) -> str:
    nearest = heading.rpartition(" > ")[2]
    return (f"{nearest}: " if any(map(str.isalpha, nearest)) else "") + text.removeprefix("- ")


def _state(index: Index) -> tuple[int, int]:
    """Ids are never used again, so this changes whenever the vectors do."""
    (count,), (last,) = (
        index.sql.execute(f"SELECT {each} FROM vectors").fetchone() for each in ("count(*)", "max(id)")
    )
    return count, last


class Cosines:
    def __init__(self, index: Index, model: Model, question: str) -> None:
        if (key := (model.name, index.name, _state(index))) not in _loaded:
            rows = index.sql.execute("SELECT id, vector FROM vectors ORDER BY id").fetchall()
            vectors = numpy.frombuffer(b"".join(vector for _, vector in rows), _STORED).astype(numpy.float32)
            _loaded.clear()
            _loaded[key] = [id for id, _ in rows], vectors
        ids, vectors = _loaded[key]
        asked = model.embed(question)
        self._ids, self._cosines = numpy.array(ids), vectors.reshape(len(ids), len(asked)) @ asked
        self._usual = min(float(numpy.median(self._cosines)), _FAINTEST) if ids else 0

    def nearest(self) -> Iterator[int]:
        near = numpy.flatnonzero(self._cosines > _FAINTEST)
        return map(int, self._ids[near[numpy.argsort(-self._cosines[near])]])

    def of(self, id: int) -> float:
        """By how much it is closer than most."""
        at = int(self._ids.searchsorted(id))
        is_known = at < len(self._ids) and self._ids[at] == id
        return max(float(self._cosines[at]) - self._usual, 0) if is_known else 0

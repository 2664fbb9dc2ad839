"""Ranking by meaning, with a small embedding model. Needs the `semantic` extra."""

import os
from pathlib import Path
from typing import Any

from onemind_daemon.catalog.index import Index
from onemind_daemon.catalog.ranking import Scores
from onemind_daemon.errors import Refusal

_WAY_BACK = "Or search by words alone: `onemind skills model --off`."

# Both read this as they are imported. Without it the hub goes online even to find a file that is already here.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

try:
    import numpy
    import onnxruntime
    from numpy.typing import NDArray
    from tokenizers import Tokenizer, Truncation
except ImportError as missing:
    raise Refusal(
        f"Searching by meaning needs {missing.name}.", f"Run `pip install 'onemind[semantic]'`. {_WAY_BACK}"
    ) from None

onnxruntime.disable_telemetry_events()  # builds that trace through Windows do not read the variable

_NETWORK, _TOKENIZER = "onnx/model.onnx", "tokenizer.json"
_LONGEST = 256
_NEAREST = 50
_WORDS_WEIGHT = 0.4
"""What the best match by words adds to a cosine."""
_FAINTEST = 0.15
"""A lower cosine is no reason to list a skill."""


def model_files(model: str, download: bool) -> tuple[Path, Path]:
    """`model` is a folder, or a name on the Hugging Face hub. Searching never downloads."""
    if (folder := Path(model).expanduser()).is_absolute():
        network_name = _NETWORK if (folder / _NETWORK).exists() else "model.onnx"
        return folder / network_name, folder / _TOKENIZER
    from huggingface_hub import hf_hub_download

    network, tokenizer = (
        hf_hub_download(model, file, local_files_only=not download) for file in (_NETWORK, _TOKENIZER)
    )
    return Path(network), Path(tokenizer)


class Meanings:
    def __init__(self, model: str, download: bool = False) -> None:
        try:
            network, tokenizer_file = model_files(model, download)
            self._session = onnxruntime.InferenceSession(network, providers=["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(tokenizer_file)
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_LONGEST)
            self._tokenizer = tokenizer.compile()
        except Exception as error:  # three libraries, with no common base
            cause = f"The model {model} cannot be loaded: {str(error).strip().splitlines()[0]}"
            needs = f"a hub name or a folder that has {_NETWORK} and {_TOKENIZER}"
            raise Refusal(cause, f"Run `onemind skills model` with {needs}. {_WAY_BACK}") from error
        self._model = model
        self._loaded_at: object = None
        self._ids: list[int] = []
        self._vectors: NDArray[Any] = numpy.zeros(0)

    def fused(self, index: Index, text: str, by_words: Scores, exhaustive: bool) -> Scores:
        self._follow(index)
        if not self._ids:
            return by_words
        cosines = self._vectors @ self._embed(text)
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
        for id, lead in sql.execute(lacking, (self._model,)).fetchall():
            if skill := index.skill(id):
                head = f"{skill.name.replace('-', ' ')}: {skill.description} {' '.join(skill.tags)}"
                vector = _unit(sum(self._embed(text) for text in (head, lead) if text))
                with sql:
                    sql.execute("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", (id, self._model, vector.tobytes()))
        rows = sql.execute("SELECT id, vector FROM vectors WHERE model = ?", (self._model,)).fetchall()
        self._ids = [id for id, _ in rows]
        self._vectors = numpy.array([numpy.frombuffer(vector, numpy.float32) for _, vector in rows])
        self._loaded_at = state

    def _embed(self, text: str) -> NDArray[Any]:
        """The mean of the tokens' vectors, at unit length."""
        tokens = numpy.array([self._tokenizer.encode(text).ids], numpy.int64)
        inputs = {"input_ids": tokens, "attention_mask": tokens * 0 + 1, "token_type_ids": tokens * 0}
        (states,), *_ = self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})
        return _unit(states.mean(axis=0))


def _unit(vector: Any) -> NDArray[Any]:
    return numpy.asarray(vector / numpy.linalg.norm(vector), numpy.float32)

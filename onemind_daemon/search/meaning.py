"""A small embedding model, which turns a text into a vector of its meaning. Needs the `semantic` extra."""

import os
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from onemind_daemon.errors import Refusal

_WAY_BACK = "Or search by words alone: `onemind skills model --off`."

# Both read this as they are imported. Without it the hub goes online even to find a file that is already here.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

try:
    import numpy as numpy  # the others take it from here, so that its absence is one clear refusal
    import onnxruntime
    from numpy.typing import NDArray
    from tokenizers import Tokenizer, Truncation
except ImportError as missing:
    _INSTALLER = f"{shlex.quote(sys.executable)} -m pip install" if find_spec("pip") else "pipx install --force"
    raise Refusal(
        f"Searching by meaning needs further libraries, such as {missing.name}.",
        f"In your clone of OneMind, run `{_INSTALLER} '.[semantic]'`. {_WAY_BACK}",
    ) from None

onnxruntime.disable_telemetry_events()  # builds that trace through Windows do not read the variable

_NETWORK, _TOKENIZER = "onnx/model.onnx", "tokenizer.json"
_LONGEST = 256

Vector = NDArray[Any]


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


class Model:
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
        self.name = model

    def embed(self, text: str) -> Vector:
        """The mean of the tokens' vectors, at unit length."""
        tokens = numpy.array([self._tokenizer.encode(text).ids], numpy.int64)
        inputs = {"input_ids": tokens, "attention_mask": tokens * 0 + 1, "token_type_ids": tokens * 0}
        (states,), *_ = self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})
        return unit(states.mean(axis=0))


def unit(vector: Any) -> Vector:
    return numpy.asarray(vector / numpy.linalg.norm(vector), numpy.float32)

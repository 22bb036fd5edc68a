"""Plain sentence embeddings, whose cosine says whether two texts are about the same thing."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from entails._errors import ModelError
from entails.models.batching import Batcher, longest_input
from entails.models.checkpoint import Checkpoint
from entails.models.runner import Loadable, Runner, start
from entails.models.running import Running
from entails.models.vector.architecture import Architecture
from entails.models.vector.encoders import TransformerEncoder

# Also the base of the bundled model, so it adds no download.
DEFAULT_RELATEDNESS = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"


@dataclass(frozen=True)
class Relatedness:
    runner: Runner
    fingerprint: str

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Rows of length 1."""
        vectors, _ = self.runner.run([(text,) for text in texts])
        return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12))


def load_relatedness(checkpoint: Checkpoint, running: Running) -> Relatedness:
    config, tokenizer = checkpoint.config(), checkpoint.tokenizer()
    pooling = _pooling(checkpoint)
    shape = Architecture(
        encoder="transformer", pooling=pooling, dimensions=config.hidden_size, gain=1, shift=0, head=""
    )
    model = Loadable(
        checkpoint.name.partition("@")[0],
        f"{checkpoint.fingerprint}-{pooling}",
        lambda: TransformerEncoder(shape, checkpoint.encoder(config), projection=False).eval(),
        Batcher(tokenizer, longest_input(tokenizer, config)),
        width=shape.dimensions,
        arity=1,
    )
    return Relatedness(start(model, running), checkpoint.fingerprint)


def _pooling(checkpoint: Checkpoint) -> str:
    """The one that a sentence-transformers model states, or else the mean."""
    try:
        stated = json.loads(checkpoint.file("1_Pooling/config.json").read_bytes())
    except (ModelError, OSError):
        return "mean"
    older = [
        name.removeprefix("pooling_mode_").partition("_token")[0]
        for name, on in stated.items()
        if on is True and "mode" in name
    ]
    pooling = stated.get("pooling_mode") or " and ".join(older)
    if pooling not in ("mean", "cls", "max"):
        raise ModelError(f"{checkpoint.name} pools by {pooling}. Choose an encoder with mean, cls or max pooling.")
    return str(pooling)

"""The pair of models that an index uses, loaded when first needed and checked against those that it records."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from entails._errors import ModelError
from entails.index.statement_table import Sources
from entails.index.vector_table import Encoded, Models
from entails.models.checkpoint import BUNDLED, Checkpoint
from entails.models.relatedness import DEFAULT_RELATEDNESS, Relatedness, load_relatedness
from entails.models.runner import INT8
from entails.models.running import Running
from entails.models.vector.model import VectorModel, encode_with_marks, load_vector_model, origin_of, runner_of

Wanted = VectorModel | str | PathLike[str] | None


@dataclass(frozen=True)
class Encoders:
    vectors: VectorModel
    relatedness: Relatedness
    models: Models

    @classmethod
    def load(
        cls,
        model: Wanted,
        relatedness: str | PathLike[str] | None,
        recorded: Models | None,
        index: Path,
        running: Running,
    ) -> "Encoders":
        """What is not asked for is as the index records, or else the default."""
        sources = Sources(index)
        if not isinstance(model, VectorModel):
            model = load_vector_model(_find(model, recorded.model if recorded else None, BUNDLED, index), running)
        plain = _find(relatedness, recorded.relatedness if recorded else None, DEFAULT_RELATEDNESS, index)
        names = Models(
            _to_record(origin_of(model), sources), model.fingerprint, _to_record(plain, sources), plain.fingerprint
        )
        return cls(model, load_relatedness(plain, running), names)

    def encode(self, texts: Sequence[str]) -> Encoded:
        vectors, truncated = encode_with_marks(self.vectors, texts)
        rounded = any(runner.runtime.name == INT8 for runner in (runner_of(self.vectors), self.relatedness.runner))
        return Encoded(self.relatedness.encode(texts), vectors, truncated.tolist(), rounded)


def _find(asked: str | PathLike[str] | None, recorded: str | None, default: str, index: Path) -> Checkpoint:
    if asked is not None or not recorded:
        return Checkpoint.find(default if asked is None else asked)
    try:
        return Checkpoint.find(index.resolve().parent / recorded if recorded.startswith("./") else recorded)
    except ModelError as error:
        raise ModelError(
            f"{index} was made with a model that is not at hand. Say where it is with --model, or change models with "
            f"'entails index rebuild --model'. {error}"
        ) from error


def _to_record(checkpoint: Checkpoint | None, sources: Sources) -> str:
    if checkpoint is None:
        raise ModelError("An index needs a saved model. Save this one, and load it from its folder.")
    if checkpoint.revision:
        return f"{checkpoint.location}@{checkpoint.revision}"
    return BUNDLED if checkpoint == Checkpoint.find(BUNDLED) else f"./{sources.name(checkpoint.location)}"

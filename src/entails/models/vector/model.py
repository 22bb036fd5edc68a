"""A vector model as users hold it: it encodes, scores, explains, and is a judge."""

from collections.abc import Callable, Sequence
from functools import cache
from os import PathLike
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from entails._errors import DataError, EntailsError, ModelError, excerpt
from entails._files import replacing_folder
from entails._progress import log
from entails.models.checkpoint import Checkpoint
from entails.models.judge import Texts, Verdicts
from entails.models.runner import Loadable, Runner, start
from entails.models.running import Running
from entails.models.vector import storage
from entails.models.vector.architecture import BILSTM, SCORE_HEADS, Architecture
from entails.models.vector.encoders import Encoder
from entails.models.vector.explanation import Explanation, explain
from entails.models.vector.heads import Head, LinearHead, ScoreHead
from entails.vectors.pairs import Scores, paired_scores

TextsOrVectors = str | Sequence[str] | ArrayLike

_PAIRS_AT_ONCE = 256


class VectorModel:
    """Entailment vectors (Karimi Mahabadi, Mai and Henderson, 2019). Get one from :func:`load_vectors`.

    It follows :class:`Judge`, so every function that takes a model takes it.

    Attributes:
        name: What reports call it.
        labels: The columns of its verdicts.
        dimensions: The length of a vector.
        fingerprint: A hash of its files. Vectors can be compared only if their models share it.
    """

    exclusive = True

    def __init__(
        self,
        runner: Runner,
        head: Head,
        architecture: Architecture,
        encoder: Callable[[], Encoder],
        origin: Checkpoint | None,
    ) -> None:
        self.name, self.labels, self.dimensions = runner.name, architecture.labels, architecture.dimensions
        self.fingerprint, self._origin = origin.fingerprint if origin else "", origin
        self._runner, self._head, self._architecture, self._encoder = runner, head, architecture, encoder

    def __repr__(self) -> str:
        return f"VectorModel({self.name!r}, {self.dimensions} dimensions)"

    def encode(self, texts: str | Sequence[str]) -> NDArray[np.float32]:
        """A row of log-odds for each text, or one vector for one text. A warning counts any that were truncated."""
        listed = [texts] if isinstance(texts, str) else list(texts)
        if strays := [text for text in listed if not isinstance(text, str)]:
            raise DataError(f"{excerpt(strays[0])} is not a text. Pass a text, or a list of them.")
        vectors, truncated = encode_with_marks(self, listed)
        if truncated.any():
            log.warning("%s read only part of %d text(s).", self.name, truncated.sum())
        return vectors[0] if isinstance(texts, str) else vectors

    def scores(self, premises: TextsOrVectors, hypotheses: TextsOrVectors) -> Scores:
        """The five scores of each premise with its own hypothesis. One text or vector pairs with all of the others."""
        return paired_scores(self._vectors(premises), self._vectors(hypotheses))

    def all_scores(self, premises: TextsOrVectors, hypotheses: TextsOrVectors | None = None) -> Scores:
        """The five scores as matrices, with a row for each premise. By default the hypotheses are the premises.

        :func:`top_pairs` finds the best pairs without making these.
        """
        from entails.vectors.all_pairs import all_scores

        rows = self._vectors(premises)
        return all_scores(rows, rows if hypotheses is None else self._vectors(hypotheses))

    def judge(self, items: Sequence[Texts]) -> Verdicts:
        """Label each (premise, hypothesis). Each distinct text is encoded once."""
        if any(len(item) != 2 for item in items):
            raise ModelError(f"{self.name} is a vector model, which labels pairs. Give it a premise and a hypothesis.")
        position = {text: at for at, text in enumerate(dict.fromkeys(text for item in items for text in item))}
        vectors, truncated = encode_with_marks(self, list(position))
        pairs = np.array([[position[text] for text in item] for item in items], int).reshape(-1, 2)
        probabilities, decided = self._label(vectors, vectors, pairs)
        decisions = np.arange(len(self.labels)) == decided[:, None]
        return Verdicts(probabilities, decisions, np.ones(len(items), bool), truncated[pairs].any(axis=1))

    def explain(self, premise: str, hypothesis: str, *, features: int = 5) -> Explanation:
        """The verdict, the five scores, and the features and words that weigh most in the two products."""
        if self._architecture.head not in SCORE_HEADS:
            raise ModelError(f"{self.name} has the head {self._architecture.head!r}, which does not use the scores.")
        assert isinstance(self._head, LinearHead)
        texts = (premise, hypothesis)
        verdicts = self.judge([texts])
        return explain(
            texts,
            self.encode(texts),
            self.labels[int(verdicts.decisions[0].argmax())],
            dict(zip(self.labels, verdicts.probabilities[0].tolist(), strict=True)),
            self._head,
            self._encoder(),
            self._runner.batcher,
            features,
        )

    def head_weights(self) -> dict[str, dict[str, float]]:
        """The linear layer: for each of its outputs, the weight of each input as it stands, and the ``bias``."""
        if not isinstance(self._head, LinearHead):
            raise ModelError(f"{self.name} has the head {self._architecture.head!r}, which is not one linear layer.")
        weight, bias = (part.tolist() for part in self._head.folded())
        return {
            output: {**dict(zip(self._head.inputs, row, strict=True)), "bias": offset}
            for output, row, offset in zip(self._head.outputs, weight, bias, strict=True)
        }

    def save(self, folder: str | PathLike[str]) -> None:
        """Write a new folder that needs nothing from the hub. It also loads in sentence-transformers."""
        path = Path(folder)
        if path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise EntailsError(f"{path} is in use. Choose a new or empty folder.")
        with replacing_folder(path) as scratch:
            storage.save(self._encoder(), self._head, self._runner.batcher.tokenizer, scratch)

    def _label(
        self, premises: NDArray[np.float32], hypotheses: NDArray[np.float32], pairs: NDArray[np.int64]
    ) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The probabilities and the decision for each pair of row numbers."""
        probabilities, decided = np.empty((len(pairs), len(self.labels))), np.empty(len(pairs), np.int64)
        for first in range(0, len(pairs), _PAIRS_AT_ONCE):
            part = slice(first, first + _PAIRS_AT_ONCE)
            with torch.inference_mode():
                sides = (
                    torch.from_numpy(side).double() for side in (premises[pairs[part, 0]], hypotheses[pairs[part, 1]])
                )
                logits = self._head(*sides)
                probabilities[part], decided[part] = logits.softmax(dim=-1).numpy(), self._head.decide(logits).numpy()
        return probabilities, decided

    def _vectors(self, given: TextsOrVectors) -> NDArray[np.floating]:
        if isinstance(given, str):
            return self.encode(given)
        listed = given if isinstance(given, np.ndarray) else list(given)  # type: ignore[arg-type]
        if not len(listed) or isinstance(listed[0], str):
            return self.encode(listed)  # type: ignore[arg-type]
        vectors = np.asarray(given)
        if vectors.shape[-1] != self.dimensions:
            raise DataError(
                f"These vectors have {vectors.shape[-1]} numbers, and {self.name}'s have {self.dimensions}."
            )
        return vectors


def encode_with_marks(model: VectorModel, texts: Sequence[str]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """The vectors, and which texts were truncated."""
    return model._runner.run([(text,) for text in texts])


def holds_log_odds(model: VectorModel) -> bool:
    return isinstance(model._head, ScoreHead)


def runner_of(model: VectorModel) -> Runner:
    return model._runner


def origin_of(model: VectorModel) -> Checkpoint | None:
    return model._origin


def log_probabilities_against(
    model: VectorModel, query: NDArray[np.float32], others: NDArray[np.float32], *, query_first: bool
) -> NDArray[np.float64]:
    """The log-probability of each label for one vector paired with many, through the compiled kernel."""
    from entails.vectors.products import one_against_many

    head = model._head
    with torch.inference_mode():
        if isinstance(head, ScoreHead):
            logits = head.logits(head.chosen(*one_against_many(query, others, one_first=query_first)))
        else:
            sides = [torch.tensor(side).double().expand(others.shape) for side in (query, others)]
            logits = head(*(sides if query_first else reversed(sides)))
        return np.asarray(logits.log_softmax(dim=-1).numpy())


def for_judging(head: Head) -> Head:
    """In double precision, so that the sum of a long product does not depend on its order."""
    return head.cpu().double().eval()


def load_vector_model(checkpoint: Checkpoint, running: Running) -> VectorModel:
    stored = storage.Stored(checkpoint)
    shape = stored.architecture
    arity = 0 if shape.encoder == BILSTM else 1
    model = Loadable(checkpoint.name, checkpoint.fingerprint, stored.encoder, stored.batcher(), shape.dimensions, arity)
    head = for_judging(stored.head())
    return VectorModel(start(model, running), head, shape, cache(stored.encoder), checkpoint)

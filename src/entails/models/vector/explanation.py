"""Why a vector model gave its verdict."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from entails.models.batching import Batcher
from entails.models.torch_runtime import device_of, tensors
from entails.models.vector.encoders import Encoder
from entails.models.vector.heads import LinearHead
from entails.vectors.pairs import Scores, paired_scores
from entails.vectors.scores import entailment_terms, not_both


@dataclass(frozen=True)
class Known:
    """How probably a text knows a feature to be ``value``, and the ``word`` that says so most. That is empty if it is
    no one word, but the text as a whole."""

    value: bool
    probability: float
    word: str


@dataclass(frozen=True)
class Feature:
    """``cost`` is what this feature takes off the log of a product."""

    index: int
    cost: float
    premise: Known
    hypothesis: Known


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """The result of :meth:`VectorModel.explain`.

    Attributes:
        pulls: For each output of the head, how far each input moved its logit from that of an average training pair.
        unsupported: The features that the hypothesis knows and the premise does not. They count against entailment.
        clashes: The features that are true in one text and false in the other. They count for contradiction.
    """

    premise: str
    hypothesis: str
    label: str
    probabilities: Mapping[str, float]
    scores: Scores
    pulls: Mapping[str, Mapping[str, float]]
    unsupported: tuple[Feature, ...]
    clashes: tuple[Feature, ...]

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "scores": self.scores.to_dict()}


def explain(
    texts: tuple[str, str],
    vectors: NDArray[np.float32],
    label: str,
    probabilities: Mapping[str, float],
    head: LinearHead,
    encoder: Encoder,
    batcher: Batcher,
    count: int,
) -> Explanation:
    premise, hypothesis = sides = torch.from_numpy(vectors).double()
    words, half = [_strongest_words(text, encoder, batcher) for text in texts], len(premise) // 2

    def known(side: int, component: int) -> Known:
        return Known(component < half, sides[side, component].sigmoid().item(), words[side][component])

    def costliest(terms: Tensor, offset: int) -> tuple[Feature, ...]:
        return tuple(
            Feature(at % half, -terms[at].item(), known(0, (at + offset) % len(terms)), known(1, at))
            for at in terms.argsort()[:count].tolist()
        )

    with torch.no_grad():
        pulls = head.folded()[0] * (head.features(premise, hypothesis) - head.mean)
    return Explanation(
        premise=texts[0],
        hypothesis=texts[1],
        label=label,
        probabilities=probabilities,
        scores=paired_scores(*vectors),
        pulls={
            output: dict(zip(head.inputs, row, strict=True))
            for output, row in zip(head.outputs, pulls.tolist(), strict=True)
        },
        unsupported=costliest(entailment_terms(premise, hypothesis), 0),
        clashes=costliest(not_both(premise.roll(half), hypothesis), half),
    )


def _strongest_words(text: str, encoder: Encoder, batcher: Batcher) -> list[str]:
    """For each component, the word of the token with the highest value."""
    (batch,), _ = batcher.batches([(text,)], 1)
    with torch.no_grad():
        strongest = encoder.token_features(tensors(batch.inputs, device_of(encoder)))[0].argmax(dim=0).tolist()
    encoding = batcher.tokenizer(text, truncation=True, max_length=batcher.max_length, split_special_tokens=True)
    words = ["" if word is None else text[slice(*encoding.word_to_chars(word))].strip() for word in encoding.word_ids()]
    return [words[token] for token in strongest]

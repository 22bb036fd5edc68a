"""Rank texts by how related they are to a query, and how probably they stand in a relation to it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from entails._errors import ModelError
from entails.index.vector_table import Digests, Vectors
from entails.logic.labels import CONTRADICTION, ENTAILMENT, canonical
from entails.models.judge import Judge
from entails.models.vector.model import VectorModel, log_probabilities_against

_LEAST_PROBABLE = 1e-12


@dataclass(frozen=True)
class Relation:
    """``as_premise`` lists the orders in which a verifier reads a result with the query. The vectors use the first.

    The weights are those of the log-probability against the cosine. The first was chosen on SNLI and MultiNLI dev data.
    """

    label: str
    as_premise: tuple[bool, ...]
    weight: float
    verified_weight: float

    def column(self, judge: Judge) -> int:
        labels = [canonical(label) for label in judge.labels]
        if self.label not in labels:
            raise ModelError(f"{judge.name} has no label {self.label}, which this search needs. Choose an NLI model.")
        return labels.index(self.label)


RELATIONS = {
    "contradicts": Relation(CONTRADICTION, (True, False), 0.15, 0.1),
    "entails": Relation(ENTAILMENT, (True,), 0.05, 0.1),
    "entailed-by": Relation(ENTAILMENT, (False,), 0.05, 0.1),
}


@dataclass(frozen=True)
class Candidates:
    digests: Digests
    cosines: NDArray[np.float64]
    log_probabilities: NDArray[np.float64]

    def scores(self, weight: float) -> NDArray[np.float64]:
        return self.cosines + weight * self.log_probabilities

    def best(self, count: int, weight: float) -> "Candidates":
        """Ties go by digest, so that the order of adding makes no difference."""
        order = np.lexsort((self.digests, -self.scores(weight)))[:count]
        return Candidates(self.digests[order], self.cosines[order], self.log_probabilities[order])


def scored(
    query: tuple[Vectors, Vectors], digests: Digests, stored: Sequence[Vectors], model: VectorModel, relation: Relation
) -> Candidates:
    """``query`` and ``stored`` each hold relatedness vectors, then entailment vectors."""
    chances = log_probabilities_against(model, query[1], stored[1], query_first=not relation.as_premise[0])
    cosines = np.minimum(np.einsum("ij,j->i", stored[0], query[0]), 1).astype(np.float64)
    return Candidates(digests, cosines, chances[:, relation.column(model)])


def verified_log_probabilities(
    pairs: Sequence[tuple[str, str]], judge: Judge, relation: Relation
) -> NDArray[np.float64]:
    """For each (result, query), the mean over the orders."""
    column = relation.column(judge)
    verdicts = judge.judge([pair if first else pair[::-1] for first in relation.as_premise for pair in pairs])
    if not verdicts.answered.all():
        raise ModelError(f"The verifier {judge.name} has no answer for some pairs. Use a model.")
    chances = np.where(np.isnan(verdicts.probabilities), verdicts.decisions, verdicts.probabilities)[:, column]
    return np.asarray(np.log(np.maximum(chances, _LEAST_PROBABLE)).reshape(len(relation.as_premise), -1).mean(axis=0))

"""The five scores of given pairs, as NumPy arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from entails._errors import DataError
from entails.vectors.scores import log_scores

Floats = NDArray[np.floating]

_PAIRS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Scores:
    """The five scores, in arrays of one shape. The two products underflow, so rank by their logs.

    Attributes:
        log_entailment: The log of the chance that the hypothesis knows nothing that the premise does not.
        log_compatibility: The log of the chance that no feature is true in one and false in the other.
        similarity: The mean product of the two texts' probabilities.
        difference: The mean distance between them.
    """

    log_entailment: Floats
    log_compatibility: Floats
    similarity: Floats
    difference: Floats

    @property
    def entailment(self) -> Floats:
        return np.exp(self.log_entailment)

    @property
    def contradiction(self) -> Floats:
        """1 - compatibility. It is symmetric in the two texts."""
        return -np.expm1(self.log_compatibility)

    @property
    def neutral(self) -> Floats:
        """What the other two leave: max(0, 1 - entailment - contradiction)."""
        return np.maximum(np.exp(self.log_compatibility) - self.entailment, 0)

    def to_dict(self) -> dict[str, Any]:
        names = ("entailment", "contradiction", "neutral", "similarity", "difference")
        return {name: getattr(self, name).tolist() for name in (*names, "log_entailment", "log_compatibility")}


def paired_scores(premises: Floats, hypotheses: Floats) -> Scores:
    try:
        rows, columns = np.broadcast_arrays(premises, hypotheses)
    except ValueError:
        raise DataError(
            f"There are {len(premises)} premises and {len(hypotheses)} hypotheses. Give as many, or use all_scores."
        ) from None
    shape, width = rows.shape[:-1], rows.shape[-1]
    rows, columns = rows.reshape(-1, width), columns.reshape(-1, width)
    found = np.empty((4, len(rows)))
    for first in range(0, len(rows), _PAIRS_AT_ONCE):
        part = slice(first, first + _PAIRS_AT_ONCE)
        found[:, part] = torch.stack(
            log_scores(*(torch.tensor(side[part]).double() for side in (rows, columns)))
        ).numpy()
    return Scores(*found.reshape(4, *shape))

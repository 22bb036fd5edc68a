"""What every judge is: something that labels tuples of texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from entails.logic.labels import canonical

Texts = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Verdicts:
    """A judge's answers, with one row for each tuple and one column for each of its labels.

    Attributes:
        probabilities: NaN where the judge gives only a decision.
        decisions: True for each label that the judge decided on. That need not be the most probable one.
        answered: False for a tuple about which the judge knows nothing.
        truncated: True for a tuple that the judge read only in part.
    """

    probabilities: NDArray[np.float64]
    decisions: NDArray[np.bool_]
    answered: NDArray[np.bool_]
    truncated: NDArray[np.bool_]

    @classmethod
    def from_probabilities(
        cls, probabilities: ArrayLike, *, exclusive: bool = True, truncated: ArrayLike | None = None
    ) -> "Verdicts":
        """Decide on the most probable label or, if labels are not exclusive, on each one over a half."""
        table = np.asarray(probabilities, np.float64)
        decisions = np.arange(table.shape[1]) == table.argmax(axis=1)[:, None] if exclusive else table > 0.5
        cut = np.zeros(len(table), bool) if truncated is None else np.asarray(truncated, bool)
        return cls(table, decisions, np.ones(len(table), bool), cut)


def decided(judge: "Judge", decisions: NDArray[np.bool_]) -> str | list[str]:
    """One row of decisions as it is written out: a label, or the list of yes/no labels that hold."""
    holding = [canonical(label) for label, holds in zip(judge.labels, decisions, strict=True) if holds]
    return holding[0] if judge.exclusive else holding


@runtime_checkable
class Judge(Protocol):
    """Any object with these four members can be passed as ``model``."""

    @property
    def name(self) -> str:
        """What reports call it."""

    @property
    def labels(self) -> tuple[str, ...]:
        """Its labels, in the order of the columns of its verdicts."""

    @property
    def exclusive(self) -> bool:
        """Whether exactly one label holds, and not any number of them."""

    def judge(self, items: Sequence[Texts]) -> Verdicts:
        """Label each tuple: (premise, hypothesis) for NLI, or a single text for a classifier."""

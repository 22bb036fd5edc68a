"""How often a judge agrees with gold labels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from entails._errors import DataError, ModelError
from entails._progress import log
from entails.evaluation.intervals import rate_interval
from entails.evaluation.predicting import gold_column, predict
from entails.inputs.reading import TableLike, read_table
from entails.inputs.table import Table
from entails.logic.labels import ENTAILMENT, NLI_LABELS, NOT_ENTAILMENT
from entails.models.loading import DEFAULT_MODEL, JudgeLike


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """The result of :func:`evaluate`.

    Attributes:
        examples: The rows that count. ``unlabelled`` rows have no gold label, and ``unanswered`` ones no verdict.
        interval: 95%, from resampling the rows that share a first text together. None if all share one.
        majority: The accuracy of always giving the commonest gold label.
        confusion: For each gold label, how often each label was given.
    """

    data: str
    model: str
    examples: int
    accuracy: float
    interval: tuple[float, float] | None
    majority: float
    confusion: Mapping[str, Mapping[str, int]]
    unlabelled: int
    unanswered: int
    truncated: int

    def to_dict(self) -> dict[str, Any]:
        """The JSON that ``entails evaluate`` prints."""
        return asdict(self)


def evaluate(data: TableLike, model: JudgeLike = DEFAULT_MODEL) -> Evaluation:
    """Measure accuracy. If the data or the model is two-way, neutral and contradiction count as not_entailment.

    With yes/no labels, a row is right only if all of them are.

    >>> rows = [{"premise": "It pours.", "hypothesis": "It rains.", "label": "entailment"}]
    >>> evaluate(rows, lambda pairs: ["neutral"]).confusion
    {'entailment': {'entailment': 0, 'neutral': 1}}
    """
    return accuracy_on(read_table(data), model)


def accuracy_on(table: Table, model: JudgeLike, *, two_way: bool = False) -> Evaluation:
    if not gold_column(table, ()):
        raise table.missing("gold labels, in a column named label or gold")
    predictions = predict(table, model)
    labelled = [row for row in predictions.rows if row.get("gold") is not None]
    if not labelled:
        raise DataError(f"{table.name} has no row with a gold label. Use a labelled split, with a column named gold.")
    if not (rows := [row for row in labelled if row["label"] is not None]):
        raise ModelError(f"{predictions.model} answered no row of {table.name}. Check that they belong together.")
    if unlabelled := len(predictions.rows) - len(labelled):
        log.info("%s: %d row(s) have no gold label, and are left out.", table.name, unlabelled)
    two_way |= NOT_ENTAILMENT in predictions.labels or any(row["gold"] == NOT_ENTAILMENT for row in rows)

    def name(label: str | list[str]) -> str:
        if isinstance(label, list):
            return ";".join(sorted(label)) or "(none)"
        return NOT_ENTAILMENT if two_way and label != ENTAILMENT else label

    counts = Counter((name(row["gold"]), name(row["label"])) for row in rows)
    golds = Counter(name(row["gold"]) for row in rows)
    seen = sorted({label for pair in counts for label in pair})
    order = [label for label in dict.fromkeys([*NLI_LABELS, *seen]) if label in seen]
    right = np.array([name(row["gold"]) == name(row["label"]) for row in rows])
    numbers: dict[str, int] = {}
    clusters = np.array([numbers.setdefault(row.get("premise") or row["text"], len(numbers)) for row in rows])
    return Evaluation(
        data=table.name,
        model=predictions.model,
        examples=len(rows),
        accuracy=float(right.mean()),
        interval=rate_interval(right, np.ones(len(rows), bool), clusters, seed=0),
        majority=max(golds.values()) / len(rows),
        confusion={gold: {label: counts[gold, label] for label in order} for gold in order if gold in golds},
        unlabelled=unlabelled,
        unanswered=len(labelled) - len(rows),
        truncated=predictions.truncated,
    )

"""SentEval (Conneau and Kiela, 2018) and STS: how much frozen vectors know."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from scipy.stats import pearsonr, spearmanr
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

from entails._errors import DataError
from entails._progress import log
from entails.evaluation.intervals import wilson_interval
from entails.evaluation.suites.results import Task
from entails.inputs import cells
from entails.inputs.table import Table
from entails.models.vector.model import VectorModel, holds_log_odds

_FOLDS = 10
_INVERSE_PENALTIES = (0.001, 0.01, 0.1, 1.0)  # on standardised features
_TUNING_SHARE = 0.1
_TOP_RATING = 5


@dataclass(frozen=True)
class _Examples:
    """``targets`` are class names, or ratings from 0 to 5."""

    features: NDArray[np.float32]
    targets: NDArray[Any]

    def take(self, rows: NDArray[Any]) -> "_Examples":
        return _Examples(self.features[rows], self.targets[rows])

    @property
    def rated(self) -> bool:
        return self.targets.dtype.kind == "f"


def cross_validated(table: Table, model: VectorModel) -> Task:
    examples = _classified(table, model)
    if np.unique(examples.targets, return_counts=True)[1].min() < _FOLDS:
        raise DataError(f"{table.name} has a label on fewer than {_FOLDS} rows, too few to cross-validate. Add rows.")
    predicted = np.empty_like(examples.targets)
    for train, test in StratifiedKFold(_FOLDS, shuffle=True, random_state=0).split(examples.features, examples.targets):
        predicted[test] = _predict(examples.take(train), None, examples.features[test], table)
    return _task(predicted, examples, [table])


def held_out(tables: Mapping[str, Table], model: VectorModel, *, rated: bool) -> Task:
    """``tables`` has train and test, and may have dev."""
    splits = {split: (_rated if rated else _classified)(table, model) for split, table in tables.items()}
    predicted = _predict(splits["train"], splits.get("dev"), splits["test"].features, tables["train"])
    return _task(predicted, splits["test"], list(tables.values()))


def by_cosine(table: Table, model: VectorModel) -> Task:
    """The mean of the correlations within each ``subset``, as in SentEval.

    The scores read a vector as probabilities, and so does this, unless the head is a baseline that never does.
    """
    first, second, ratings, kept = _rated_pairs(table, model)
    raw = _cosines(first, second)
    cosines = _cosines(expit(first), expit(second)) if holds_log_odds(model) else raw
    column = table.named("subset")
    subsets = np.array([str(table.rows[row].get(column)) if column else "all" for row in kept])
    parts = {name: subsets == name for name in sorted({*subsets.tolist()})}
    found = {name: _correlations(cosines[rows], ratings[rows], table) for name, rows in parts.items()}
    pearson, spearman = (fmean(pair[at] for pair in found.values()) for at in range(2))
    details = {
        "spearman": spearman,
        "raw_pearson": fmean(_correlations(raw[rows], ratings[rows], table)[0] for rows in parts.values()),
        "subsets": {name: pair[0] for name, pair in found.items()},
    }
    return Task(measure="pearson", score=pearson, examples=len(ratings), files=(table.name,), details=details)


def _cosines(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.float64]:
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return np.asarray(np.einsum("ij,ij->i", first, second, dtype=np.float64) / np.maximum(lengths, 1e-30))


def _classified(table: Table, model: VectorModel) -> _Examples:
    text, label = table.find("text"), table.find("gold") or table.find("label")
    if not (text and label):
        raise table.missing("columns named text and label")
    # The published sets hold a few empty texts, which count.
    texts = [
        cells.text(table, row, text) if str(cell.get(text) or "").strip() else "" for row, cell in enumerate(table.rows)
    ]
    return _Examples(model.encode(texts), np.array([name.casefold() for name in cells.texts(table, label)]))


def _rated_pairs(table: Table, model: VectorModel) -> tuple[Any, Any, NDArray[np.float64], list[int]]:
    columns = [table.find("premise"), table.find("hypothesis"), table.named("score") or table.find("label")]
    if not all(columns):
        raise table.missing("columns named sentence1, sentence2 and score")
    ratings = np.array(cells.numbers(table, str(columns[2]), "a rating", _TOP_RATING))
    kept = np.flatnonzero(~np.isnan(ratings)).tolist()
    if not kept:
        raise DataError(f"{table.name} has no row with a score. Use a labelled split.")
    if len(kept) < len(table):
        log.info("%s: %d row(s) have no score, and are left out.", table.name, len(table) - len(kept))
    texts = [cells.text(table, row, str(column)) for column in columns[:2] for row in kept]
    return *np.split(model.encode(texts), 2), ratings[kept], kept  # type: ignore[return-value]


def _rated(table: Table, model: VectorModel) -> _Examples:
    first, second, ratings, _ = _rated_pairs(table, model)
    return _Examples(np.hstack([np.abs(first - second), first * second]), ratings)


def _predict(train: _Examples, dev: _Examples | None, features: NDArray[np.float32], table: Table) -> NDArray[Any]:
    """The penalty is chosen on ``dev``, or else on a part of ``train``; never on what is predicted."""
    scaler = StandardScaler().fit(train.features)
    fitted = train = _Examples(scaler.transform(train.features), train.targets)
    if dev is None:
        tuning = np.random.default_rng(0).permutation(len(train.targets)) < max(2, _TUNING_SHARE * len(train.targets))
        fitted, dev = train.take(~tuning), train.take(tuning)
    else:
        dev = _Examples(scaler.transform(dev.features), dev.targets)
    if len(np.unique(fitted.targets)) < 2:
        raise DataError(f"{table.name} has too few rows with different labels to learn from. Check the file.")
    probe, best = LogisticRegression(warm_start=True, max_iter=200, tol=1e-3), (-np.inf, _INVERSE_PENALTIES[0])
    for inverse_penalty in _INVERSE_PENALTIES:
        guesses = _guess(_fit(probe.set_params(C=inverse_penalty), fitted), dev.features, rated=dev.rated)
        quality = -np.mean((guesses - dev.targets) ** 2) if dev.rated else np.mean(guesses == dev.targets)
        if quality < best[0]:
            break  # it has begun to overfit, and weaker penalties take longest
        best = (quality, inverse_penalty)
    final = _fit(LogisticRegression(C=best[1], max_iter=200, tol=1e-3), train)
    return _guess(final, scaler.transform(features), rated=train.rated)


def _fit(probe: Any, examples: _Examples) -> Any:
    """A rating is shared between the two whole numbers beside it (Tai, Socher and Manning, 2015)."""
    features, targets, weights = examples.features, examples.targets, None
    if examples.rated:
        below = np.minimum(np.floor(targets), _TOP_RATING - 1)
        weights = np.concatenate([below + 1 - targets, targets - below])
        features, targets = np.vstack([features, features]), np.concatenate([below, below + 1]).astype(int)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return probe.fit(features, targets, sample_weight=weights)


def _guess(probe: Any, features: NDArray[np.float32], *, rated: bool) -> NDArray[Any]:
    return np.asarray(probe.predict_proba(features) @ probe.classes_ if rated else probe.predict(features))


def _correlations(ours: NDArray[Any], gold: NDArray[Any], table: Table) -> tuple[float, float]:
    if len(gold) < 2 or np.ptp(gold) == 0 or np.ptp(ours) == 0:
        raise DataError(f"{table.name}: a correlation needs pairs that differ in score, in each subset. Add rows.")
    return float(pearsonr(ours, gold).statistic), float(spearmanr(ours, gold).statistic)


def _task(predicted: NDArray[Any], test: _Examples, tables: Sequence[Table]) -> Task:
    count, files = len(predicted), tuple(table.name for table in tables)
    if test.rated:
        pearson, spearman = _correlations(predicted, test.targets, tables[-1])
        return Task(measure="pearson", score=pearson, examples=count, files=files, details={"spearman": spearman})
    accuracy = float(np.mean(predicted == test.targets))
    details = {"interval": wilson_interval(accuracy, count)}
    return Task(measure="accuracy", score=accuracy, examples=count, files=files, details=details)

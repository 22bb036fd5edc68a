"""A judge's answers, as rows."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from entails._errors import DataError, ModelError, suggest
from entails._progress import log
from entails.evaluation.corpus import gold_labels
from entails.evaluation.judging import labels_of
from entails.inputs import cells
from entails.inputs.reading import TableLike, read_table
from entails.inputs.table import Table
from entails.logic.grounding import MAX_INSTANCES
from entails.logic.labels import ENTAILMENT
from entails.models.judge import Judge, decided
from entails.models.loading import DEFAULT_MODEL, JudgeLike, load_judge

_PAIR = ("premise", "hypothesis")


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """The result of :func:`predict`. ``rows`` are what ``entails predict`` prints, and what :func:`repair` takes."""

    model: str
    labels: tuple[str, ...]
    rows: tuple[Mapping[str, Any], ...]
    truncated: int


def predict(
    data: TableLike, model: JudgeLike = DEFAULT_MODEL, *, both_orders: bool = False, keep: Sequence[str] = ()
) -> Predictions:
    """Label each row of pairs or of single texts. Given groups, an NLI model labels every ordered pair in each.

    Args:
        data: See :func:`read_table`.
        model: Anything that :func:`load_judge` takes.
        both_orders: After the input's rows, add the swapped pairs that it lacks.
        keep: Further columns to copy to the result.

    >>> predict([("It is raining.", "It is wet.")], lambda pairs: ["entailment"]).rows[0]["label"]
    'entailment'
    """
    table = read_table(data)
    rows = _text_rows(table, keep)
    judge = load_judge(model)
    labels = labels_of(judge)
    if "text" in rows[0] and ENTAILMENT in labels:
        rows = _pairs_in_groups(table, rows)
    else:
        _add_gold(table, rows, judge)
    roles = ("text",) if "text" in rows[0] else _PAIR
    if both_orders and roles == _PAIR:
        rows += _swapped(rows)
    if clash := {"label", *rows[0]} & set(labels):
        raise ModelError(f"The label {min(clash)!r} is also the name of a column. Rename the labels with --labels.")

    items = [tuple(row[role] for role in roles) for row in rows]
    position = {item: index for index, item in enumerate(dict.fromkeys(items))}
    verdicts = judge.judge(list(position))
    results = []
    for row, item in zip(rows, items, strict=True):
        at = position[item]
        label = decided(judge, verdicts.decisions[at]) if verdicts.answered[at] else None
        scores = {
            name: p for name, p in zip(labels, verdicts.probabilities[at].tolist(), strict=True) if not math.isnan(p)
        }
        cut = {"truncated": True} if verdicts.truncated[at] else {}
        results.append({**dict(zip(roles, item, strict=True)), "label": label, **scores, **row, **cut})
    if truncated := sum("truncated" in row for row in results):
        log.warning("%s read only part of %d input(s). Their rows are marked as truncated.", judge.name, truncated)
    return Predictions(model=judge.name, labels=labels, rows=tuple(results), truncated=truncated)


def _text_rows(table: Table, keep: Sequence[str]) -> list[dict[str, Any]]:
    roles = _PAIR if all(map(table.find, _PAIR)) else ("text",)
    found = {role: column for role in (*roles, "group") if (column := table.find(role))}
    if roles[0] not in found:
        raise table.missing("columns named premise and hypothesis, or text")
    columns: dict[str, Sequence[Any]] = {role: cells.texts(table, column) for role, column in found.items()}
    for name in keep:
        if name not in table.columns or name == "label":
            raise DataError(f"{table.name} has no column {name!r} that can be kept. {suggest(name, table.columns)}")
        columns.setdefault(name, [row.get(name) for row in table.rows])
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _add_gold(table: Table, rows: list[dict[str, Any]], judge: Judge) -> None:
    labels = labels_of(judge)
    predicted = any(table.find(label) for label in labels)
    if not (column := table.find("gold") or (None if predicted else table.find("label"))):
        return
    gold: Sequence[Any]
    if judge.exclusive:
        gold = cells.labels(table, column, gold_labels(labels))
    else:
        gold = [None if flags is None else sorted(flags) for flags in cells.label_lists(table, column, labels)]
    for row, value in zip(rows, gold, strict=True):
        row["gold"] = value


def _pairs_in_groups(table: Table, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    groups: dict[str, dict[str, None]] = {}
    for row in rows if "group" in rows[0] else ():
        groups.setdefault(row["group"], {})[row["text"]] = None
    count = sum(math.perm(len(texts), 2) for texts in groups.values())
    if not count:
        raise table.missing("premise and hypothesis, or groups of two or more distinct texts")
    if count > MAX_INSTANCES:
        raise DataError(
            f"{table.name} has {count:,} ordered pairs, over the limit of {MAX_INSTANCES:,}. Split its groups."
        )
    return [
        {"premise": premise, "hypothesis": hypothesis, "group": group}
        for group, texts in groups.items()
        for premise, hypothesis in itertools.permutations(texts, 2)
    ]


def _swapped(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    present = {(row["premise"], row["hypothesis"]): row for row in rows}
    return [
        {"premise": hypothesis, "hypothesis": premise, **({"group": row["group"]} if "group" in row else {})}
        for (premise, hypothesis), row in present.items()
        if (hypothesis, premise) not in present
    ]

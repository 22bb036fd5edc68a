"""A judge's answers, as rows."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from entails._errors import DataError, ModelError, suggest
from entails._progress import log
from entails.evaluation.judging import labels_of
from entails.inputs import cells
from entails.inputs.reading import TableLike, read_table
from entails.inputs.table import Table
from entails.logic.grounding import MAX_INSTANCES
from entails.logic.labels import ENTAILMENT, with_nli
from entails.models.judge import Judge, decided
from entails.models.loading import DEFAULT_MODEL, JudgeLike, load_judge

_PAIR = ("premise", "hypothesis")


@dataclass(frozen=True, kw_only=True)
class Predictions:
    """The result of :func:`predict`. ``rows`` are what ``entails predict`` prints. It can be passed on as a table."""

    model: str
    labels: tuple[str, ...]
    rows: tuple[Mapping[str, Any], ...]
    truncated: int

    def __iter__(self) -> Iterator[Mapping[str, Any]]:
        return iter(self.rows)


def predict(
    data: TableLike, model: JudgeLike = DEFAULT_MODEL, *, both_orders: bool = False, keep: Sequence[str] = ()
) -> Predictions:
    """Label each row of pairs or of single texts. Given groups, an NLI model labels every ordered pair in each.

    Args:
        data: See :func:`read_table`.
        model: Anything that :func:`load_judge` takes.
        both_orders: After the input's rows, add the swapped pairs that it lacks; with a ``third`` text, all six.
        keep: Further columns to copy to the result.

    >>> predict([("It is raining.", "It is wet.")], lambda pairs: ["entailment"]).rows[0]["label"]
    'entailment'
    """
    table = read_table(data)
    table.refuse_unknown_roles()
    rows = _text_rows(table, keep)
    judge = load_judge(model)
    labels = labels_of(judge)
    if "text" in rows[0] and ENTAILMENT in labels:
        if keep:
            raise DataError("--keep copies a column of each row, and a pair from a group comes from two. Drop --keep.")
        rows = _pairs_in_groups(table, rows)
    else:
        _add_gold(table, rows, judge)
    roles = ("text",) if "text" in rows[0] else _PAIR
    if both_orders and roles == _PAIR:
        rows += _other_orders(table, rows)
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


def gold_column(table: Table, labels: Sequence[str]) -> str | None:
    """``label`` is a prediction where probabilities of ``labels``, or a repair's marks, stand beside it."""
    predicted = any(map(table.find, ("was", *labels)))
    return table.find("gold") or (None if predicted else table.find("label"))


def _add_gold(table: Table, rows: list[dict[str, Any]], judge: Judge) -> None:
    labels = labels_of(judge)
    if not (column := gold_column(table, labels)):
        return
    gold: Sequence[Any]
    if judge.exclusive:
        gold = cells.labels(table, column, with_nli(labels))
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
        raise table.missing(
            "premise and hypothesis, or groups of two or more distinct texts, for a model with NLI labels"
        )
    if count > MAX_INSTANCES:
        raise DataError(
            f"{table.name} has {count:,} ordered pairs, over the limit of {MAX_INSTANCES:,}. Split its groups."
        )
    return [
        {"premise": premise, "hypothesis": hypothesis, "group": group}
        for group, texts in groups.items()
        for premise, hypothesis in itertools.permutations(texts, 2)
    ]


def _other_orders(table: Table, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    third = table.find("third") if table.find("premise") else None
    present = {(row["premise"], row["hypothesis"]) for row in rows}
    added = {}
    for index, row in enumerate(rows):
        texts = [row["premise"], row["hypothesis"], *([cells.text(table, index, third)] if third else [])]
        group = {"group": row["group"]} if "group" in row else {}
        for pair in itertools.permutations(texts, 2):
            if pair not in present:
                added[pair] = {"premise": pair[0], "hypothesis": pair[1], **group}
    return list(added.values())

"""Saved predictions as a judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from entails._errors import DataError
from entails.inputs import cells
from entails.inputs.table import Table
from entails.logic.labels import ENTAILMENT, NOT_ENTAILMENT, canonical
from entails.logic.rules import LabelSet, RuleSet
from entails.models.judge import Texts, Verdicts


def column_of(table: Table, rules: RuleSet, label_set: str, role: str) -> str | None:
    """With several label sets, a named one's columns are ``NAME.label``, ``NAME.gold`` and so on."""
    prefixed = table.find(f"{label_set}.{role}") if label_set else None
    return prefixed or (table.find(role) if not label_set or len(rules.label_sets) == 1 else None)


def probability_columns(table: Table, rules: RuleSet, label_set: LabelSet) -> dict[str, str]:
    labels = [*label_set.labels, *([NOT_ENTAILMENT] if ENTAILMENT in label_set.labels else [])]
    prefix = canonical(f"{label_set.name}.")
    by_label = {canonical(canonical(column).removeprefix(prefix)): column for column in table.columns}
    found = {label: by_label.get(label) or column_of(table, rules, label_set.name, label) for label in labels}
    return {label: column for label, column in found.items() if column}


def holds_predictions(table: Table, rules: RuleSet) -> bool:
    """Whether ``label`` in this table is a prediction, and not the gold label."""
    return any(
        probability_columns(table, rules, label_set)
        or (column_of(table, rules, name, "gold") and column_of(table, rules, name, "label"))
        for name, label_set in rules.label_sets.items()
    )


@dataclass(frozen=True, eq=False)
class SavedJudge:
    """``items`` and ``verdicts`` follow the table's rows."""

    table: Table
    labels: tuple[str, ...]
    exclusive: bool
    label_column: str | None
    items: list[Texts]
    verdicts: Verdicts

    @classmethod
    def from_table(cls, table: Table, rules: RuleSet, label_set: LabelSet, text_columns: Sequence[str]) -> "SavedJudge":
        scored = probability_columns(table, rules, label_set)
        column = column_of(table, rules, label_set.name, "label")
        if not column and not scored:
            prefix = f"{label_set.name}." if len(rules.label_sets) > 1 and label_set.name else ""
            raise table.missing(f"a {prefix + 'label'!r} column, or a probability under each label's name")
        decided = _decisions(table, column, label_set, list(scored)) if column else [None] * len(table)
        labels = _labels(table, label_set, list(scored), decided)
        blank = [float("nan")] * len(table)
        probabilities = np.array([cells.probabilities(table, scored[n]) if n in scored else blank for n in labels]).T
        verdicts = Verdicts.from_probabilities(probabilities, exclusive=label_set.exclusive)
        for row, chosen in enumerate(decided):
            if chosen is not None:
                verdicts.decisions[row] = [label in chosen for label in labels]
            elif column or np.isnan(probabilities[row]).any():
                raise table.error(row, "this row has no prediction. Fill in its label, or remove the row.")
        if cut := table.find("truncated"):
            verdicts.truncated[:] = [bool(value) for value in cells.yes_no(table, cut)]
        items = list(zip(*(cells.texts(table, name) for name in text_columns), strict=True))
        return cls(table, labels, label_set.exclusive, column, items, verdicts)

    @property
    def name(self) -> str:
        return self.table.name

    @cached_property
    def _row_of(self) -> dict[Texts, int]:
        first: dict[Texts, int] = {}
        for row, item in enumerate(self.items):
            earlier = first.setdefault(item, row)
            if earlier != row and (self.verdicts.decisions[row] != self.verdicts.decisions[earlier]).any():
                place = f"{self.table.unit} {self.table.lines[earlier]}"
                raise self.table.error(row, f"the same texts have another label on {place}. Remove one of the rows.")
        return first

    def judge(self, items: Sequence[Texts]) -> Verdicts:
        rows = np.array([self._row_of.get(item, -1) for item in items], np.int64)
        answered, saved = rows >= 0, self.verdicts
        return Verdicts(saved.probabilities[rows], saved.decisions[rows], answered, saved.truncated[rows] & answered)


def _decisions(table: Table, column: str, label_set: LabelSet, scored: list[str]) -> list[frozenset[str] | None]:
    if not label_set.exclusive:
        return cells.label_lists(table, column, label_set.labels)
    allowed = list(dict.fromkeys([*label_set.labels, *scored]))
    return [frozenset({label}) if label else None for label in cells.labels(table, column, allowed)]


def _labels(
    table: Table, label_set: LabelSet, scored: list[str], decided: Sequence[frozenset[str] | None]
) -> tuple[str, ...]:
    """The labels that the model behind a file had. A two-way model does not gain the other declared ones."""
    seen = dict.fromkeys([*scored, *(label for chosen in set(decided) for label in chosen or ())])
    complement = next((n for n in seen if n not in label_set.labels and n.startswith("not_")), None)
    if complement is None:
        return label_set.labels
    if others := sorted(seen.keys() - {complement, complement[4:]}):
        raise DataError(f"{table.name} mixes the two-way label {complement!r} with {others[0]!r}. Use one scheme.")
    return (complement[4:], complement)

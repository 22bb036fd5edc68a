"""Saved predictions as a judge."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from entails._errors import DataError
from entails.inputs import cells
from entails.inputs.table import Table
from entails.logic.labels import ENTAILMENT, NOT_ENTAILMENT, canonical, with_nli
from entails.logic.rules import LabelSet, RuleSet
from entails.models.judge import Texts, Verdicts

_ROUNDING = 0.03


def column_of(table: Table, rules: RuleSet, label_set: str, role: str) -> str | None:
    """With several label sets, a named one's columns are ``NAME.label``, ``NAME.gold`` and so on."""
    prefixed = table.find(f"{label_set}.{role}") if label_set else None
    return prefixed or (table.find(role) if not label_set or len(rules.label_sets) == 1 else None)


def probability_columns(table: Table, rules: RuleSet, label_set: LabelSet) -> dict[str, str]:
    labels = [*with_nli(label_set.labels), *([NOT_ENTAILMENT] if ENTAILMENT in label_set.labels else [])]
    prefix = canonical(f"{label_set.name}.")
    by_label = {canonical(canonical(column).removeprefix(prefix)): column for column in table.columns}
    found = {label: by_label.get(label) or column_of(table, rules, label_set.name, label) for label in labels}
    return {label: column for label, column in found.items() if column}


def holds_predictions(table: Table, rules: RuleSet) -> bool:
    """Whether ``label`` in this table is a prediction, and not the gold label."""
    return any(
        probability_columns(table, rules, label_set)
        or (column_of(table, rules, name, "label") and any(column_of(table, rules, name, r) for r in ("gold", "was")))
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
        chances = {label: cells.probabilities(table, name) for label, name in scored.items()}
        labels = _labels(table, label_set, chances, decided)
        probabilities = np.array([chances.get(label, [np.nan] * len(table)) for label in labels]).T
        verdicts = Verdicts.from_probabilities(probabilities, exclusive=label_set.exclusive)
        for row, chosen in enumerate(decided):
            if chosen is not None:
                verdicts.decisions[row] = [label in chosen for label in labels]
            elif column or np.isnan(probabilities[row]).any():
                raise table.error(row, "this row has no prediction. Fill in its label, or remove the row.")
            elif label_set.exclusive and abs((total := probabilities[row].sum()) - 1) > _ROUNDING:
                fix = "Declare every label in the rules, or add a label column."
                raise table.error(row, f"the probabilities of {', '.join(labels)} add up to {total:.2f}, not 1. {fix}")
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
    allowed = list(dict.fromkeys([*with_nli(label_set.labels), *scored]))
    return [frozenset({label}) if label else None for label in cells.labels(table, column, allowed)]


def _labels(
    table: Table, label_set: LabelSet, chances: dict[str, list[float]], decided: Sequence[frozenset[str] | None]
) -> tuple[str, ...]:
    """The labels that the model behind a file had. It lacks a declared one if the file leaves no room for that."""
    seen = dict.fromkeys([*chances, *sorted(label for chosen in set(decided) for label in chosen or ())])
    complement = next((n for n in seen if n not in label_set.labels and n.startswith("not_")), None)
    if complement and (others := sorted(seen.keys() - {complement, complement[4:]})):
        raise DataError(f"{table.name} mixes the two-way label {complement!r} with {others[0]!r}. Use one scheme.")
    if complement:
        return (complement[4:], complement)
    all_scored = len(chances) > (1 if label_set.exclusive else 0)
    if all_scored and label_set.exclusive:
        all_scored = bool((abs(np.sum(list(chances.values()), axis=0) - 1) <= _ROUNDING).all())
    return tuple(seen if all_scored else dict.fromkeys([*label_set.labels, *seen]))

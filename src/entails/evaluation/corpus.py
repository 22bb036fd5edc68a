"""A table seen through a rule set: its texts as numbered members, its groups, and its gold labels and facts."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from entails.inputs import cells
from entails.inputs.columns import TEXT_ROLES
from entails.inputs.table import Table
from entails.logic.compiler import Source, Vocabulary
from entails.logic.grounding import Members, linked
from entails.logic.labels import with_nli
from entails.logic.measure import Integers
from entails.logic.rules import Rule, RuleSet
from entails.models.saved import column_of, holds_predictions

UNKNOWN = -1


class Corpus:
    def __init__(self, table: Table, rules: RuleSet, *, predictions: bool = False, gold: bool = True) -> None:
        self.table, self.rules, self._reads_gold = table, rules, gold
        table.refuse_unknown_roles(_roles(rules))
        self.predictions = predictions or holds_predictions(table, rules)
        self.texts: list[str] = []
        self._numbers: dict[str, int] = {}
        self._columns: dict[str, Integers] = {}
        self._given: dict[Source, Integers | None] = {}
        self.group_column = table.find("group")
        self.text_columns = self._find_text_columns()
        self.in_groups = bool(self.group_column) and len(self.text_columns) == 1

    def _find_text_columns(self) -> list[str]:
        """The texts of a row, in order. A label or a fact about n texts is about the first n."""
        premise, hypothesis, third = (self.table.find(role) for role in TEXT_ROLES)
        if premise and hypothesis:
            return [premise, hypothesis, *filter(None, [third])]
        named = max((self._own_columns(rule) or [] for rule in self.rules.rules), key=len)
        if found := named or list(filter(None, [self.table.find("text")])):
            return found
        widest = max(self.rules.rules, key=lambda rule: len(rule.variables))
        wanted = "premise and hypothesis, or group and text" if len(widest.variables) > 1 else "text"
        raise self.table.missing(f"columns named {wanted}, or after a rule's variables ({', '.join(widest.variables)})")

    def _own_columns(self, rule: Rule) -> list[str] | None:
        found = [self.table.find(variable) for variable in rule.variables]
        return [column for column in found if column] if all(found) else None

    def columns_for(self, rule: Rule) -> list[str] | None:
        """A column for each variable: the one with its name, or else by position."""
        enough = len(rule.variables) <= len(self.text_columns)
        return self._own_columns(rule) or (self.text_columns[: len(rule.variables)] if enough else None)

    def number(self, text: str) -> int:
        if text not in self._numbers:
            self._numbers[text] = len(self.texts)
            self.texts.append(text)
        return self._numbers[text]

    def members(self, columns: Sequence[str]) -> Integers:
        """One row for each row of the table."""
        for column in columns:
            if column not in self._columns:
                self._columns[column] = np.array([self.number(text) for text in cells.texts(self.table, column)])
        return np.stack([self._columns[column] for column in columns], axis=1)

    @cached_property
    def row_members(self) -> Integers:
        return self.members(self.text_columns)

    @cached_property
    def clusters(self) -> Integers:
        """Rows that are not independent share a number: those of one group or, without groups, that share a text."""
        if self.group_column:
            numbers: dict[str, int] = {}
            return np.array(
                [numbers.setdefault(name, len(numbers)) for name in cells.texts(self.table, self.group_column)]
            )
        members = self.row_members
        return linked(members, len(self.texts))[members[:, 0]]

    @cached_property
    def groups(self) -> list[Members]:
        """The distinct texts of each group."""
        found: dict[int, dict[int, None]] = {}
        for group, row in zip(self.clusters.tolist(), self.row_members.tolist(), strict=True):
            found.setdefault(group, {}).update(dict.fromkeys(row))
        return [tuple(members) for members in found.values()]

    def gold_column(self, label_set: str) -> str | None:
        if not self._reads_gold:
            return None
        stated = column_of(self.table, self.rules, label_set, "gold")
        return stated or (None if self.predictions else column_of(self.table, self.rules, label_set, "label"))

    @cached_property
    def _gold(self) -> dict[str, list[str | None]]:
        return {
            name: cells.labels(self.table, column, with_nli(label_set.labels))
            for name, label_set in self.rules.label_sets.items()
            if label_set.exclusive and (column := self.gold_column(name))
        }

    @cached_property
    def _gold_classes(self) -> dict[str, tuple[str, ...]]:
        return {name: tuple(sorted(set(filter(None, labels)))) for name, labels in self._gold.items() if any(labels)}

    def vocabulary(self, judged: dict[str, tuple[str, ...]] | None = None) -> Vocabulary:
        """Without ``judged``, every judge is taken to have whatever labels the rules and the data name."""
        assumed = {name: tuple(with_nli(label_set.labels)) for name, label_set in self.rules.label_sets.items()}
        return Vocabulary(self.rules.label_sets, judged or assumed, self._gold_classes)

    def given(self, source: Source) -> Integers | None:
        """The class of a fact or a gold label in each row, or None if the table has no column for it."""
        if source not in self._given:
            values = self._read(source)
            self._given[source] = (
                None if values is None else np.array([UNKNOWN if v is None else v for v in values], int)
            )
        return self._given[source]

    def _read(self, source: Source) -> Sequence[int | None] | None:
        column = self.table.find(source.owner) if source.kind == "fact" else self.gold_column(source.owner)
        if column is None:
            return None
        if source.kind == "fact":
            return cells.yes_no(self.table, column)
        if source.flag is None:
            return [source.classes.index(label) if label else None for label in self._gold[source.owner]]
        lists = cells.label_lists(self.table, column, self.rules.label_sets[source.owner].labels)
        return [None if flags is None else source.flag in flags for flags in lists]


def _roles(rules: RuleSet) -> list[str]:
    variables = [variable for rule in rules.rules for variable in rule.variables]
    facts = [atom.owner for rule in rules.rules for atom in rule.atoms if atom.kind == "fact"]
    per_set = [(name, role) for name, s in rules.label_sets.items() for role in ("label", "gold", *with_nli(s.labels))]
    return [*variables, *facts, *(role for _, role in per_set), *(f"{name}.{role}" for name, role in per_set if name)]

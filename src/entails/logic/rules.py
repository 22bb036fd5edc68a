"""A rule file as it was written, with its names resolved."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from entails._errors import RuleError, suggest
from entails.logic.formulas import Formula, leaves

Term = int | str
"""A variable, by its position in the rule's heading, or a constant text."""

DEFAULT_SET = ""


@dataclass(frozen=True)
class LabelSet:
    """The labels of one judge: exactly one holds if ``exclusive``, and otherwise any number."""

    name: str
    labels: tuple[str, ...]
    exclusive: bool


@dataclass(frozen=True)
class Atom(Formula):
    """``owner`` is a label set, or a fact's column. A ``label`` atom with no label says that the judge matches gold."""

    kind: Literal["label", "gold", "fact"]
    owner: str
    label: str | None
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Exists(Formula):
    position: int
    body: Formula


@dataclass(frozen=True)
class Clause:
    text: str
    formula: Formula

    @property
    def uses_gold(self) -> bool:
        return any(
            atom.kind == "gold" or (atom.kind == "label" and atom.label is None) for atom in _atoms(self.formula)
        )


@dataclass(frozen=True)
class Rule:
    name: str
    variables: tuple[str, ...]
    clauses: tuple[Clause, ...]
    weight: float = 1.0
    soft: bool = False
    line: int = 0

    @property
    def atoms(self) -> list[Atom]:
        return [atom for clause in self.clauses for atom in _atoms(clause.formula)]

    @property
    def quantified(self) -> bool:
        return any(isinstance(leaf, Exists) for clause in self.clauses for leaf in leaves(clause.formula))

    @property
    def uses_gold(self) -> bool:
        return any(clause.uses_gold for clause in self.clauses)


@dataclass(frozen=True)
class RuleSet:
    """A parsed rule file. Get one from :func:`load_rules` or :func:`parse_rules`; its fields are not public."""

    source: str
    text: str
    label_sets: Mapping[str, LabelSet]
    rules: tuple[Rule, ...]
    built_in: bool = False

    @property
    def names(self) -> tuple[str, ...]:
        """The rules' names, in the file's order."""
        return tuple(rule.name for rule in self.rules)

    @property
    def arities(self) -> dict[str, int]:
        """How many texts the judge of each label set in use takes."""
        return {atom.owner: len(atom.terms) for rule in self.rules for atom in rule.atoms if atom.kind != "fact"}

    def agreement(self, name: str, label_set: str) -> Rule:
        """A rule that a set's judge agrees with the gold labels. Its variables take a row's texts in order."""
        arity = self.arities[label_set]
        return Rule(name, ("",) * arity, (Clause("", Atom("label", label_set, None, tuple(range(arity)))),))

    def rule(self, name: str) -> Rule:
        if name not in self.names:
            raise RuleError(f"{self.source} has no rule {name!r}. {suggest(name, self.names)}")
        return self.rules[self.names.index(name)]


def _atoms(formula: Formula) -> Iterator[Atom]:
    for leaf in leaves(formula):
        if isinstance(leaf, Exists):
            yield from _atoms(leaf.body)
        elif isinstance(leaf, Atom):
            yield leaf

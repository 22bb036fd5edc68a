"""Rules bound to the classes of actual judges: formulas over categorical slots, with no quantifiers.

Measurement, losses and repair all start from this form.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from entails._errors import RuleError, suggest
from entails.logic.formulas import And, Formula, Iff, Implies, Or, leaves, premise_of, substitute
from entails.logic.labels import agreeing
from entails.logic.rules import Atom, Exists, LabelSet, Rule, Term

YES_NO = ("no", "yes")
MAX_ATOMS = 20_000


class MissingLabelError(RuleError):
    """A rule names a label that its judge does not give."""


@dataclass(frozen=True)
class Source:
    """Something that gives one of ``classes`` to a tuple of texts: a judge, one flag of a judge, gold, or a fact."""

    kind: Literal["label", "gold", "fact"]
    owner: str
    flag: str | None
    classes: tuple[str, ...] = field(compare=False)


@dataclass(frozen=True)
class Slot:
    """What a source gives to some of an instance's members, such as the label of (h, p)."""

    source: Source
    terms: tuple[Term, ...]


@dataclass(frozen=True)
class Holds(Formula):
    """A slot's class is one of ``values``."""

    slot: Slot
    values: frozenset[int]


@dataclass(frozen=True)
class CompiledRule:
    rule: Rule
    clauses: tuple[Formula, ...]

    @cached_property
    def slots(self) -> tuple[Slot, ...]:
        return tuple(dict.fromkeys(leaf.slot for leaf in leaves(self.holds) if isinstance(leaf, Holds)))

    @property
    def holds(self) -> Formula:
        return And(self.clauses)

    @property
    def applies(self) -> Formula:
        return Or(tuple(premise_of(clause) for clause in self.clauses))


@dataclass(frozen=True)
class Vocabulary:
    """The classes of each label set: as declared, as its judge orders them, and as gold spells them."""

    label_sets: Mapping[str, LabelSet]
    judged: Mapping[str, tuple[str, ...]]
    gold: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def compile(self, rule: Rule, members: int | None = None) -> CompiledRule:
        """``members`` is the size of the group over which ``exists`` ranges; its spare members follow the variables."""
        arity = len(rule.variables)
        spare = range(arity, members or arity)
        atoms_left = MAX_ATOMS

        def expand(formula: Formula, chosen: tuple[int, ...]) -> Formula:
            def bind(leaf: Formula) -> Formula:
                nonlocal atoms_left
                atoms_left -= 1
                if atoms_left < 0:
                    raise RuleError(f"Rule {rule.name!r} expands to over {MAX_ATOMS:,} atoms. Use smaller groups.")
                if isinstance(leaf, Exists):
                    return Or(tuple(expand(leaf.body, (*chosen, member)) for member in spare if member not in chosen))
                if isinstance(leaf, Atom):
                    return self._bind(leaf, tuple(chosen[t] if isinstance(t, int) else t for t in leaf.terms))
                return leaf

            return substitute(formula, bind)

        return CompiledRule(rule, tuple(expand(clause.formula, tuple(range(arity))) for clause in rule.clauses))

    def _bind(self, atom: Atom, terms: tuple[Term, ...]) -> Formula:
        if atom.kind == "fact":
            return Holds(Slot(Source("fact", atom.owner, None, YES_NO), terms), frozenset({1}))
        if atom.label is not None:
            return self._is(atom.kind, atom.owner, atom.label, terms)
        label_set = self.label_sets[atom.owner]
        if not label_set.exclusive:
            sides = [[self._is(k, atom.owner, flag, terms) for k in ("gold", "label")] for flag in label_set.labels]
            return And(tuple(Iff(tuple(pair)) for pair in sides))
        judged, gold = (Slot(self._source(kind, atom.owner), terms) for kind in ("label", "gold"))
        cases = []
        for index, label in enumerate(gold.source.classes):
            if not (right := agreeing(label, judged.source.classes)):
                raise self._missing(atom.owner, label)
            cases.append(Implies((Holds(gold, frozenset({index})), Holds(judged, right))))
        return And(tuple(cases))

    def _source(self, kind: Literal["label", "gold"], owner: str) -> Source:
        return Source(
            kind, owner, None, self.gold.get(owner, self.judged[owner]) if kind == "gold" else self.judged[owner]
        )

    def _is(self, kind: Literal["label", "gold"], owner: str, label: str, terms: tuple[Term, ...]) -> Formula:
        if kind == "label" and label not in self.judged[owner]:
            raise self._missing(owner, label)
        if not self.label_sets[owner].exclusive:
            return Holds(Slot(Source(kind, owner, label, YES_NO), terms), frozenset({1}))
        source = self._source(kind, owner)
        return Holds(Slot(source, terms), frozenset(i for i, name in enumerate(source.classes) if name == label))

    def _missing(self, owner: str, label: str) -> MissingLabelError:
        hint = suggest(label, self.judged[owner])
        return MissingLabelError(
            f"the model has no label {label!r}; its labels are {', '.join(self.judged[owner])}."
            + (f" {hint}" if hint.endswith("?") else "")
        )

"""The connectives. Parsed and compiled rules share them, and differ only in their leaves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Formula:
    """Base of every connective and leaf."""


@dataclass(frozen=True)
class Truth(Formula):
    value: bool


TRUE, FALSE = Truth(True), Truth(False)


@dataclass(frozen=True)
class Connective(Formula):
    parts: tuple[Formula, ...]


class Not(Connective):
    """One part."""


class And(Connective):
    """Any number of parts; true when there are none."""


class Or(Connective):
    """Any number of parts; false when there are none."""


class Implies(Connective):
    """Two parts."""


class Iff(Connective):
    """Two parts."""


def leaves(formula: Formula) -> Iterator[Formula]:
    if isinstance(formula, Connective):
        for part in formula.parts:
            yield from leaves(part)
    else:
        yield formula


def substitute(formula: Formula, replace: Callable[[Formula], Formula]) -> Formula:
    """Rebuild a formula with each leaf replaced."""
    if isinstance(formula, Connective):
        return type(formula)(tuple(substitute(part, replace) for part in formula.parts))
    return replace(formula)


def premise_of(clause: Formula) -> Formula:
    """When a clause applies: an arrow's left side, either side of ``<->``, and otherwise always."""
    if isinstance(clause, Implies):
        return clause.parts[0]
    return Or(clause.parts) if isinstance(clause, Iff) else TRUE


def simplify(formula: Formula) -> Formula:
    """Fold ``true`` and ``false`` away, by two-valued logic."""
    if not isinstance(formula, Connective):
        return formula
    parts = tuple(simplify(part) for part in formula.parts)
    if isinstance(formula, And | Or):
        deciding = Truth(isinstance(formula, Or))
        if deciding in parts:
            return deciding
        rest = tuple(part for part in parts if not isinstance(part, Truth))
        return type(formula)(rest) if len(rest) > 1 else rest[0] if rest else Truth(not deciding.value)
    if isinstance(formula, Not):
        return _negate(parts[0])
    left, right = parts
    if isinstance(formula, Implies):
        if left == FALSE or right == TRUE:
            return TRUE
        return right if left == TRUE else _negate(left) if right == FALSE else Implies(parts)
    for known, other in ((left, right), (right, left)):
        if isinstance(known, Truth):
            return other if known.value else _negate(other)
    return Iff(parts)


def _negate(formula: Formula) -> Formula:
    return Truth(not formula.value) if isinstance(formula, Truth) else Not((formula,))

"""A compiled rule as disjunctions, the form that a solver takes."""

from dataclasses import dataclass

from entails.logic.compiler import Holds, Slot
from entails.logic.formulas import And, Connective, Formula, Iff, Implies, Not, Or, Truth


@dataclass(frozen=True)
class Disjunction:
    """True if a slot has one of the classes listed with it, or a helper variable has the sign listed with it."""

    tests: tuple[tuple[Slot, frozenset[int]], ...]
    helpers: tuple[tuple[int, bool], ...]


def to_cnf(formula: Formula) -> list[Disjunction]:
    """Disjunctions that some setting of the helpers satisfies exactly when the formula holds.

    A helper stands for each conjunction under a disjunction, which keeps the size linear (Plaisted and Greenbaum).
    """
    found: list[Disjunction] = []
    helper_of: dict[tuple[Formula, bool], int] = {}

    def require(part: Formula, sign: bool, unless: tuple[tuple[int, bool], ...]) -> None:
        conjunctive, pieces = _split(part, sign)
        if conjunctive:
            for signed in pieces:
                require(*signed, unless)
            return
        tests: dict[Slot, frozenset[int]] = {}
        helpers = list(unless)
        while pieces:
            piece, piece_sign = key = pieces.pop()
            if isinstance(piece, Holds):
                every = frozenset(range(len(piece.slot.source.classes)))
                values = piece.values if piece_sign else every - piece.values
                tests[piece.slot] = tests.get(piece.slot, frozenset()) | values
                continue
            conjunctive, inner = _split(*key)
            if not conjunctive or len(inner) == 1:
                pieces.extend(inner)
                continue
            if key not in helper_of:
                helper_of[key] = len(helper_of)
                require(*key, ((helper_of[key], False),))
            helpers.append((helper_of[key], True))
        found.append(Disjunction(tuple(tests.items()), tuple(helpers)))

    require(formula, True, ())
    return found


def _split(formula: Formula, sign: bool) -> tuple[bool, list[tuple[Formula, bool]]]:
    """Whether the formula, or its negation, is a conjunction or a disjunction, and of which signed parts."""
    if isinstance(formula, Truth):
        return formula.value == sign, []
    if not isinstance(formula, Connective):
        return False, [(formula, sign)]
    if isinstance(formula, Not):
        return _split(formula.parts[0], not sign)
    if isinstance(formula, Implies):
        return not sign, [(formula.parts[0], not sign), (formula.parts[1], sign)]
    if isinstance(formula, Iff):
        return sign, [(Implies(formula.parts), sign), (Implies(formula.parts[::-1]), sign)]
    assert isinstance(formula, And | Or)
    return isinstance(formula, And) == sign, [(part, sign) for part in formula.parts]

"""Two-valued truth of compiled rules, over whole arrays of instances."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from entails.logic.compiler import CompiledRule, Holds, Slot
from entails.logic.formulas import And, Connective, Formula, Iff, Implies, Not, Truth, premise_of

Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class Outcomes:
    """One row for each clause and one column for each instance."""

    applicable: Flags
    violated: Flags


def measure(rule: CompiledRule, values: Mapping[Slot, Integers], count: int) -> Outcomes:
    """Evaluate ``count`` instances, given the class index that each slot has in each."""
    tested: dict[Holds, Flags] = {}

    def truth(formula: Formula) -> Flags:
        if isinstance(formula, Truth):
            return np.full(count, formula.value)
        if isinstance(formula, Holds):
            if formula not in tested:
                matches = [values[formula.slot] == value for value in formula.values]
                tested[formula] = reduce(operator.or_, matches) if matches else np.zeros(count, bool)
            return tested[formula]
        assert isinstance(formula, Connective)
        parts = [truth(part) for part in formula.parts]
        if isinstance(formula, Not):
            return ~parts[0]
        if isinstance(formula, Implies):
            return parts[0] <= parts[1]
        if isinstance(formula, Iff):
            return np.equal(parts[0], parts[1])
        is_and = isinstance(formula, And)
        return reduce(operator.and_ if is_and else operator.or_, parts) if parts else np.full(count, is_and)

    applicable, violated = np.empty((2, len(rule.clauses), count), bool)
    for row, clause in enumerate(rule.clauses):
        applicable[row] = truth(premise_of(clause))
        np.logical_not(truth(clause), out=violated[row])
    return Outcomes(applicable, violated)

"""Formulas as differentiable functions of log-probabilities.

A relaxation turns a formula into a function from the slots' log-probabilities to a degree of truth. All of them
work in log space, and every one gets log(1 - p) from the other classes, so none needs an epsilon.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from operator import itemgetter
from typing import Any, Literal

import torch
from torch import Tensor

from entails.logic.compiler import CompiledRule, Holds
from entails.logic.diagram import diagram_of
from entails.logic.formulas import And, Connective, Formula, Iff, Implies, Not, Truth, leaves, simplify

Logic = Literal["product", "godel", "lukasiewicz", "semantic"]

LOG_ZERO = -1e4
"""Stands for the log of an impossible event. Infinity would turn gradients into NaN."""

Step = Callable[[list[Tensor]], Tensor]


class Program:
    """The loss of each instance of a rule, as a straight line of tensor operations. Shared parts run once."""

    def __init__(self, rule: CompiledRule, logic: Logic) -> None:
        self.slots = rule.slots
        self._steps: list[Step] = []
        self._known: dict[tuple[Formula, bool], int] = {}
        # Split once: the backward pass of each separate index would fill a whole table with zeros.
        self._rows = [self._apply(torch.unbind, slot) for slot in range(len(self.slots))]
        formula = simplify(rule.holds)
        if logic == "semantic":
            self._result = self._apply(torch.neg, self._exact(formula))
        elif logic == "lukasiewicz":  # its truth reaches 0, so the loss is 1 - truth and not -log
            self._result = self._apply(lambda truth: 1 - truth, self._lukasiewicz(formula))
        else:
            self._product = logic == "product"
            self._result = self._apply(torch.neg, self._log(formula, True))

    def __call__(self, log_probabilities: Sequence[Tensor]) -> Tensor:
        """Takes one tensor of shape (classes, instances) for each slot."""
        values = list(log_probabilities)
        for step in self._steps:
            values.append(step(values))
        return values[self._result]

    def _apply(self, function: Callable[..., Any], *operands: int) -> int:
        self._steps.append(lambda values: function(*[values[operand] for operand in operands]))
        return len(self.slots) + len(self._steps) - 1

    def _fold(self, function: Callable[[Tensor, Tensor], Tensor], operands: Sequence[int]) -> int:
        return reduce(lambda left, right: self._apply(function, left, right), operands)

    def _constant(self, value: float) -> int:
        return self._apply(lambda any_slot: any_slot[0] * 0 + value, 0)

    def _atom(self, atom: Holds, sign: bool) -> int:
        if (atom, sign) not in self._known:
            classes = [index for index in range(len(atom.slot.source.classes)) if (index in atom.values) == sign]
            slot = self.slots.index(atom.slot)
            if not classes:
                found = self._constant(LOG_ZERO)
            elif len(classes) <= 2:
                found = self._fold(
                    torch.logaddexp, [self._apply(itemgetter(index), self._rows[slot]) for index in classes]
                )
            else:
                found = self._apply(lambda table: table[classes].logsumexp(dim=0), slot)
            self._known[atom, sign] = found
        return self._known[atom, sign]

    def _log(self, formula: Formula, sign: bool) -> int:
        """The log of the formula's truth, or of its negation's, under the product or the Gödel t-norm."""
        if isinstance(formula, Holds):
            return self._atom(formula, sign)
        if (formula, sign) not in self._known:
            self._known[formula, sign] = self._log_connective(formula, sign)
        return self._known[formula, sign]

    def _log_connective(self, formula: Formula, sign: bool) -> int:
        if isinstance(formula, Truth):
            return self._constant(0 if formula.value == sign else LOG_ZERO)
        assert isinstance(formula, Connective)
        if isinstance(formula, Not):
            return self._log(formula.parts[0], not sign)
        if isinstance(formula, Iff):
            return self._log(And((Implies(formula.parts), Implies(formula.parts[::-1]))), sign)
        if isinstance(formula, Implies):
            return self._implication(*formula.parts) if sign else self._apply(_log_complement, self._log(formula, True))
        parts = [self._log(part, sign) for part in formula.parts]
        if isinstance(formula, And) == sign:
            return self._fold(torch.add if self._product else torch.minimum, parts)
        if not self._product:
            return self._fold(torch.maximum, parts)
        # a + b - ab is a + (1 - a)b: a sum of positive terms, so nothing cancels.
        either = parts[-1]
        for part, holds in zip(formula.parts[-2::-1], parts[-2::-1], strict=True):
            either = self._apply(
                lambda a, not_a, b: torch.logaddexp(a, not_a + b), holds, self._log(part, not sign), either
            )
        return either

    def _implication(self, left: Formula, right: Formula) -> int:
        a, b = self._log(left, True), self._log(right, True)
        residuum = self._apply(_product_residuum if self._product else _godel_residuum, a, b)
        if all(isinstance(leaf, Holds) and leaf.slot.source.kind == "label" for leaf in leaves(right)):
            return residuum
        # When the data makes b false, the residuum is 0 however small a is, and teaches nothing. There a -> b is ~a.
        return self._apply(
            lambda b, not_a, rest: torch.where(b <= LOG_ZERO / 2, not_a, rest), b, self._log(left, False), residuum
        )

    def _lukasiewicz(self, formula: Formula) -> int:
        if isinstance(formula, Holds):
            return self._apply(torch.exp, self._atom(formula, True))
        if isinstance(formula, Truth):
            return self._constant(formula.value)
        assert isinstance(formula, Connective)
        parts = [self._lukasiewicz(part) for part in formula.parts]
        if isinstance(formula, Not):
            return self._apply(lambda a: 1 - a, *parts)
        if isinstance(formula, Implies):
            return self._apply(lambda a, b: 1 - torch.relu(a - b), *parts)
        if isinstance(formula, Iff):
            return self._apply(lambda a, b: 1 - (a - b).abs(), *parts)
        if isinstance(formula, And):
            return self._fold(lambda a, b: (a + b - 1).clamp(min=0), parts)
        return self._fold(lambda a, b: (a + b).clamp(max=1), parts)

    def _exact(self, formula: Formula) -> int:
        """The log of the probability that the formula holds when each slot is drawn from its distribution."""
        diagram = diagram_of(formula)
        reached = [self._constant(LOG_ZERO), self._constant(0)]
        for node in diagram.nodes:
            ways = [
                self._apply(torch.add, self._atom(Holds(node.slot, values), True), reached[after])
                for values, after in node.branches
                if after != 0
            ]
            reached.append(self._fold(torch.logaddexp, ways) if ways else reached[0])
        return reached[diagram.root]


def _product_residuum(a: Tensor, b: Tensor) -> Tensor:
    """min(1, b / a)"""
    return (b - a).clamp(max=0)


def _godel_residuum(a: Tensor, b: Tensor) -> Tensor:
    """1 if a <= b, and otherwise b"""
    return torch.where(a <= b, 0.0, b)


def _log_complement(log_truth: Tensor) -> Tensor:
    """log(1 - truth). The inner selection keeps the branch that is not taken from poisoning the gradient."""
    certain = log_truth > -math.sqrt(torch.finfo(log_truth.dtype).tiny)
    return torch.where(certain, LOG_ZERO, torch.log(-torch.expm1(torch.where(certain, -1.0, log_truth))))

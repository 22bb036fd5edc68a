"""The most probable labelling that satisfies ground rules, one connected component at a time."""

import math
import time
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from entails._progress import progress
from entails.logic.cnf import to_cnf
from entails.logic.compiler import CompiledRule, Slot
from entails.logic.grounding import linked
from entails.logic.measure import Flags, Integers, measure
from entails.logic.solver import Choice, Requirement, clashing_rules, solve

_UNITS_PER_NAT = 1_000_000  # the solver takes whole numbers
_HEAVIEST_WEIGHT = 1e6


@dataclass(frozen=True)
class Cell:
    """A label to decide. ``costs`` is -log p of each class; a pinned cell must stay ``current``."""

    costs: NDArray[np.float64]
    current: int
    pinned: bool


@dataclass(frozen=True)
class GroundRule:
    """Instances of a rule. Each slot has, for each instance, an index into the cells or a value given by the data."""

    compiled: CompiledRule
    cells: dict[Slot, Integers]
    given: dict[Slot, Integers]

    def violated(self, values: Integers) -> Flags:
        labelled = {slot: values[cells] for slot, cells in self.cells.items()}
        count = len(next(iter(labelled.values())))
        return np.asarray(measure(self.compiled, {**self.given, **labelled}, count).violated.any(axis=0))


@dataclass(frozen=True)
class Labelling:
    values: Integers
    components: int
    unproven: int


class ImpossibleError(Exception):
    """No labelling of ``cells`` satisfies ``rules``."""

    def __init__(self, rules: list[str], cells: list[int]) -> None:
        super().__init__(rules, cells)
        self.rules, self.cells = rules, cells


def most_probable(cells: Sequence[Cell], rules: Sequence[GroundRule], time_limit: float | None) -> Labelling:
    """Components that break no rule keep their labels: a judge's decision is overruled only for a reason."""
    deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
    values = np.array([cell.current for cell in cells], np.int64)
    firsts = [next(iter(rule.cells.values())) for rule in rules]
    links = [np.stack([first, at], 1) for first, rule in zip(firsts, rules, strict=True) for at in rule.cells.values()]
    component_of = linked(np.concatenate([np.empty((0, 2), np.int64), *links]), len(cells))
    broken = {c for first, rule in zip(firsts, rules, strict=True) for c in component_of[first[rule.violated(values)]]}

    instances: dict[int, list[tuple[int, int]]] = {int(component): [] for component in sorted(broken)}
    for number, first in enumerate(firsts):
        for index in np.flatnonzero(np.isin(component_of[first], list(broken))).tolist():
            instances[component_of[first[index]]].append((number, index))

    builder = _ProblemBuilder(cells, rules)
    unproven, left = 0, sum(map(len, instances.values()))
    with progress("Repairing", left, "instances") as bar:
        for members in sorted(instances.values(), key=len):  # time that small ones leave goes to the large
            choices, requirements = builder.build(members)
            remaining = deadline - time.monotonic()
            share = max(remaining * len(members) / left, min(remaining, 1))
            solution = solve(choices, requirements, None if time_limit is None else share)
            if solution is None:
                raise ImpossibleError(clashing_rules(choices, requirements), [k for k in choices if isinstance(k, int)])
            for key, value in solution.values.items():
                if isinstance(key, int):
                    values[key] = value
            unproven += not solution.optimal
            left -= len(members)
            bar.update(len(members))
    return Labelling(values, len(instances), unproven)


class _ProblemBuilder:
    def __init__(self, cells: Sequence[Cell], rules: Sequence[GroundRule]) -> None:
        self.cells, self.rules = cells, rules
        self.forms = [to_cnf(rule.compiled.holds) for rule in rules]

    def build(self, instances: list[tuple[int, int]]) -> tuple[dict[Hashable, Choice], list[Requirement]]:
        choices: dict[Hashable, Choice] = {}
        requirements = []
        for number, index in instances:
            ground, rule = self.rules[number], self.rules[number].compiled.rule
            choice_of: dict[Slot, Hashable] = {}
            for slot, cells in ground.cells.items():
                choice_of[slot] = cell = int(cells[index])
                if cell not in choices:
                    choices[cell] = _choice(self.cells[cell])
            for slot, given in ground.given.items():
                value = int(given[index])
                choice_of[slot] = ("given", value)
                choices["given", value] = Choice({value: 0}, value)
            penalty = round(min(rule.weight, _HEAVIEST_WEIGHT) * _UNITS_PER_NAT) if rule.soft else None
            requirements.append(Requirement(rule.name, self.forms[number], choice_of, penalty))
        return choices, requirements


def _choice(cell: Cell) -> Choice:
    if cell.pinned:
        return Choice({cell.current: 0}, cell.current)
    costs = ((cell.costs - cell.costs.min()) * _UNITS_PER_NAT).tolist()
    # The extra unit settles a tie in favour of the label as it is.
    return Choice({value: round(cost) + (value != cell.current) for value, cost in enumerate(costs)}, cell.current)

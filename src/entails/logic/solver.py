"""The cheapest labelling that satisfies ground rules, by CP-SAT."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from entails._errors import RuleError
from entails.logic.cnf import Disjunction
from entails.logic.compiler import Slot


@dataclass(frozen=True)
class Choice:
    """A label to decide: the cost of each class that it may take, and a first guess."""

    costs: dict[int, int]
    guess: int


@dataclass(frozen=True)
class Requirement:
    """One instance of a rule. It may be broken at a ``penalty``, or never if that is None."""

    rule: str
    cnf: Sequence[Disjunction]
    choice_of: dict[Slot, Hashable]
    penalty: int | None = None


@dataclass(frozen=True)
class Solution:
    values: dict[Hashable, int]
    optimal: bool


def solve(
    choices: dict[Hashable, Choice], requirements: Sequence[Requirement], seconds: float | None
) -> Solution | None:
    """None if no labelling exists. If ``seconds`` pass before any is found, the search goes on until the first."""
    from ortools.sat.python import cp_model

    # Written straight into the model's proto: the wrapper objects cost more than solving a small group does.
    model = cp_model.CpModel()
    proto = model.proto

    def new_variable(cost: int = 0) -> int:
        proto.variables.add().domain.extend((0, 1))
        index = len(proto.variables) - 1
        if cost:
            proto.objective.vars.append(index)
            proto.objective.coeffs.append(cost)
        return index

    variables: dict[Hashable, dict[int, int]] = {}
    for key, choice in choices.items():
        variables[key] = {value: new_variable(cost) for value, cost in choice.costs.items()}
        proto.constraints.add().exactly_one.literals.extend(list(variables[key].values()))
        proto.solution_hint.vars.extend(list(variables[key].values()))
        proto.solution_hint.values.extend([int(value == choice.guess) for value in variables[key]])

    written: set[frozenset[int]] = set()
    for requirement in requirements:
        escape = [] if requirement.penalty is None else [new_variable(requirement.penalty)]
        helpers: dict[int, int] = {}
        for disjunction in requirement.cnf:
            literals = list(escape)
            for slot, values in disjunction.tests:
                options = variables[requirement.choice_of[slot]]
                against = [index for value, index in options.items() if value not in values]
                if len(against) == 1:
                    literals.append(~against[0])
                else:
                    literals.extend(index for value, index in options.items() if value in values)
            for helper, sign in disjunction.helpers:
                if helper not in helpers:
                    helpers[helper] = new_variable()
                literals.append(helpers[helper] if sign else ~helpers[helper])
            if frozenset(literals) not in written:
                written.add(frozenset(literals))
                proto.constraints.add().bool_or.literals.extend(literals)

    solver = cp_model.CpSolver()
    _configure(solver.parameters, len(choices), seconds)
    status = solver.solve(model)
    if status == cp_model.UNKNOWN:
        solver.parameters.max_time_in_seconds = math.inf
        solver.parameters.stop_after_first_solution = True
        status = solver.solve(model)
    if status == cp_model.INFEASIBLE:
        return None
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        raise RuleError(f"The solver stopped with status {solver.status_name(status)}. Try lower rule weights.")
    setting = list(solver.response_proto.solution)
    found = {key: next(v for v, index in options.items() if setting[index]) for key, options in variables.items()}
    return Solution(found, optimal=status == cp_model.OPTIMAL)


def _configure(parameters: Any, size: int, seconds: float | None) -> None:
    parameters.num_workers = 1  # several workers would break ties differently from run to run
    parameters.catch_sigint_signal = False
    if size <= 60:  # preparation takes longer than the search
        parameters.cp_model_presolve = False
        parameters.cp_model_probing_level = 0
        parameters.symmetry_level = 0
        parameters.linearization_level = 0
        parameters.optimize_with_core = True
    else:
        parameters.linearization_level = 2
    if seconds is not None:
        parameters.max_time_in_seconds = max(seconds, 0)


def clashing_rules(choices: dict[Hashable, Choice], requirements: Sequence[Requirement]) -> list[str]:
    """A set of hard rules that cannot hold together, none of them needless; empty if all can."""
    free = {key: Choice(dict.fromkeys(choice.costs, 0), choice.guess) for key, choice in choices.items()}
    hard = [requirement for requirement in requirements if requirement.penalty is None]

    def impossible(names: Sequence[str]) -> bool:
        return solve(free, [requirement for requirement in hard if requirement.rule in names], None) is None

    clashing = list(dict.fromkeys(requirement.rule for requirement in hard))
    if not impossible(clashing):
        return []
    for name in tuple(clashing):
        if impossible(others := [other for other in clashing if other != name]):
            clashing = others
    return clashing

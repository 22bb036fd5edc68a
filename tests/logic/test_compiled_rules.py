import itertools
import math

import numpy as np
import pytest
from helpers import LABELS
from hypothesis import given, settings
from hypothesis import strategies as st
from random_formulas import LABELLINGS, applies, compiled, formulas, holds, pair_of

from entails import load_rules
from entails.logic.cnf import to_cnf
from entails.logic.compiler import Vocabulary
from entails.logic.diagram import diagram_of
from entails.logic.measure import measure
from entails.logic.solver import Choice, Requirement, solve


@settings(max_examples=300)
@given(st.lists(formulas(), min_size=1, max_size=3))
def test_measuring_agrees_with_the_truth_table(clauses):
    rule = compiled(clauses)
    values = {slot: np.array([labelling[pair_of(slot)] for labelling in LABELLINGS]) for slot in rule.slots}
    outcomes = measure(rule, values, len(LABELLINGS))
    for row, clause in enumerate(clauses):
        assert outcomes.violated[row].tolist() == [not holds(clause, labelling) for labelling in LABELLINGS]
        assert outcomes.applicable[row].tolist() == [applies(clause, labelling) for labelling in LABELLINGS]


@given(formulas())
def test_a_diagram_gives_the_total_probability_of_the_true_rows(clause):
    rule, shares = compiled([clause]), (0.5, 0.3, 0.2)
    expected = sum(math.prod(shares[v] for v in row.values()) for row in LABELLINGS if holds(clause, row))
    assert diagram_of(rule.holds).probability({rule.slots[0].source: shares}) == pytest.approx(expected)


@given(formulas())
def test_the_solver_accepts_exactly_the_true_rows(clause):
    rule = compiled([clause])
    requirement = Requirement("r", to_cnf(rule.holds), {slot: pair_of(slot) for slot in rule.slots})
    for labelling in LABELLINGS:
        pinned = {pair: Choice({value: 0}, value) for pair, value in labelling.items()}
        assert (solve(pinned, [requirement], None) is not None) == holds(clause, labelling)


def test_transitivity_forbids_6_of_27_labellings():
    rules = load_rules()
    rule = Vocabulary(rules.label_sets, {"": LABELS}).compile(rules.rule("transitivity"))
    labellings = np.array(list(itertools.product(range(3), repeat=3)))
    violated = measure(rule, dict(zip(rule.slots, labellings.T, strict=True)), 27).violated.any(axis=0)
    forbidden = {"".join("ENC"[label] for label in row) for row in labellings[violated]}
    assert forbidden == {"EEN", "EEC", "ECE", "ECN", "NEC", "NCE"}

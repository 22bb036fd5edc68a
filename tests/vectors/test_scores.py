import numpy as np
import pytest
import torch
from helpers import exact_strengths, literal_scores
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from entails.vectors.pairs import paired_scores
from entails.vectors.scores import log_scores, not_both


def pairs_within(limit):
    numbers = st.floats(-limit, limit, width=32)
    return st.integers(1, 20).flatmap(lambda half: arrays(np.float32, (2, 2 * half), elements=numbers))


@given(pairs_within(12))
def test_the_five_scores_are_the_papers(pair):
    found = paired_scores(*pair)
    for name, expected in literal_scores(*pair).items():
        assert getattr(found, name) == pytest.approx(expected, rel=1e-8, abs=1e-12)


@given(pairs_within(1024))
def test_the_logs_stay_right_where_the_literal_products_underflow(pair):
    for precision, tolerance in ((torch.float64, 1e-10), (torch.float32, 1e-4)):
        premise, hypothesis = torch.tensor(pair, dtype=precision, requires_grad=True)
        found = log_scores(premise, hypothesis)
        for relation, strength in (("entailment", found.log_entailment), ("contradiction", -found.log_compatibility)):
            expected = exact_strengths(pair[:1], pair[1:], relation).item()
            assert strength.item() == pytest.approx(expected, rel=tolerance, abs=tolerance)
        assert all(part.isfinite().all() for part in torch.autograd.grad(sum(found), (premise, hypothesis)))


@given(pairs_within(50))
def test_contradiction_and_both_similarities_ignore_the_order_to_the_last_bit(pair):
    forward, backward = paired_scores(*pair), paired_scores(*pair[::-1])
    for name in ("log_compatibility", "similarity", "difference"):
        assert getattr(forward, name) == getattr(backward, name)


def test_a_tiny_contradiction_is_not_rounded_to_nothing():
    assert paired_scores(np.full(2, -30.0), np.full(2, -30.0)).contradiction == pytest.approx(
        2 * np.exp(-60), rel=1e-9, abs=0
    )


def test_gradients_are_right_on_both_branches_and_at_a_tie():
    a, b = (torch.tensor(side, dtype=torch.float64, requires_grad=True) for side in ([-3, 4, 2, 0], [1, 5, 2, 0]))
    assert torch.autograd.gradcheck(not_both, (a, b))

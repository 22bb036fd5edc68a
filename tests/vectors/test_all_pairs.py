import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import torch
from helpers import exact_strengths, literal_scores
from hypothesis import given, settings
from hypothesis import strategies as st

from entails import EntailsError, top_pairs
from entails.vectors import all_pairs, kernel
from entails.vectors.products import Columns, Rows, one_against_many

RELATIONS = ["entailment", "contradiction"]


def drawn(count, width, mean=-4, spread=4, seed=0):
    return np.random.default_rng(seed).normal(mean, spread, (count, width)).astype(np.float32)


def clustered(count, width=64):
    return drawn(40, width, -3, 6)[np.arange(count) % 40] + drawn(count, width, 0, 0.7, seed=1)


@st.composite
def matrices(draw):
    """Sizes around the edges of a tile, and values from all alike to far past what float32 can multiply."""
    width, seed = draw(st.sampled_from([2, 6, 62, 64, 66, 200])), draw(st.integers(0, 1000))
    mean, spread = draw(st.sampled_from([-20, -4, 0, 9])), draw(st.sampled_from([0, 1, 6, 30, 300]))
    return [drawn(draw(st.integers(1, most)), width, mean, spread, seed + most) for most in (9, 35)]


@pytest.mark.parametrize("relation", RELATIONS)
@settings(max_examples=80)
@given(matrices())
def test_every_path_gives_the_float64_value_and_the_bound_is_never_below_it(relation, sides):
    expected = exact_strengths(*sides, relation)
    rows, columns = Rows(sides[0], relation), Columns(sides[1])
    listed = rows.listed(columns, *np.indices(expected.shape).reshape(2, -1)).reshape(expected.shape)
    for found in (rows.against(columns), listed, rows.on_device(columns, torch.device("cpu"))):
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=5e-5)
    assert (rows.ceilings(columns) >= expected).all()


def test_all_five_scores_as_matrices_and_against_one_vector():
    premises, hypotheses = drawn(5, 10), drawn(19, 10, seed=1)
    whole = all_pairs.all_scores(premises, hypotheses)
    row, converse = one_against_many(premises[0], hypotheses, one_first=True)
    column, _ = one_against_many(hypotheses[0], premises, one_first=False)
    for name, expected in literal_scores(premises[:, None], hypotheses[None]).items():
        np.testing.assert_allclose(getattr(whole, name), expected, atol=1e-5)
        np.testing.assert_allclose(getattr(row, name), expected[0], atol=1e-5)
        np.testing.assert_allclose(getattr(column, name), expected[:, 0], atol=1e-5)
    np.testing.assert_allclose(converse, exact_strengths(hypotheses, premises[:1], "entailment")[:, 0], atol=1e-5)


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize("wanted", ["k", "at_least", "both", "torch"])
def test_the_best_pairs_are_those_of_the_full_matrix(relation, wanted, monkeypatch):
    monkeypatch.setattr(all_pairs, "_COLUMN_BLOCK", 20)
    monkeypatch.setattr(all_pairs, "_COLUMNS_IN_MEMORY", 100)
    monkeypatch.setattr(all_pairs, "_WORTH_PRUNING", 0.6)
    vectors = clustered(270)
    full = exact_strengths(vectors, vectors, relation)
    np.fill_diagonal(full, -np.inf)
    k, at_least = (
        None if wanted == "at_least" else 3,
        np.quantile(full, 0.99) + 1e-3 if wanted in ("at_least", "both") else None,
    )
    found = top_pairs(vectors, score=relation, k=k, at_least=at_least, device="cpu" if wanted == "torch" else None)

    expected = [
        (row, column)
        for row, strengths in enumerate(full)
        for column in np.argsort(-strengths)[:k]
        if at_least is None or strengths[column] >= at_least
    ]
    assert list(zip(found.premises, found.hypotheses, strict=True)) == expected
    np.testing.assert_allclose(found.strengths, full[found.premises, found.hypotheses], atol=1e-4)
    assert (found.scored < full.size) == (wanted != "torch")


def test_the_full_matrix_never_exists():
    vectors = drawn(8000, 8)
    top_pairs(vectors[:9], score="entailment", k=1)
    tracemalloc.start()
    top_pairs(vectors, score="entailment", k=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * len(vectors) ** 2 / 4


def test_few_or_no_hypotheses():
    vectors = drawn(3, 4)
    assert len(top_pairs(vectors, score="entailment", k=10).premises) == 6
    assert len(top_pairs(vectors, vectors[:0], score="entailment", k=10).premises) == 0
    assert len(top_pairs(vectors[:0], vectors, score="entailment", at_least=-5).premises) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"premises": [[1, 2, 3]]}, "even length"),
        ({"hypotheses": [[1, 2, 3, 4]]}, "even length"),
        ({"premises": [[1, np.nan]]}, "NaN"),
        ({"premises": ["A dog runs."]}, "not rows of numbers"),
        ({"score": "entails"}, "Did you mean 'entailment'"),
        ({"k": None}, "which pairs to keep"),
        ({"device": "abacus"}, "not available"),
    ],
)
def test_bad_arguments_are_explained(arguments, message):
    with pytest.raises(EntailsError, match=message):
        top_pairs(**{"premises": [[1, 2]], "score": "entailment", "k": 1} | arguments)


def test_a_threshold_that_keeps_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(all_pairs, "MOST_PAIRS", 100)
    with pytest.raises(EntailsError, match="Raise at_least"):
        top_pairs(drawn(20, 4), score="contradiction", at_least=0)


def test_a_later_process_loads_the_compiled_kernel():
    top_pairs(drawn(3, 4), score="entailment", k=1)
    code = "import entails; entails.top_pairs([[1, 2], [3, 4]], score='entailment', k=1)"
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    printed = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True).stdout
    assert ("data loaded" in printed, "data saved" in printed) == (True, False)


def test_only_pairs_that_are_extreme_on_both_sides_take_the_slow_path(monkeypatch):
    slow, original = [], kernel.listed_in_log_space
    monkeypatch.setattr(
        kernel, "listed_in_log_space", lambda *given: slow.extend(zip(*given[2:], strict=True)) or original(*given)
    )
    premises, hypotheses = drawn(5, 4), drawn(6, 4, seed=1)
    premises[:, 0], hypotheses[3, 2] = 200, 150
    found = Rows(premises, "contradiction").against(Columns(hypotheses))
    np.testing.assert_allclose(found, exact_strengths(premises, hypotheses, "contradiction"), atol=5e-5)
    assert slow == [(row, 3) for row in range(5)]

import math

import pytest
import torch
from helpers import LABELS
from hypothesis import given
from hypothesis import strategies as st
from random_formulas import LABELLINGS, PAIRS, atoms, formulas, holds, rule_text

from entails import EntailsError, RuleLoss, parse_rules

LOGICS = ["product", "godel", "lukasiewicz", "semantic"]


def random_logits(names, count=64, scale=3.0):
    generator = torch.Generator().manual_seed(0)
    return {
        n: (scale * torch.randn(count, 3, generator=generator, dtype=torch.float64)).requires_grad_() for n in names
    }


def assert_same_with_gradients(actual, expected, logits):
    torch.testing.assert_close(actual, expected)
    gradients = [
        torch.autograd.grad(loss.sum(), list(logits.values()), retain_graph=True) for loss in (actual, expected)
    ]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("logic", ["product", "godel", "semantic"])
def test_annotation_is_cross_entropy(logic):
    logits, gold = random_logits(["p, h"]), torch.tensor([0, 1, 2, -100] * 16)
    loss = RuleLoss("annotation", LABELS, logic=logic)({**logits, "gold(p, h)": gold})
    assert_same_with_gradients(loss, torch.nn.functional.cross_entropy(logits["p, h"], gold), logits)


def test_annotation_of_flags_is_binary_cross_entropy():
    rules = parse_rules("flags A, B, C\nrule annotation(t): gold(t)")
    logits, gold = random_logits(["t"]), (torch.arange(192).view(64, 3) % 5 < 2)
    loss = RuleLoss("annotation", list("ABC"), rules=rules)({**logits, "gold(t)": gold})
    expected = 3 * torch.nn.functional.binary_cross_entropy_with_logits(logits["t"], gold.double())
    assert_same_with_gradients(loss, expected, logits)


def test_mirror_is_the_published_loss_in_any_label_order():
    logits = random_logits(["p, h", "h, p"])
    forward, backward = (value.log_softmax(1)[:, 0] for value in logits.values())
    loss = RuleLoss("mirror", {2: "neutral", 0: "CONTRADICTION", 1: "entailment"}, reduction="none")(logits)
    assert_same_with_gradients(loss, (forward - backward).abs(), logits)


def test_transitivity_is_the_published_loss():
    logits = random_logits(["p, h", "h, z", "p, z"])
    a, b, r = (value.softmax(1).T for value in logits.values())
    clauses = [(a[0], b[0], r[0]), (a[0], b[2], r[2]), (a[1], b[0], 1 - r[2]), (a[1], b[2], 1 - r[0])]
    expected = sum((x.log() + y.log() - z.log()).relu() for x, y, z in clauses)
    assert_same_with_gradients(RuleLoss("transitivity", LABELS, reduction="none")(logits), expected, logits)


def degree(formula, chances, logic):
    """The textbook definitions, on plain probabilities."""
    kind, *parts = formula
    if kind == "atom":
        return chances[parts[1]][parts[0]]
    if kind == "<->":
        return degree(("&", ("->", *parts), ("->", *parts[::-1])), chances, logic)
    a, b = degree(parts[0], chances, logic), degree(parts[-1], chances, logic)
    return {
        "product": {"&": a * b, "|": a + b - a * b, "->": b / a if a > b else 1},
        "godel": {"&": min(a, b), "|": max(a, b), "->": b if a > b + 1e-12 else 1},
        "lukasiewicz": {"&": max(0, a + b - 1), "|": min(1, a + b), "->": min(1, 1 - a + b)},
    }[logic].get(kind, 1 - a)


@given(formulas(atoms), st.sampled_from(LOGICS))
def test_any_formula_matches_the_definition_of_its_logic(clause, logic):
    logits = random_logits(PAIRS, count=1, scale=1)
    chances = {pair: value.softmax(1)[0].tolist() for pair, value in logits.items()}
    loss = RuleLoss("r", LABELS, rules=parse_rules(rule_text([clause])), logic=logic)(logits).item()
    if logic == "semantic":
        expected = sum(
            math.prod(chances[pair][row[pair]] for pair in PAIRS) for row in LABELLINGS if holds(clause, row)
        )
    else:
        expected = degree(clause, chances, logic)
    assert (1 - loss if logic == "lukasiewicz" else math.exp(-loss)) == pytest.approx(expected, abs=1e-7)


@given(formulas(), st.sampled_from(LOGICS), st.sampled_from([torch.float32, torch.bfloat16, torch.float16]))
def test_losses_and_gradients_are_finite_at_extreme_logits(clause, logic, dtype):
    corners = torch.cartesian_prod(*[torch.tensor([-80.0, 80.0])] * 9).view(-1, 3, 3)
    logits = {pair: corners[:, index].to(dtype).requires_grad_() for index, pair in enumerate(PAIRS)}
    loss = RuleLoss("r", LABELS, rules=parse_rules(rule_text([clause])), logic=logic)(logits)
    loss.backward()
    assert loss.isfinite()
    assert all(value.grad is None or value.grad.isfinite().all() for value in logits.values())


def test_a_negation_keeps_its_value_where_one_minus_p_would_round_to_zero():
    rules = parse_rules("labels A, B, C\nrule r(t): ~A(t)")
    loss = RuleLoss("r", list("ABC"), rules=rules)({"t": torch.tensor([[80.0, -80, -80]])})
    assert loss.item() == pytest.approx(160 - math.log(2))


@pytest.mark.parametrize("logic", LOGICS)
@pytest.mark.parametrize("rule", ["annotation", "mirror", "transitivity"])
def test_an_empty_selection_costs_nothing_and_can_be_differentiated(rule, logic):
    loss = RuleLoss(rule, LABELS, logic=logic)
    empty = torch.zeros(0, 3, requires_grad=True)
    value = loss({name: torch.zeros(0, dtype=torch.long) if "gold" in name else empty for name in loss.inputs})
    value.backward()
    assert (value.item(), empty.grad.shape, list(loss.parameters())) == (0, (0, 3), [])


def test_over_runs_the_model_once_on_distinct_tuples():
    calls, table = [], random_logits(["ab", "ba", "ac", "ca"], count=1)

    def model(pairs):
        calls.append(pairs)
        return torch.cat([table[p + h] for p, h in pairs])

    mirror = RuleLoss("mirror", LABELS)
    loss = mirror.over(model, [("a", "b"), ("b", "a"), ("a", "c")])
    assert [len(pairs) for pairs in calls] == [4]
    forward, backward = (
        torch.cat([table[name] for name in names]) for names in (["ab", "ba", "ac"], ["ba", "ab", "ca"])
    )
    assert loss == mirror({"p,h": forward, "h,p": backward})


def test_exists_is_a_disjunction_over_the_rest_of_the_group():
    rules = parse_rules("flags A\nfacts Asked\nrule r(t): Asked(t) -> exists u: A(u)")
    loss = RuleLoss("r", ["A"], rules=rules, group_size=3, reduction="none")
    assert loss.inputs == ("asked(t)", "_1", "_2")
    even = torch.zeros(2, 1)
    values = loss({"asked(t)": torch.tensor([True, False]), "_1": even, "_2": even})
    assert values.tolist() == pytest.approx([-math.log(0.75), 0])


def test_wrong_inputs_are_named():
    mirror = RuleLoss("mirror", LABELS)
    with pytest.raises(EntailsError, match="needs a tensor for 'h, p'"):
        mirror({"p, h": torch.zeros(2, 3)})
    with pytest.raises(EntailsError, match=r"'h, p' has the shape \(1, 3\), and should have \(2, 3\)"):
        mirror({"p, h": torch.zeros(2, 3), "h, p": torch.zeros(1, 3)})
    with pytest.raises(EntailsError, match="no label 'contradiction'"):
        RuleLoss("mirror", ["entailment", "not_entailment"])

import itertools
import random

import numpy as np
import pytest
from helpers import LABELS, OBVIOUS, C, E, N, answering, groups, prediction

import entails
from entails import DataError, ModelError, audit, parse_rules
from entails.evaluation.intervals import rate_interval

NLI = "labels E = entailment, N = neutral, C = contradiction\n"


def guessing(labels):
    generator = random.Random(0)
    return lambda items: generator.choices(labels, k=len(items))


@pytest.mark.parametrize(("labels", "tau"), [((C, N), 2 / 3), (LABELS, 4 / 5)])
def test_guessing_scores_the_known_mirror_tau(labels, tau):
    mirror = audit(groups(500, 5), guessing(labels), sample="all").rules["mirror"]
    assert mirror.tau == pytest.approx(tau, abs=0.02)
    assert mirror.chance_tau == pytest.approx(tau, abs=0.01)
    assert mirror.tau_interval[0] < tau < mirror.tau_interval[1]


def test_always_neutral_breaks_nothing_and_has_no_tau():
    result = audit(groups(3, 4), answering({}))
    for rule in ("mirror", "transitivity"):
        found = result.rules[rule]
        assert (found.checked, found.applicable, found.rho, found.tau) == (True, 0, 0, None)
    assert result.judges[""].label_shares == {E: 0, N: 1, C: 0}


def test_counts_clauses_and_evidence_on_one_triple():
    rows = [{"group": 1, "text": text} for text in "abca"]
    result = audit(rows, answering({"ab": E, "bc": C, "cb": C, "ca": C}))
    mirror, transitivity = result.rules["mirror"], result.rules["transitivity"]
    assert (mirror.instances, mirror.applicable, mirror.violations) == (6, 4, 2)
    assert [(c.applicable, c.violations) for c in transitivity.clauses] == [(0, 0), (1, 1), (0, 0), (1, 1)]
    assert len(mirror.worst) == 1
    assert transitivity.worst[0].texts == {"p": "a", "h": "b", "z": "c"}
    assert [item.label for item in transitivity.worst[0].evidence] == [E, C, N]
    assert result.judges[""].swap_matrix[C] == {E: 0, N: 1, C: 2}


def test_each_distinct_pair_is_judged_once():
    asked = []
    audit(groups(2, 4), lambda items: asked.extend(items) or [N] * len(items), sample="all")
    assert len(asked) == len(set(asked)) == 2 * 12


def test_a_sample_is_stated_seeded_and_per_rule():
    first, again, other = (audit(groups(100, 5), guessing(LABELS), seed=seed) for seed in (0, 0, 1))
    assert first == again != other
    assert (first.sample, first.rules["mirror"].instances, first.rules["transitivity"].population) == (1000, 1000, 6000)


def test_everything_in_a_huge_group_is_refused_before_a_model_loads():
    with pytest.raises(DataError, match=r"997,002,000 instances of 'transitivity'.*--sample"):
        audit(groups(1, 1000), "no/such-model", sample="all")


def test_annotation_is_the_error_rate_over_labelled_rows():
    rows = [*OBVIOUS, {**OBVIOUS[0], "label": N}, {"premise": "a", "hypothesis": "b", "label": "-"}]
    result = audit(rows, answering({}))
    assert (result.rules["annotation"].instances, result.rules["annotation"].rho, result.accuracy) == (4, 0.5, 0.5)
    assert (result.rules["transitivity"].checked, result.complete) == (False, True)


def test_two_way_gold_accepts_neutral_and_contradiction():
    rows = [{"premise": premise, "hypothesis": "h", "label": "not_entailment"} for premise in "abc"]
    assert audit(rows, answering({"ah": C, "bh": E})).accuracy == pytest.approx(2 / 3)


def test_a_two_way_model_is_not_checked_for_contradiction():
    judge = entails.load_judge(lambda items: [[0.2, 0.8]] * len(items), labels=[E, "not_entailment"])
    result = audit(OBVIOUS, judge)
    assert (result.rules["mirror"].checked, result.complete) == (False, False)
    assert "no label 'contradiction'" in result.rules["mirror"].reason
    assert result.accuracy == pytest.approx(2 / 3)


def test_a_users_rule_that_does_not_fit_leaves_the_audit_incomplete():
    result = audit(OBVIOUS, answering({}), rules=parse_rules(NLI + "rule r(a, b, c): E(a, b) -> E(a, c)"))
    assert (result.rules["r"].checked, result.rules["r"].rho, result.complete) == (False, None, False)


def test_the_saved_label_is_the_decision_and_not_gold():
    rows = [prediction("a", "b", 0, 0.1, 0.9), prediction("b", "a", 0, 0.9, 0.1) | {"label": C}]
    result = audit(rows)
    assert (result.rules["mirror"].applicable, result.rules["mirror"].violations, result.accuracy) == (2, 0, None)
    assert audit([row | {"gold": N} for row in rows]).accuracy == 0
    assert audit(rows, answering({"ab": C})).rules["mirror"].violations == 2


def test_missing_predictions_are_not_reported_as_clean():
    saved = [prediction("a", "b", 0, 0, 1), prediction("b", "a", 0, 0, 1), prediction("c", "d", 0, 0, 1)]
    result = audit([("a", "b"), ("c", "d")], predictions=saved)
    assert (result.rules["mirror"].instances, result.rules["mirror"].unchecked, result.complete) == (1, 1, False)
    assert "('d', 'c')" in result.rules["mirror"].reason


def test_repeated_predictions_must_agree():
    with pytest.raises(DataError, match="row 2: the same texts have another label on row 1"):
        audit([prediction("a", "b", 0, 0, 1), prediction("a", "b", 1, 0, 0)])


def test_saved_predictions_audit_like_the_judge_that_made_them():
    table = {
        f"text {g}.{a}text {g}.{b}": LABELS[(g + a * b + a) % 3] for g, a, b in itertools.product(range(4), repeat=3)
    }
    direct = audit(groups(4, 4), answering(table), sample="all")
    saved = entails.predict(groups(4, 4), answering(table)).rows
    for result in (audit(groups(4, 4), predictions=saved, sample="all"), audit(saved, predictions=saved)):
        for name in ("mirror", "transitivity"):
            assert result.rules[name].clauses == direct.rules[name].clauses
    assert direct.rules["transitivity"].violations > 0


def test_columns_named_after_variables_with_facts_gold_and_constants():
    rules = parse_rules(
        NLI
        + """facts Same = paraphrase
        rule same(old, new): Same(old, new) -> E(new, old)
        rule swapped(old, new): gold C(old, new) -> C(new, old)
        rule polite(new): ~E(new, "rude")"""
    )
    rows = [
        {"new": "b", "old": "a", "paraphrase": "yes", "label": C},
        {"new": "d", "old": "c", "paraphrase": True, "label": N},
        {"new": "f", "old": "e", "paraphrase": None, "label": C},
    ]
    result = audit(rows, answering({"ba": E, "fe": C, "drude": E}), rules=rules)
    counts = {name: (rule.instances, rule.applicable, rule.violations) for name, rule in result.rules.items()}
    assert counts == {"same": (2, 2, 1), "swapped": (3, 2, 1), "polite": (3, 3, 1)}


def test_exists_ranges_over_the_rest_of_each_group():
    rules = parse_rules(NLI + "facts Summary\nrule supported(s): Summary(s) -> exists t: E(t, s)")
    members = {1: "Aab", 2: "Bc", 3: "C"}
    rows = [{"group": group, "text": text, "summary": text.isupper()} for group in members for text in members[group]]
    supported = audit(rows, answering({"bA": E, "aB": E, "CC": E}), rules=rules).rules["supported"]
    assert (supported.instances, supported.applicable, supported.violations) == (6, 3, 2)
    assert {violation.texts["s"] for violation in supported.worst} == {"B", "C"}


def test_each_label_set_has_its_own_judge():
    rules = parse_rules(
        "labels nli: E = entailment, N = neutral\nflags tags: Pet, Dog\n"
        "rule inherited(p, h): E(p, h) & Pet(h) -> Pet(p)\nrule hierarchy(t): Dog(t) -> Pet(t)"
    )
    judges = {"nli": answering({"ab": E, "cb": E}), "tags": answering({"a": {"dog"}, "b": {"pet"}}, {"dog", "pet"})}
    result = audit([("a", "b"), ("c", "b")], judges, rules=rules)
    assert [(rule.applicable, rule.violations) for rule in result.rules.values()] == [(2, 1), (2, 1)]
    with pytest.raises(ModelError, match="which label set"):
        audit([("a", "b")], answering({}), rules=rules)


def test_models_are_compared_on_the_same_instances():
    result = entails.compare(groups(9, 4), {"quiet": answering({}), "noisy": guessing(LABELS)}, sample=50)
    assert [model["rules"]["mirror"]["instances"] for model in result.to_dict()["models"].values()] == [50, 50]
    assert result.models["quiet"].rules["mirror"].violations == 0 < result.models["noisy"].rules["mirror"].violations


def test_the_interval_widens_when_instances_come_in_groups():
    hits, trials = np.repeat(np.arange(20) % 2 == 0, 50), np.ones(1000, bool)
    grouped = rate_interval(hits, trials, np.repeat(np.arange(20), 50), 0)
    independent = rate_interval(hits, trials, np.arange(1000), 0)
    assert grouped == pytest.approx((0.28, 0.72), abs=0.04)
    assert independent == pytest.approx((0.469, 0.531), abs=0.005)
    assert rate_interval(hits, trials, np.zeros(1000, int), 0) is None


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda items: [N], "Return a list, one for each"),
        (lambda items: ["nuetral"] * len(items), "returned the label 'nuetral'"),
        (lambda items: [{E: 2.5, N: -1.0, C: 0}] * len(items), "not probabilities"),
        (lambda items: [{E: 0.5, N: 0.5}] * len(items), "left out the label 'contradiction'"),
        (lambda items: [{E: "high", N: 0, C: 0}] * len(items), "other than numbers"),
        (lambda items: [[0.2, 0.3, 0.5]] * len(items), "Name their order"),
    ],
)
def test_a_functions_bad_answers_are_refused(answer, message):
    with pytest.raises(ModelError, match=message):
        audit(OBVIOUS, answer)


def test_gold_label_is_never_the_prediction():
    rows = [prediction("a", "b", 0, 0.2, 0.8, gold_label=C), prediction("b", "a", 0, 0.8, 0.2, gold_label=C)]
    for saved in (rows, [{name: cell for name, cell in row.items() if name != "label"} for row in rows]):
        assert (audit(saved).rules["mirror"].tau, audit(saved).accuracy) == (1, 0.5)
        assert [(row["label"], row["gold_label"]) for row in entails.repair(saved).rows] == [(C, C), (C, C)]


def test_saved_probabilities_that_leave_no_room_for_a_label_show_that_the_model_lacks_it():
    rows = [{"premise": p, "hypothesis": h, "label": N, E: 0.3, N: 0.7} for p, h in ("ab", "ba")]
    assert "no label 'contradiction'" in audit(rows).rules["mirror"].reason
    assert audit([row | {N: 0.5} for row in rows]).rules["mirror"].checked


def test_probabilities_decide_only_if_they_are_all_there():
    rules = parse_rules("labels Spam, Ham\nrule r(t): ~Spam(t)")
    with pytest.raises(DataError, match=r"row 1: .* add up to 0\.03"):
        audit([{"text": "a", "spam": 0.02, "ham": 0.01, "phishing": 0.97}], rules=rules)


def test_rows_without_gold_are_counted():
    result = audit([*OBVIOUS, {"premise": "a", "hypothesis": "b"}], answering({}))
    assert "annotation: 1 left out" in entails.render(result)


def test_triples_saved_in_both_orders_can_be_audited():
    saved = entails.predict([("a", "b", "c")], answering({"ab": E, "bc": E}), both_orders=True)
    assert (len(saved.rows), audit(saved, predictions=saved).rules["transitivity"].violations) == (6, 1)


def test_a_function_with_independent_labels():
    judge = entails.load_judge(lambda items: [[0.9, 0.8]] * len(items), labels=["Pet", "Dog"], exclusive=False)
    assert entails.predict(["a"], judge).rows[0]["label"] == ["pet", "dog"]

import itertools
import math

import numpy as np
import pytest
from helpers import LABELS, C, E, N, prediction

from entails import DataError, audit, parse_rules, repair

FORBIDDEN = {(E, E, N), (E, E, C), (E, C, E), (E, C, N), (N, E, C), (N, C, E)}
MIRROR = "labels E = entailment, N = neutral, C = contradiction\nrule mirror(p, h) {}: C(p, h) <-> C(h, p)"


def random_rows(members, seed, share=1.0):
    generator = np.random.default_rng(seed)
    pairs = [pair for pair in itertools.permutations(members, 2) if generator.random() < share]
    return [prediction(*pair, *generator.dirichlet([0.6] * 3).tolist()) for pair in pairs]


def consistent(label_of):
    return all((label == C) == (label_of.get((h, p), label) == C) for (p, h), label in label_of.items()) and not any(
        (label_of[p, h], label_of[other, z], label_of.get((p, z))) in FORBIDDEN
        for (p, h), (other, z) in itertools.product(label_of, repeat=2)
        if other == h
    )


def labelling(rows):
    return {(row["premise"], row["hypothesis"]): row["label"] for row in rows}


@pytest.mark.parametrize("seed", range(40))
def test_repair_matches_brute_force(seed):
    rows = random_rows("abc", seed) if seed % 2 else random_rows("abcd", seed, share=0.7)[:7]
    rows[0]["pinned"] = seed % 3 == 0
    options = [[row["label"]] if row.get("pinned") else LABELS for row in rows]
    valid = (
        labels for labels in itertools.product(*options) if consistent(dict(zip(labelling(rows), labels, strict=True)))
    )
    best = max(valid, key=lambda labels: math.prod(row[label] for row, label in zip(rows, labels, strict=True)))
    result = repair(rows)
    assert tuple(row["label"] for row in result.rows) == best
    assert result.optimal
    assert [change.row for change in result.changes] == [i for i, row in enumerate(rows) if row["label"] != best[i]]


def test_rows_keep_their_order_probabilities_and_other_columns_and_gold_is_ignored():
    rows = [prediction("a", "b", 0, 0.1, 0.9, gold="nonsense", id=7), prediction("b", "a", 0, 0.6, 0.4, gold=N)]
    result = repair(rows)
    assert list(result.rows) == [rows[0], rows[1] | {"label": C, "was": N}]
    assert (result.before.rules["mirror"].violations, result.after.rules["mirror"].violations) == (2, 0)
    assert repair(result.rows).changes == ()


def test_a_consistent_decision_stands_even_if_it_is_not_the_most_probable():
    assert repair([prediction(*pair, 0, 0.1, 0.9) | {"label": N} for pair in ("ab", "ba")]).changes == ()


@pytest.mark.parametrize(("weight", "label"), [(0.1, N), (0.3, C)])
def test_a_soft_rule_gives_way_when_keeping_it_costs_more_than_its_weight(weight, label):
    rows = [prediction("a", "b", 0, 0.1, 0.9), prediction("b", "a", 0, 0.6, 0.4)]  # log 1.5 against two instances
    assert repair(rows, rules=parse_rules(MIRROR.format(f"soft weight {weight}"))).rows[1]["label"] == label


def test_pins_that_cannot_hold_name_the_rule_and_the_rows():
    rows = [prediction("x", "y", 1, 0, 0, pinned=True), prediction("a", "b", 0, 0, 1, pinned=True)]
    with pytest.raises(DataError, match="'mirror' cannot hold with the labels pinned on rows 2, 3"):
        repair([*rows, prediction("b", "a", 0, 1, 0, pinned="TRUE")])


def test_a_probability_of_zero_can_be_chosen_when_nothing_else_is_left():
    assert repair([prediction("a", "b", 0, 0, 1, pinned=True), prediction("b", "a", 0, 1, 0)]).rows[1]["label"] == C


def test_repeated_rows_end_with_one_label():
    result = repair(
        [prediction("a", "b", 0, 0.4, 0.6), prediction("a", "b", 0, 0.9, 0.1), prediction("b", "a", 0, 1, 0)]
    )
    assert [row["label"] for row in result.rows] == [N, N, N]


def test_without_probabilities_the_fewest_labels_change():
    rows = [{"premise": p, "hypothesis": h, "label": E} for p, h in itertools.permutations("abcd", 2)]
    rows[5]["label"] = C
    assert [(change.row, change.label) for change in repair(rows).changes] == [(5, E)]


def test_a_time_limit_gives_a_valid_answer_and_says_that_it_is_unproven():
    result = repair(random_rows("abcdefghijkl", 0), time_limit=0)
    assert not result.optimal
    assert consistent(labelling(result.rows))
    assert audit(result.rows).rules["transitivity"].violations == 0


def test_flags_facts_and_two_label_sets():
    rules = parse_rules(
        "labels size: Small, Large\nflags tags: Pet, Dog\nfacts Toy\n"
        "rule hierarchy(t): Dog(t) -> Pet(t)\nrule toys(t): Toy(t) & Dog(t) -> Small(t)"
    )
    scores = {"size.small": 0.4, "size.large": 0.6, "tags.pet": 0.4, "tags.dog": 0.9}
    toy, other = repair([{"text": "a", "toy": True, **scores}, {"text": "b", "toy": False, **scores}], rules=rules).rows
    assert (toy["size.label"], toy["size.was"], other["size.label"]) == ("small", "large", "large")
    assert (other["tags.label"], other["tags.was"]) == (["pet", "dog"], ["dog"])


def test_exists_promotes_the_likeliest_member():
    rules = parse_rules("labels Right, Wrong\nrule answered(t): Wrong(t) -> exists u: Right(u)")
    rows = [
        {"group": 1, "text": text, "right": p, "wrong": 1 - p} for text, p in zip("abc", (0.1, 0.4, 0.2), strict=True)
    ]
    assert [row["label"] for row in repair(rows, rules=rules).rows] == ["wrong", "right", "wrong"]


def test_only_the_clauses_that_use_gold_are_ignored():
    rules = parse_rules(MIRROR.format("") + "\ngold(p, h)")
    assert len(repair([prediction("a", "b", 0, 0.1, 0.9), prediction("b", "a", 0, 0.6, 0.4)], rules=rules).changes) == 1


def test_an_audit_of_the_result_sees_the_instances_that_repair_saw():
    rules = parse_rules(MIRROR.format("") + "\nfacts Same\nrule same(p, h): Same(p, h) -> E(p, h)")
    rows = [prediction(*pair, 0.3, 0.7, 0, same=same) for pair, same in (("aa", True), ("bc", True), ("bc", False))]
    result = repair(rows, rules=rules)
    assert (result.after.complete, audit(result.rows, rules=rules).rules["same"].violations) == (True, 0)


def test_a_rule_that_the_facts_alone_break_is_named():
    rules = parse_rules(MIRROR.format("") + "\nfacts Same\nrule distinct(p, h): ~Same(p, h)")
    with pytest.raises(DataError, match="row 1: the facts alone break 'distinct'"):
        repair([prediction("a", "b", 1, 0, 0, same=True)], rules=rules)


def test_repaired_labels_without_probabilities_are_audited_as_predictions():
    rows = repair(
        [{"premise": p, "hypothesis": h, "label": label} for p, h, label in (("a", "b", C), ("b", "a", N))]
    ).rows
    assert (audit(rows).model, audit(rows).accuracy) == ("<rows>", None)

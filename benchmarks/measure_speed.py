"""Measuring transitivity on a million triples of labels, against NumPy written by hand for that rule."""

import tracemalloc

import numpy as np
from common import LABELS, arguments, median_seconds, report

import entails
from entails.logic.compiler import Vocabulary
from entails.logic.measure import measure

TRIPLES = 1_000_000


def by_hand(ph, hz, pz):
    e1, n1, e2, c2, e3, c3 = ph == 0, ph == 1, hz == 0, hz == 2, pz == 0, pz == 2
    ee, ec, ne, nc = e1 & e2, e1 & c2, n1 & e2, n1 & c2
    violated = (ee & ~e3) | (ec & ~c3) | (ne & c3) | (nc & e3)
    return np.count_nonzero(ee | ec | ne | nc), np.count_nonzero(violated)


def compiled(*labels):
    rules = entails.load_rules()
    rule = Vocabulary(rules.label_sets, {"": LABELS}).compile(rules.rule("transitivity"))
    outcomes = measure(rule, dict(zip(rule.slots, labels, strict=True)), TRIPLES)
    return np.count_nonzero(outcomes.applicable.any(axis=0)), np.count_nonzero(outcomes.violated.any(axis=0))


if __name__ == "__main__":
    arguments(__doc__, data=False).parse_args()
    entails.load_rules()
    tracemalloc.start()
    labels = np.random.default_rng(0).integers(3, size=(3, TRIPLES))
    counts = compiled(*labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts == by_hand(*labels)
    seconds = median_seconds({"by_hand": lambda: by_hand(*labels), "compiled": lambda: compiled(*labels)}, 51)
    report(
        "measure_speed",
        {"seconds": seconds, "time_ratio": seconds["compiled"] / seconds["by_hand"], "peak_mb": peak / 1e6},
    )

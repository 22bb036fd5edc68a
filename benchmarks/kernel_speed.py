"""The all-pairs kernel against a matrix product and PyTorch, and its top-10 at 10,000 and 100,000 vectors."""

import time
import tracemalloc
from functools import partial

import numpy as np
import torch
from common import arguments, blends, median_seconds, report, rows, sentences

import entails
from entails.vectors.all_pairs import strength_matrix

RELATIONS = ("entailment", "contradiction")
SIDE, BROADCAST_ROWS = 6144, 32


def broadcast(premises, hypotheses):
    """The literal product, a row at a time so that it stays in the cache."""
    y, x = torch.from_numpy(premises).sigmoid(), torch.from_numpy(hypotheses).sigmoid()
    return torch.stack([torch.log1p(-(1 - row) * x).sum(dim=-1) for row in y])


def rates(vectors):
    premises, hypotheses = vectors[:SIDE], vectors[SIDE : 2 * SIDE]
    contenders = {
        **{relation: partial(strength_matrix, premises, hypotheses, relation) for relation in RELATIONS},
        "numpy": lambda: premises @ hypotheses.T,
        "torch": lambda: torch.from_numpy(premises) @ torch.from_numpy(hypotheses).T,
        "broadcast": partial(broadcast, premises[:BROADCAST_ROWS], hypotheses),
    }
    seconds = median_seconds(contenders, 5)
    rate = {name: SIDE * (BROADCAST_ROWS if name == "broadcast" else SIDE) / taken for name, taken in seconds.items()}
    return {
        "pairs_per_second": rate,
        "against_the_faster_matrix_product": {
            name: rate[name] / max(rate["numpy"], rate["torch"]) for name in RELATIONS
        },
        "against_the_broadcast": {name: rate[name] / rate["broadcast"] for name in RELATIONS},
    }


def top_ten(vectors, relation):
    tracemalloc.start()
    started = time.perf_counter()
    found = entails.top_pairs(vectors, score=relation, k=10)
    seconds, (_, peak) = time.perf_counter() - started, tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {"seconds": seconds, "peak_bytes": peak, "share_scored_exactly": found.scored / len(vectors) ** 2}


if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    real = entails.load_vectors().encode(sentences(rows(data, "snli/test") + rows(data, "mnli/dev_mismatched")))
    real = np.random.default_rng(0).permutation(real)
    result = {"real_vectors": len(real), **rates(real)}
    (many,) = blends(100_000, real)
    for relation in RELATIONS:
        small, large = top_ten(many[:10_000], relation), top_ten(many, relation)
        result[f"top_10_{relation}"] = {
            "10,000 real": top_ten(real[:10_000], relation),
            "10,000": small,
            "100,000": large,
            "time_ratio": large["seconds"] / small["seconds"],
        }
    report("kernel_speed", result)

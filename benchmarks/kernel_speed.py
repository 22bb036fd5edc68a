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


def broadcast(premises, hypotheses, rows_at_once):
    """The literal product. One row at a time stays in the cache, and is PyTorch's best."""
    y, x = torch.from_numpy(premises).sigmoid(), torch.from_numpy(hypotheses).sigmoid()
    return torch.cat([torch.log1p(-(1 - part[:, None]) * x).sum(dim=-1) for part in y.split(rows_at_once)])


def rates(vectors):
    premises, hypotheses = vectors[:SIDE], vectors[SIDE : 2 * SIDE]
    contenders = {
        **{relation: partial(strength_matrix, premises, hypotheses, relation) for relation in RELATIONS},
        "numpy": lambda: premises @ hypotheses.T,
        "torch": lambda: torch.from_numpy(premises) @ torch.from_numpy(hypotheses).T,
        "broadcast": partial(broadcast, premises[:BROADCAST_ROWS], hypotheses, BROADCAST_ROWS),
        "broadcast by row": partial(broadcast, premises[:BROADCAST_ROWS], hypotheses, 1),
    }
    seconds = median_seconds(contenders, 3)
    rate = {name: SIDE * (BROADCAST_ROWS if "broadcast" in name else SIDE) / taken for name, taken in seconds.items()}
    return {
        "pairs_per_second": rate,
        "against_the_faster_matrix_product": {
            name: rate[name] / max(rate["numpy"], rate["torch"]) for name in RELATIONS
        },
        "against_the_broadcast": {name: rate[name] / rate["broadcast"] for name in RELATIONS},
        "against_the_broadcast_by_row": {name: rate[name] / rate["broadcast by row"] for name in RELATIONS},
    }


def top_ten(vectors, relation):
    tracemalloc.start()
    started = time.perf_counter()
    found = entails.top_pairs(vectors, score=relation, k=10)
    seconds, (_, peak) = time.perf_counter() - started, tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return {"seconds": seconds, "peak_bytes": peak, "share_scored_exactly": found.scored / len(vectors) ** 2}


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--top", choices=RELATIONS, help="time the top-10 for this score, and not the rates")
    options = parser.parse_args()
    texts = sentences(rows(options.data, "snli/test") + rows(options.data, "mnli/dev_mismatched"))
    real = np.random.default_rng(0).permutation(entails.load_vectors().encode(texts))
    if options.top:
        (many,) = blends(100_000, real)
        found = {"10,000 real": real[:10_000], "10,000": many[:10_000], "100,000": many}
        found = {name: top_ten(vectors, options.top) for name, vectors in found.items()}
        report(
            f"top_10_{options.top}", found | {"time_ratio": found["100,000"]["seconds"] / found["10,000"]["seconds"]}
        )
    else:
        report("kernel_speed", {"real_vectors": len(real), **rates(real)})

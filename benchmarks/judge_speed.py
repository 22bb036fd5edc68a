"""Judge throughput against CrossEncoder.predict, and what --fast costs in accuracy."""

import random
from functools import partial

import numpy as np
from common import MINILM, XSMALL, arguments, median_seconds, report, rows
from sentence_transformers import CrossEncoder

import entails


def labels(judge, pairs):
    return np.array(judge.labels)[judge.judge(pairs).decisions.argmax(axis=1)]


def measure(name, examples, timed, rounds):
    pairs, gold = [(r["premise"], r["hypothesis"]) for r in examples], np.array([r["label"] for r in examples])
    peer = CrossEncoder(name, device="cpu")
    judges = {
        path: entails.load_judge(name, cache=False, device="cpu", fast=path == "fast") for path in ("default", "fast")
    }
    runs = {"peer": peer.predict} | {path: judge.judge for path, judge in judges.items()}
    for run in runs.values():
        run(pairs[:32])
    seconds = median_seconds({path: partial(run, pairs[:timed]) for path, run in runs.items()}, rounds)

    found = {path: labels(judge, pairs) for path, judge in judges.items()}
    peer_labels = np.array(judges["default"].labels)[peer.predict(pairs[:timed]).argmax(axis=1)]
    result = {"peer_pairs_per_second": timed / seconds["peer"]}
    for path, judge in judges.items():
        in_sevens = np.concatenate(
            [labels(judge, pairs[start : min(start + 7, timed)]) for start in range(0, timed, 7)]
        )
        result[path] = {
            "speed_ratio": seconds["peer"] / seconds[path],
            "accuracy": (found[path] == gold).mean(),
            "same_labels_as_peer": (found[path][:timed] == peer_labels).mean(),
            "same_labels_in_other_batches": (found[path][:timed] == in_sevens).mean(),
        }
    return result


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--pairs", type=int, default=4000, help="for accuracy, half from each dev set")
    parser.add_argument("--timed", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    generator = random.Random(0)
    sets = [generator.sample(rows(options.data, name), options.pairs // 2) for name in ("snli/dev", "mnli/dev_matched")]
    mixed = [row for both in zip(*sets, strict=True) for row in both]
    results = {name: measure(name, mixed, options.timed, options.rounds) for name in (MINILM, XSMALL)}
    report("judge_speed", {"pairs": options.pairs, "timed": options.timed, **results})

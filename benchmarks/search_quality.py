"""Find a premise's contradiction, or what it entails, among all the hypotheses of a data set.

A query is a premise with such a hypothesis, and it is answered if one of them is in the first 1 or 10 results.
"""

import time

import numpy as np
from common import ROOT, XSMALL, arguments, report, rows, whole_premises

import entails
from entails.index.ranking import RELATIONS
from entails.index.searching import POOL

WAYS = {"contradiction": "contradicts", "entailment": "entailed-by"}
WEIGHTS = (0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1)
QUERIES, VERIFIED_QUERIES, TUNING_ROWS = 1000, 50, 2400


def recalls(rankings, answers):
    return {
        f"recall@{k}": float(
            np.mean([bool(wanted & {*texts[:k]}) for texts, wanted in zip(rankings, answers, strict=True)])
        )
        for k in (1, 10)
    }


class Task:
    def __init__(self, index, pairs, label):
        self.index, self.label, answers = index, label, {}
        for row in whole_premises(pairs, None):
            if row["label"] == label:
                answers.setdefault(row["premise"].strip(), set()).add(row["hypothesis"].strip())
        self.queries, self.answers = list(answers), list(answers.values())

    def searches(self, count, **options):
        return self.index.search_many(self.queries[:count], WAYS[self.label], **options)

    def search(self, count, **options):
        started = time.perf_counter()
        rankings = [[hit.text for hit in found] for found in self.searches(count, **options)]
        return self.scored(rankings, started)

    def usual_recipe(self, count, judge):
        """The ten nearest by cosine, ordered by a cross-encoder's probability."""
        started, rankings = (
            time.perf_counter(),
            [[hit.text for hit in found] for found in self.searches(count, weight=0)],
        )
        pairs = [(query, text) for query, texts in zip(self.queries, rankings, strict=False) for text in texts]
        chances = np.reshape([row[self.label] for row in entails.predict(pairs, judge)], (len(rankings), -1))
        return self.scored(
            [[texts[at] for at in np.argsort(-row)] for texts, row in zip(rankings, chances, strict=True)], started
        )

    def scored(self, rankings, started):
        seconds = (time.perf_counter() - started) / len(rankings)
        return {
            "queries": len(rankings),
            **recalls(rankings, self.answers[: len(rankings)]),
            "seconds_per_query": seconds,
        }

    def sweep(self, count):
        """Every weight, from the whole pool of each query."""
        found = self.searches(count, k=POOL, weight=0)

        def ranked(hits, weight):
            return [
                hit.text
                for hit in sorted(hits, key=lambda hit: -hit.relatedness - weight * np.log(hit.probability + 1e-300))
            ]

        return {
            weight: recalls([ranked(hits, weight) for hits in found], self.answers[: len(found)]) for weight in WEIGHTS
        }

    def compare(self, judge):
        return {
            "cosine": self.search(QUERIES, weight=0),
            "entails": self.search(QUERIES),
            "on_a_sample": {
                "cosine": self.search(VERIFIED_QUERIES, weight=0),
                "entails": self.search(VERIFIED_QUERIES),
                "cosine and a cross-encoder": self.usual_recipe(VERIFIED_QUERIES, judge),
                "entails, verified": self.search(VERIFIED_QUERIES, verify=judge, shortlist=10),
            },
        }


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--tune", action="store_true", help="try every weight on the dev sets")
    options = parser.parse_args()
    model, result = entails.load_vectors(), {"weights": {way: RELATIONS[way].weight for way in WAYS.values()}}
    judge = None if options.tune else entails.load_judge(XSMALL, cache=False)
    for name in ("snli/dev", "mnli/dev_matched") if options.tune else ("snli/test", "mnli/dev_mismatched"):
        pairs = whole_premises(rows(options.data, name), TUNING_ROWS if options.tune else None)
        with entails.Index(ROOT / "runs" / "search" / f"{name}-{model.fingerprint}.db", model) as index:
            index.add([row["hypothesis"] for row in pairs])
            tasks = {label: Task(index, pairs, label) for label in WAYS}
            result[name] = {
                label: task.sweep(300) if options.tune else task.compare(judge) for label, task in tasks.items()
            }
    report("search_weights" if options.tune else "search_quality", result)

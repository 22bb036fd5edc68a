"""The quality of the bundled vector model, on data that it never saw."""

import random

import numpy as np
from common import LABELS, arguments, caption_triples, figures, report, rows
from sklearn.metrics import roc_auc_score

import entails


def unrelated(pairs, model, count=10_000):
    texts = list(dict.fromkeys((row[role], row["genre"]) for row in pairs for role in ("premise", "hypothesis")))
    generator, drawn = random.Random(0), []
    while len(drawn) < count:
        (first, genre), (second, other) = generator.sample(texts, 2)
        drawn += [(first, second)] * (genre != other)
    return dict(zip(LABELS, model.judge(drawn).decisions.mean(axis=0).tolist(), strict=True))


def labelled(pairs, model):
    """Accuracy, and how well each score alone tells its class from the other two, as the area under the ROC curve."""
    found = entails.evaluate(pairs, model)
    scores = model.scores(*([row[role].strip() for row in pairs] for role in ("premise", "hypothesis")))
    gold = np.array([row["label"] for row in pairs])
    alone = {
        "entailment": ("entailment", scores.log_entailment),
        "contradiction": ("contradiction", -scores.log_compatibility),
        "neutral": ("neutral", scores.neutral),
        "similarity, for entailment": ("entailment", scores.similarity),
        "difference, for contradiction": ("contradiction", scores.difference),
    }
    return {
        "accuracy": found.accuracy,
        "interval": found.interval,
        "confusion": found.confusion,
        "area_under_roc": {name: roc_auc_score(gold == label, score) for name, (label, score) in alone.items()},
        "neutral_above": {str(least): float(np.mean(scores.neutral > least)) for least in (0, 0.01)},
        "median_by_gold": {
            name: {label: float(np.median(getattr(scores, name)[gold == label])) for label in LABELS}
            for name in ("log_entailment", "log_compatibility")
        },
    }


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--model", default="vectors")
    options = parser.parse_args()
    data, model = options.data, entails.load_vectors(options.model)
    on_captions = entails.audit(caption_triples(data, 1000), model, sample="all")
    sts = entails.evaluate_suite("sts", data, model)
    report(
        "bundled_model",
        {
            "fingerprint": model.fingerprint,
            "mirror": figures(on_captions.rules["mirror"]),
            "transitivity": figures(on_captions.rules["transitivity"]),
            "label_shares": on_captions.judges[""].label_shares,
            "unrelated": unrelated(rows(data, "mnli/dev_matched"), model),
            "snli_test": labelled(rows(data, "snli/test"), model),
            "mnli_mismatched": labelled(rows(data, "mnli/dev_mismatched"), model),
            "sts": {name: task.score for name, task in sts.tasks.items()} | {"mean": sts.mean("pearson")},
            "sts_of_log_odds": float(np.mean([task.details["raw_pearson"] for task in sts.tasks.values()])),
            "head": model.head_weights(),
        },
    )

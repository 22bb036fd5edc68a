"""The time to repair every ordered pair of caption groups against the time to predict them, and accuracy on SICK."""

import time

from common import MINILM, XSMALL, arguments, captions, first_images, report, rows

import entails


def violations(audit):
    return {name: rule.violations for name, rule in audit.rules.items()}


def timing(groups):
    judge = entails.load_judge(XSMALL, cache=False)
    started = time.perf_counter()
    predictions = entails.predict(groups, judge).rows
    predicted = time.perf_counter()
    result = entails.repair(predictions)
    repaired = time.perf_counter()
    return {
        "pairs": len(predictions),
        "seconds": {"predict": predicted - started, "repair": repaired - predicted},
        "time_ratio": (repaired - predicted) / (predicted - started),
        "changes": len(result.changes),
        "optimal": result.optimal,
        "before": violations(result.before),
        "after": violations(result.after),
    }


def on_sick(sick, model):
    pairs = [
        {"premise": row[first], "hypothesis": row[second], "label": row[gold]}
        for row in sick
        if row["entailment_AB"] and row["entailment_BA"]
        for first, second, gold in (
            ("premise", "hypothesis", "entailment_AB"),
            ("hypothesis", "premise", "entailment_BA"),
        )
    ]
    predictions = entails.predict(pairs, model).rows
    result = entails.repair(predictions)
    changed = [row for row in result.rows if "was" in row]
    return {
        "pairs": len(pairs),
        "accuracy_before": sum(row["label"] == row["gold"] for row in predictions) / len(pairs),
        "accuracy_after": sum(row["label"] == row["gold"] for row in result.rows) / len(pairs),
        "changes": len(changed),
        "made_right": sum(row["label"] == row["gold"] for row in changed),
        "made_wrong": sum(row["was"] == row["gold"] for row in changed),
        "before": violations(result.before),
        "after": violations(result.after),
    }


if __name__ == "__main__":
    options = arguments(__doc__).parse_args()
    captions_result = timing(first_images(captions(options.data, evaluation=True), 1000))
    sick = rows(options.data, "transfer/sick.test")
    report("repair", {"captions": captions_result, "sick": {model: on_sick(sick, model) for model in (XSMALL, MINILM)}})

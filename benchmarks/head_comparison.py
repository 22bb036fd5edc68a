"""The five-score head against HM, on the bundled model's encoder, with the same plain SNLI pairs and steps."""

from common import ROOT, SENTENCE_ENCODER, arguments, kept, report, rows, trained, whole_premises, words_in

import entails

STEPS, BATCH, MOST_WORDS = 280, 48, 24
SHARED = {"label_learning_rate": 2e-4, "freeze_layers": 2, "dropout": False, "precision": "fp32", "audit_sample": 0}
# The multiple of the learning rate that new layers get: 3e-3 for the scores, and the usual 1e-3 for a perceptron.
HEADS = {"scores": {"new_layer_factor": 15}, "hm": {"new_layer_factor": 5}}


def measure(data, head):
    def accuracy():
        pairs = whole_premises([row for row in rows(data, "snli/train") if words_in(row) <= MOST_WORDS], STEPS * BATCH)
        options = {"head": head, "steps": STEPS, "label_steps": STEPS, "batch_size": BATCH, **SHARED, **HEADS[head]}
        found = entails.evaluate(rows(data, "snli/test"), trained(folder, SENTENCE_ENCODER, pairs, **options))
        return {"accuracy": found.accuracy, "interval": found.interval}

    folder = ROOT / "runs" / "heads" / head
    return kept(folder.with_suffix(".json"), accuracy)


if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    report("head_comparison", {"pairs": STEPS * BATCH, **{head: measure(data, head) for head in HEADS}})

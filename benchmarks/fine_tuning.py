"""Fine-tune a public NLI model with the default settings, and audit it before and after on data that it never saw."""

import json
import time

from common import MINILM, ROOT, arguments, caption_triples, captions, figures, report, rows

import entails

MODEL = ROOT / "runs" / "consistent-minilm"


def train(data):
    started = time.perf_counter()
    labelled = [data / "snli/train.jsonl.gz", data / "mnli/train.jsonl.gz"]
    result = entails.train(MINILM, labelled, MODEL, unlabelled=captions(data, evaluation=False))
    print(entails.render(result))
    (MODEL / "timing.json").write_text(
        json.dumps({"steps": result.steps, "minutes": (time.perf_counter() - started) / 60})
    )


def evaluate(model, data):
    judge, snli = entails.load_judge(model), rows(data, "snli/test")
    on_captions = entails.audit(caption_triples(data, 1000), judge, sample="all")
    return {
        "mirror": figures(on_captions.rules["mirror"]),
        "transitivity": figures(on_captions.rules["transitivity"]),
        "label_shares": on_captions.judges[""].label_shares,
        "snli_mirror": figures(entails.audit(snli, judge, sample=4000).rules["mirror"]),
        "snli_accuracy": entails.evaluate(snli, judge).accuracy,
        "mnli_mismatched_accuracy": entails.evaluate(rows(data, "mnli/dev_mismatched"), judge).accuracy,
    }


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--train-only", action="store_true", help="leave the test sets unseen")
    options = parser.parse_args()
    if not (MODEL / "timing.json").exists():
        train(options.data)
    if not options.train_only:
        audits = {"before": evaluate(MINILM, options.data), "after": evaluate(MODEL, options.data)}
        report("fine_tuning", {"training": json.loads((MODEL / "timing.json").read_text()), **audits})

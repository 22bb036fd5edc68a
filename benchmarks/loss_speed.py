"""Forward and backward of the transitivity loss: against LTNtorch, the loss written by hand, and a training step."""

import ltn
import torch
from common import LABELS, MINILM, ROOT, arguments, median_seconds, report
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import entails

NAMES = ("p, h", "h, z", "p, z")
compiled = entails.RuleLoss("transitivity", LABELS)


def by_hand(logits):
    a, b, r = (logits[name].log_softmax(1) for name in NAMES)
    a_e, a_n, b_e, b_c, r_e, r_n, r_c = a[:, 0], a[:, 1], b[:, 0], b[:, 2], r[:, 0], r[:, 1], r[:, 2]
    return (
        (a_e + b_e - r_e).relu()
        + (a_e + b_c - r_c).relu()
        + (a_n + b_e - torch.logaddexp(r_e, r_n)).relu()
        + (a_n + b_c - torch.logaddexp(r_n, r_c)).relu()
    ).mean()


AND = ltn.Connective(ltn.fuzzy_ops.AndProd())
NOT = ltn.Connective(ltn.fuzzy_ops.NotStandard())
IMPLIES = ltn.Connective(ltn.fuzzy_ops.ImpliesGoguen())
E, N, C = (ltn.Predicate(func=lambda chances, index=index: chances[:, index]) for index in range(3))


def with_ltn(logits):
    """The same operators, with each atom computed once and no more asked of it than the other two do."""
    ph, hz, pz = ltn.diag(*(ltn.Variable(f"pair{n}", logits[name].softmax(1)) for n, name in enumerate(NAMES)))
    a_e, a_n, b_e, b_c, r_e, r_c = E(ph), N(ph), E(hz), C(hz), E(pz), C(pz)
    clauses = [(a_e, b_e, r_e), (a_e, b_c, r_c), (a_n, b_e, NOT(r_c)), (a_n, b_c, NOT(r_e))]
    return -sum(IMPLIES(AND(a, b), r).value.log() for a, b, r in clauses).mean()


def loss_seconds(triples):
    logits = {name: torch.randn(triples, 3, requires_grad=True) for name in NAMES}
    losses = {"entails": compiled, "by_hand": by_hand, "ltn": with_ltn}
    for loss in losses.values():
        torch.testing.assert_close(loss(logits), by_hand(logits), atol=5e-3, rtol=0)  # LTNtorch adds an epsilon
    return median_seconds({name: lambda loss=loss: loss(logits).backward() for name, loss in losses.items()}, 501)


def step_seconds(triples):
    """Forward and backward of the model on the fewest pairs that give so many triples: six for every six."""
    model, tokenizer = AutoModelForSequenceClassification.from_pretrained(MINILM), AutoTokenizer.from_pretrained(MINILM)
    texts = [row["text"] for row in entails.read_table(ROOT / "examples" / "captions.csv").rows]
    batch = tokenizer(texts[:triples], texts[1 : triples + 1], padding=True, return_tensors="pt")

    def step():
        with torch.autocast("cpu", torch.bfloat16):
            logits = model(**batch).logits
        logits.sum().backward()

    return median_seconds({"step": step}, 5)["step"]


if __name__ == "__main__":
    arguments(__doc__, data=False).parse_args()
    torch.manual_seed(0)
    result = {}
    for triples in (36, 4096):
        seconds = loss_seconds(triples)
        result[f"{triples} triples"] = {
            "seconds": seconds,
            "speed_ratio_to_ltn": seconds["ltn"] / seconds["entails"],
            "time_ratio_to_by_hand": seconds["entails"] / seconds["by_hand"],
        }
    result["share_of_a_step"] = result["36 triples"]["seconds"]["entails"] / step_seconds(36)
    report("loss_speed", result)

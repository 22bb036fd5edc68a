"""Names and small builders that several test files share."""

from pathlib import Path

NLI_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
TINY_ENCODER = "google/bert_uncased_L-2_H-128_A-2"
EXAMPLES = Path(__file__).parents[1] / "examples"

E, N, C = LABELS = ("entailment", "neutral", "contradiction")

OBVIOUS = [
    {"premise": "A chef is frying eggs.", "hypothesis": "Someone is cooking.", "label": E},
    {"premise": "A chef is frying eggs.", "hypothesis": "The eggs are for a wedding breakfast.", "label": N},
    {"premise": "A chef is frying eggs.", "hypothesis": "Nobody is cooking.", "label": C},
]


def prediction(premise, hypothesis, e, n, c, **more):
    label = LABELS[[e, n, c].index(max(e, n, c))]
    return {"premise": premise, "hypothesis": hypothesis, "label": label, E: e, N: n, C: c, **more}


def groups(count, size):
    return [{"group": group, "text": f"text {group}.{member}"} for group in range(count) for member in range(size)]


def answering(table, otherwise=N):
    """A judge that looks its answers up by the texts joined together."""
    return lambda items: [table.get("".join(item), otherwise) for item in items]

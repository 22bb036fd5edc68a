"""Names and small builders that several test files share."""

from pathlib import Path

import numpy as np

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


def literal_scores(premise, hypothesis):
    """The five scores as the paper writes them, in float64."""
    y, x = (1 / (1 + np.exp(-np.asarray(side, np.float64))) for side in (premise, hypothesis))
    (y_true, y_false), (x_true, x_false) = np.split(y, 2, axis=-1), np.split(x, 2, axis=-1)
    clash = x_true * y_false + x_false * y_true - x_true * y_false * x_false * y_true
    entailment, contradiction = np.prod(1 - (1 - y) * x, axis=-1), 1 - np.prod(1 - clash, axis=-1)
    return {
        "entailment": entailment,
        "contradiction": contradiction,
        "neutral": np.maximum(0, 1 - entailment - contradiction),
        "similarity": np.mean(x * y, axis=-1),
        "difference": np.mean(np.abs(x - y), axis=-1),
    }


def exact_strengths(premises, hypotheses, relation):
    """For all pairs, from 1 - σ(a)σ(b) = (1 + eᵃ + eᵇ) / ((1 + eᵃ)(1 + eᵇ)), which holds at any size."""
    y, b = np.asarray(premises, np.float64)[:, None], np.asarray(hypotheses, np.float64)[None]
    a = -y if relation == "entailment" else np.roll(y, y.shape[-1] // 2, axis=-1)
    logs = (np.logaddexp(0, np.logaddexp(a, b)) - np.logaddexp(0, a) - np.logaddexp(0, b)).sum(axis=-1)
    return logs if relation == "entailment" else -logs

"""The shape of a vector model, as its config.json records it."""

from dataclasses import dataclass

from entails.logic.labels import NLI_LABELS

SCORES = ("entailment", "contradiction", "neutral", "similarity", "difference")
SCORE_HEADS = ("symmetric", "scores")
HEADS = (*SCORE_HEADS, "hm", "concat", "random")
POOLINGS = ("max", "mean", "cls", "attention")
FORMS = ("logs", "probabilities")
BILSTM = "bilstm"


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """A vector is ``gain`` times the pooled features, plus ``shift``. That sets the scale at which training starts."""

    encoder: str
    pooling: str
    dimensions: int
    gain: float
    shift: float
    head: str
    scores: tuple[str, ...] = SCORES
    form: str = "logs"
    labels: tuple[str, ...] = NLI_LABELS

"""Losses that no rule states: distillation, unrelated pairs, and scores that keep their meaning."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from entails.evaluation.corpus import Corpus
from entails.logic.compiler import Source
from entails.logic.labels import NLI_LABELS, agreeing, fold
from entails.models.judge import Texts
from entails.training.losses import log_probabilities

_TEMPERATURE = 2
_SLOPE, _OFFSET = 2.0, -1.2  # a standardised score as the logit of a label that a third of the pairs have


def divergence(student: Tensor, teacher: Tensor, source: Source, labels: Sequence[str]) -> Tensor:
    """Between two models' softened distributions, for each row of logits (Hinton, Vinyals and Dean, 2015)."""
    ours, theirs = (log_probabilities(logits.float() / _TEMPERATURE, source, labels) for logits in (student, teacher))
    return _TEMPERATURE**2 * (theirs.exp() * (theirs - ours)).sum(dim=0)


def unrelated_pairs(rows: Sequence[tuple[Corpus, int]], generator: np.random.Generator) -> list[Texts]:
    """Up to one pair for each row, with a text of another row. Rows that share a topic or a text are related."""
    texts = [[corpus.texts[member] for member in corpus.row_members[row]] for corpus, row in rows]
    topics = [_topic(corpus, row) for corpus, row in rows]
    pairs: list[Texts] = []
    for one, own in enumerate(texts):
        for other in generator.permutation(len(rows)).tolist():
            if not (topics[one] and topics[one] == topics[other]) and not {*own} & {*texts[other]}:
                first, second = (side[generator.integers(len(side))] for side in (own, texts[other]))
                pairs.append((first, second) if generator.integers(2) else (second, first))
                break
    return pairs


def _topic(corpus: Corpus, row: int) -> str:
    topic = corpus.table.rows[row].get(column) if (column := corpus.table.find("topic")) else None
    return "" if topic is None else fold(str(topic))


def meaning(score: Tensor, label: str, gold: dict[int, str], labelled: list[int]) -> Tensor:
    """The loss of telling ``label`` from the rest by its own score alone, on the scale of the ``labelled`` rows."""
    wanted = NLI_LABELS.index(label)
    allowed = {row: agreeing(name, NLI_LABELS) for row, name in gold.items()}
    decided = {
        row: classes == {wanted} for row, classes in allowed.items() if classes == {wanted} or wanted not in classes
    }
    spread, mean = torch.std_mean(score[labelled].float(), correction=0)
    logits = _SLOPE * (score[list(decided)].float() - mean) / (spread + 1e-6) + _OFFSET
    return binary_cross_entropy_with_logits(logits, logits.new_tensor(list(decided.values())), reduction="none")

"""The five scores of Karimi Mahabadi, Mai and Henderson (2019) in PyTorch, for any device and with gradients.

A vector holds log-odds that features are known: its first half known to be true, its second half known to be false.
With y = sigmoid(premise), x = sigmoid(hypothesis), and y' for y with its halves swapped,

    entailment = prod(1 - (1 - y) x)        contradiction = 1 - prod(1 - y' x)

Both products underflow, so they are kept as logs. Arguments broadcast over all but the last axis.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

_LOG_HALF = -math.log(2)


class LogScores(NamedTuple):
    """``log_compatibility`` is log(1 - contradiction)."""

    log_entailment: Tensor
    log_compatibility: Tensor
    similarity: Tensor
    difference: Tensor

    @property
    def entailment(self) -> Tensor:
        return self.log_entailment.exp()

    @property
    def contradiction(self) -> Tensor:
        return -self.log_compatibility.expm1()

    @property
    def neutral(self) -> Tensor:
        return (self.log_compatibility.exp() - self.entailment).clamp(min=0)


def not_both(a: Tensor, b: Tensor) -> Tensor:
    """log(1 - sigmoid(a) sigmoid(b)), at full precision for any finite log-odds, and exactly symmetric.

    Near 1 the product cancels. There, 1 - ab is taken as (1 - a) + a (1 - b), which has no subtraction.
    """
    low, high = torch.minimum(a, b), torch.maximum(a, b)
    log_low = logsigmoid(low)
    both = log_low + logsigmoid(high)
    unlikely = torch.log1p(-both.clamp(max=_LOG_HALF).exp())
    likely = torch.logaddexp(logsigmoid(-low), log_low + logsigmoid(-high))
    return torch.where(both < _LOG_HALF, unlikely, likely)


def entailment_terms(premise: Tensor, hypothesis: Tensor) -> Tensor:
    """For each component, the log of the chance that the hypothesis does not know more than the premise."""
    return not_both(-premise, hypothesis)


def compatibility_terms(premise: Tensor, hypothesis: Tensor) -> Tensor:
    """For each feature, the log of the chance that it is not true in one text and false in the other."""
    (premise_true, premise_false), (true, false) = premise.chunk(2, dim=-1), hypothesis.chunk(2, dim=-1)
    return not_both(premise_true, false) + not_both(premise_false, true)


def log_scores(premise: Tensor, hypothesis: Tensor) -> LogScores:
    """
    >>> raining, wet, dry = torch.tensor([[9.0, 9, -9, -9], [-9, 9, -9, -9], [-9, -9, -9, 9]])
    >>> found = log_scores(raining, torch.stack([wet, dry]))
    >>> found.entailment.round().tolist(), found.contradiction.round().tolist()
    ([1.0, 0.0], [0.0, 1.0])
    """
    y, x = premise.sigmoid(), hypothesis.sigmoid()
    return LogScores(
        entailment_terms(premise, hypothesis).sum(dim=-1),
        compatibility_terms(premise, hypothesis).sum(dim=-1),
        (x * y).mean(dim=-1),
        (x - y).abs().mean(dim=-1),
    )

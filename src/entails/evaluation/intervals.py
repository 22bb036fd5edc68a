"""95% confidence intervals for rates whose observations come in dependent clusters."""

import math

import numpy as np

from entails.logic.measure import Flags, Integers

_RESAMPLES = 2000
_Z = 1.959964


def rate_interval(hits: Flags, trials: Flags, clusters: Integers, seed: int) -> tuple[float, float] | None:
    """Resample whole clusters. None when fewer than two of them have a trial."""
    totals = np.stack([np.bincount(clusters, hits), np.bincount(clusters, trials)], axis=1)
    totals = totals[totals[:, 1] > 0]
    if len(totals) < 2:
        return None
    # Clusters with equal counts are interchangeable, so the cost does not grow with the data.
    kinds, counts = np.unique(totals, axis=0, return_counts=True)
    rates = kinds[:, 0] / kinds[:, 1]
    if np.ptp(rates) == 0:  # every resample would agree, and claim certainty
        return wilson_interval(float(rates[0]), len(totals))
    drawn = np.random.default_rng(seed).multinomial(len(totals), counts / len(totals), _RESAMPLES) @ kinds
    low, high = np.quantile(drawn[:, 0] / drawn[:, 1], [0.025, 0.975])
    return float(low), float(high)


def wilson_interval(rate: float, trials: int) -> tuple[float, float]:
    """
    >>> [round(bound, 3) for bound in wilson_interval(0.0, 20)]
    [0.0, 0.161]
    """
    pull = _Z**2 / trials
    centre = (rate + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    return (0.0 if rate == 0 else centre - reach), (1.0 if rate == 1 else centre + reach)

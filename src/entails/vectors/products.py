"""The two products between blocks of vectors: laid out for the kernel, bounded by a matrix product, or on a GPU.

Both have the form prod(1 - a b). For entailment, a is what the premise does not know. For compatibility, it is what
the premise knows, with its halves swapped. In both, b is what the hypothesis knows.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from entails._errors import DataError
from entails.vectors import kernel
from entails.vectors.scores import LogScores, not_both
from entails.vectors.tile import CHUNK, LANES, ROWS

Product = Literal["entailment", "contradiction"]
Singles = NDArray[np.float32]

ROW_BLOCK = 128  # their tiles stay in the second-level cache

_EXTREME = 60  # if both log-odds of a factor are past this, it may be too small for float32
_TERMS_AT_ONCE = 2**24
_ROUNDING = 1e-5


def checked(*given: ArrayLike) -> list[Singles]:
    """Matrices of log-odds that fit each other."""
    try:
        matrices = [np.ascontiguousarray(np.atleast_2d(vectors), np.float32) for vectors in given]
    except (TypeError, ValueError):
        raise DataError("These are not rows of numbers. Pass the vectors that VectorModel.encode gives.") from None
    width = matrices[0].shape[-1]
    if any(matrix.shape[1:] != (width,) for matrix in matrices) or width % 2 or not width:
        shapes = " and ".join(str(matrix.shape) for matrix in matrices)
        raise DataError(f"Vectors of the shape {shapes} cannot be scored. Give rows of one even length.")
    if not all(np.isfinite([matrix.min(initial=0), matrix.max(initial=0)]).all() for matrix in matrices):
        raise DataError("Some vectors hold NaN or infinity. Give finite log-odds.")
    return matrices


def _chance_against(log_odds: Singles) -> Singles:
    """1 - sigmoid. It stops short of the denormal numbers, which are slow."""
    chance = np.exp(np.minimum(log_odds, 80))
    chance += 1
    return np.reciprocal(chance, out=chance)


def _tiled(values: Singles, size: int, filling: float) -> Singles:
    """[vector, component] as [tile, component, vector in the tile], padded to whole tiles and chunks."""
    padded = np.pad(values, ((0, -len(values) % size), (0, -values.shape[1] % CHUNK)), constant_values=filling)
    return np.ascontiguousarray(padded.reshape(-1, size, padded.shape[1]).transpose(0, 2, 1))


class Columns:
    """Hypotheses."""

    def __init__(self, hypotheses: Singles) -> None:
        self.log_odds = hypotheses
        self.not_b = _chance_against(hypotheses)
        self.extreme = hypotheses.max(axis=0, initial=0) > _EXTREME

    @cached_property
    def tiles(self) -> Singles:
        return _tiled(self.not_b, LANES, 1)


class Rows:
    """Premises. Each method gives a *strength*: log entailment, or -log(1 - contradiction)."""

    def __init__(self, premises: Singles, score: Product) -> None:
        self._entails = score == "entailment"
        self.log_odds = -premises if self._entails else np.roll(premises, premises.shape[1] // 2, axis=1)
        self.a = _chance_against(-self.log_odds)
        self.not_a = _chance_against(self.log_odds)
        self._extreme = self.log_odds.max(axis=0, initial=0) > _EXTREME

    @cached_property
    def _tiles(self) -> Singles:
        return np.stack([_tiled(self.a, ROWS, 0), _tiled(self.not_a, ROWS, 1)], axis=-1)

    @cached_property
    def _slopes(self) -> Singles:
        return self.a if self._entails else np.logaddexp(np.float32(0), self.log_odds)

    def against(self, columns: Columns) -> Singles:
        out = np.empty((len(self.a), len(columns.not_b)), np.float32)
        kernel.every_pair(self.log_odds, self._tiles, columns.log_odds, columns.tiles, out)
        if (unsafe := self._too_small(columns)) is not None:
            out[unsafe] = kernel.listed_in_log_space(self.log_odds, columns.log_odds, *np.nonzero(unsafe))
        return out if self._entails else np.negative(out, out=out)

    def listed(self, columns: Columns, row_at: NDArray[np.intp], column_at: NDArray[np.intp]) -> NDArray[np.float64]:
        found: NDArray[np.float64] = kernel.listed_pairs(
            self.log_odds, self.a, self.not_a, columns.log_odds, columns.not_b, row_at, column_at
        )
        if (unsafe := self._too_small(columns)) is not None:
            redo = unsafe[row_at, column_at]
            found[redo] = kernel.listed_in_log_space(self.log_odds, columns.log_odds, row_at[redo], column_at[redo])
        return found if self._entails else -found

    def _too_small(self, columns: Columns) -> NDArray[np.bool_] | None:
        """The pairs with a factor that float32 cannot hold. One extreme side is common, and does no harm."""
        if not (shared := self._extreme & columns.extreme).any():
            return None
        ours, theirs = (side.log_odds[:, shared] > _EXTREME for side in (self, columns))
        return np.asarray(ours.astype(np.float32) @ theirs.T.astype(np.float32) > 0)

    def ceilings(self, columns: Columns) -> Singles:
        """Upper bounds, from one matrix product.

        -log(1 - a b) is convex in b. So it lies above its tangent, a b, and below its chord, -log(1 - a) b.
        """
        totals = self._slopes.sum(axis=1, keepdims=True)
        bounds: Singles = self._slopes @ columns.not_b.T
        slack = _ROUNDING * (totals + self.a.shape[1])
        if self._entails:
            bounds -= totals - slack
        else:
            np.subtract(totals + slack, bounds, out=bounds)
        return bounds

    def on_device(self, columns: Columns, device: torch.device) -> Singles:
        rows, others = (torch.tensor(side.log_odds, device=device) for side in (self, columns))
        step = max(1, _TERMS_AT_ONCE // others.numel())
        found = torch.cat([not_both(part[:, None], others).sum(dim=-1) for part in torch.split(rows, step)])
        return (found if self._entails else -found).cpu().numpy()


def one_against_many(one: Singles, many: Singles, *, one_first: bool) -> tuple[LogScores, torch.Tensor]:
    """The scores with ``one`` as the premise or as the hypothesis, and the log entailment in the other direction."""
    single, several, each = Columns(one[None]), Columns(many), np.arange(len(many))
    forward = Rows(one[None], "entailment").listed(several, 0 * each, each)
    backward = Rows(many, "entailment").listed(single, each, 0 * each)
    compatibility = -Rows(one[None], "contradiction").listed(several, 0 * each, each)
    similarity = np.einsum("ij,j->i", 1 - several.not_b, 1 - single.not_b[0]) / len(one)
    difference = np.abs(several.not_b - single.not_b).mean(axis=1)
    entailment, converse = (forward, backward) if one_first else (backward, forward)
    scores = (torch.from_numpy(score).double() for score in (entailment, compatibility, similarity, difference))
    return LogScores(*scores), torch.from_numpy(converse)


def in_threads(work: Callable[[Any], Any], tasks: Iterable[Any]) -> list[Any]:
    """Each thread does whole tasks, with a matrix product of its own."""
    from threadpoolctl import threadpool_limits

    pool = ThreadPoolExecutor(torch.get_num_threads())
    try:
        with threadpool_limits(1, "blas"):
            return list(pool.map(work, tasks))
    finally:
        pool.shutdown(cancel_futures=True)


def blocks(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]

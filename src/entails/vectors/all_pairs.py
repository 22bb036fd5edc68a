"""Scores between every premise and every hypothesis: as whole matrices, or only the strongest."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from entails._devices import choose_device
from entails._errors import EntailsError, suggest
from entails.vectors import kernel
from entails.vectors.pairs import Scores
from entails.vectors.products import ROW_BLOCK, Columns, Product, Rows, Singles, blocks, checked, in_threads

MOST_PAIRS = 250_000_000

_COLUMN_BLOCK = 2048
_COLUMNS_IN_MEMORY = 32 * _COLUMN_BLOCK
# A pair scored alone costs about ten in a tile, and the bound costs half of one.
_WORTH_PRUNING = 0.04


@dataclass(frozen=True, eq=False)
class TopPairs:
    """The result of :func:`top_pairs`: three arrays of one length, by premise and then strongest first.

    Attributes:
        premises: Row numbers.
        hypotheses: Row numbers.
        strengths: log(entailment), or -log(1 - contradiction). Higher is stronger, and neither saturates.
        scored: How many pairs were scored exactly. A bound ruled out the rest.
    """

    premises: NDArray[np.int64]
    hypotheses: NDArray[np.int64]
    strengths: NDArray[np.float64]
    scored: int


def strength_matrix(premises: Singles, hypotheses: Singles, score: Product) -> Singles:
    out = np.empty((len(premises), len(hypotheses)), np.float32)

    def fill(task: tuple[slice, list[tuple[slice, Columns]]]) -> None:
        rows = Rows(premises[task[0]], score)
        for part, columns in task[1]:
            out[task[0], part] = rows.against(columns)

    for held in _held_columns(hypotheses):
        in_threads(fill, [(part, held) for part in blocks(len(premises), ROW_BLOCK)])
    return out


def all_scores(premises: ArrayLike, hypotheses: ArrayLike) -> Scores:
    rows, columns = checked(premises, hypotheses)
    _refuse_past_limit(len(rows) * len(columns), "Use top_pairs, or score them in parts.")
    y, x = (torch.tensor(side).sigmoid() for side in (rows, columns))
    return Scores(
        strength_matrix(rows, columns, "entailment"),
        -strength_matrix(rows, columns, "contradiction"),
        (y @ x.T).div_(rows.shape[1]).numpy(),
        torch.cdist(y, x, p=1).div_(rows.shape[1]).numpy(),
    )


def top_pairs(
    premises: ArrayLike,
    hypotheses: ArrayLike | None = None,
    *,
    score: Product,
    k: int | None = None,
    at_least: float | None = None,
    device: str | None = None,
) -> TopPairs:
    """For each premise, the hypotheses with the highest product score. It is exact, and makes no full matrix.

    Args:
        premises: Vectors from :meth:`VectorModel.encode`.
        hypotheses: By default the premises, and then no vector is paired with itself.
        score: ``"entailment"`` or ``"contradiction"``.
        k: Keep this many for each premise.
        at_least: Keep only pairs of this :class:`strength <TopPairs>` or more.
        device: Score with PyTorch there, as on ``"cuda"``, and not with the compiled kernel.

    >>> raining, wet, dry = [9, 9, -9, -9], [-9, 9, -9, -9], [-9, -9, -9, 9]
    >>> found = top_pairs([raining, wet, dry], score="entailment", at_least=-1)
    >>> found.premises.tolist(), found.hypotheses.tolist()
    ([0], [1])
    """
    if score not in get_args(Product):
        raise EntailsError(f"Unknown score {score!r}. {suggest(score, get_args(Product))}")
    if (k is None and at_least is None) or (k is not None and k < 1) or math.isnan(at_least or 0):
        raise EntailsError("Say which pairs to keep: a k of at least 1, a strength in at_least, or both.")
    sides = checked(premises) if hypotheses is None else checked(premises, hypotheses)
    if k is not None:
        k = max(1, min(k, len(sides[-1])))
        _refuse_past_limit(len(sides[0]) * k, "Lower k.")
    floor = -math.inf if at_least is None else at_least
    place = None if device is None else choose_device(device)
    searches = [
        _Search(sides[0], part, score, k, floor, hypotheses is None, place) for part in blocks(len(sides[0]), ROW_BLOCK)
    ]
    for held in _held_columns(sides[-1]):
        in_threads(lambda search, held=held: search.advance(held, searches), searches)  # type: ignore[misc]
    nothing = (np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
    rows, columns, strengths = map(np.concatenate, zip(nothing, *(search.found() for search in searches), strict=True))
    return TopPairs(rows, columns, strengths, sum(search.scored for search in searches))


class _Search:
    """The best pairs so far for one block of premises."""

    def __init__(
        self,
        premises: Singles,
        part: slice,
        score: Product,
        k: int | None,
        floor: float,
        among_themselves: bool,
        device: torch.device | None,
    ) -> None:
        self._premises, self._first, self._relation = premises[part], part.start, score
        self._k, self._among_themselves, self._device = k, among_themselves, device
        # Pairs must beat their row's last entry, so an empty one lies just under the floor.
        self._best = np.full((len(self._premises), k or 1), np.nextafter(np.float32(floor), np.float32(-np.inf)))
        self._best_columns = np.full(self._best.shape, -1)
        self._passed: list[tuple[NDArray[np.intp], NDArray[np.intp], Singles]] = []
        self._blocks_seen = self._next_trial = 0
        self.scored = self.kept = 0

    def advance(self, held: list[tuple[slice, Columns]], everyone: list["_Search"]) -> None:
        rows = Rows(self._premises, self._relation)
        for part, columns in held:
            values = self._strengths(rows, columns)
            if self._among_themselves:
                own = np.arange(max(self._first, part.start), min(self._first + len(values), part.stop))
                values[own - self._first, own - part.start] = -np.inf
            if self._k:
                kernel.keep_best(values, part.start, self._best, self._best_columns)
                continue
            row_at, column_at = np.nonzero(values > self._best)
            self._passed.append((row_at, column_at + part.start, values[row_at, column_at]))
            self.kept += len(row_at)
            _refuse_past_limit(sum(search.kept for search in everyone), "Raise at_least, or give a k.")

    def _strengths(self, rows: Rows, columns: Columns) -> Singles:
        """Exact wherever a pair could be kept."""
        self._blocks_seen += 1
        floors = self._best[:, -1:]
        if self._device is None and self._blocks_seen > self._next_trial and np.isfinite(floors).all():
            values = rows.ceilings(columns)
            hopeful = values > floors
            if np.count_nonzero(hopeful) < _WORTH_PRUNING * hopeful.size:
                row_at, column_at = np.divmod(np.flatnonzero(hopeful), hopeful.shape[1])
                values[row_at, column_at] = rows.listed(columns, row_at, column_at)
                self.scored += len(row_at)
                return values
            self._next_trial = 3 * self._blocks_seen  # the floors rise, so the bound may prune later
        self.scored += len(self._premises) * len(columns.log_odds)
        return rows.against(columns) if self._device is None else rows.on_device(columns, self._device)

    def found(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
        filled = self._best_columns >= 0
        parts = [(np.nonzero(filled)[0], self._best_columns[filled], self._best[filled]), *self._passed]
        rows, columns, strengths = (np.concatenate(part) for part in zip(*parts, strict=True))
        order = np.lexsort((columns, -strengths, rows))
        return rows[order] + self._first, columns[order], strengths[order].astype(np.float64)


def _held_columns(hypotheses: Singles) -> Iterator[list[tuple[slice, Columns]]]:
    """Prepared hypotheses take twice their own memory, so only so many are held at once."""

    def prepared(part: slice) -> tuple[slice, Columns]:
        columns = Columns(hypotheses[part])
        columns.tiles  # noqa: B018  (made here once, and not by every thread that finds it missing)
        return part, columns

    parts = blocks(len(hypotheses), _COLUMN_BLOCK)
    for some in blocks(len(parts), _COLUMNS_IN_MEMORY // _COLUMN_BLOCK):
        yield in_threads(prepared, parts[some])


def _refuse_past_limit(count: int, advice: str) -> None:
    if count > MOST_PAIRS:
        raise EntailsError(f"The result would hold over {MOST_PAIRS:,} pairs. {advice}")

"""Compiled loops for log prod(1 - a b), where a and b are the sigmoids of two vectors of log-odds.

A factor is taken as (1 - a) + a (1 - b): one multiply-add, and no cancellation. Where even that underflows, the pair
is summed in log space.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from entails.vectors.tile import CHUNK, LANES, ROWS, multiply_tile


def _compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compile(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(function, nogil=True, error_model="numpy", cache=True, **options)
        except RuntimeError:  # there is no folder to keep compiled code in
            return numba.njit(function, nogil=True, error_model="numpy", **options)

    return compile


@_compiled()
def _in_log_space(first: Any, second: Any) -> float:
    total = 0.0
    for k in range(len(first)):
        a, b = np.float64(first[k]), np.float64(second[k])
        total += np.logaddexp(0.0, np.logaddexp(a, b)) - np.logaddexp(0.0, a) - np.logaddexp(0.0, b)
    return total


@_compiled(fastmath={"reassoc", "contract"})
def _product(a: Any, not_a: Any, not_b: Any) -> float:
    product = 1.0
    for k in range(len(a)):
        product *= np.float64(not_a[k] + a[k] * not_b[k])
    return product


@_compiled()
def listed_pairs(rows: Any, a: Any, not_a: Any, columns: Any, not_b: Any, row_at: Any, column_at: Any) -> Any:
    """The log-products of some pairs. ``rows`` and ``columns`` are the log-odds behind ``a`` and ``b``."""
    found = np.empty(len(row_at))
    for pair in range(len(row_at)):
        i, j = row_at[pair], column_at[pair]
        product = _product(a[i], not_a[i], not_b[j])
        found[pair] = min(math.log(product), 0.0) if product > 1e-300 else _in_log_space(rows[i], columns[j])
    return found


@_compiled(fastmath={"contract"})
def every_pair(rows: Any, row_tiles: Any, columns: Any, column_tiles: Any, out: Any) -> None:
    """Fill ``out`` with the log-product of each row and each column."""
    mantissas, exponents = np.empty(ROWS * LANES, np.float32), np.empty(ROWS * LANES, np.float32)
    single = np.float32
    for column_tile in range(len(column_tiles)):
        left = column_tile * LANES
        for row_tile in range(len(row_tiles)):
            multiply_tile(
                row_tiles[row_tile], column_tiles[column_tile], row_tiles.shape[1] // CHUNK, mantissas, exponents
            )
            for at in range(ROWS * LANES):  # log m = log sqrt(2) + 2 atanh(s); a call to log would not vectorise
                s = (mantissas[at] - single(2**0.5)) / (mantissas[at] + single(2**0.5))
                square = s * s
                series = single(2) + square * (single(2 / 3) + square * (single(2 / 5) + square * single(2 / 7)))
                exponents[at] = (exponents[at] + single(0.5)) * single(math.log(2)) + s * series
            top = row_tile * ROWS
            for i in range(min(ROWS, len(rows) - top)):
                line, failed = out[top + i, left:], False
                for j in range(min(LANES, len(columns) - left)):
                    value = exponents[i * LANES + j]
                    line[j] = single(0) if value > 0 else value
                    failed |= value != value
                if failed:
                    for j in range(min(LANES, len(columns) - left)):
                        if line[j] != line[j]:
                            line[j] = _in_log_space(rows[top + i], columns[left + j])


@_compiled()
def keep_best(values: Any, first_column: int, best: Any, best_columns: Any) -> None:
    """Merge a block into each row's best so far, which are in descending order. A tie goes to the earlier column."""
    last = best.shape[1] - 1
    for i in range(len(values)):
        floor = best[i, last]
        for j in range(values.shape[1]):
            if values[i, j] > floor:
                at = last
                while at > 0 and best[i, at - 1] < values[i, j]:
                    best[i, at], best_columns[i, at] = best[i, at - 1], best_columns[i, at - 1]
                    at -= 1
                best[i, at], best_columns[i, at] = values[i, j], first_column + j
                floor = best[i, last]


@_compiled()
def listed_in_log_space(rows: Any, columns: Any, row_at: Any, column_at: Any) -> Any:
    found = np.empty(len(row_at))
    for pair in range(len(row_at)):
        found[pair] = _in_log_space(rows[row_at[pair]], columns[column_at[pair]])
    return found

"""A grid of cells, from delimited text or a spreadsheet, to a table: find the header and name the cells."""

from collections.abc import Sequence
from typing import Any

from entails._errors import DataError
from entails._progress import log
from entails.inputs.columns import key
from entails.inputs.delimited import HEADER_WITHIN
from entails.inputs.table import Table
from entails.logic.labels import NLI_LABELS, NOT_ENTAILMENT, canonical


def table_from_grid(grid: Sequence[tuple[int, Sequence[Any]]], name: str, known: frozenset[str], unit: str) -> Table:
    filled = [(line, cells) for line, cells in grid if any(str(cell).strip() for cell in cells)]
    if not filled:
        return Table(name, (), [], [])
    if _is_headerless_pairs(filled):
        header, body = ["premise", "hypothesis", "label"], filled
    else:
        at = _header_position([cells for _, cells in filled[:HEADER_WITHIN]], known)
        header, body = [str(cell).strip() for cell in filled[at][1]], filled[at + 1 :]
        if at:
            log.info("%s: the header is on %s %d; what stands above it is skipped.", name, unit, filled[at][0])
    columns = _distinct(header, name, known)
    needed = max((position + 1 for position, column in enumerate(header) if key(column) in known), default=0)
    rows, lines = [], []
    for line, cells in body:
        if len(cells) < needed or any(str(cell).strip() for cell in cells[len(header) :]):
            raise DataError(
                f"{name}, {unit} {line}: {len(cells)} cell(s), but the header has {len(header)}. "
                "Give every row the same columns, and put a text that holds the separator in double quotes."
            )
        if [str(cell).strip() for cell in cells] != header:  # joined files repeat their header
            rows.append({column: cell for column, cell in zip(columns, cells, strict=False) if column})
            lines.append(line)
    return Table(name, tuple(filter(None, columns)), rows, lines, unit)


def _header_position(rows: list[Sequence[Any]], known: frozenset[str]) -> int:
    """The row with most known names, unless it is really data: then a row as wide stands above it."""
    names = [[key(str(cell)) for cell in cells if key(str(cell)) in known] for cells in rows]
    widths = [sum(bool(str(cell).strip()) for cell in cells) for cells in rows]
    best = max(range(len(rows)), key=lambda position: len(names[position]))
    unmistakable = sum(len(name) > 2 for name in names[best]) > 1
    rivals = (at for at in range(best) if widths[at] >= widths[best] and (names[at] or not unmistakable))
    return next(rivals, best)


def _is_headerless_pairs(rows: Sequence[tuple[int, Sequence[Any]]]) -> bool:
    """SciTail's layout: two texts and a label."""
    labels = {*NLI_LABELS, NOT_ENTAILMENT}
    return all(len(cells) == 3 and canonical(str(cells[2])) in labels for _, cells in rows[:HEADER_WITHIN])


def _distinct(header: list[str], name: str, known: frozenset[str]) -> list[str]:
    columns: list[str] = []
    for position, column in enumerate(header, 1):
        if column and column in columns:
            if key(column) in known:
                raise DataError(f"{name}: the header has two columns named {column!r}. Rename or remove one.")
            column = f"{column} ({position})"
        columns.append(column)
    return columns

"""Cells to values: texts, labels, yes or no, probabilities. A bad cell is named by its place."""

import datetime
import json
import math
import re
from collections.abc import Collection, Mapping
from typing import Any

from entails._errors import excerpt, suggest
from entails._progress import log
from entails.inputs.table import Table
from entails.logic.labels import ENTAILMENT, NEUTRAL, NLI_LABELS, NOT_ENTAILMENT, canonical, fold

_UNLABELLED = ("", "-", "-1")
_INITIALS = {label[0]: label for label in NLI_LABELS}  # as ANLI writes them
_YES_NO = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}


def _written(cell: Any) -> str:
    """A cell as text. Data frames and spreadsheets turn whole numbers into floats, and blanks into NaN."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", str(cell).strip())


def text(table: Table, row: int, column: str) -> str:
    cell = table.rows[row].get(column)
    if isinstance(cell, list | tuple | dict | bytes):
        raise table.error(row, f"{column!r} is {excerpt(cell)}, not a text. Put one text in each cell.")
    if not _written(cell):
        raise table.error(row, f"{column!r} is empty. Fill it in, or remove the row.")
    found = str(cell).strip()
    if not found.isascii() and re.search("[\ud800-\udfff]", found):
        raise table.error(row, f"{column!r} holds half of a Unicode character. Correct its \\u escape.")
    return found


def is_blank(cell: Any) -> bool:
    return not _written(cell)


def plain(cell: Any) -> Any:
    """A cell as JSON can hold it. A date is in ISO form, without a time of midnight."""
    if isinstance(cell, datetime.date):
        return cell.isoformat().removesuffix("T00:00:00")
    if isinstance(cell, Mapping):
        return {str(key): plain(value) for key, value in cell.items()}
    if isinstance(cell, list | tuple | set | frozenset):
        return [plain(value) for value in (cell if isinstance(cell, list | tuple) else sorted(cell, key=str))]
    if hasattr(cell, "tolist"):  # NumPy's
        return plain(cell.tolist())
    if isinstance(cell, float) and not math.isfinite(cell):
        return str(cell)
    return cell if cell is None or isinstance(cell, int | float) else str(cell).strip()


def name(table: Table, row: int, column: str) -> str | None:
    """An id or the like, as text. None where the cell is empty."""
    cell = table.rows[row].get(column)
    if is_blank(cell):
        return None
    return _written(plain(cell)) if isinstance(cell, float | datetime.date) else text(table, row, column)


def texts(table: Table, column: str) -> list[str]:
    return [text(table, row, column) for row in range(len(table))]


def labels(table: Table, column: str, allowed: Collection[str] | None) -> list[str | None]:
    """Each row's label in its one spelling, or None where it has none. ``allowed`` of None accepts any name."""
    cells = [_written(row.get(column)) for row in table.rows]
    order = table.class_names.get(column) or table.label_order
    if order and table.label_order and list(map(canonical, order)) != list(map(canonical, table.label_order)):
        log.warning("%s names its own labels (%s), so --data-labels does not apply.", table.name, ", ".join(order))
    meaning: dict[str, str | None] = dict.fromkeys(_UNLABELLED)
    for row, cell in enumerate(cells):
        if cell in meaning:
            continue
        label = canonical(cell)
        if re.fullmatch(r"[0-9]{1,9}", cell) and (order or label not in (allowed or ())):
            if not order or int(cell) >= len(order):
                known = f"the stated order has only {len(order)} labels" if order else "nothing says what it means"
                hint = "State the order from 0, as in --data-labels entailment,neutral,contradiction."
                raise table.error(row, f"{column!r} is the number {cell}, and {known}. {hint}")
            label = canonical(order[int(cell)])
        if label not in (allowed or ()) and (allowed is None or _INITIALS.get(label) in allowed):
            label = _INITIALS.get(label, label)
        if allowed is not None and label not in allowed and label.removeprefix("not_") not in allowed:
            hint = f"{suggest(label, allowed)} Write - for a row with no label."
            raise table.error(row, f"{column!r} has the unknown label {excerpt(cell)}. {hint}")
        meaning[cell] = label
    spelt = {fold(cell): cell for cell in meaning if meaning[cell]}
    if spelt.keys() == {"entails", NEUTRAL}:
        log.info(
            "%s: the labels are 'entails' and 'neutral', as in SciTail, so neutral means not_entailment.", table.name
        )
        meaning = {
            cell: label and (label if label == ENTAILMENT else NOT_ENTAILMENT) for cell, label in meaning.items()
        }
    return [meaning[cell] for cell in cells]


def label_lists(table: Table, column: str, allowed: Collection[str]) -> list[frozenset[str] | None]:
    """The yes/no labels that hold in each row: a JSON list, or names with ``;``, ``|`` or ``,`` between them."""
    found: list[frozenset[str] | None] = []
    for row, cells in enumerate(table.rows):
        cell = cells.get(column)
        if not isinstance(cell, list | tuple):
            if cell is None or _written(cell) in _UNLABELLED[1:]:
                found.append(None)
                continue
            try:
                cell = json.loads(cell) if str(cell).startswith("[") else re.split(r"[;|,]", _written(cell))
            except ValueError:
                raise table.error(row, f"{column!r} is {excerpt(cell)}. Write names with ; between them.") from None
        names = frozenset(canonical(str(name)) for name in cell) - {""}
        if unknown := sorted(names - set(allowed)):
            raise table.error(row, f"{column!r} has the unknown label {unknown[0]!r}. {suggest(unknown[0], allowed)}")
        found.append(names)
    return found


def yes_no(table: Table, column: str) -> list[bool | None]:
    cells = [_written(row.get(column)).casefold() for row in table.rows]
    for row, cell in enumerate(cells):
        if cell not in _YES_NO and cell not in _UNLABELLED:
            raise table.error(row, f"{column!r} is {excerpt(cell)}. Write true or false, or leave it empty.")
    return [_YES_NO.get(cell) for cell in cells]


def probabilities(table: Table, column: str) -> list[float]:
    return numbers(table, column, "a probability", 1)


def numbers(table: Table, column: str, kind: str, most: float) -> list[float]:
    """From 0 to ``most``, or NaN where a cell is empty. Decimal commas and percentages are understood."""
    found = []
    for row, cells in enumerate(table.rows):
        cell = cells.get(column)
        if not (isinstance(cell, float) and 0 <= cell <= most):
            written = _written(cell).replace(",", ".")
            try:
                cell = most * float(written[:-1]) / 100 if written.endswith("%") else float(written or "nan")
            except ValueError:
                cell = math.inf
            if written and not 0 <= cell <= most:
                raise table.error(row, f"{column!r} is {excerpt(cells.get(column))}. Write {kind} from 0 to {most}.")
        found.append(cell)
    return found

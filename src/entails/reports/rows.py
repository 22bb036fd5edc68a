"""Rows as JSON Lines, or as the kind of table that a file's name asks for."""

import csv
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from entails._files import content_suffix, write_text
from entails.inputs.columns import USUAL_NAMES
from entails.reports.formatting import to_json

Rows = Sequence[Mapping[str, Any]]


def json_lines(rows: Iterable[Mapping[str, Any]]) -> str:
    def defined(value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return "".join(to_json({column: defined(value) for column, value in row.items()}) + "\n" for row in rows)


def write_rows(path: Path, rows: Rows) -> None:
    separator = {".csv": ",", ".tsv": "\t"}.get(content_suffix(path))
    write_text(path, _delimited(rows, separator) if separator else json_lines(rows))


def _delimited(rows: Rows, separator: str) -> str:
    page = io.StringIO()
    columns = list(dict.fromkeys(column for row in rows for column in row))
    # With every text in quotes, a reader cannot take a quote or a line break inside one for anything else.
    writer = csv.writer(page, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([columns, *([_cell(column, row.get(column)) for column in columns] for row in rows)])
    return page.getvalue()


def _cell(column: str, value: Any) -> Any:
    if value is None and column.rpartition(".")[2] in USUAL_NAMES["gold"]:
        return "-"  # an empty cell would say that no flag holds
    return to_json(value) if isinstance(value, list | dict) else value

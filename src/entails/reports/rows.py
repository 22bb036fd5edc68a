"""Rows as JSON Lines, or as the kind of table that a file's name asks for."""

import csv
import gzip
import io
import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from entails._files import replacing
from entails.reports.formatting import to_json

Rows = Sequence[Mapping[str, Any]]


def json_lines(rows: Iterable[Mapping[str, Any]]) -> str:
    def defined(value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return "".join(to_json({column: defined(value) for column, value in row.items()}) + "\n" for row in rows)


def write_rows(path: Path, rows: Rows) -> None:
    name = path.name.lower()
    separator = {".csv": ",", ".tsv": "\t"}.get(Path(name.removesuffix(".gz")).suffix)
    data = (_delimited(rows, separator) if separator else json_lines(rows)).encode(errors="backslashreplace")
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)


def _delimited(rows: Rows, separator: str) -> str:
    page = io.StringIO()
    columns = list(dict.fromkeys(column for row in rows for column in row))
    # With every text in quotes, a reader cannot take a quote or a line break inside one for anything else.
    writer = csv.DictWriter(page, columns, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(
        {column: to_json(v) if isinstance(v, list | dict) else v for column, v in row.items()} for row in rows
    )
    return page.getvalue()

"""The bytes of a file to a table. The content decides the format, so that standard input works too."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from entails._errors import DataError, excerpt, first_line
from entails._files import content_suffix, decode
from entails._progress import log
from entails.inputs.columns import key
from entails.inputs.delimited import HEADER_WITHIN, split_records
from entails.inputs.grid import table_from_grid
from entails.inputs.table import Table

MAX_BYTES = 2 * 1024**3

_PARQUET_MARK = b"PAR1"
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def table_from_bytes(data: bytes, name: str, known: frozenset[str], encoding: str | None, sheet: str | None) -> Table:
    data = unpacked(data, name)
    if data.startswith(_PARQUET_MARK):
        return _parquet(data, name)
    if data.startswith(_WORKBOOK_MARKS):
        return _workbook(data, name, known, sheet)
    text = decode(data, name, encoding)
    suffix = content_suffix(name)
    if suffix in (".json", ".jsonl", ".ndjson") or is_json(text):
        return _json(text, name, known)
    usual = "\t" if suffix in (".tsv", ".txt") else ","
    return table_from_grid(split_records(text, name, known, usual), name, known, "line")


def table_from_records(records: Iterable[tuple[int, Any]], name: str, unit: str) -> Table:
    """Each record is a mapping, a text, or a tuple of up to three texts."""
    rows, lines = [], []
    for line, record in records:
        if isinstance(record, str):
            record = {"text": record}
        elif isinstance(record, list | tuple) and 1 <= len(record) <= 3:
            roles = ("text",) if len(record) == 1 else ("premise", "hypothesis", "third")
            record = dict(zip(roles, record, strict=False))
        if not isinstance(record, Mapping):
            raise DataError(
                f"{name}, {unit} {line}: {excerpt(record)} is not a row. "
                'Write an object such as {"premise": "...", "hypothesis": "..."}.'
            )
        rows.append(record)
        lines.append(line)
    return Table(name, tuple(dict.fromkeys(str(column) for row in rows for column in row)), rows, lines, unit)


def class_names(features: Mapping[str, Any]) -> dict[str, Sequence[str]]:
    """The names behind integer labels, from the description that Hugging Face data sets carry."""
    return {column: f["names"] for column, f in features.items() if isinstance(f, dict) and f.get("names")}


def is_binary_table(data: bytes) -> bool:
    return data.startswith((_PARQUET_MARK, *_WORKBOOK_MARKS))


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(\{\s*["}]|\[\s*[\[{\]"])', text))


def unpacked(data: bytes, name: str) -> bytes:
    if not data.startswith(b"\x1f\x8b"):
        return data
    try:
        with gzip.open(io.BytesIO(data)) as stream:
            whole = io.BytesIO()
            while chunk := stream.read(1 << 24):
                if whole.tell() + whole.write(chunk) > MAX_BYTES:
                    raise DataError(f"{name} unpacks to more than {MAX_BYTES >> 30} GiB. Split it.")
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{name}: damaged gzip data ({first_line(error)}). Copy or download it again.") from error
    return whole.getvalue()


def _json(text: str, name: str, known: frozenset[str]) -> Table:
    """One array, one object, or a stream of objects: JSON Lines, pretty-printed or not."""
    decoder, gap = json.JSONDecoder(), re.compile(r"\s*")
    in_array = bool(re.match(r"\s*\[\s*[\[{\]]", text))
    position = text.index("[") + 1 if in_array else 0
    records: list[tuple[int, Any]] = []
    line, counted = 1, 0
    while (position := gap.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, position), position
        if in_array and text[position] in ",]":
            in_array, position = text[position] == ",", position + 1
            continue
        try:
            record, position = decoder.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            reason = error.msg.removesuffix(" at") if isinstance(error, json.JSONDecodeError) else first_line(error)
            raise DataError(f"{name}, line {line}: not valid JSON ({reason}). Correct or remove this row.") from error
        records.append((line, record))
    if in_array:
        raise DataError(f"{name}, line {line}: the JSON array is never closed. Check that the file is complete.")
    if len(records) == 1 and (inner := _unwrap(records[0][1], known)) is not None:
        return table_from_records(enumerate(inner, 1), name, "row")
    if len({line for line, _ in records}) < len(records):
        return table_from_records(enumerate((record for _, record in records), 1), name, "row")
    return table_from_records(records, name, "line")


def _unwrap(document: Any, known: frozenset[str]) -> list[Any] | None:
    """The rows of ``{"data": [rows]}``, or of a table stored by column."""
    if not isinstance(document, dict) or not document:
        return None
    if any(key(name) in known and isinstance(value, str) for name, value in document.items()):
        return None  # one row, which happens to hold a list
    values = list(document.values())
    nested = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(nested) == 1:
        return nested[0]
    if all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        return [{column: cells[index] for column, cells in document.items()} for index in values[0]]
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return None


def _parquet(data: bytes, name: str) -> Table:
    import pyarrow
    import pyarrow.parquet

    try:
        stored = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(data)).read(use_threads=False)
        described = json.loads((stored.schema.metadata or {}).get(b"huggingface", "{}"))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise DataError(f"{name}: damaged Parquet data ({first_line(error)}). Copy or download it again.") from error
    table = table_from_records(enumerate(stored.to_pylist(), 1), name, "row")
    return replace(table, class_names=class_names(described.get("info", {}).get("features", {})))


def _workbook(data: bytes, name: str, known: frozenset[str], sheet: str | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        titles = workbook.sheet_names
        if sheet is not None and sheet not in titles:
            raise DataError(f"{name} has no sheet {sheet!r}. Choose from: {', '.join(titles)}.")
        grids = {
            title: workbook.get_sheet_by_name(title).to_python(skip_empty_area=False)
            for title in (titles if sheet is None else [sheet])
        }
    except CalamineError as error:
        raise DataError(f"{name}: not a readable workbook ({first_line(error)}). Save it as xlsx or CSV.") from error
    with_header = [
        title for title, grid in grids.items() if any(key(str(c)) in known for row in grid[:HEADER_WITHIN] for c in row)
    ]
    if len(with_header) > 1:
        raise DataError(f"{name} has tables on several sheets: {', '.join(with_header)}. Choose one with --sheet.")
    title = with_header[0] if with_header else next((title for title in grids if grids[title]), next(iter(grids)))
    if len(grids) > 1:
        log.info("%s: reading the sheet %r.", name, title)
    grid = [[int(c) if isinstance(c, float) and c.is_integer() else c for c in row] for row in grids[title]]
    return table_from_grid(list(enumerate(grid, 1)), name, known, "row")

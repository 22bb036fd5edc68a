"""The transfer sets whose publishers' files are not tables of labelled pairs, read as such tables."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from entails._errors import DataError, excerpt
from entails._files import decode, read_bytes
from entails.inputs import cells
from entails.inputs.formats import is_binary_table, table_from_records, unpacked
from entails.inputs.reading import ReadOptions, read_for
from entails.inputs.table import Table
from entails.logic.labels import CONTRADICTION, ENTAILMENT, NEUTRAL, NOT_ENTAILMENT

_ADD_ONE_COLUMNS = 7
_JOCI_SCALE = ("-", CONTRADICTION, NEUTRAL, NEUTRAL, NEUTRAL, ENTAILMENT)


def read_transfer_set(task: str, path: Path, options: ReadOptions) -> Table:
    if task in _OWN_LAYOUTS and not is_binary_table(data := unpacked(read_bytes(path), str(path))):
        (mark, rows), text = _OWN_LAYOUTS[task], decode(data, str(path), options.encoding)
        if re.search(mark, text):
            return table_from_records(rows(text, path), str(path), "line")
    table = read_for(None, path, options)
    if task == "qqp" and (column := table.named("is_duplicate")):
        return _with(
            table,
            "gold",
            [{True: ENTAILMENT, False: NOT_ENTAILMENT, None: None}[same] for same in cells.yes_no(table, column)],
        )
    if task == "joci" and (column := table.find("label")) and not (table.label_order or table.class_names):
        scale = {str(rating): label for rating, label in enumerate(_JOCI_SCALE)}
        return _with(table, "gold", [scale.get(str(row.get(column)).strip(), row.get(column)) for row in table.rows])
    if task == "mpe" and not table.find("premise") and all(parts := [table.named(f"premise{n}") for n in range(1, 5)]):
        captions = zip(*(cells.texts(table, str(column)) for column in parts), strict=True)
        joined = [" ".join(re.sub(r"^\S+\.jpg#\d+/", "", text) for text in row) for row in captions]
        return _with(table, "premise", joined)
    return table


def _with(table: Table, column: str, values: list[Any]) -> Table:
    if table.named(column):
        return table
    rows = [{**row, column: value} for row, value in zip(table.rows, values, strict=True)]
    return replace(table, columns=(*table.columns, column), rows=rows)


def _recast(text: str, path: Path) -> Iterator[tuple[int, Mapping[str, str]]]:
    """White et al. (2017): blocks of 'key: value' lines, with every split in one file."""
    start, block = 1, dict[str, str]()
    for number, line in enumerate([*text.split("\n"), ""], 1):
        if line.strip():
            key, _, value = line.partition(":")
            block[key.strip().lower()] = value.strip()
            continue
        if block and (missing := {"text", "hypothesis", "entailed", "partof"} - block.keys()):
            raise DataError(
                f"{path}, line {start}: this block has no {min(missing)!r} line. Add it, or remove the block."
            )
        if block and block["partof"].lower() == "test":
            label = block["entailed"].lower().replace("entailed", ENTAILMENT)
            yield start, {"premise": block["text"], "hypothesis": block["hypothesis"], "label": label}
        start, block = number + 1, {}


def _add_one(text: str, path: Path) -> Iterator[tuple[int, Mapping[str, str]]]:
    """Pavlick and Callison-Burch (2016): a mean rating first and the texts last. One between 3 and 4 is no label."""
    for number, line in enumerate(text.split("\n"), 1):
        fields = re.sub("</?[bu]>", "", line).split("\t")
        if not line.strip():
            continue
        if len(fields) != _ADD_ONE_COLUMNS or not re.fullmatch(r"[1-5](\.\d+)?", fields[0]):
            raise DataError(f"{path}, line {number}: {excerpt(line)} is not a rating and six more columns. Correct it.")
        rating = float(fields[0])
        label = NOT_ENTAILMENT if rating <= 3 else ENTAILMENT if rating >= 4 else "-"
        yield number, {"premise": fields[-2], "hypothesis": fields[-1], "label": label}


_OWN_LAYOUTS: dict[str, tuple[str, Callable[[str, Path], Iterator[tuple[int, Mapping[str, str]]]]]] = {
    **dict.fromkeys(("spr", "dpr", "fnplus"), (r"(?mi)^entailed: ", _recast)),
    "addone": (r"\A\s*[1-5](\.\d+)?\t", _add_one),
}

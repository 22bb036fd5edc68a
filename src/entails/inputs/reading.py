"""The one table reader."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from entails._errors import DataError, suggest
from entails._files import read_bytes
from entails.inputs import hub
from entails.inputs.columns import known_keys
from entails.inputs.formats import table_from_bytes, table_from_records
from entails.inputs.table import Table
from entails.logic.labels import canonical
from entails.logic.rules import RuleSet

TableLike = Table | str | PathLike[str] | Iterable[Any]


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] | None = None
    data_labels: Sequence[str] | None = None
    encoding: str | None = None
    sheet: str | None = None


def read_table(
    source: TableLike,
    *,
    columns: Mapping[str, str] | None = None,
    data_labels: Sequence[str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a table. Every function that takes data calls this; call it yourself to pass options.

    Args:
        source: A CSV, TSV, JSON, JSON Lines, Parquet or xlsx file, gzip or not; ``"-"`` for standard input;
            ``"hf:NAME[:CONFIG]:SPLIT"``; a data set or a data frame; or mappings, texts or tuples of texts.
        columns: The column for a role or a rule's variable, as in ``{"premise": "question"}``.
        data_labels: What the integer labels 0, 1, 2 and so on mean.
        encoding: For text that is neither Unicode nor Windows-1252.
        sheet: Which sheet of a workbook.

    >>> read_table([("A dog runs.", "An animal moves.")]).columns
    ('premise', 'hypothesis')
    """
    return read_for(None, source, ReadOptions(columns, data_labels, encoding, sheet))


def read_for(rules: RuleSet | None, source: TableLike, options: ReadOptions | None = None) -> Table:
    return read_together(rules, [source], options or ReadOptions())[0]


def read_together(rules: RuleSet | None, sources: Sequence[TableLike], options: ReadOptions) -> list[Table]:
    """Read tables whose headers may use the rules' variables. A chosen column applies to each table that has it."""
    order, chosen = options.data_labels, options.columns or {}
    if order and len(set(map(canonical, order)) - {""}) < len(order):
        raise DataError(f"--data-labels {','.join(order)} repeats or skips a label. Name each number once.")
    variables = [variable for rule in (rules.rules if rules else ()) for variable in rule.variables]
    tables = [_read(source, known_keys([*variables, *chosen.values()]), options) for source in sources]
    for table in tables:
        if not table.rows:
            raise DataError(f"{table.name} has no rows. Check that it is the right file, with data below its header.")
    for role, column in chosen.items():
        if not any(table.named(column) for table in tables):
            raise DataError(
                f"{tables[0].name} has no column {column!r} for {role}. {suggest(column, tables[0].columns)}"
            )
    return [
        replace(
            table,
            overrides={**table.overrides, **{role: column for role, column in chosen.items() if table.named(column)}},
            label_order=order or table.label_order,
        )
        for table in tables
    ]


def _read(source: TableLike, known: frozenset[str], options: ReadOptions) -> Table:
    if isinstance(source, Table):
        return source
    if not isinstance(source, str | PathLike):
        return _from_memory(source)
    name = str(source)
    if name == "-":
        return table_from_bytes(sys.stdin.buffer.read(), "<stdin>", known, options.encoding, options.sheet)
    if name.startswith(hub.PREFIX) or hub.is_saved_dataset(Path(name)):
        return hub.open_dataset(name)
    return table_from_bytes(read_bytes(Path(name)), name, known, options.encoding, options.sheet)


def _from_memory(source: Any) -> Table:
    library = type(source).__module__.partition(".")[0]
    if library == "datasets":
        return hub.table_from_dataset(source, "<data set>")
    if library == "pandas":
        source = source.astype(object).where(source.notna(), None).to_dict("records")
    elif library == "polars":
        source = source.to_dicts()
    elif isinstance(source, Mapping):
        raise DataError("The data is one mapping. Pass a list with a mapping for each row.")
    return table_from_records(enumerate(source, 1), "<rows>", "row")

"""A statement with its place, and the statements of a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from entails.inputs import cells
from entails.inputs.formats import table_from_records
from entails.inputs.reading import TableLike, read_table
from entails.inputs.table import Table

_ROLES = ("id", "scope", "date")


@dataclass(frozen=True, kw_only=True)
class Statement:
    """A text, and what is known of it.

    Attributes:
        line: Where it starts, from 1. ``unit`` says what that counts: a line, row, page or paragraph.
        headings: Those that it stands under, outermost first.
        metadata: The other columns of its row.
    """

    text: str
    id: str | None = None
    path: str | None = None
    line: int | None = None
    unit: str = "line"
    headings: tuple[str, ...] = ()
    scope: str | None = None
    date: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def place(self) -> str:
        return ", ".join(filter(None, [self.path, self.line and f"{self.unit} {self.line}"]))  # type: ignore[list-item]

    def to_dict(self) -> dict[str, Any]:
        """``text``, ``path`` and ``line``, and whichever other fields have a value."""
        stated = {name: value for name, value in vars(self).items() if value and (name, value) != ("unit", "line")}
        return {"text": self.text, "path": self.path, "line": self.line, **stated}


@dataclass(frozen=True)
class Unread:
    """A file, or a part of one, whose text could not be read."""

    path: str
    reason: str


def statements_in(source: TableLike, name: str = "<rows>") -> list[Statement]:
    """Each row is one statement, however many sentences it has."""
    if isinstance(source, list | tuple):
        rows = [_as_row(item) if isinstance(item, Statement) else item for item in source]
        found = _of_table(table_from_records(enumerate(rows, 1), name, "row")) if rows else []
        return [
            replace(given, text=read.text, id=read.id, metadata=read.metadata) if isinstance(given, Statement) else read
            for given, read in zip(source, found, strict=True)
        ]
    return _of_table(read_table(source))


def _as_row(statement: Statement) -> dict[str, Any]:
    return {"text": statement.text, "id": statement.id, "metadata": statement.metadata}


def _of_table(table: Table) -> list[Statement]:
    table.refuse_unknown_roles()
    if not (text := table.find("text")):
        raise table.missing("a column named text", "text")
    found = {role: column for role in _ROLES if (column := table.find(role))}
    taken = {text, *found.values()}
    return [
        Statement(
            text=cells.text(table, number, text),
            path=table.name,
            line=table.lines[number],
            unit=table.unit,
            metadata=_metadata({name: value for name, value in row.items() if name not in taken}),
            **{role: cells.name(table, number, column) for role, column in found.items()},  # type: ignore[arg-type]
        )
        for number, row in enumerate(table.rows)
    ]


def _metadata(row: dict[str, Any]) -> dict[str, Any]:
    """Fact stores often nest it under a column of that name."""
    nested = row.pop("metadata") if isinstance(row.get("metadata"), Mapping) else {}
    return {str(name): cells.plain(value) for name, value in {**nested, **row}.items() if not cells.is_blank(value)}

"""A statement with its place, and the statements of a table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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

    def to_row(self) -> dict[str, Any]:
        """With its metadata as columns, so that the row reads back as the same statement."""
        own = {name: value for name, value in self.to_dict().items() if value is not None and name != "metadata"}
        return own | dict(self.metadata)


@dataclass(frozen=True)
class Unread:
    """A file, or a part of one, whose text could not be read."""

    path: str
    reason: str


def statements_in(source: TableLike, name: str = "<rows>") -> list[Statement]:
    """Each row is one statement, however many sentences it has."""
    if isinstance(source, list | tuple):
        if source and all(isinstance(item, Statement) for item in source):
            return list(source)
        table = table_from_records(enumerate(source, 1), name, "row")
    else:
        table = read_table(source)
    return _of_table(table) if table.rows else []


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
            metadata={
                str(name): value for name, value in row.items() if name not in taken and not cells.is_blank(value)
            },
            **{role: cells.name(table, number, column) for role, column in found.items()},  # type: ignore[arg-type]
        )
        for number, row in enumerate(table.rows)
    ]

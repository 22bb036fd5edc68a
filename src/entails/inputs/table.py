"""A table as read: named columns, and rows that remember their place."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from entails._errors import DataError, excerpt, suggest
from entails.inputs.columns import USUAL_NAMES, key


@dataclass(frozen=True, repr=False)
class Table:
    """Rows from :func:`read_table`. ``name``, ``columns``, ``rows`` and ``len()`` are public."""

    name: str
    columns: tuple[str, ...]
    rows: Sequence[Mapping[str, Any]]
    lines: Sequence[int]
    unit: str = "line"
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    overrides: Mapping[str, str] = field(default_factory=dict)
    label_order: Sequence[str] | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"Table({self.name!r}, {len(self)} rows, columns={self.columns})"

    def place(self, row: int) -> str:
        return f"{self.name}, {self.unit} {self.lines[row]}"

    def error(self, row: int, problem: str) -> DataError:
        return DataError(f"{self.place(row)}: {problem}")

    def find(self, role: str) -> str | None:
        """The column that plays a role: the one that the user chose, or the first with a usual name."""
        chosen = {key(name): column for name, column in self.overrides.items()}
        if key(role) in chosen:
            return self.named(chosen[key(role)])
        taken = {key(column) for column in chosen.values()}
        usual = (name for name in USUAL_NAMES.get(role, (role,)) if key(name) not in taken)
        return next(filter(None, map(self.named, usual)), None)

    def named(self, name: str) -> str | None:
        matches = [column for column in self.columns if key(column) == key(name)]
        if len(matches) > 1:
            raise DataError(f"{self.name}: columns {matches[0]!r} and {matches[1]!r} both mean {name!r}. Rename one.")
        return matches[0] if matches else None

    def refuse_unknown_roles(self, more: Iterable[str] = ()) -> None:
        """A column that was chosen for a misspelt role would be passed over in silence."""
        roles = [*USUAL_NAMES, *more]
        for role in self.overrides:
            if key(role) not in map(key, roles):
                raise DataError(f"--column {role}=...: nothing is called {role!r}. {suggest(role, roles)}")

    def missing(self, wanted: str, role: str = "premise") -> DataError:
        listed = ", ".join(excerpt(column, 30) for column in self.columns[:20])
        return DataError(
            f"{self.name} needs {wanted}, but its columns are {listed}. "
            f"Add a header row with those names, or choose columns as in --column {role}=NAME."
        )

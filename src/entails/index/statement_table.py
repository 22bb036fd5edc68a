"""The statements in an index. Each belongs to a source: the file that it came from, or none."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import numpy as np

from entails._errors import DataError, excerpt, suggest
from entails._progress import log
from entails.index.vector_table import Digests, digest_of
from entails.inputs import cells, hub
from entails.inputs.columns import key
from entails.inputs.statements import Statement

NO_SOURCE = ""

_DETAILS = ("headings", "scope", "date", "metadata")
_EACH = "(SELECT value FROM json_each(?))"
_HAS = f"number IN (SELECT statement FROM attributes WHERE name = ? AND value IN {_EACH})"


@dataclass(frozen=True)
class Stored:
    id: str
    digest: int
    text: str
    details: str


class Sources:
    """Paths are stored from the index's own folder, so that a project can move with its index."""

    def __init__(self, index: Path) -> None:
        self._home = index.resolve().parent

    def name(self, path: str | os.PathLike[str]) -> str:
        if isinstance(path, str) and (path == "-" or path.startswith(hub.PREFIX)):
            return NO_SOURCE if path == "-" else path
        whole = Path(os.path.abspath(path))  # noqa: PTH100  (a link keeps its own name)
        whole = whole.resolve() if whole.is_dir() else whole.parent.resolve() / whole.name
        name = os.path.relpath(whole, self._home) if whole.drive == self._home.drive else whole
        return Path(name).as_posix().encode(errors="backslashreplace").decode()

    def path(self, name: str) -> str:
        """From the working folder, if it lies in there."""
        if name.startswith(hub.PREFIX):
            return name
        whole = Path(os.path.normpath(self._home / name))
        return str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)

    def files(self, connection: Connection) -> list[str]:
        names = (name for (name,) in connection.execute("SELECT DISTINCT source FROM statements"))
        return [name for name in names if name and not name.startswith(hub.PREFIX)]

    def under(self, connection: Connection, path: str | os.PathLike[str]) -> list[str]:
        """The stored sources that are this file, or lie in this folder."""
        name = self.name(path)
        if name and not name.strip("./"):  # the index's own folder, or one above it
            outer = os.path.normpath(self._home / name)
            return [
                file
                for file in self.files(connection)
                if Path(os.path.normpath(self._home / file)).is_relative_to(outer)
            ]
        query = "SELECT DISTINCT source FROM statements WHERE source = ? OR source >= ? AND source < ?"
        return [source for (source,) in connection.execute(query, [name, f"{name}/", f"{name}0"])]  # 0 follows /


def to_store(statements: Sequence[Statement], source: str) -> list[Stored]:
    """A statement with no id gets one from its source and text, which stays the same when its line moves."""
    rows: dict[str, Stored] = {}
    places: dict[str, str] = {}
    copies: Counter[str] = Counter()
    for statement in statements:
        # A place such as <rows> or <stdin> means nothing later.
        own_place = ("path", "line", "unit") if statement.path and not statement.path.startswith("<") else ()
        details = {name: getattr(statement, name) for name in (*_DETAILS, *(("line", "unit") if source else own_place))}
        written = json.dumps({name: value for name, value in details.items() if value}, default=str, sort_keys=True)
        copies[statement.text] += 1
        # Without a file to replace, only what a statement says can tell it from another.
        seed = json.dumps([source, statement.text, copies[statement.text] if source else written])
        name = f"{digest_of(seed):016x}" if statement.id is None else statement.id
        if name in rows and statement.id is not None:
            raise DataError(
                f"{statement.place}: the id {excerpt(name)} is also that of {places[name]}. Give each its own."
            )
        rows[name], places[name] = Stored(name, digest_of(statement.text), statement.text, written), statement.place
    return list(rows.values())


def merge(connection: Connection, source: str, rows: Sequence[Stored], counts: Counter[str]) -> list[int]:
    """A file's statements replace those that it had. Others are added, or updated by id. Returns the digests let go."""
    query, chosen = "SELECT number, id, digest, text, details FROM statements WHERE source = ?", [source]
    if source == NO_SOURCE:
        query, chosen = f"{query} AND id IN {_EACH}", [source, json.dumps([row.id for row in rows])]
        twin = f"SELECT id, source FROM statements WHERE source != ? AND id IN {_EACH}"
        if shared := connection.execute(twin, chosen).fetchone():
            log.warning("The id %s is also in %s. Both are kept; change that file to replace its statement.", *shared)
    earlier = {found[1]: (found[0], Stored(*found[1:])) for found in connection.execute(query, chosen)}
    let_go = []
    for row in rows:
        number, before = earlier.pop(row.id, (None, None))
        counts["unchanged" if before == row else "added" if before is None else "updated"] += 1
        if before == row:
            continue
        if before:
            let_go += delete(connection, "number", [number])
        values = [number, source, row.id, row.digest, row.text, row.details]
        number = connection.execute("INSERT INTO statements VALUES (?, ?, ?, ?, ?, ?)", values).lastrowid
        attributes = [(*pair, number) for pair in _attributes(json.loads(row.details))]
        connection.executemany("INSERT OR IGNORE INTO attributes VALUES (?, ?, ?)", attributes)
    counts["removed"] += len(earlier)
    return let_go + delete(connection, "number", [number for number, _ in earlier.values()])


def delete(connection: Connection, column: str, values: Sequence[Any]) -> list[int]:
    """Returns the digest of each statement that went."""
    where, chosen = f"FROM statements WHERE {column} IN {_EACH}", [json.dumps(values)]
    digests = [digest for (digest,) in connection.execute(f"SELECT digest {where}", chosen)]
    connection.execute(f"DELETE {where}", chosen)
    return digests


@dataclass(frozen=True)
class Filter:
    """A condition on the statements table, with every value bound and none written into it."""

    condition: str = "1"
    values: tuple[str, ...] = ()

    @classmethod
    def of(cls, connection: Connection, where: Mapping[str, Any], sources: Sources) -> "Filter":
        conditions, values = ["1"], []
        for name, wanted in where.items():
            allowed = list(map(_as_text, _several(cells.plain(wanted))))
            if key(name) == "id":
                conditions.append(f"id IN {_EACH}")
            elif key(name) == "path":  # a table may have a column of that name too
                conditions.append(f"(source IN {_EACH} OR {_HAS})")
                values += [
                    json.dumps([source for path in allowed for source in sources.under(connection, path)]),
                    "path",
                ]
            elif connection.execute("SELECT 1 FROM attributes WHERE name = ?", [key(name)]).fetchone():
                conditions.append(_HAS)
                values.append(key(name))
            else:
                known = [
                    "id",
                    "path",
                    *(found for (found,) in connection.execute("SELECT DISTINCT name FROM attributes")),
                ]
                raise DataError(f"No statement has {excerpt(name)} to filter by. {suggest(name, known)}")
            values.append(json.dumps(allowed))
        return cls(" AND ".join(conditions), tuple(values))

    def digests(self, connection: Connection) -> Digests:
        rows = connection.execute(f"SELECT DISTINCT digest FROM statements WHERE {self.condition}", self.values)
        return np.sort(np.fromiter((digest for (digest,) in rows), np.int64))

    def having(self, digests: Iterable[int]) -> "Filter":
        return replace(
            self, condition=f"{self.condition} AND digest IN {_EACH}", values=(*self.values, json.dumps(list(digests)))
        )

    def statements(self, connection: Connection, sources: Sources) -> Iterator[tuple[int, Statement]]:
        query = (
            f"SELECT digest, source, id, text, details FROM statements WHERE {self.condition} ORDER BY source, number"
        )
        for digest, source, name, text, written in connection.execute(query, self.values):
            details = json.loads(written)
            details["path"] = sources.path(source) if source else details.get("path")
            details["headings"] = tuple(details.get("headings", ()))
            yield digest, Statement(text=text, id=name, **details)


def _attributes(details: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    own = {"heading": details.get("headings"), **{name: details.get(name) for name in ("scope", "date", "path")}}
    for name, values in (*details.get("metadata", {}).items(), *own.items()):
        yield from ((key(name), _as_text(value)) for value in _several(values) if value is not None)


def _several(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _as_text(value: Any) -> str:
    """Values match as text, so that a number in JSON, in CSV and on the command line is one value."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value).strip().encode(errors="backslashreplace").decode()
    return text.lower() if text.lower() in ("true", "false") else text

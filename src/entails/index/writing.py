"""Changes to an index. Vectors are saved as they come, and then one transaction makes the change visible.

So a run that is killed leaves the content as it was, and the next run encodes only what is left.
"""

import json
import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from sqlite3 import Connection

from entails._errors import DataError, ModelError
from entails._progress import log, progress
from entails.index import statement_table, vector_table
from entails.index.database import Database
from entails.index.encoders import Encoders
from entails.index.statement_table import Sources, Stored
from entails.index.vector_table import Models
from entails.inputs.collecting import Collected

_TEXTS_PER_COMMIT = 512


def current_encoding(connection: Connection, database: Database, models: Models) -> int | None:
    """The number of the vectors in use, which must be those of ``models``."""
    found = vector_table.find_encoding(connection)
    if found and not found[1].same_weights(models):
        part = "model" if found[1].fingerprint != models.fingerprint else "relatedness"
        then, now = (getattr(side, part) for side in (found[1], models))
        difference = "its weights have changed" if then == now else f"not of {now}"
        raise ModelError(
            f"{database.path} holds the vectors of {then}, and {difference}. "
            f"Use the model that made it, or encode its text again with 'entails index rebuild --{part} MODEL'."
        )
    return found[0] if found else None


def replacements(
    connection: Connection, sources: Sources, paths: Sequence[str | PathLike[str]], collected: Collected
) -> dict[str, list[Stored]]:
    """What each source is to hold after an add of ``paths``."""
    unread = {name for failure in collected.unread for name in sources.under(connection, failure.path)}
    gone = {
        name for name in sources.files(connection) if name not in unread and not os.path.lexists(sources.path(name))
    }
    in_folders = {name for path in paths if Path(path).is_dir() for name in sources.under(connection, path)}
    stored: dict[str, list[Stored]] = {name: [] for name in sorted(gone & in_folders)}
    for path, statements in collected.files.items():
        if (name := sources.name(path)) not in unread or statements:
            stored[name] = statement_table.to_store(statements, name)
    if not (any(stored.values()) or unread or {*stored} & {*sources.files(connection)}):
        raise collected.nothing_found(paths)
    if elsewhere := sorted(gone - in_folders):
        log.warning(
            "The index holds %d file(s) that are gone, such as %s. Drop them with 'entails index remove'.",
            len(elsewhere),
            sources.path(elsewhere[0]),
        )
    return stored


def remove(database: Database, column: str, chosen: Mapping[str, Sequence[str]]) -> Counter[str]:
    """``chosen`` maps what to say if nothing matches to the values of ``column`` that are to go."""
    with database.writing() as connection:
        query = f"SELECT 1 FROM statements WHERE {column} IN (SELECT value FROM json_each(?))"
        for absence, values in chosen.items():
            if not connection.execute(query, [json.dumps(values)]).fetchone():
                raise DataError(f"{database.path} holds {absence}, so nothing was removed. Check the spelling.")
        digests = statement_table.delete(connection, column, [value for values in chosen.values() for value in values])
        vector_table.drop_unused(connection, digests)
    return Counter(removed=len(digests))


def add(database: Database, sources: Mapping[str, Sequence[Stored]], load: Callable[[], Encoders]) -> Counter[str]:
    texts = {row.digest: row.text for rows in sources.values() for row in rows}
    counts: Counter[str] = Counter()
    while True:  # another writer may drop or rebuild vectors between our transactions
        with database.writing() as connection:
            found = vector_table.find_encoding(connection)
            missing = vector_table.absent(connection, found[0], texts) if found else list(texts)
            if not missing:
                merged = [statement_table.merge(connection, source, rows, counts) for source, rows in sources.items()]
                vector_table.drop_unused(connection, (digest for let_go in merged for digest in let_go))
                return counts
        encoders = load()
        with database.writing() as connection:
            encoding = current_encoding(connection, database, encoders.models)
            encoding = encoding or vector_table.add_encoding(connection, encoders.models, current=True)
        counts["encoded"] += _encode(database, encoding, encoders, {digest: texts[digest] for digest in missing})


def rebuild(database: Database, encoders: Encoders) -> int:
    """The old vectors serve until the new ones are complete. Returns how many texts were encoded."""
    with database.writing() as connection:
        current, unfinished = (vector_table.find_encoding(connection, current=flag) for flag in (True, False))
        resumes = unfinished and unfinished[1] == encoders.models
        encoding = (
            unfinished[0]
            if unfinished and resumes
            else vector_table.add_encoding(connection, encoders.models, current=False)
        )
        vector_table.keep_encodings(connection, encoding, *([current[0]] if current else []))
    encoded = 0
    while True:
        with database.writing() as connection:
            _require(connection, database, encoding)
            missing = vector_table.absent(connection, encoding, statement_table.Filter().digests(connection).tolist())
            if not missing:
                vector_table.keep_encodings(connection, encoding)
                connection.execute("UPDATE encodings SET current = 1")
                return encoded
            query = "SELECT digest, text FROM statements WHERE digest IN (SELECT value FROM json_each(?))"
            texts = dict(connection.execute(query, [json.dumps(missing)]).fetchall())
        encoded += _encode(database, encoding, encoders, texts)


def _encode(database: Database, encoding: int, encoders: Encoders, texts: Mapping[int, str]) -> int:
    digests, cut = sorted(texts, key=lambda digest: len(texts[digest])), 0
    size = _TEXTS_PER_COMMIT * encoders.relatedness.runner.runtime.workers
    with progress("Encoding", len(digests), "texts") as bar:
        for start in range(0, len(digests), size):
            part = digests[start : start + size]
            encoded = encoders.encode([texts[digest] for digest in part])
            with database.writing() as connection:
                _require(connection, database, encoding)
                vector_table.put(connection, encoding, part, encoded)
            cut += sum(encoded.truncated)
            bar.update(len(part))
    if cut:
        log.warning("%s read only part of %d text(s). Split them to search all of each.", encoders.vectors.name, cut)
    return len(digests)


def _require(connection: Connection, database: Database, encoding: int) -> None:
    if not connection.execute("SELECT 1 FROM encodings WHERE number = ?", [encoding]).fetchone():
        raise DataError(f"{database.path} was rebuilt by another process meanwhile. Run the same command again.")

"""The vectors in an index. They are keyed by model and text, so a text that stays is never encoded again."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from sqlite3 import Connection, DatabaseError

import numpy as np
from numpy.typing import NDArray

Digests = NDArray[np.int64]
Vectors = NDArray[np.float32]

_STORED = np.dtype("<f4")
_AT_ONCE = 20_000


@dataclass(frozen=True)
class Models:
    """The two models behind a set of vectors: where to find each, and a hash of its weights."""

    model: str
    fingerprint: str
    relatedness: str
    relatedness_fingerprint: str

    def same_weights(self, other: "Models") -> bool:
        return (self.fingerprint, self.relatedness_fingerprint) == (other.fingerprint, other.relatedness_fingerprint)


@dataclass(frozen=True)
class Encoded:
    """``rounded`` vectors come from 8-bit arithmetic."""

    related: Vectors
    vectors: Vectors
    truncated: Sequence[bool]
    rounded: bool = False


def digest_of(text: str) -> int:
    """63 bits, which fit both SQLite's integers and FAISS's ids."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1


def find_encoding(connection: Connection, *, current: bool = True) -> tuple[int, Models] | None:
    query = "SELECT number, model, fingerprint, relatedness, relatedness_fingerprint FROM encodings WHERE current = ?"
    row = connection.execute(query, [current]).fetchone()
    return (row[0], Models(*row[1:])) if row else None


def add_encoding(connection: Connection, models: Models, *, current: bool) -> int:
    return int(
        connection.execute("INSERT INTO encodings VALUES (NULL, ?, ?, ?, ?, ?)", [current, *astuple(models)]).lastrowid
        or 0
    )


def keep_encodings(connection: Connection, *numbers: int) -> None:
    for table, column in (("vectors", "encoding"), ("encodings", "number")):
        connection.execute(
            f"DELETE FROM {table} WHERE {column} NOT IN (SELECT value FROM json_each(?))", [json.dumps(numbers)]
        )


def absent(connection: Connection, encoding: int, digests: Iterable[int]) -> list[int]:
    query = (
        "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM vectors WHERE encoding = ? AND digest = value)"
    )
    return [digest for (digest,) in connection.execute(query, [json.dumps(list(digests)), encoding])]


def put(connection: Connection, encoding: int, digests: Sequence[int], encoded: Encoded) -> None:
    blobs = (
        (row.tobytes() for row in matrix.astype(_STORED, copy=False)) for matrix in (encoded.related, encoded.vectors)
    )
    rows = zip(digests, encoded.truncated, *blobs, strict=True)
    connection.executemany(
        "INSERT OR IGNORE INTO vectors VALUES (?, ?, ?, ?, ?, ?)",
        ((encoding, digest, cut, encoded.rounded, related, vector) for digest, cut, related, vector in rows),
    )


def drop_unused(connection: Connection, digests: Iterable[int]) -> None:
    connection.execute(
        """DELETE FROM vectors WHERE encoding IN (SELECT number FROM encodings) AND digest IN (
            SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM statements WHERE digest = value))""",
        [json.dumps(list(digests))],
    )


def get(connection: Connection, encoding: int, digests: Digests, *columns: str) -> list[Vectors]:
    """A matrix for each of the ``columns``, related and vector, with rows in the order of ``digests``."""
    rows = connection.execute(
        f"SELECT {', '.join(columns)} FROM json_each(?) CROSS JOIN vectors ON encoding = ? AND digest = value",
        [json.dumps(digests.tolist()), encoding],
    ).fetchall()
    if len(rows) != len(digests):
        raise DatabaseError("some statements have no vectors. Run 'entails index rebuild'")
    return [np.frombuffer(b"".join(blobs), _STORED).reshape(len(rows), -1) for blobs in zip(*rows, strict=True)]


def related_in_parts(connection: Connection, encoding: int, digests: Digests) -> Iterator[tuple[Digests, Vectors]]:
    for start in range(0, len(digests), _AT_ONCE):
        part = digests[start : start + _AT_ONCE]
        yield part, get(connection, encoding, part, "related")[0]

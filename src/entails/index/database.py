"""The index file: its schema, its version, and transactions whose failures a user can act on."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from entails._errors import DataError

FORMAT_VERSION = 1

_APPLICATION = int.from_bytes(b"entl")
_SCHEMA = (
    # The models whose vectors are stored. Besides the current one there may be that of an unfinished rebuild.
    """CREATE TABLE encodings (
        number INTEGER PRIMARY KEY AUTOINCREMENT, current INTEGER NOT NULL, model TEXT NOT NULL,
        fingerprint TEXT NOT NULL, relatedness TEXT NOT NULL, relatedness_fingerprint TEXT NOT NULL)""",
    """CREATE TABLE vectors (
        encoding INTEGER NOT NULL, digest INTEGER NOT NULL, truncated INTEGER NOT NULL, rounded INTEGER NOT NULL,
        related BLOB NOT NULL, vector BLOB NOT NULL, UNIQUE (encoding, digest))""",
    """CREATE TABLE statements (
        number INTEGER PRIMARY KEY, source TEXT NOT NULL, id TEXT NOT NULL, digest INTEGER NOT NULL,
        text TEXT NOT NULL, details TEXT NOT NULL, UNIQUE (id, source))""",
    "CREATE INDEX statements_by_source ON statements (source)",
    "CREATE INDEX statements_by_digest ON statements (digest)",
    """CREATE TABLE attributes (
        name TEXT NOT NULL, value TEXT NOT NULL, statement INTEGER NOT NULL REFERENCES statements ON DELETE CASCADE,
        PRIMARY KEY (name, value, statement)) WITHOUT ROWID""",
    "CREATE INDEX attributes_by_statement ON attributes (statement)",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_ADVICE = {
    sqlite3.SQLITE_BUSY: "another process is writing to it. Wait for that to end, and try again",
    sqlite3.SQLITE_FULL: "the disk is full. What it held is whole; free some space, and run the same command again",
    sqlite3.SQLITE_IOERR: "the disk failed or is full. What it held is whole; check the disk, and try again",
    sqlite3.SQLITE_NOTADB: "it is not an index. Check the path; the index comes before any other argument",
    sqlite3.SQLITE_CORRUPT: "it is damaged. Restore a copy, or add its sources to a new index",
    sqlite3.SQLITE_READONLY: "it is read-only. Change its permissions, or work on a copy",
    sqlite3.SQLITE_CANTOPEN: "it cannot be opened. Even a reader must be allowed to write in its folder",
}


class Database:
    """In write-ahead mode, a reader sees the last whole transaction while a writer works."""

    def __init__(self, path: Path, *, create: bool, timeout: float) -> None:
        self.path, self._lock, self._writes = path, threading.RLock(), 0
        if path.is_dir() or not (create or path.exists()):
            raise DataError(f"{path} is not an index. Check the path, or make one with 'entails index add'.")
        self._made_here = not path.exists()
        path.parent.mkdir(parents=True, exist_ok=True)
        # A reader needs side files too, unless nobody can be writing.
        read_only_disk = hasattr(os, "statvfs") and bool(os.statvfs(path.resolve().parent).f_flag & os.ST_RDONLY)
        frozen = read_only_disk and not Path(f"{path.resolve()}-wal").exists()
        with self._explained():
            address = path.resolve().as_uri() + "?immutable=1" * frozen
            self._connection = sqlite3.connect(
                address, timeout, isolation_level=None, check_same_thread=False, uri=True
            )
        try:
            self._prepare(create)
        except BaseException:
            self.close()
            raise

    def _prepare(self, create: bool) -> None:
        with self._explained():
            self._connection.executescript("PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF")
            if self._is_blank() and create:
                self._connection.executescript("PRAGMA page_size = 32768; PRAGMA journal_mode = WAL")
                with self.writing() as connection:
                    for statement in _SCHEMA if self._is_blank() else ():  # another process may have been first
                        connection.execute(statement)
            if self._pragma("application_id") != _APPLICATION:
                raise DataError(f"{self.path} is not an index. Check the path, or choose a name that is not in use.")
            if (version := self._pragma("user_version")) > FORMAT_VERSION:
                raise DataError(
                    f"{self.path} is of version {version}, and this release reads {FORMAT_VERSION}. Upgrade entails."
                )

    def _is_blank(self) -> bool:
        return not self._connection.execute("SELECT 1 FROM sqlite_master").fetchone()

    def _pragma(self, name: str) -> int:
        return int(self._connection.execute(f"PRAGMA {name}").fetchone()[0])

    @property
    def state(self) -> tuple[int, int]:
        """Changes whenever this connection or another has written."""
        return self._writes, self._pragma("data_version")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN") as connection:
            connection.execute("SELECT 1 FROM encodings")  # the snapshot starts at the first read
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN IMMEDIATE") as connection:
            self._writes += 1
            yield connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained():
            self._connection.execute(begin)
            with self._connection:
                yield self._connection

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, str(error).rstrip("."))
            raise DataError(f"{self.path}: {advice}.") from error

    def close(self, *, failed: bool = False) -> None:
        """A file that was made for work which failed at once does not stay behind."""
        unused = False
        if failed and self._made_here:
            with suppress(sqlite3.Error):
                # Leaving write-ahead mode succeeds only if nobody else has the file open.
                empty = not self._connection.execute("SELECT 1 FROM encodings").fetchone()
                unused = empty and self._connection.execute("PRAGMA journal_mode = DELETE").fetchone() == ("delete",)
        self._connection.close()
        if unused:
            self.path.unlink(missing_ok=True)

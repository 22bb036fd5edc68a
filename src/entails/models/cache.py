"""Scores, vectors and exported models on disk. All of it can be made again, so it is safe to delete."""

import hashlib
import json
import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from entails._progress import log
from entails.models.judge import Texts

Scored = tuple[NDArray[np.float32], bool]
"""A tuple's logits or a text's vector, and whether it was truncated."""

_SCORES = "scores-v1"
_EXPORTS = "exports-v1"
_KEYS_PER_QUERY = 500


@dataclass(frozen=True)
class CacheInfo:
    """Where the cache is, and what it holds.

    ``scores`` counts texts' vectors too, and ``exports`` the search structures of large indexes.
    """

    path: Path
    scores: int
    score_bytes: int
    exports: int
    export_bytes: int


def cache_folder() -> Path:
    return Path(os.environ.get("ENTAILS_CACHE") or user_cache_path("entails", appauthor=False))


def export_path(fingerprint: str, runtime: str) -> Path:
    return cache_folder() / _EXPORTS / f"{fingerprint}-{runtime}.onnx"


def search_path(identity: str) -> Path:
    return cache_folder() / _EXPORTS / f"{identity}.faiss"


def cache_info() -> CacheInfo:
    """Measure the cache. The environment variable ``ENTAILS_CACHE`` moves it."""
    score_files = list((cache_folder() / _SCORES).glob("*"))
    exports = list((cache_folder() / _EXPORTS).glob("*"))
    scores = 0
    for path in score_files:
        if path.suffix == ".sqlite":
            with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as database:
                scores += database.execute("SELECT count(*) FROM scores").fetchone()[0]
    score_bytes, export_bytes = (sum(p.stat().st_size for p in paths if p.exists()) for paths in (score_files, exports))
    return CacheInfo(cache_folder(), scores, score_bytes, len(exports), export_bytes)


def clear_cache() -> CacheInfo:
    """Delete the cached scores and exports, and return what there was. Downloaded models stay."""
    before = cache_info()
    for name in (_SCORES, _EXPORTS):
        with suppress(FileNotFoundError):
            shutil.rmtree(cache_folder() / name)
    return before


class ScoreCache:
    """The outputs of one model under one runtime. If the disk fails, work goes on without it."""

    def __init__(self, identity: str) -> None:
        self._path = cache_folder() / _SCORES / f"{identity}.sqlite"
        self.usable = True

    def get(self, items: Sequence[Texts]) -> dict[Texts, Scored]:
        found = {}
        with self._connection() as database:
            for start in range(0, len(items), _KEYS_PER_QUERY):
                by_key = {_key(item): item for item in items[start : start + _KEYS_PER_QUERY]}
                query = f"SELECT key, logits, truncated FROM scores WHERE key IN ({','.join('?' * len(by_key))})"
                for key, logits, truncated in database.execute(query, list(by_key)):
                    found[by_key[key]] = (np.frombuffer(logits, np.float32), bool(truncated))
        return found

    def put(self, scored: dict[Texts, Scored]) -> None:
        rows = [(_key(item), logits.tobytes(), truncated) for item, (logits, truncated) in scored.items()]
        with self._connection() as database:
            database.executemany("INSERT OR IGNORE INTO scores VALUES (?, ?, ?)", rows)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            database = self._open(self._path if self.usable else ":memory:")
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)
            database = self._open(":memory:")
        try:
            with closing(database), database:
                yield database
        except sqlite3.Error as error:
            self._give_up(error)

    @staticmethod
    def _open(path: Path | str) -> sqlite3.Connection:
        database = sqlite3.connect(path, timeout=30)
        database.execute("CREATE TABLE IF NOT EXISTS scores (key BLOB PRIMARY KEY, logits, truncated) WITHOUT ROWID")
        return database

    def _give_up(self, error: Exception) -> None:
        if self.usable:
            log.warning("Scores are not being cached: %s (%s). Try 'entails cache clear'.", error, self._path)
        self.usable = False


def _key(item: Texts) -> bytes:
    return hashlib.blake2b(json.dumps(item).encode(), digest_size=16).digest()

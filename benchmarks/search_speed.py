"""One query on up to a million vectors: shortlisting with FAISS against the exact scan.

The vectors are blends of real ones, written straight into an index. It takes about 4 GB under runs/.
"""

import random
import statistics
import time
from collections import Counter

import numpy as np
from common import ROOT, arguments, blends, report, rows, sentences

import entails
from entails.index import statement_table, vector_table
from entails.index.searching import Request
from entails.index.statement_table import NO_SOURCE, Stored
from entails.models.checkpoint import Checkpoint
from entails.models.relatedness import DEFAULT_RELATEDNESS, load_relatedness
from entails.models.running import Running

SIZES, PART, REAL, QUERIES = (10_000, 100_000, 1_000_000), 10_000, 8_000, 60


def grow(index, size, real):
    for start in range(len(index), size, PART):
        related, vectors = blends(PART, *real, seed=start)
        related /= np.linalg.norm(related, axis=1, keepdims=True)
        texts = [f"blend {number}" for number in range(start, start + PART)]
        stored = [Stored(text, vector_table.digest_of(text), text, "{}") for text in texts]
        with index._database.writing() as connection:
            found = vector_table.find_encoding(connection)
            encoding = found[0] if found else vector_table.add_encoding(connection, encoders.models, current=True)
            vector_table.put(
                connection,
                encoding,
                [row.digest for row in stored],
                vector_table.Encoded(related, vectors, [False] * PART),
            )
            statement_table.merge(connection, NO_SOURCE, stored, Counter())


def answer(index, query, exact):
    """The texts found and the seconds taken, for a query that is already encoded."""
    request = Request(relation="contradicts", k=10, where={}, verifier=None, shortlist=10, weight=None, exact=exact)
    started = time.perf_counter()
    with index._database.reading() as connection:
        encoding, _ = vector_table.find_encoding(connection)
        (found,) = index._searcher.shortlists(connection, encoding, encoders, query, request)
    return set(found.candidates.digests.tolist()), time.perf_counter() - started


def measure(index, texts):
    queries, encoding = [], []
    for text in texts:
        started = time.perf_counter()
        queries.append((encoders.relatedness.encode([text]), encoders.vectors.encode([text])))
        encoding.append(time.perf_counter() - started)
    first = {name: answer(index, queries[0], flag)[1] for name, flag in (("exact", True), ("faiss", False))}
    exact, rough = ([answer(index, query, flag) for query in queries] for flag in (True, False))
    slow, quick = (statistics.median(seconds for _, seconds in answers) for answers in (exact, rough))
    encoded = statistics.median(encoding)
    return {
        "speed": slow / quick,
        "speed_with_encoding": (slow + encoded) / (quick + encoded),
        "recall@10": statistics.fmean(len(a & b) / len(a) for (a, _), (b, _) in zip(exact, rough, strict=True)),
        "seconds": {"exact": slow, "faiss": quick, "encoding": encoded, "first query": first},
    }


if __name__ == "__main__":
    data = arguments(__doc__).parse_args().data
    texts = sentences(rows(data, "snli/test") + rows(data, "mnli/dev_mismatched"))
    texts = random.Random(0).sample(texts, REAL)
    real = (
        load_relatedness(Checkpoint.find(DEFAULT_RELATEDNESS), Running()).encode(texts),
        entails.load_vectors().encode(texts),
    )
    queries = [
        row["premise"] for name in ("snli/dev", "mnli/dev_matched") for row in rows(data, name)[:: 20_000 // QUERIES]
    ]
    path = ROOT / "runs" / "search" / "million.db"
    path.unlink(missing_ok=True)
    result = {"real_vectors": len(texts), "queries": len(queries)}
    with entails.Index(path) as index:
        encoders = index._load()
        for size in SIZES:
            grow(index, size, real)
            result[f"{size:,}"] = measure(index, queries)
        result["bytes"] = index.info().bytes
    report("search_speed", result)

"""Answer queries from one snapshot of an index."""

import hashlib
import math
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from sqlite3 import Connection
from typing import Any

import numpy as np

from entails._progress import progress
from entails.index import neighbours, vector_table
from entails.index.database import Database
from entails.index.encoders import Encoders
from entails.index.ranking import RELATIONS, Candidates, scored, verified_log_probabilities
from entails.index.results import Hit, Search
from entails.index.statement_table import Filter, Sources
from entails.index.vector_table import Digests, Vectors
from entails.inputs.statements import Statement
from entails.models.cache import search_path
from entails.models.judge import Judge

POOL = 256  # how many of the most related texts are scored


@dataclass(frozen=True, kw_only=True)
class Request:
    relation: str
    k: int
    where: Mapping[str, Any]
    verifier: Judge | None
    shortlist: int
    weight: float | None
    exact: bool | None


@dataclass(frozen=True)
class Shortlist:
    candidates: Candidates
    statements: Mapping[int, Sequence[Statement]]
    exact: bool


class Searcher:
    """Keeps the relatedness vectors in memory between searches, and follows changes to the file."""

    def __init__(self, database: Database, sources: Sources) -> None:
        self._database, self._sources = database, sources
        self._state: object = None
        self._digests: Digests = np.empty(0, np.int64)
        self._held: dict[tuple[int, bool], tuple[object, neighbours.Exact | neighbours.Approximate]] = {}

    def shortlists(
        self,
        connection: Connection,
        encoding: int,
        encoders: Encoders,
        queries: tuple[Vectors, Vectors],
        request: Request,
    ) -> list[Shortlist]:
        if self._state != self._database.state:
            self._digests, self._state = Filter().digests(connection), self._database.state
        chosen = Filter.of(connection, request.where, self._sources)
        allowed = chosen.digests(connection) if request.where else None
        count = len(self._digests if allowed is None else allowed)
        exact = count < neighbours.APPROXIMATE_FROM if request.exact is None else request.exact
        nearest = self._neighbours(connection, encoding, encoders, allowed, exact=exact) if count else None
        relation = RELATIONS[request.relation]
        wanted = request.shortlist if request.verifier else request.k
        weight = relation.weight if request.weight is None else request.weight
        found = []
        with progress("Searching", len(queries[0]), "queries") as bar:
            for query in zip(*queries, strict=True):
                best = Candidates(self._digests[:0], np.empty(0), np.empty(0))
                if nearest and len(pool := nearest.nearest(query[0], allowed, max(POOL, 2 * wanted))):
                    stored = vector_table.get(connection, encoding, pool, "related", "vector")
                    best = scored(query, pool, stored, encoders.vectors, relation).best(wanted, weight)
                statements = defaultdict(list)
                for digest, statement in chosen.having(best.digests.tolist()).statements(connection, self._sources):
                    statements[digest].append(statement)
                found.append(Shortlist(best, statements, exact))
                bar.update()
        return found

    def _neighbours(
        self, connection: Connection, encoding: int, encoders: Encoders, allowed: Digests | None, *, exact: bool
    ) -> neighbours.Exact | neighbours.Approximate:
        fetch = partial(vector_table.related_in_parts, connection, encoding)
        state, nearest = self._held.get((encoding, exact), (None, None))
        if nearest is None and exact and allowed is not None and len(self._digests) >= neighbours.APPROXIMATE_FROM:
            few = neighbours.Exact()  # a small part of a large index, which need not all be read
            few.update(allowed, fetch)
            return few
        if nearest is None:
            place = hashlib.sha256(os.fsencode(self._database.path.resolve())).hexdigest()[:16]
            cached = search_path(f"{place}-{encoders.models.relatedness_fingerprint}")
            nearest = neighbours.Exact() if exact else neighbours.Approximate(cached)
        if state != self._state:
            nearest.update(self._digests, fetch)
            self._held = {key: held for key, held in self._held.items() if key[0] == encoding}
            self._held[encoding, exact] = (self._state, nearest)
        return nearest


def finish(queries: Sequence[str], shortlists: Sequence[Shortlist], request: Request) -> list[Search]:
    """Verify if that is wanted, and list every statement that has one of the best texts."""
    relation, verifier = RELATIONS[request.relation], request.verifier
    usual = relation.verified_weight if verifier else relation.weight
    weight = usual if request.weight is None else request.weight
    ranked = [shortlist.candidates for shortlist in shortlists]
    pairs = [
        (shortlist.statements[digest][0].text, query)
        for query, shortlist in zip(queries, shortlists, strict=True)
        for digest in shortlist.candidates.digests.tolist()
    ]
    if verifier and pairs:
        ends = np.cumsum([len(candidates.digests) for candidates in ranked])[:-1]
        parts = np.split(verified_log_probabilities(pairs, verifier, relation), ends)
        ranked = [
            replace(old, log_probabilities=new).best(request.k, weight) for old, new in zip(ranked, parts, strict=True)
        ]
    searches = []
    for query, shortlist, best in zip(queries, shortlists, ranked, strict=True):
        columns = (best.digests, best.scores(weight), best.cosines, best.log_probabilities)
        hits = [
            Hit(statement=statement, score=score, relatedness=cosine, probability=math.exp(log_probability))
            for digest, score, cosine, log_probability in zip(*(column.tolist() for column in columns), strict=True)
            for statement in shortlist.statements[digest]
        ]
        searches.append(
            Search(
                query=query,
                relation=request.relation,
                results=tuple(hits[: request.k]),
                exact=shortlist.exact,
                verifier=verifier.name if verifier else None,
            )
        )
    return searches

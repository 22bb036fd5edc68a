"""The stored texts that are most related to a query: by a scan of them all, or from FAISS."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from entails._files import replacing
from entails._progress import log, progress
from entails.index.vector_table import Digests, Vectors

Fetch = Callable[[Digests], Iterator[tuple[Digests, Vectors]]]

APPROXIMATE_FROM = 1_000_000  # below this a scan takes under a tenth of a second, and misses nothing

_PROBED_CELLS = 16
_SCANNED_PER_KEPT = 20
_TRAINING_PER_CELL = 40
_REGROWTH = 4  # cells are drawn again once the index is this many times as large


class Exact:
    def __init__(self) -> None:
        self._digests: Digests = np.empty(0, np.int64)
        self._vectors: Vectors = np.empty((0, 0), np.float32)

    def update(self, digests: Digests, fetch: Fetch) -> None:
        """Hold these texts and no others. Only new ones are read."""
        kept, new = np.isin(self._digests, digests), np.setdiff1d(digests, self._digests, assume_unique=True)
        vectors, filled = self._vectors[kept], int(kept.sum())
        for _, part in fetch(new):
            if len(vectors) < len(digests):
                vectors, earlier = np.empty((len(digests), part.shape[1]), np.float32), vectors
                vectors[:filled] = earlier.reshape(filled, part.shape[1])
            vectors[filled : filled + len(part)] = part
            filled += len(part)
        self._digests, self._vectors = np.concatenate([self._digests[kept], new]), vectors

    def nearest(self, query: Vectors, allowed: Digests | None, count: int) -> Digests:
        cosines, digests = self._vectors @ query, self._digests
        if allowed is not None:
            inside = np.isin(digests, allowed, assume_unique=True)
            cosines, digests = cosines[inside], digests[inside]
        return digests[np.argpartition(cosines, -count)[-count:]] if len(digests) > count else digests


class Approximate:
    """An inverted file of 8-bit vectors. It is kept in the cache, never in the index: FAISS trusts the files it reads.

    Its ids are the digests of the texts, so a cached copy of any age can be brought up to date.
    """

    def __init__(self, cached: Path) -> None:
        import faiss

        self._faiss, self._cached = faiss, cached
        self._index: Any = None
        self._digests: Digests = np.empty(0, np.int64)
        with suppress(RuntimeError):  # absent or damaged, so it is made again
            self._index = faiss.read_index(str(cached))
            cells = self._index.invlists
            lists = [
                faiss.rev_swig_ptr(cells.get_ids(cell), size)
                for cell in range(cells.nlist)
                if (size := cells.list_size(cell))
            ]
            self._digests = np.concatenate([self._digests, *lists])

    def update(self, digests: Digests, fetch: Fetch) -> None:
        if self._index is None or _REGROWTH * self._index.nlist**2 < len(digests):
            self._index, self._digests = self._trained(digests, fetch), digests[:0]
        gone, new = (
            np.setdiff1d(*pair, assume_unique=True) for pair in ((self._digests, digests), (digests, self._digests))
        )
        self._digests = digests[:0]
        index, self._index = self._index, None  # so that an interrupted update is not taken for a whole one
        if len(gone):
            index.remove_ids(gone)
        with progress("Preparing the search", len(new), "texts") as bar:
            for part, vectors in fetch(new):
                index.add_with_ids(vectors, part)
                bar.update(len(part))
        self._index, self._digests = index, digests
        if len(gone) + len(new) > len(digests) // 100:
            try:
                with replacing(self._cached) as scratch:
                    self._faiss.write_index(index, str(scratch))
            except (OSError, RuntimeError):
                log.warning("%s cannot be written, so the search will be prepared again next time.", self._cached)

    def _trained(self, digests: Digests, fetch: Fetch) -> Any:
        cells = max(1, min(math.isqrt(len(digests)), len(digests) // _TRAINING_PER_CELL))
        sample = np.concatenate(
            [part for _, part in fetch(digests[: cells * _TRAINING_PER_CELL])]
        )  # hashes are in no order
        index: Any = self._faiss.index_factory(sample.shape[1], f"IVF{cells},SQ8", self._faiss.METRIC_INNER_PRODUCT)
        index.cp.min_points_per_centroid = 1
        index.train(sample)
        return index

    def nearest(self, query: Vectors, allowed: Digests | None, count: int) -> Digests:
        options, total = self._faiss.SearchParametersIVF(), len(self._digests)
        # A filter, or a long list of results, needs more cells to find as many texts.
        per_cell = (total if allowed is None else len(allowed)) / self._index.nlist
        wanted = max(_PROBED_CELLS * total / self._index.nlist, _SCANNED_PER_KEPT * count)
        options.nprobe = min(self._index.nlist, math.ceil(wanted / per_cell))
        if allowed is not None:
            options.sel = _selector = self._faiss.IDSelectorBatch(allowed)  # FAISS does not keep it alive
        digests: Digests = self._index.search(query[None], min(count, total), params=options)[1]
        return digests[digests >= 0]

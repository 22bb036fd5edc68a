"""The index as users hold it."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from entails._errors import DataError, EntailsError, excerpt, suggest
from entails.index import statement_table, vector_table, writing
from entails.index.database import FORMAT_VERSION, Database
from entails.index.encoders import Encoders, Wanted
from entails.index.ranking import RELATIONS
from entails.index.results import IndexChange, IndexInfo, Search
from entails.index.searching import Request, Searcher, finish
from entails.index.statement_table import NO_SOURCE, Filter, Sources, to_store
from entails.inputs.collecting import Collected, collect
from entails.inputs.reading import ReadOptions, TableLike
from entails.inputs.statements import Statement, statements_in
from entails.models.loading import DEFAULT_MODEL, JudgeLike, load_judge
from entails.models.running import Running

Place = str | PathLike[str]

_SHORTEST_SHORTLIST = 20


class Index:
    """Statements and their vectors in one SQLite file, searched by entailment and contradiction.

    Every change is whole or not at all. Other processes can search while one writes. Use it in a ``with`` block, or
    call :meth:`close`.

    Args:
        path: The file.
        model: A vector model. By default, the one that the index records, or the bundled one for a new index.
        relatedness: A sentence encoder with mean pooling, whose cosine keeps results on the query's subject.
            By default, as recorded, or all-MiniLM-L6-v2.
        create: Make the file if it does not exist.
        timeout: How many seconds to wait for another writer.
        fast: As in :func:`load_judge`, and so are ``device`` and ``ray``.
    """

    def __init__(
        self,
        path: Place,
        model: Wanted = None,
        *,
        relatedness: Place | None = None,
        create: bool = True,
        timeout: float = 60,
        fast: bool = False,
        device: str | None = None,
        ray: str | bool = False,
    ) -> None:
        self._database = Database(Path(path), create=create, timeout=timeout)
        self._sources = Sources(Path(path))
        self._searcher = Searcher(self._database, self._sources)
        self._model, self._relatedness = model, relatedness
        self._running = Running(fast=fast, device=device, cache=False, ray=ray)
        self._encoders: Encoders | None = None

    def add(self, statements: TableLike) -> IndexChange:
        """Add texts, or rows with ``text`` and optionally ``id``, ``scope``, ``date`` and any other metadata.

        A row whose id was added in this way before replaces that row. Nothing is removed.
        """
        if isinstance(statements, str | PathLike):
            raise DataError("Pass a list of texts or rows to add, or call add_files with a path.")
        return self._changed(
            writing.add(self._database, {NO_SOURCE: to_store(statements_in(statements), NO_SOURCE)}, self._load)
        )

    def add_files(self, *paths: Place, exclude: Sequence[str] = (), encoding: str | None = None) -> IndexChange:
        """Bring the index up to date with documents, tables of statements, and folders of documents.

        A file's statements replace those that it had, and those of a file that is gone from a folder are removed.
        A file that cannot be read keeps what it had, and is listed under ``unread``.
        """
        return add_collected(self, paths, collect(paths, ReadOptions(encoding=encoding), exclude))

    def remove(self, ids: Iterable[str | int]) -> IndexChange:
        """Remove the statements with these ids, whatever their file. If an id is unknown, nothing is removed."""
        return remove_named(self, (), [ids] if isinstance(ids, str) else ids)

    def remove_files(self, *paths: Place) -> IndexChange:
        """Remove the statements of these files or folders. The files themselves are not touched."""
        return remove_named(self, paths, ())

    def rebuild(self) -> IndexChange:
        """Encode the stored text again, with the models that this object was given or else the recorded ones."""
        self._encoders = None
        return self._changed(Counter(encoded=writing.rebuild(self._database, self._load())))

    def search(
        self, text: str, relation: Literal["contradicts", "entails", "entailed-by"] = "contradicts", **options: Any
    ) -> Search:
        """The statements that contradict ``text``, entail it, or are entailed by it. See :meth:`search_many`."""
        return self.search_many([text], relation, **options)[0]

    def search_many(
        self,
        texts: Sequence[str],
        relation: Literal["contradicts", "entails", "entailed-by"] = "contradicts",
        *,
        k: int = 10,
        where: Mapping[str, Any] | None = None,
        verify: JudgeLike | bool = False,
        shortlist: int | None = None,
        weight: float | None = None,
        exact: bool | None = None,
    ) -> list[Search]:
        """Search for several texts, which are encoded together and answered from one state of the index.

        Args:
            k: How many results. They are the best there are, even if none is good: look at their probability.
            where: For each name, the value that a statement must have, or a list of values. Names are those of its
                metadata, or ``id``, ``path`` (a file or a folder), ``heading``, ``scope`` and ``date``.
            verify: Rank the shortlist again with this judge, or with the default cross-encoder if True.
            shortlist: How many texts the verifier reads. By default twice ``k``, and at least 20.
            weight: That of the relation against relatedness. At 0 this is a plain cosine search.
            exact: False shortlists with FAISS. By default that happens from 100,000 texts.
        """
        if relation not in RELATIONS:
            raise EntailsError(f"Unknown relation {relation!r}. {suggest(relation, RELATIONS)}")
        if k < 1 or (shortlist is not None and shortlist < k) or not 0 <= (weight or 0) < math.inf:
            raise EntailsError("Give a k of at least 1, a shortlist of at least k, and a weight of at least 0.")
        if isinstance(texts, str):
            raise DataError("search_many takes a list of texts. For one text, call search.")
        queries = [statement.text for statement in statements_in([{"text": text} for text in texts], "<queries>")]
        request = Request(
            relation=relation,
            k=k,
            where=where or {},
            verifier=None if verify is False else load_judge(DEFAULT_MODEL if verify is True else verify),
            shortlist=shortlist or max(2 * k, _SHORTEST_SHORTLIST),
            weight=weight,
            exact=exact,
        )
        encoders = self._load()
        vectors = encoders.relatedness.encode(queries), encoders.vectors.encode(queries)
        with self._database.reading() as connection:
            encoding = writing.current_encoding(connection, self._database, encoders.models) or 0
            shortlists = self._searcher.shortlists(connection, encoding, encoders, vectors, request)
        return finish(queries, shortlists, request)

    def statements(self, where: Mapping[str, Any] | None = None) -> list[Statement]:
        """What the index holds, by file. This needs no model."""
        with self._database.reading() as connection:
            chosen = Filter.of(connection, where or {}, self._sources)
            return [statement for _, statement in chosen.statements(connection, self._sources)]

    def info(self) -> IndexInfo:
        """Counts, and the models that the vectors are from. This needs no model."""
        with self._database.reading() as connection:
            statements, files = connection.execute(
                "SELECT count(*), count(DISTINCT nullif(source, '')) FROM statements"
            ).fetchone()
            number, models = vector_table.find_encoding(connection) or (0, None)
            (truncated,) = connection.execute(
                "SELECT count(*) FROM vectors WHERE encoding = ? AND truncated", [number]
            ).fetchone()
            (size,) = connection.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).fetchone()
        return IndexInfo(
            path=str(self._database.path),
            version=FORMAT_VERSION,
            statements=statements,
            files=files,
            truncated=truncated,
            bytes=size,
            model=models and models.model,
            fingerprint=models and models.fingerprint,
            relatedness=models and models.relatedness,
        )

    def close(self) -> None:
        self._database.close()

    def __len__(self) -> int:
        with self._database.reading() as connection:
            return int(connection.execute("SELECT count(*) FROM statements").fetchone()[0])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._database.close(failed=failure is not None)

    def _load(self) -> Encoders:
        with self._database.reading() as connection:
            _, recorded = vector_table.find_encoding(connection) or (0, None)
        follows_rebuild = self._model is None and self._relatedness is None
        if self._encoders is None or (
            follows_rebuild and recorded and not recorded.same_weights(self._encoders.models)
        ):
            self._encoders = Encoders.load(self._model, self._relatedness, recorded, self._database.path, self._running)
        return self._encoders

    def _changed(self, counts: Counter[str], **more: Any) -> IndexChange:
        return IndexChange(statements=len(self), **counts, **more)


def add_collected(index: Index, paths: Sequence[Place], collected: Collected) -> IndexChange:
    sources = index._sources
    stored = {}
    with index._database.reading() as connection:
        for folder in (path for path in paths if Path(path).is_dir()):
            stored |= {name: [] for name in sources.under(connection, folder) if not sources.path(name).exists()}
    for path, statements in collected.files.items():
        name = NO_SOURCE if path is None else sources.name(path)
        stored[name] = to_store(statements, name)
    if not (any(stored.values()) or (len(index) and (stored or collected.unread))):
        raise collected.nothing_found(paths)
    return index._changed(writing.add(index._database, stored, index._load), unread=collected.unread)


def remove_named(index: Index, paths: Sequence[Place], ids: Iterable[str | int]) -> IndexChange:
    with index._database.writing() as connection:
        chosen = {path: index._sources.under(connection, path) for path in paths}
        names = [str(name) for name in ids]
        unknown = [f"nothing from {path}" for path, sources in chosen.items() if not sources]
        query = "SELECT 1 FROM statements WHERE id = ?"
        unknown += [f"no id {excerpt(name)}" for name in names if not connection.execute(query, [name]).fetchone()]
        if unknown:
            raise DataError(f"{index._database.path} holds {unknown[0]}, so nothing was removed. Check the spelling.")
        digests = statement_table.delete(
            connection, "source", [name for sources in chosen.values() for name in sources]
        )
        digests += statement_table.delete(connection, "id", names)
        vector_table.drop_unused(connection, digests)
    return index._changed(Counter(removed=len(digests)))

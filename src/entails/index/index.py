"""The index as users hold it."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from entails._errors import DataError, EntailsError, excerpt, suggest
from entails.index import vector_table, writing
from entails.index.database import FORMAT_VERSION, Database
from entails.index.encoders import Encoders, Wanted
from entails.index.ranking import RELATIONS
from entails.index.results import IndexChange, IndexInfo, Search
from entails.index.searching import Request, Searcher, finish
from entails.index.statement_table import NO_SOURCE, Filter, Sources, to_store
from entails.inputs.collecting import collect
from entails.inputs.reading import ReadOptions, TableLike
from entails.inputs.statements import Statement, Unread, statements_in
from entails.models.judge import Judge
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
        relatedness: A sentence encoder, whose cosine keeps results on the query's subject.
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
        self._verifiers: dict[str | PathLike[str], Judge] = {}

    def add(self, statements: TableLike) -> IndexChange:
        """Add texts, or rows with ``text`` and optionally ``id``, ``scope``, ``date`` and any other metadata.

        A row whose id was added in this way before replaces that row. Nothing is removed.
        """
        if isinstance(statements, str | PathLike):
            raise DataError("Pass a list of texts or rows to add, or call add_files with a path.")
        rows = to_store(statements_in(statements), NO_SOURCE)
        return self._changed(writing.add(self._database, {NO_SOURCE: rows}, self._load))

    def add_files(
        self,
        *paths: Place,
        exclude: Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
    ) -> IndexChange:
        """Bring the index up to date with documents, tables of statements, and folders of documents.

        A file's statements replace those that it had, and those of a file that is gone from a folder are removed.
        A file that cannot be read keeps what it had, and is listed under ``unread``. ``exclude`` takes patterns as in
        .gitignore, and the other options are those of :func:`read_table`.
        """
        collected = collect(
            paths, ReadOptions(columns, None, encoding, sheet), [exclude] if isinstance(exclude, str) else exclude
        )
        with self._database.reading() as connection:
            stored = writing.replacements(connection, self._sources, paths, collected)
        return self._changed(writing.add(self._database, stored, self._load), unread=collected.unread)

    def remove(self, ids: Iterable[str | int]) -> IndexChange:
        """Remove the statements with these ids, whatever their file. If an id is unknown, nothing is removed."""
        names = [str(name) for name in ([ids] if isinstance(ids, str | int) else ids)]
        return self._changed(writing.remove(self._database, "id", {f"no id {excerpt(name)}": [name] for name in names}))

    def remove_files(self, *paths: Place) -> IndexChange:
        """Remove the statements of these files or folders. The files themselves are not touched."""
        with self._database.reading() as connection:
            chosen = {f"nothing from {path}": self._sources.under(connection, path) for path in paths}
        return self._changed(writing.remove(self._database, "source", chosen))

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
            exact: False shortlists with FAISS. By default that happens from a million texts.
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
            verifier=self._verifier(verify),
            shortlist=shortlist or max(2 * k, _SHORTEST_SHORTLIST),
            weight=weight,
            exact=exact,
        )
        with self._database.reading() as connection:
            if not vector_table.find_encoding(connection):
                raise DataError(f"Nothing was ever added to {self._database.path}. Check the path, or add statements.")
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
            query = "SELECT total(truncated), total(rounded) FROM vectors WHERE encoding = ?"
            truncated, rounded = map(int, connection.execute(query, [number]).fetchone())
            (size,) = connection.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).fetchone()
        return IndexInfo(
            path=str(self._database.path),
            version=FORMAT_VERSION,
            statements=statements,
            files=files,
            truncated=truncated,
            rounded=rounded,
            bytes=size,
            model=models.model if models else None,
            fingerprint=models.fingerprint if models else None,
            relatedness=models.relatedness if models else None,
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

    def _verifier(self, verify: JudgeLike | bool | None) -> Judge | None:
        model = DEFAULT_MODEL if verify is True else verify
        if not isinstance(model, str | PathLike):
            return None if model is False or model is None else load_judge(model)
        if model not in self._verifiers:
            running = self._running
            self._verifiers[model] = load_judge(model, fast=running.fast, device=running.device, ray=running.ray)
        return self._verifiers[model]

    def _changed(self, counts: Counter[str], unread: tuple[Unread, ...] = ()) -> IndexChange:
        return IndexChange(statements=len(self), unread=unread, **counts)

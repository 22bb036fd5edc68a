"""What an index returns."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from entails.inputs.statements import Statement, Unread


@dataclass(frozen=True, kw_only=True)
class Hit:
    """One result of a search.

    Attributes:
        score: ``relatedness`` plus the search's weight times the log of ``probability``. At most 1.
        relatedness: The cosine of the two texts' plain sentence embeddings.
        probability: That the relation holds, by the vector model or, if the search was verified, by the verifier.
    """

    statement: Statement
    score: float
    relatedness: float
    probability: float

    @property
    def id(self) -> str:
        return str(self.statement.id)

    @property
    def text(self) -> str:
        return self.statement.text

    def to_dict(self) -> dict[str, Any]:
        figures = {"score": self.score, "relatedness": self.relatedness, "probability": self.probability}
        return {"id": self.id, "text": self.text, **figures, **self.statement.to_dict()}


@dataclass(frozen=True, kw_only=True)
class Search:
    """The result of :meth:`Index.search`. Read each of the ``results`` as "result RELATION query". Best first.

    ``exact`` is False if FAISS made the shortlist. ``verifier`` names the judge that scored it again, if any.
    """

    query: str
    relation: str
    results: tuple[Hit, ...]
    exact: bool
    verifier: str | None

    def __len__(self) -> int:
        return len(self.results)

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.results)

    def to_dict(self) -> dict[str, Any]:
        """The JSON that ``entails search`` prints."""
        return {**vars(self), "results": [hit.to_dict() for hit in self.results]}


@dataclass(frozen=True, kw_only=True)
class IndexChange:
    """Counts of statements. ``encoded`` counts distinct texts, and ``unread`` lists what could not be added."""

    statements: int
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    encoded: int = 0
    unread: tuple[Unread, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class IndexInfo:
    """What an index holds. ``model`` and its ``fingerprint`` are None until something is added.

    ``truncated`` counts the texts that are longer than the model reads, and ``rounded`` those encoded with ``fast``.
    """

    path: str
    version: int
    statements: int
    files: int
    truncated: int
    rounded: int
    bytes: int
    model: str | None
    fingerprint: str | None
    relatedness: str | None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

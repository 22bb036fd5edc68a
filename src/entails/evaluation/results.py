"""What an audit returns."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Rates:
    """Counts of instances, and the rates that follow. A rate with nothing to divide by is None.

    Attributes:
        rho: Violations over all instances.
        tau: Violations over applicable instances.
        tau_interval: A 95% interval for ``tau``, from resampling groups.
        chance_rho: What ``rho`` would be if labels were guessed at the judge's own label shares.
        chance_tau: The same for ``tau``.
    """

    instances: int = 0
    applicable: int = 0
    violations: int = 0
    rho: float | None = None
    tau: float | None = None
    tau_interval: tuple[float, float] | None = None
    chance_rho: float | None = None
    chance_tau: float | None = None


@dataclass(frozen=True, kw_only=True)
class ClauseResult(Rates):
    """The rates of one clause."""

    clause: str


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """What a judge, the gold labels or a fact said about ``texts``, which the rule calls ``about``."""

    source: str
    about: tuple[str, ...]
    texts: tuple[str, ...]
    label: str
    probabilities: Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class Violation:
    """One broken instance. ``confidence`` is the product of the probabilities of the labels that break it."""

    clause: str
    texts: Mapping[str, str]
    evidence: tuple[Evidence, ...]
    confidence: float | None
    place: str | None


@dataclass(frozen=True, kw_only=True)
class RuleResult(Rates):
    """The rates of one rule, with its clauses and its worst violations.

    Attributes:
        checked: Whether any instance was evaluated.
        reason: Why the rule, or some instances of it, could not be checked.
        optional: A built-in rule that does not fit the data, which leaves the audit complete.
        unchecked: Instances left out for want of a prediction.
        skipped: Rows or tuples that are no instances, since they lack a gold label or a fact.
        population: Instances in the data, before sampling.
    """

    checked: bool
    reason: str | None = None
    optional: bool = False
    unchecked: int = 0
    skipped: int = 0
    population: int = 0
    label_shares: Mapping[str, float] = field(default_factory=dict)
    clauses: tuple[ClauseResult, ...] = ()
    worst: tuple[Violation, ...] = field(default=(), repr=False)


@dataclass(frozen=True, kw_only=True)
class JudgeResult:
    """What one judge did, counted over distinct inputs.

    Attributes:
        labelled: How many inputs with gold labels ``accuracy`` is measured on.
        swap_matrix: For pairs judged in both orders: the label of (p, h), then of (h, p), then how many.
    """

    model: str
    judged: int
    truncated: int
    label_shares: Mapping[str, float]
    accuracy: float | None
    labelled: int
    swap_matrix: Mapping[str, Mapping[str, int]] | None


@dataclass(frozen=True, kw_only=True)
class Audit:
    """The result of :func:`audit`. ``judges`` goes by label set, and the unnamed set is ``""``."""

    data: str
    model: str
    sample: int | None
    seed: int
    rules: Mapping[str, RuleResult]
    judges: Mapping[str, JudgeResult]

    @property
    def complete(self) -> bool:
        """Whether everything that should have been checked was."""
        return all(result.reason is None or result.optional for result in self.rules.values())

    @property
    def accuracy(self) -> float | None:
        """That of the first judge for which there are gold labels."""
        return next((judge.accuracy for judge in self.judges.values() if judge.accuracy is not None), None)

    def to_dict(self) -> dict[str, Any]:
        """The JSON that ``entails audit`` prints."""
        truncated = sum(judge.truncated for judge in self.judges.values())
        return {"complete": self.complete, "accuracy": self.accuracy, "truncated": truncated, **asdict(self)}


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The result of :func:`compare`: an audit of each model, on the same instances."""

    models: Mapping[str, Audit]

    def to_dict(self) -> dict[str, Any]:
        """The JSON that ``entails audit`` prints for several models."""
        return {"models": {name: audit.to_dict() for name, audit in self.models.items()}}

"""What a suite returns."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any


@dataclass(frozen=True, kw_only=True)
class Task:
    """One data set. If it was not run, ``score`` is None and ``reason`` says why.

    ``measure`` names the score: accuracy or pearson. ``details`` holds further figures by name.
    """

    measure: str
    score: float | None = None
    examples: int = 0
    files: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class SuiteEvaluation:
    """The result of :func:`evaluate_suite`. ``tasks`` has every published task, whether or not it was run."""

    suite: str
    model: str
    tasks: Mapping[str, Task]

    def mean(self, measure: str) -> float | None:
        """Over the tasks that were run and have this measure."""
        scores = [task.score for task in self.tasks.values() if task.measure == measure and task.score is not None]
        return fmean(scores) if scores else None

    def to_dict(self) -> dict[str, Any]:
        """The JSON that ``entails evaluate --suite`` prints."""
        return {**asdict(self), **{measure: self.mean(measure) for measure in ("accuracy", "pearson")}}

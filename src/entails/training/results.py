"""What training returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from entails.evaluation.results import Audit


@dataclass(frozen=True, kw_only=True)
class Training:
    """The result of :func:`train`.

    Attributes:
        history: The mean loss of each rule, logged with its ``stage`` and ``step``.
        before: An audit of each evaluation file just before the stage with rules. Under torchrun, only the first
            process has audits.
        after: The same instances, at the end.
        warnings: Signs that consistency came from collapsing to one label, or at the cost of accuracy.
    """

    output: Path
    steps: int
    history: tuple[Mapping[str, Any], ...]
    before: tuple[Audit, ...]
    after: tuple[Audit, ...]
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The JSON that ``entails train`` prints."""
        audits = {"before": [a.to_dict() for a in self.before], "after": [a.to_dict() for a in self.after]}
        return {"steps": self.steps, "history": list(self.history), **audits, "warnings": list(self.warnings)}

"""Natural language inference that holds together across examples.

The names listed here are the public interface. Every submodule is private, and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from entails._errors import DataError, EntailsError, ModelError, RuleError
    from entails.evaluation.accuracy import Evaluation, evaluate
    from entails.evaluation.auditing import audit, compare
    from entails.evaluation.predicting import Predictions, predict
    from entails.evaluation.repairing import Repair, repair
    from entails.evaluation.results import Audit, Comparison
    from entails.evaluation.suites.results import SuiteEvaluation
    from entails.evaluation.suites.running import evaluate_suite
    from entails.index.index import Index
    from entails.index.results import IndexChange, IndexInfo, Search
    from entails.inputs.reading import read_table
    from entails.inputs.statements import Statement
    from entails.inputs.table import Table
    from entails.logic.loading import load_rules, parse_rules
    from entails.logic.rules import RuleSet
    from entails.models.cache import CacheInfo, cache_info, clear_cache
    from entails.models.judge import Judge, Verdicts
    from entails.models.loading import load_judge, load_vectors
    from entails.models.vector.explanation import Explanation
    from entails.models.vector.model import VectorModel
    from entails.reports.rendering import render
    from entails.training.losses import RuleLoss
    from entails.training.results import Training
    from entails.training.run import train
    from entails.vectors.all_pairs import TopPairs, top_pairs
    from entails.vectors.pairs import Scores

__version__ = "0.1.0"

# Loaded on first use, so that importing the package does not import PyTorch.
_HOMES = {
    "_errors": ("DataError", "EntailsError", "ModelError", "RuleError"),
    "evaluation.accuracy": ("Evaluation", "evaluate"),
    "evaluation.auditing": ("audit", "compare"),
    "evaluation.predicting": ("Predictions", "predict"),
    "evaluation.repairing": ("Repair", "repair"),
    "evaluation.results": ("Audit", "Comparison"),
    "evaluation.suites.results": ("SuiteEvaluation",),
    "evaluation.suites.running": ("evaluate_suite",),
    "index.index": ("Index",),
    "index.results": ("IndexChange", "IndexInfo", "Search"),
    "inputs.reading": ("read_table",),
    "inputs.statements": ("Statement",),
    "inputs.table": ("Table",),
    "logic.loading": ("load_rules", "parse_rules"),
    "logic.rules": ("RuleSet",),
    "models.cache": ("CacheInfo", "cache_info", "clear_cache"),
    "models.judge": ("Judge", "Verdicts"),
    "models.loading": ("load_judge", "load_vectors"),
    "models.vector.explanation": ("Explanation",),
    "models.vector.model": ("VectorModel",),
    "reports.rendering": ("render",),
    "training.losses": ("RuleLoss",),
    "training.results": ("Training",),
    "training.run": ("train",),
    "vectors.all_pairs": ("TopPairs", "top_pairs"),
    "vectors.pairs": ("Scores",),
}

__all__ = [
    "Audit", "CacheInfo", "Comparison", "DataError", "EntailsError", "Evaluation", "Explanation", "Index",
    "IndexChange", "IndexInfo", "Judge", "ModelError", "Predictions", "Repair", "RuleError", "RuleLoss", "RuleSet",
    "Scores", "Search", "Statement", "SuiteEvaluation", "Table", "TopPairs", "Training", "VectorModel", "Verdicts",
    "audit", "cache_info", "clear_cache", "compare", "evaluate", "evaluate_suite", "load_judge", "load_rules",
    "load_vectors", "parse_rules", "predict", "read_table", "render", "repair", "top_pairs", "train",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]

"""A result in the format that the caller names."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from entails._errors import EntailsError, excerpt
from entails.evaluation.accuracy import Evaluation
from entails.evaluation.repairing import Repair
from entails.evaluation.results import Audit, Comparison
from entails.evaluation.suites.results import SuiteEvaluation
from entails.index.results import IndexChange, IndexInfo, Search
from entails.reports.evaluations import evaluation_text, suite_text
from entails.reports.formatting import to_json
from entails.reports.html import audit_html
from entails.reports.searches import change_text, info_text, searches_text
from entails.reports.terminal import audit_text, repair_text, training_text
from entails.training.results import Training

Result = Audit | Comparison | Repair | Training | Evaluation | SuiteEvaluation | Search | IndexChange | IndexInfo

_REPORTS: Mapping[type, Mapping[str, Callable[[Any], str]]] = {
    Audit: {
        "text": lambda audit: audit_text({audit.model: audit}),
        "html": lambda audit: audit_html({audit.model: audit}),
    },
    Comparison: {
        "text": lambda several: audit_text(several.models),
        "html": lambda several: audit_html(several.models),
    },
    Repair: {"text": repair_text},
    Training: {"text": training_text},
    Evaluation: {"text": evaluation_text},
    SuiteEvaluation: {"text": suite_text},
    Search: {"text": lambda search: searches_text([search])},
    list: {"text": searches_text},
    IndexChange: {"text": change_text},
    IndexInfo: {"text": info_text},
}


def render(result: Result | list[Search], format: Literal["text", "json", "html"] = "text") -> str:
    """The report that the command line would write. HTML is for audits and comparisons."""
    if type(result) not in _REPORTS:
        raise EntailsError(f"{excerpt(result)} has no report. Pass what a function such as audit or evaluate returned.")
    if format == "json":
        whole = {"searches": [search.to_dict() for search in result]} if isinstance(result, list) else result.to_dict()
        return to_json(whole, indent=2) + "\n"
    if format not in _REPORTS[type(result)]:
        raise EntailsError(f"This result has no {format!r} report. Choose text or json.")
    return _REPORTS[type(result)][format](result)

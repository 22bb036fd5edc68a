"""A result in the format that the caller names."""

from typing import Literal

from entails._errors import EntailsError
from entails.evaluation.repairing import Repair
from entails.evaluation.results import Audit, Comparison
from entails.reports.formatting import to_json
from entails.reports.html import audit_html
from entails.reports.terminal import audit_text, repair_text, training_text
from entails.training.results import Training


def render(result: Audit | Comparison | Repair | Training, format: Literal["text", "json", "html"] = "text") -> str:
    """The report that the command line would write. HTML is for audits and comparisons."""
    if format == "json":
        return to_json(result.to_dict(), indent=2) + "\n"
    if format == "text" and isinstance(result, Repair):
        return repair_text(result)
    if format == "text" and isinstance(result, Training):
        return training_text(result)
    if format in ("text", "html") and isinstance(result, Audit | Comparison):
        audits = result.models if isinstance(result, Comparison) else {result.model: result}
        return audit_text(audits) if format == "text" else audit_html(audits)
    raise EntailsError(f"This result has no {format!r} report. Choose text or json.")

"""Figures and users' text as they are shown to people."""

import json
import re
from typing import Any

from entails.evaluation.results import Audit, Evidence, RuleResult

# Control characters could redraw a terminal, and direction marks could reorder what it shows.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    r"""
    >>> print(printable("\x1b[2Jgone"))
    \u001b[2Jgone
    """
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", str(text))


def to_json(value: Any, indent: int | None = None) -> str:
    """Readable, yet safe on a terminal: the escapes of :func:`printable` are JSON's own."""
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=str)
    return printable(text).replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def percent(rate: float | None) -> str:
    """A rate that is not zero never looks like it.

    >>> percent(0.1234), percent(0.0001), percent(None)
    ('12.3%', '<0.1%', 'n/a')
    """
    return "n/a" if rate is None else "<0.1%" if 0 < rate < 0.0005 else f"{rate:.1%}"


def interval(bounds: tuple[float, float] | None) -> str:
    return "n/a" if bounds is None else f"{100 * bounds[0]:.1f}–{100 * bounds[1]:.1f}"


def atom(evidence: Evidence) -> str:
    return f"{evidence.source}({', '.join(evidence.about)})"


def status(result: RuleResult) -> str:
    return "partly checked" if result.checked else "not checked"


def scope(audit: Audit) -> str:
    return (
        "every instance" if audit.sample is None else f"a sample of up to {audit.sample:,} per rule, seed {audit.seed}"
    )


def one_line(text: str, width: int = 200) -> str:
    flat = " ".join(text.split())
    return flat if len(flat) <= width else flat[: width - 1] + "…"

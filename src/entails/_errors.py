"""The exception family, and the helpers that word its messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class EntailsError(Exception):
    """Something that the caller can fix. The message says what and how."""


class RuleError(EntailsError):
    """A rule file that cannot be read, or rules that cannot hold."""


class DataError(EntailsError):
    """A table, or a row of one, that cannot be used."""


class ModelError(EntailsError):
    """A model that cannot be loaded, or whose labels or output cannot be used."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Offer the known name closest to a misspelt one, or else list them all."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[close[0]]!r}?"
    return f"Choose from: {', '.join(by_folded.values())}." if by_folded else ""


def excerpt(value: object, width: int = 60) -> str:
    """Quote a user's value in a message, shortened and with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= width else text[: width - 1] + "…")


def first_line(error: BaseException) -> str:
    """The gist of another library's exception."""
    lines = str(error).strip().splitlines()
    return lines[0][:300] if lines else type(error).__name__


def missing_extra(purpose: str, extra: str, kind: type[EntailsError] = EntailsError) -> EntailsError:
    return kind(f"{purpose} needs the '{extra}' extra. In a clone of entails, run: pip install '.[{extra}]'")

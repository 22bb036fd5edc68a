"""What every format is reduced to, and how that becomes statements."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sentencex import segment

from entails.inputs.statements import Statement

_LANGUAGE = "en"


@dataclass(frozen=True)
class Heading:
    text: str
    level: int


@dataclass(frozen=True)
class Passage:
    """A paragraph or a list item. ``text`` keeps its source's line breaks. A ``whole`` one is not split."""

    text: str
    line: int
    whole: bool = False


Part = Heading | Passage


def table_row(headers: Sequence[str], cells: Sequence[str], line: int) -> Passage:
    """
    >>> table_row(["Plan", "Fee", ""], ["Studio", "$29", "new"], 7).text
    'Plan: Studio; Fee: $29; new'
    """
    named = zip([*headers, *[""] * len(cells)], cells, strict=False)
    parts = [
        f"{header.strip()}: {cell.strip()}" if header.strip() else cell.strip()
        for header, cell in named
        if cell.strip()
    ]
    return Passage("; ".join(parts), line, whole=True)


def to_statements(parts: Iterable[Part], path: str, unit: str) -> Iterator[Statement]:
    above: list[Heading] = []
    for part in parts:
        if isinstance(part, Heading):
            above = [*(heading for heading in above if heading.level < part.level), part]
            continue
        headings = tuple(filter(None, (_one_line(heading.text) for heading in above)))
        for breaks, sentence in [(0, _one_line(part.text))] if part.whole else _sentences(part.text):
            if any(map(str.isalpha, sentence)):
                line = part.line + breaks * (unit == "line")
                yield Statement(text=sentence, path=path, line=line, unit=unit, headings=headings)


def _sentences(text: str) -> Iterator[tuple[int, str]]:
    """Each sentence, after the number of line breaks before it."""
    words = [(breaks, word) for breaks, line in enumerate(text.split("\n")) for word in line.split()]
    at, unused = 0, 0
    for sentence in segment(_LANGUAGE, " ".join(word for _, word in words)):
        if not (length := len(re.sub(r"\s", "", sentence))):
            continue
        yield words[at][0], sentence.strip()
        unused += length  # a sentence can end inside what white space makes one word
        while at < len(words) - 1 and unused >= len(words[at][1]):
            at, unused = at + 1, unused - len(words[at][1])


def _one_line(text: str) -> str:
    return " ".join(text.split())

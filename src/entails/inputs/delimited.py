"""Delimited text to cells. Quoting is honoured where it is meant, and a stray quote stays a character."""

import csv
import re
from collections.abc import Iterator

from entails._errors import DataError
from entails._progress import log
from entails.inputs.columns import key

Cells = tuple[int, list[str]]
"""The line where a record starts, and its cells."""

HEADER_WITHIN = 30
_SEPARATORS = ",\t;|"


def split_records(text: str, name: str, known: frozenset[str], usual: str) -> list[Cells]:
    """``known`` holds the column names that mark the header; ``usual`` is the separator its name implies."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = text.split("\n")
    if stated := re.fullmatch(r"sep=(.)\s*", lines[0], re.IGNORECASE):  # spreadsheets read and write this line
        lines[0] = ""
    separator, header = _layout(lines[:HEADER_WITHIN], known, stated[1] if stated else usual + _SEPARATORS)
    splitter = _Splitter(lines, name, separator, header, known)
    if separator == "\t" and not splitter.needs_quoting():
        return [(number, line.split("\t")) for number, line in enumerate(lines, 1)]
    records = list(splitter.records())
    if splitter.doubtful:
        log.warning(
            "%s, line %d: a quoted cell runs over several lines, and is read as one text (%d such in all). "
            "If those lines are rows, remove the stray quote.",
            *(name, splitter.doubtful[0], len(splitter.doubtful)),
        )
    return records


def _loosely(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _layout(lines: list[str], known: frozenset[str], separators: str) -> tuple[str, int]:
    """The separator, and the index of the line that shows the table's width."""
    candidates = [
        (sum(key(cell) in known for cell in _loosely(line, separator)), -index, -rank)
        for index, line in enumerate(lines)
        for rank, separator in enumerate(separators)
    ]
    recognised, index, rank = max(candidates)
    if recognised:
        return separators[-rank], -index
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    return next((s for s in ("\t", *separators) if s in lines[first] and s in separators), separators[0]), first


class _Splitter:
    def __init__(self, lines: list[str], name: str, separator: str, header: int, known: frozenset[str]) -> None:
        self.lines, self.name, self.separator, self.header = lines, name, separator, header
        self.width = len(_loosely(lines[header], separator))
        self.recognised = any(key(cell) in known for cell in _loosely(lines[header], separator))
        self.spaced = f"{separator} " in lines[header]
        # A program that quotes its header leaves no stray quotes.
        self.standard = self.recognised and lines[header].count('"') >= 2 * self.width
        # In prose a comma ends a line, or is followed by a space or by thousands. That tells it from a separator.
        prose = "" if self.spaced or separator == "\t" else r"(?! |$|(?<=\d.)\d{3}\b)"
        self.boundary = re.compile(re.escape(separator) + prose)
        self.doubtful: list[int] = []

    def needs_quoting(self) -> bool:
        """Published TSV files are never quoted, and their quotes are text. Those that spreadsheets write are."""
        if self.recognised and '"' in self.lines[self.header]:
            return True
        for index, line in enumerate(self.lines):
            if (line.startswith('"') or '\t"' in line) and (quoted := self._quoted(index)):
                cells, end = quoted
                plain = [cell.strip('"') if cell.count('"') == 2 else cell for cell in line.split("\t")]
                if len(cells) == self.width and cells != plain and not self._swallows(index, end):
                    return True
        return False

    def records(self) -> Iterator[Cells]:
        index = 0
        while index < len(self.lines):
            line = self.lines[index]
            cells, end = line.split(self.separator), index + 1
            if '"' in line:
                quoted = self._quoted(index)
                if quoted and not self._swallows(index, quoted[1]) and self._fits(quoted[0], cells):
                    cells, end = quoted
                    if self._could_be_rows(index, end):
                        self.doubtful.append(index + 1)
                elif index > self.header:
                    cells = self._with_stray_quote(index)
            yield index + 1, cells
            index = end

    def _fits(self, quoted: list[str], plain: list[str]) -> bool:
        """Two stray quotes in neighbouring cells look like one quoted cell, and leave the row short."""
        return len(quoted) >= self.width or len(plain) != self.width or self.separator != "\t"

    def _quoted(self, index: int) -> tuple[list[str], int] | None:
        following = (self.lines[at] + "\n" for at in range(index, len(self.lines)))
        reader = csv.reader(following, delimiter=self.separator, strict=True, skipinitialspace=self.spaced)
        try:
            return next(reader), index + reader.line_num
        except csv.Error:
            return None

    def _could_be_rows(self, start: int, end: int) -> bool:
        first_and_last = (self.lines[start], self.lines[end - 1])
        wide_enough = all(line.count(self.separator) >= self.width - 1 for line in first_and_last)
        return end - start > 1 and wide_enough and not self.standard

    def _swallows(self, start: int, end: int) -> bool:
        """Whether a record of several lines is really several rows, between two stray quotes."""
        if start < self.header:
            return end > self.header
        if self.width == 1 or not self._could_be_rows(start, end):
            return False
        lines = [line for line in self.lines[start:end] if line.strip()]
        return 2 * sum(len(self.boundary.findall(line)) >= self.width - 1 for line in lines) > len(lines)

    def _with_stray_quote(self, index: int) -> list[str]:
        line, mark = self.lines[index], re.escape(self.separator)
        cell = rf'{mark}(?:"((?:[^"]|"")*)"(?={mark}|$)|([^{mark}]*))'
        cells = [plain or quoted.replace('""', '"') for quoted, plain in re.findall(cell, self.separator + line)]
        for reading in (cells, line.split(self.separator)):
            if len(reading) == self.width:
                log.warning(
                    "%s, line %d: a quote does not close its cell, so it is read as text.", self.name, index + 1
                )
                return reading
        raise DataError(
            f"{self.name}, line {index + 1}: a quote is never closed, and the row does not split into {self.width} "
            'cells without it. Put the whole cell in quotes, and write "" for a quote inside it.'
        )

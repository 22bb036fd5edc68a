"""HTML. This uses the standard library's parser, since the faster ones do not say which line a text is on."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

from entails.inputs.documents.passages import Heading, Part, Passage, table_row

_NOT_PROSE = {"script", "style", "pre", "title", "nav", "template", "svg", "math", "select", "textarea", "del", "s"}
_INLINE = {
    "a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font", "i", "img",
    "ins", "kbd", "label", "mark", "q", "s", "samp", "small", "span", "strong", "sub", "sup", "time", "tt", "u", "var",
    "wbr",
}  # fmt: skip
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_WIDEST_SPAN = 100


@dataclass
class _Table:
    headers: list[str] = field(default_factory=list)
    cells: list[str] = field(default_factory=list)
    only_headers: bool = True
    span: int = 1
    line: int = 0
    in_cell: bool = False
    holds_layout: bool = False


class _Reader(HTMLParser):
    def __init__(self, first_line: int) -> None:
        super().__init__()
        self.parts: list[Part] = []
        self._first_line, self._text, self._line, self._breaks = first_line, "", first_line, 0
        self._skipped: list[str] = []
        self._level: int | None = None
        self._tables: list[_Table] = []

    @property
    def _here(self) -> int:
        return self._first_line + self.getpos()[0] - 1

    def handle_data(self, data: str) -> None:
        if self._skipped:
            return
        if not self._text:
            self._line, self._breaks = self._here, 0
        within_tags = max(0, self._here - self._line - self._breaks)
        self._text += "\n" * within_tags + data
        self._breaks += within_tags + data.count("\n")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _NOT_PROSE and (not self._skipped or tag == self._skipped[0]):
            self._skipped.append(tag)
        if self._skipped and tag != "pre":
            return
        table = self._tables[-1] if self._tables else None
        if table and (tag in _HEADINGS or tag == "table"):
            table.holds_layout = True  # the cell holds a page, and not a value
        self._boundary(tag)
        self._level = _HEADINGS.get(tag, self._level)
        if tag == "table":
            self._tables.append(_Table())
        elif table and tag in ("td", "th"):
            span = (dict(attrs).get("colspan") or "")[:3]
            table.in_cell, table.span = True, min(int(span), _WIDEST_SPAN) if span.isdecimal() else 1
            table.line = table.line if table.cells else self._here
            table.only_headers &= tag == "th"

    def handle_endtag(self, tag: str) -> None:
        if self._skipped:
            self._skipped = self._skipped[: -1 if tag == self._skipped[0] else None]
            return
        self._boundary(tag)
        if tag == "table" and self._tables:
            self._end_row(self._tables.pop())

    def _boundary(self, tag: str) -> None:
        """End tags are optional, so a start tag ends what was open too."""
        table = self._tables[-1] if self._tables else None
        in_cell = table is not None and table.in_cell and not table.holds_layout
        if tag in _INLINE:
            return
        if tag == "br" or (in_cell and tag not in ("td", "th", "tr", "table")):
            self._text += " " * bool(self._text)
            return
        text, self._text = self._text, ""
        if table and in_cell:
            table.cells += [text, *[text if table.only_headers else ""] * (table.span - 1)]
            table.in_cell = False
        elif text.strip():
            self.parts.append(
                Heading(text.strip().rstrip("¶#"), self._level) if self._level else Passage(text, self._line)
            )
        if tag in _HEADINGS or text.strip():
            self._level = None
        if table and tag == "tr":
            self._end_row(table)

    def _end_row(self, table: _Table) -> None:
        if table.cells and table.only_headers:
            table.headers = table.cells
        elif table.cells:
            self.parts.append(table_row(table.headers, table.cells, table.line))
        table.cells, table.only_headers, table.in_cell = [], True, False

    def finish(self) -> list[Part]:
        self.close()
        self._skipped = []
        for _ in range(len(self._tables) + 1):
            self.handle_endtag("table")
        return self.parts


def html_parts(text: str, first_line: int = 1) -> list[Part]:
    reader = _Reader(first_line)
    reader.feed(text)
    return reader.finish()

"""HTML. This uses the standard library's parser, since the faster ones do not say which line a text is on."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

from entails.inputs.documents.passages import Heading, Part, Passage, table_row

STRUCK = frozenset({"del", "s", "strike"})
INLINE = STRUCK | {
    "a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "code", "data", "dfn", "em", "font", "i", "img", "ins",
    "kbd", "label", "mark", "q", "samp", "small", "span", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr",
}  # fmt: skip

_NOT_PROSE = STRUCK | {"script", "style", "pre", "title", "nav", "template", "svg", "math", "select", "textarea"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_WIDEST_SPAN = 100


@dataclass
class _Cell:
    is_header: bool
    columns: int
    rows: int
    text: str = ""


@dataclass
class _Table:
    """``hanging`` holds, by column, the cells that span down from earlier rows."""

    headers: list[str] = field(default_factory=list)
    cells: list[_Cell] = field(default_factory=list)
    hanging: dict[int, tuple[str, int]] = field(default_factory=dict)
    line: int = 0
    in_cell: bool = False
    holds_layout: bool = False
    unused_headers: Passage | None = None

    def end_row(self) -> list[Passage]:
        cells, self.cells, self.in_cell = [] if self.holds_layout else self.cells, [], False
        if not cells:
            return []
        only_headers = all(cell.is_header for cell in cells)
        values = {column: text for column, (text, _) in self.hanging.items()}
        self.hanging = {column: (text, rows - 1) for column, (text, rows) in self.hanging.items() if rows > 1}
        column = 0
        for cell in cells:
            for repeat in range(cell.columns):
                while column in values:
                    column += 1
                values[column] = cell.text if only_headers or not repeat else ""
                if cell.rows > 1:
                    self.hanging[column] = (values[column], cell.rows - 1)
        row = [values.get(column, "") for column in range(max(values) + 1)]
        if len(cells) == 1 and cells[0].columns > 1:  # a title across the table
            return [Passage(cells[0].text, self.line)]
        if only_headers and not self.headers:
            self.headers, self.unused_headers = row, table_row([], row, self.line)
            return []
        if only_headers and self.unused_headers:  # a second row of headers refines the first
            pairs = zip([*self.headers, *[""] * len(row)], row, strict=False)
            self.headers = [" ".join(dict.fromkeys(pair)) for pair in pairs]
            self.unused_headers = table_row([], self.headers, self.unused_headers.line)
            return []
        self.unused_headers = None
        return [table_row(self.headers, row, self.line)] if row != self.headers else []


class _Reader(HTMLParser):
    def __init__(self, first_line: int, not_prose: frozenset[str]) -> None:
        super().__init__()
        self.parts: list[Part] = []
        self.skipped: list[str] = []  # the open elements, from the one that is not prose
        self._first_line, self._text, self._line, self._breaks = first_line, "", first_line, 0
        self._not_prose = not_prose
        self._level: int | None = None
        self._tables: list[_Table] = []

    @property
    def _here(self) -> int:
        return self._first_line + self.getpos()[0] - 1

    def handle_data(self, data: str) -> None:
        if self.skipped:
            return
        if not self._text:
            self._line, self._breaks = self._here, 0
        within_tags = max(0, self._here - self._line - self._breaks)
        self._text += "\n" * within_tags + data
        self._breaks += within_tags + data.count("\n")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self.skipped:
            self.skipped.append(tag)
            return
        table = self._tables[-1] if self._tables else None
        if table and (tag in _HEADINGS or tag == "table"):
            table.holds_layout = True  # its cells hold a page, and not values
        self._boundary(tag)
        self._level = _HEADINGS.get(tag, self._level)
        if tag in self._not_prose:
            self.skipped = [tag]
        elif tag == "sup":
            self.handle_data("^")
        elif tag == "table":
            self._tables.append(_Table())
        elif table and tag in ("td", "th"):
            spans = ((dict(attrs).get(name) or "")[:3] for name in ("colspan", "rowspan"))
            table.line, table.in_cell = table.line if table.cells else self._here, True
            columns, rows = (min(int(span) or 1, _WIDEST_SPAN) if span.isdecimal() else 1 for span in spans)
            table.cells.append(_Cell(tag == "th", columns, rows))

    def handle_endtag(self, tag: str) -> None:
        if tag in self.skipped:
            while self.skipped.pop() != tag:
                pass
            return
        self.skipped = []  # an element around it has ended, so it was never closed
        self._boundary(tag)
        if tag == "table" and self._tables:
            table = self._tables.pop()
            self.parts += [*table.end_row(), *filter(None, [table.unused_headers])]

    def _boundary(self, tag: str) -> None:
        """End tags are optional, so a start tag ends what was open too."""
        table = self._tables[-1] if self._tables else None
        in_cell = table is not None and table.in_cell and not table.holds_layout
        if tag in INLINE or tag in ("svg", "math"):
            return
        if tag == "br" or (in_cell and tag not in ("td", "th", "tr", "table")):
            self._text += " " * bool(self._text)
            return
        text, self._text = self._text, ""
        if table and in_cell:
            table.cells[-1].text, table.in_cell = " ".join(text.split()), False
        elif text.strip():
            self.parts.append(
                Heading(text.strip().rstrip("¶#"), self._level) if self._level else Passage(text, self._line)
            )
        if tag in _HEADINGS or text.strip():
            self._level = None
        if table and tag == "tr":
            self.parts += table.end_row()

    def finish(self) -> list[Part]:
        for _ in range(len(self._tables) + 1):
            self.handle_endtag("table")
        return self.parts


def html_parts(text: str, first_line: int = 1, not_prose: frozenset[str] = _NOT_PROSE) -> list[Part]:
    reader = _Reader(first_line, not_prose)
    reader.feed(text)
    reader.close()
    if reader.skipped and reader.skipped[0] not in ("script", "style"):  # never closed, and so it would hide the rest
        return html_parts(text, first_line, not_prose - {reader.skipped[0]})
    return reader.finish()

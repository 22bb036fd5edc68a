"""PDF and Word files. A passage's line is its page or its paragraph."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from entails._errors import DataError, first_line, missing_extra
from entails.inputs.documents.passages import Heading, Part, Passage, table_row
from entails.inputs.documents.plain import plain_parts
from entails.inputs.formats import MAX_BYTES
from entails.inputs.statements import Unread


def pdf_parts(data: bytes, path: Path, unread: list[Unread]) -> Iterator[Part]:
    try:
        import pypdfium2
    except ImportError:
        raise missing_extra(f"{path}: reading a PDF", "documents", DataError) from None
    pictured = []
    try:
        with pypdfium2.PdfDocument(data) as document:
            for number, page in enumerate(document, 1):
                # PDFium marks a hyphen at the end of a line with one of these.
                text = re.sub("[\x02\ufffe](\r\n)?", "", page.get_textpage().get_text_range()).replace("\r\n", "\n")
                if not text.strip() and any(page.get_objects()):
                    pictured.append(number)
                yield from (
                    replace(part, line=number) if isinstance(part, Passage) else part for part in plain_parts(text)
                )
    except pypdfium2.PdfiumError as error:
        raise DataError(
            f"{path}: not a readable PDF ({first_line(error)}). Save it again, with no password."
        ) from error
    if pictured:
        pages = ", ".join(map(str, pictured[:10])) + " and more" * (len(pictured) > 10)
        unread.append(Unread(str(path), f"page(s) {pages} hold only pictures, as a scan does. Run OCR on the file."))


def docx_parts(data: bytes, path: Path) -> Iterator[Part]:
    try:
        import docx
    except ImportError:
        raise missing_extra(f"{path}: reading a Word file", "documents", DataError) from None
    try:
        if sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_BYTES >> 30} GiB")
        yield from _body(docx.Document(io.BytesIO(data)))
    except Exception as error:  # the archive, the XML and the document model each fail in their own way
        raise DataError(f"{path}: not a readable Word file ({first_line(error)}). Save it again as docx.") from error


def _body(document: Any) -> Iterator[Part]:
    """A table's row counts as one paragraph."""
    from docx.text.paragraph import Paragraph

    number = 0
    for element in document.element.body.xpath(".//*[self::w:p or self::w:tbl][not(ancestor::w:tbl or ancestor::w:p)]"):
        if element.tag.endswith("}p"):
            number += 1
            style = re.fullmatch(r"Title|Heading (\d)", getattr(Paragraph(element, document).style, "name", "") or "")
            yield Heading(_text(element), int(style[1] or 0)) if style else Passage(_text(element), number)
            continue
        rows = [[_text(cell) for cell in row.tc_lst] for row in element.tr_lst]
        headers = rows[0] if len(rows) > 1 and len(rows[0]) > 1 else []
        yield from (table_row(headers, cells, at) for at, cells in enumerate(rows, number + 1) if cells is not headers)
        number += len(rows)


def _text(element: Any) -> str:
    """With tracked insertions, which python-docx's own text leaves out, and without tracked deletions."""
    shown = "self::w:t or self::w:br or self::w:tab or self::w:p or self::w:noBreakHyphen"
    pieces = element.xpath(f".//*[{shown}][not(ancestor::w:moveFrom or ancestor::*[local-name()='Fallback'])]")
    return "".join(
        (piece.text or "") if piece.tag.endswith("}t") else "-" if piece.tag.endswith("Hyphen") else " "
        for piece in pieces
    )

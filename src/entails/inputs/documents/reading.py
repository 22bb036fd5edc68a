"""A document's statements, by the format that its name gives."""

from collections.abc import Callable, Iterable
from pathlib import Path

from entails._errors import DataError, first_line
from entails._files import content_suffix, decode, read_bytes
from entails.inputs.documents.binary import docx_parts, pdf_parts
from entails.inputs.documents.html import html_parts
from entails.inputs.documents.markdown import markdown_parts
from entails.inputs.documents.passages import Part, to_statements
from entails.inputs.documents.plain import plain_parts
from entails.inputs.documents.rst import rst_parts
from entails.inputs.formats import unpacked
from entails.inputs.statements import Statement, Unread

_TEXT_FORMATS: dict[str, Callable[[str], Iterable[Part]]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".mdc"), markdown_parts),
    **dict.fromkeys((".html", ".htm", ".xhtml"), html_parts),
    **dict.fromkeys((".txt", ".text"), plain_parts),
    ".rst": rst_parts,
}
DOCUMENT_SUFFIXES = (*_TEXT_FORMATS, ".pdf", ".docx")


def read_document(path: Path, encoding: str | None, unread: list[Unread]) -> list[Statement]:
    """Parts of it that hold no readable text are added to ``unread``."""
    data, suffix, name = unpacked(read_bytes(path), str(path)), content_suffix(path), str(path)
    if suffix == ".pdf":
        return list(to_statements(pdf_parts(data, path, unread), name, "page"))
    if suffix == ".docx":
        return list(to_statements(docx_parts(data, path), name, "paragraph"))
    text = decode(data, name, encoding)
    try:
        parts = list(_TEXT_FORMATS[suffix](text))
    except Exception as error:  # the parsers promise nothing for input such as a thousand nested lists
        raise DataError(
            f"{path}: its markup cannot be parsed ({first_line(error)}). Simplify it, or exclude it."
        ) from error
    return list(to_statements(parts, name, "line"))

"""reStructuredText, with the text inside Sphinx's directives and roles. No other file is ever read."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from docutils import nodes
from docutils.frontend import get_default_settings
from docutils.parsers.rst import Parser
from docutils.utils import new_document

from entails.inputs.documents.passages import Heading, Part, Passage, table_row

_NOT_PROSE = (nodes.FixedTextElement, nodes.Invisible, nodes.label, nodes.image)
_CODE_DIRECTIVES = re.compile(
    r"code(-block|-cell)?|sourcecode|(literal)?include|toctree|doctest|test(code|output|setup|cleanup)|math|(di)?graph|"
    r"graphviz|uml|mermaid|plot|ipython|raw|highlight|productionlist|autosummary|index|meta"
)
_ROLE = re.compile(r":[\w:.+-]+:`[~!]?([^`<]*?)\s*(<[^`>]*>)?`")


def rst_parts(text: str, first_line: int = 1) -> Iterator[Part]:
    settings = get_default_settings(Parser)
    settings.report_level = settings.halt_level = 5
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.syntax_highlight, settings.line_length_limit = "none", len(text) + 1
    document = new_document("", settings)
    Parser().parse(re.sub("[\v\f\x1c-\x1e\x85\u2028\u2029]", " ", text), document)  # docutils counts these as lines
    yield from _parts(document, first_line - 1, 0)


def _parts(node: Any, offset: int, depth: int) -> Iterator[Part]:
    if isinstance(node, nodes.system_message):
        yield from _rejected(node, offset)
    elif isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
        yield Heading(_plain(node), depth)
    elif isinstance(node, nodes.tgroup):
        headers = [_plain(cell) for head in node.children if isinstance(head, nodes.thead) for cell in head[-1]]
        for row in node[-1]:
            yield table_row(headers, [_plain(cell) for cell in row], offset + _line(row))
    elif isinstance(node, nodes.definition_list_item | nodes.field):
        # The term leads its first passage, as a header does a cell. It may also be a line that was indented by mistake.
        term, parts = " ".join(map(_plain, node[:-1])), list(_parts(node[-1], offset, depth))
        first, rest = parts[0] if parts else None, parts[1:]
        if isinstance(first, Passage):
            joint = " " if isinstance(node, nodes.definition_list_item) and first.text[:1].islower() else ": "
            yield replace(first, text=term + joint + first.text)
        elif isinstance(node, nodes.definition_list_item):
            yield Passage(term, offset + _line(node))
        yield from rest
    elif isinstance(node, nodes.paragraph | nodes.line | nodes.caption):
        yield Passage(_plain(node), offset + _line(node))
    elif isinstance(node, nodes.Element) and not isinstance(node, _NOT_PROSE):
        for child in node.children:
            yield from _parts(child, offset, depth + isinstance(node, nodes.section))


def _rejected(message: Any, offset: int) -> Iterator[Part]:
    """Docutils keeps the source of what it cannot parse, such as a directive of Sphinx's."""
    for source in (child.astext() for child in message.children if isinstance(child, nodes.literal_block)):
        line = offset + message.get("line", 1)
        if not (directive := re.match(r"\s*\.\.\s+([\w:+.-]+?)\s?::(.*)\n?(?:[ \t]+:[\w-]+:.*\n?)*", source)):
            yield Passage(re.sub(r"[=+|~^-]{3,}", " ", source), line)
        elif not _CODE_DIRECTIVES.fullmatch(directive[1]):
            # The arguments are a name or a version, except that a note may start on the same line.
            note = re.fullmatch(r"\s*(?:\d\S*\s+|(?=[A-Z][a-z]*\s))(.*)", directive[2])
            opening = (note[1] if note else "") + "\n" * directive[0].count("\n")
            yield from rst_parts(opening + textwrap.dedent(source[directive.end() :]), line)


def _plain(node: Any) -> str:
    if isinstance(node, nodes.problematic):
        return _ROLE.sub(lambda role: role[1] + "\n" * (role[0].count("\n") - role[1].count("\n")), node.astext())
    if isinstance(node, nodes.substitution_reference):
        return str(node.document.substitution_defs.get(node["refname"], node).astext())
    if isinstance(node, nodes.Text):
        return str(node.astext())
    if isinstance(node, nodes.system_message | nodes.footnote_reference):
        return ""
    return ("" if isinstance(node, nodes.TextElement) else " ").join(map(_plain, node.children))


def _line(node: Any) -> int:
    """Not every node knows its line. Then a paragraph in it does, or a node around it."""
    around = [node]
    while around[-1].parent is not None:
        around.append(around[-1].parent)
    return next((int(near.line) for near in [*node.findall(nodes.paragraph), *around] if near.line), 1)

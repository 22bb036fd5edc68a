"""Markdown, with GitHub's tables."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from entails.inputs.documents.html import html_parts
from entails.inputs.documents.passages import Heading, Part, Passage, table_row

_FRONT_MATTER = re.compile(
    r"\A(---|\+\+\+)[ \t]*\n(?=\s*(#.*\n\s*)*[\w\"'-]+\s*[:=]).*?\n(\1|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE
)
_TASK_BOX = re.compile(r"\A\[[ xX]\] ")


def markdown_parts(text: str) -> Iterator[Part]:
    text = _FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), text)
    tokens = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"]).parse(text)
    headers: list[str] = []
    cells: list[str] = []
    line = 1
    for before, token in zip([None, *tokens], tokens, strict=False):
        line = token.map[0] + 1 if token.map else line
        if token.type == "html_block":
            yield from html_parts(token.content, line)
        elif token.type == "inline" and before:
            if before.type == "heading_open":
                yield Heading(_plain(token), int(before.tag[1]))
            elif before.type in ("th_open", "td_open"):
                (headers if before.type == "th_open" else cells).append(_plain(token))
            else:
                yield Passage(_TASK_BOX.sub("", _plain(token)), line)
        elif token.type == "table_open":
            headers = []
        elif token.type == "tr_close" and cells:
            yield table_row(headers, cells, line)
            cells = []


def _plain(inline: Token) -> str:
    """The words that a reader sees, less those that are struck out. Code in a sentence is part of it."""
    words, struck = [], 0
    for child in inline.children or ():
        struck += {"s_open": 1, "s_close": -1}.get(child.type, 0)
        if child.type in ("softbreak", "hardbreak"):
            words.append("\n")
        elif child.type in ("text", "code_inline") and not struck:
            words.append(child.content)
        else:
            words.append("\n" * child.content.count("\n") or " " * child.content.lower().startswith("<br"))
    return "".join(words)

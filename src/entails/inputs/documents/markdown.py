"""Markdown, with GitHub's tables."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from entails.inputs.documents.html import INLINE, STRUCK, html_parts
from entails.inputs.documents.passages import Heading, Part, Passage, table_row

_SETTING = re.compile(r"[\w\"'.-]+\s*(:(\s|$)|=)")
_MORE_FRONT_MATTER = re.compile(r"$|[\s#\[\]{}-]")
_ADMONITION = re.compile(r"( *)(!!!|\?\?\?\+?|===) +\S")
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]*)([^>]*)>")
_TASK_BOX = re.compile(r"\A\[[ xX]\] ")


def markdown_parts(text: str) -> Iterator[Part]:
    text = "\n".join(_unindented(_without_front_matter(text.split("\n"))))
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


def _without_front_matter(lines: list[str]) -> list[str]:
    """A page can also start with a rule, so the block must look like YAML or TOML throughout."""
    fence = lines[0].rstrip()
    if fence not in ("---", "+++"):
        return lines
    for end, line in enumerate(lines[1:], 1):
        if line.rstrip() in (fence, "..."):
            return [""] * (end + 1) + lines[end + 1 :] if any(map(_SETTING.match, lines[:end])) else lines
        if not (_SETTING.match(line) or _MORE_FRONT_MATTER.match(line)):
            break
    return lines


def _unindented(lines: list[str]) -> Iterator[str]:
    """The body of a MkDocs admonition or tab is indented, and would pass for code."""
    bodies: list[int] = []
    for line in (line.expandtabs(4) if line.startswith("\t") else line for line in lines):
        while bodies and line.strip() and len(line) - len(line.lstrip(" ")) < bodies[-1]:
            bodies.pop()
        if opening := _ADMONITION.match(line):
            bodies.append(len(opening[1]) + 4)
        yield "" if opening else line[4 * len(bodies) :]


def _plain(inline: Token) -> str:
    """The words that a reader sees, less those that are struck out. Code in a sentence is part of it."""
    words, children = [], inline.children or []
    tags = [_TAG.fullmatch(child.content) if child.type == "html_inline" else None for child in children]
    closed = {tag[2].lower() for tag in tags if tag and tag[1]}
    struck = 0
    for child, tag in zip(children, tags, strict=True):
        name = tag[2].lower() if tag else ""
        struck += {"s_open": 1, "s_close": -1}.get(child.type, 0)
        if tag and name in STRUCK & closed:
            struck = max(0, struck + (-1 if tag[1] else 1))
        is_placeholder = tag and not tag[3] and name not in {*INLINE, *closed, "br"}  # as in: run it as <user>
        if child.type in ("softbreak", "hardbreak"):
            words.append("\n")
        elif (child.type in ("text", "code_inline") or is_placeholder) and not struck:
            words.append(child.content)
        else:
            words.append(
                "\n" * child.content.count("\n") or {"<br": " ", "<sup": "^"}.get(f"<{tag[1]}{name}" if tag else "", "")
            )
    return "".join(words)

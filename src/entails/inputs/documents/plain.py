"""Plain text: paragraphs between blank lines, bullets, and headings that are underlined or in capitals."""

import itertools
import re
from collections.abc import Iterator

from entails.inputs.documents.passages import Heading, Part, Passage

_BULLET = re.compile(r"\s*([-*+•◦▪–\uf0b7]|\(?\d{1,3}[.)]|\(?[a-z]\))\s+")
_UNDERLINE = re.compile(r"\s*([=~*_-])\1{2,}\s*")
_LONGEST_HEADING = 80
_MOST_WORDS_OF_A_MERE_HEADING = 3  # a longer line in capitals may be a warning, so it is a statement too


def plain_parts(text: str) -> Iterator[Part]:
    numbered = enumerate(text.split("\n"), 1)
    for filled, group in itertools.groupby(numbered, key=lambda item: bool(item[1].strip())):
        if not filled:
            continue
        lines = list(group)
        first = lines[0][1].strip()
        underline = _UNDERLINE.fullmatch(lines[1][1]) if len(lines) > 1 else None
        titular = len(first) <= _LONGEST_HEADING and first[-1] not in ".!"
        if titular and (underline or (len(lines) == 1 and first.isupper())):
            yield Heading(first, 1 if underline and underline[1] == "=" else 2)
            if underline or len(first.split()) <= _MOST_WORDS_OF_A_MERE_HEADING:
                lines = lines[2:]
        yield from _passages([(number, line) for number, line in lines if not _UNDERLINE.fullmatch(line)])


def _passages(lines: list[tuple[int, str]]) -> Iterator[Passage]:
    widest = max((len(line) for _, line in lines), default=0)
    held: list[str] = []
    in_list = False
    for (number, line), (_, following) in zip(lines, [*lines[1:], (0, "")], strict=False):
        bullet = None if held else _BULLET.match(line)
        held.append(line[bullet.end() :] if bullet else line)
        in_list |= bool(bullet)
        # A sentence can end in a number that wraps to the next line.
        is_item = _BULLET.match(following) and (in_list or not re.match(r"\s*(?!1\D)\d", following))
        if not following or is_item or _stands_alone(line, following, widest):
            yield Passage("\n".join(held), number + 1 - len(held))
            held = []


def _stands_alone(line: str, following: str, widest: int) -> bool:
    """Lists of facts often lack bullets and full stops. A line was wrapped only if the next word did not fit on it."""
    word = following.split()[0]
    wrapped = widest >= 40 and len(line) + 1 + len(word) > 0.9 * widest
    unfinished = line.rstrip()[-1] in ",;-–(" or line.split()[-1].lower() in ("a", "an", "the", "of", "in", "to", "and")
    return word[0].isupper() and not wrapped and not unfinished

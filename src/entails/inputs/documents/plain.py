"""Plain text: paragraphs between blank lines, bullets, and headings that are underlined or in capitals."""

import itertools
import re
from collections.abc import Iterator

from entails.inputs.documents.passages import Heading, Part, Passage

_BULLET = re.compile(r"\s*([-*+•◦▪–\uf0b7]|\(?\d{1,3}[.)]|\(?[a-z]\))\s+")
_UNDERLINE = re.compile(r"\s*([=~*_-])\1{2,}\s*")
_LONGEST_HEADING = 80


def plain_parts(text: str) -> Iterator[Part]:
    numbered = enumerate(text.split("\n"), 1)
    for filled, group in itertools.groupby(numbered, key=lambda item: bool(item[1].strip())):
        if not filled:
            continue
        lines = list(group)
        first = lines[0][1].strip()
        if len(lines) > 1 and (underline := _UNDERLINE.fullmatch(lines[1][1])):
            yield Heading(first, 1 if underline[1] == "=" else 2)
            lines = lines[2:]
        elif len(lines) == 1 and first.isupper() and len(first) <= _LONGEST_HEADING and first[-1] not in ".!?":
            yield Heading(first, 2)
            continue
        yield from _passages(lines)


def _passages(lines: list[tuple[int, str]]) -> Iterator[Passage]:
    widest = max((len(line) for _, line in lines), default=0)
    held: list[str] = []
    for (number, line), (_, following) in zip(lines, [*lines[1:], (0, "")], strict=False):
        held.append(line[bullet.end() :] if not held and (bullet := _BULLET.match(line)) else line)
        if not following or _BULLET.match(following) or _stands_alone(line, following, widest):
            yield Passage("\n".join(held), number + 1 - len(held))
            held = []


def _stands_alone(line: str, following: str, widest: int) -> bool:
    """Lists of facts often lack bullets and full stops. A line was wrapped only if the next word did not fit on it."""
    word = following.split()[0]
    wrapped = widest >= 40 and len(line) + 1 + len(word) > 0.9 * widest
    unfinished = line.rstrip()[-1] in ",;-–(" or line.split()[-1].lower() in ("a", "an", "the", "of", "in", "to", "and")
    return word[0].isupper() and not wrapped and not unfinished

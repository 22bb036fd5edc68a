"""Rule text to a syntax tree, with errors that point at the place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from entails._errors import RuleError

FORMAT_VERSION = 1

_OPERATOR_HINTS = {
    r"=>|-->|→|implies\b": "Write '->' for implication.",
    r"<=>|↔|iff\b": "Write '<->' for 'if and only if'.",
    r"&&|∧|\^|and\b": "Write '&' for 'and'.",
    r"\|\||∨|or\b": "Write '|' for 'or'.",  # noqa: RUF001
    r"!|¬|not\b": "Write '~' for 'not'.",
    r"-(?=[\d.])": "A weight cannot be negative.",
    r"<->": "Put parentheses around one '<->' to use another.",
    r"['“”]": 'Put a constant in straight double quotes, "like this".',
    r'"': "Close the quote on the same line.",
}
_TERMINAL_WORDS = {"NAME": "a name", "NUMBER": "a number", "STRING": "a quoted text", "_NL": "the end of the line"}


@dataclass(frozen=True)
class RuleText:
    name: str
    text: str

    def error(self, line: int, column: int, problem: str) -> RuleError:
        lines = self.text.split("\n")
        written = lines[min(line, len(lines)) - 1].replace("\t", " ")
        start = max(0, column - 80)
        pointer = " " * (column - 1 - start) + "^"
        shown = written[start : start + 160]
        return RuleError(f"{self.name}, line {line}, column {column}: {problem}\n    {shown}\n    {pointer}")

    def error_at(self, token: Token, problem: str) -> RuleError:
        return self.error(token.line or 1, token.column or 1, problem)


class _JoinBracketedLines:
    """Lets a clause run over several lines inside parentheses."""

    always_accept = ("_NL",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth = 0
        for token in stream:
            depth += {"LPAR": 1, "RPAR": -1}.get(token.type, 0)
            if token.type != "_NL" or depth <= 0:
                yield token


@cache
def _parser() -> Lark:
    grammar = files("entails.logic").joinpath("grammar.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", propagate_positions=True, postlex=_JoinBracketedLines())


def syntax_tree(source: RuleText) -> Tree[Token]:
    # Checked before parsing, since a later version's syntax may not parse here.
    stated = re.search(r"^[ \t]*version[ \t]+(\S+)", source.text, re.MULTILINE)
    if stated and stated[1].split("#")[0] != str(FORMAT_VERSION):
        line = source.text.count("\n", 0, stated.start()) + 1
        problem = f"this release reads rule files of version {FORMAT_VERSION}, not {stated[1]}. Upgrade entails."
        raise source.error(line, 1, problem)
    try:
        return _parser().parse(source.text + "\n")
    except UnexpectedInput as error:
        raise _explain(source, error) from None


def _explain(source: RuleText, error: UnexpectedInput) -> RuleError:
    position = error.pos_in_stream or 0
    line_start = source.text.rfind("\n", 0, position) + 1
    for pattern, hint in _OPERATOR_HINTS.items():
        # The parser may notice only after the fact, as with the second half of '&&' or the name after 'not'.
        for match in re.finditer(rf"(?<!\w)(?:{pattern})|(?=\W)(?:{pattern})", source.text[line_start : position + 8]):
            before = source.text[line_start + match.end() : position]
            if match.start() <= position - line_start and not before.strip() and (match[0] != "<->" or not before):
                return source.error(error.line, match.start() + 1, f"unexpected {match[0]!r}. {hint}")
    if not isinstance(error, UnexpectedToken):
        return source.error(error.line, error.column, f"unexpected {source.text[position]!r}. Remove or quote it.")
    expected = error.accepts or error.expected
    at_end = error.token.type == "$END"
    opening = _unclosed(source.text, len(source.text) if at_end else position)
    if opening < (len(source.text) if at_end else line_start):
        line, column = source.text.count("\n", 0, opening) + 1, opening - source.text.rfind("\n", 0, opening)
        return source.error(line, column, "this '(' is never closed. Add a ')'.")
    found = "end of the line" if error.token.type in ("_NL", "$END") else repr(error.token.value)
    words = sorted(_describe(terminal) for terminal in expected if terminal != "$END")
    hint = "Expected " + ("a formula, such as E(p, h)" if "TILDE" in expected else " or ".join(words)) + "."
    if re.fullmatch(r"\s*\w+\s+", source.text[line_start:position]) and error.token.type == "NAME":
        hint = "A line starts with 'labels', 'flags', 'facts' or 'rule', or is a clause."
    return source.error(error.line, error.column, f"unexpected {found}. {hint}")


def _unclosed(text: str, end: int) -> int:
    """Where the innermost parenthesis that is open at ``end`` starts, or the text's length."""
    openings = [len(text)]
    for match in re.finditer(r'"(?:\\.|[^"\\\n])*"|#.*|[()]', text[:end]):
        if match[0] == "(":
            openings.append(match.start())
        elif match[0] == ")" and len(openings) > 1:
            openings.pop()
    return openings[-1]


def _describe(terminal: str) -> str:
    return _TERMINAL_WORDS.get(terminal) or repr(_parser().get_terminal(terminal).pattern.value)

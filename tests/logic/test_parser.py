import contextlib

import pytest
from helpers import EXAMPLES
from hypothesis import given, settings
from hypothesis import strategies as st

from entails import RuleError, load_rules, parse_rules

HEAD = "labels E = entailment, N = neutral, C = contradiction\nrule r(p, h):\n"


@pytest.mark.parametrize(
    ("text", "place", "hint"),
    [
        (HEAD + "  C(p, h) => C(h, p)", "line 3, column 11", "Write '->'"),
        (HEAD + "  C(p, h) && C(h, p)", "line 3, column 11", "Write '&'"),
        (HEAD + "  C(p, h) and C(h, p)", "line 3, column 11", "Write '&'"),
        (HEAD + "  C(p, h) -> not C(h, p)", "line 3, column 14", "Write '~'"),
        (HEAD + "  C(p, h) ->", "line 3, column 13", "Expected a formula"),
        (HEAD + "  (C(p, h) -> C(h, p)\n  E(p, h)", "line 3, column 3", "never closed"),
        (HEAD + "  C(p, h) -> C(h, p", "line 3, column 15", "never closed"),
        (HEAD + "  C(p, h) <-> C(h, p) <-> E(p, h)", "line 3, column 23", "parentheses"),
        (HEAD + "  C(p, 'sky')", "line 3, column 8", "double quotes"),
        (HEAD + "  c(p, h)", "line 3, column 3", "Did you mean 'C'?"),
        (HEAD + "  neutral(p, h)", "line 3, column 3", "Did you mean 'N'?"),
        (HEAD + "  C(p, h) -> C(z, p)", "line 3, column 16", "unbound variable 'z'"),
        (HEAD + "  C(p, h) -> C(p)", "line 3, column 14", "1 argument(s) here"),
        (HEAD + "  C(p, p)", "line 2, column 11", "no clause uses 'h'"),
        (HEAD + "  exists h: C(p, h)", "line 3, column 10", "a variable already"),
        (HEAD + "  C(p, h)\nrule r(a, b): C(a, b)", "line 4, column 6", "already"),
        (HEAD + "  " + "~" * 60 + "C(p, h)", "line 3, column 54", "nests more than 50"),
        (HEAD, "line 2, column 6", "no clauses"),
        ("labels A, B\nrule r(t)\n  A(t)", "line 2, column 10", "':'"),
        ("lables A, B\nrule r(t): A(t)", "line 1, column 8", "starts with 'labels'"),
        ("labels A, B\nA(t)", "line 2, column 1", "belongs to no rule"),
        ("labels A = x, B = X\nrule r(t): A(t)", "line 1, column 19", "listed twice"),
        ("flags A\nflags B\nrule r(t): A(t)", "line 2, column 1", "its own name"),
        ("labels Spam\nrule r(t): ~Spam(t)", "line 1, column 8", "use 'flags'"),
        ("flags A\nrule r(t) weight -1: A(t)", "line 2, column 18", "cannot be negative"),
        ("version 2\nsomething new", "line 1, column 1", "Upgrade"),
    ],
)
def test_a_mistake_is_named_with_its_place_and_a_hint(text, place, hint):
    with pytest.raises(RuleError) as raised:
        parse_rules(text, name="my.rules")
    assert str(raised.value).startswith(f"my.rules, {place}: ")
    assert hint in str(raised.value)


def test_comments_wrapped_lines_weights_and_names_that_start_like_keywords():
    rules = parse_rules("""
        # a comment
        labels golden = "gold medal",   # another
               ruled
        rule trueness(weight) soft weight 2.5:
            (golden(weight)  # inside
             -> ~ruled("a # b"))
    """)
    (rule,) = rules.rules
    assert rules.label_sets[""].labels == ("gold_medal", "ruled")
    assert (rule.name, rule.soft, rule.weight) == ("trueness", True, 2.5)
    assert rule.clauses[0].text == '(golden(weight) -> ~ruled("a # b"))'


def test_only_the_rules_that_clash_are_named():
    text = HEAD + "C(p, h) <-> C(h, p)\nrule harmless(p, h): ~E(p, h)\nrule one_way(p, h): C(p, h) <-> ~C(h, p)"
    with pytest.raises(RuleError, match=r"rules 'r' \(line 2\) and 'one_way' \(line 5\) can never hold together"):
        parse_rules(text)
    assert parse_rules(text.replace("one_way(p, h)", "one_way(p, h) soft")).names == ("r", "harmless", "one_way")


def test_labels_exclude_each_other_and_flags_do_not():
    assert parse_rules("flags A, B\nrule both(t): A(t) & B(t)").names == ("both",)
    with pytest.raises(RuleError, match=r"'both' \(line 2\) can never hold"):
        parse_rules("labels A, B\nrule both(t): A(t) & B(t)")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads(write, encoding):
    path = write("windows.rules", "labels Café, Thé\r\nrule r(t):\r\n\tCafé(t)\r\n".encode(encoding))
    assert load_rules(path).label_sets[""].labels == ("café", "thé")


@pytest.mark.parametrize("path", sorted(EXAMPLES.rglob("*.rules")), ids=lambda path: path.name)
def test_the_examples_parse(path):
    assert load_rules(path).names


PIECES = [
    "E",
    "C",
    "(",
    ")",
    "p",
    "h",
    ",",
    "~",
    "&",
    "|",
    "->",
    "<->",
    "exists z:",
    "gold",
    '"',
    "\n",
    " ",
    "#",
    "rule",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*PIECES, "E(p, h)", "C(h, z)"]) | st.text(max_size=2), max_size=12))
def test_any_text_parses_or_raises_a_rule_error(pieces):
    with contextlib.suppress(RuleError):
        assert parse_rules(HEAD + "".join(pieces)).rule("r").clauses

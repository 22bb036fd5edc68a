"""Random clauses, and what they mean by plain recursion: the reference for every compiled form."""

import itertools

from helpers import LABELS
from hypothesis import strategies as st

from entails import parse_rules
from entails.logic.compiler import Vocabulary

PAIRS = ("p, h", "h, p", "p, p")
LABELLINGS = [dict(zip(PAIRS, labels, strict=True)) for labels in itertools.product(range(3), repeat=len(PAIRS))]

_PRECEDENCE = {"<->": 0, "->": 1, "|": 2, "&": 3, "~": 4}

atoms = st.tuples(st.just("atom"), st.integers(0, 2), st.sampled_from(PAIRS))
constants = st.sampled_from([("true",), ("false",)])


def formulas(leaves=atoms | constants):
    return st.recursive(
        leaves,
        lambda inner: (
            st.tuples(st.just("~"), inner) | st.tuples(st.sampled_from(["&", "|", "->", "<->"]), inner, inner)
        ),
        max_leaves=8,
    )


def written(formula, at_least=0):
    """With only the parentheses that precedence requires."""
    kind, *parts = formula
    if kind not in _PRECEDENCE:
        return f"{'ENC'[parts[0]]}({parts[1]})" if parts else kind
    level = _PRECEDENCE[kind]
    if kind == "~":
        text = "~" + written(parts[0], level)
    else:
        text = f"{written(parts[0], level + (level < 2))} {kind} {written(parts[1], level + (kind == '<->'))}"
    return text if level >= at_least else f"({text})"


def holds(formula, labelling):
    kind, *parts = formula
    if kind == "atom":
        return labelling[parts[1]] == parts[0]
    if not parts:
        return kind == "true"
    a, b = holds(parts[0], labelling), holds(parts[-1], labelling)
    return {"~": not a, "&": a and b, "|": a or b, "->": b or not a, "<->": a == b}[kind]


def applies(formula, labelling):
    kind, *parts = formula
    sides = {"->": parts[:1], "<->": parts}.get(kind, [("true",)])
    return any(holds(side, labelling) for side in sides)


def rule_text(clauses, heading="soft"):
    """The last clause never applies. It only makes sure that every pair is mentioned."""
    lines = [*map(written, clauses), "false & E(p, h) & E(h, p) & E(p, p) -> true"]
    return f"labels E = entailment, N = neutral, C = contradiction\nrule r(p, h) {heading}:\n" + "\n".join(lines)


def compiled(clauses):
    rules = parse_rules(rule_text(clauses))
    return Vocabulary(rules.label_sets, {"": LABELS}).compile(rules.rule("r"))


def pair_of(slot):
    return ", ".join("ph"[term] for term in slot.terms)

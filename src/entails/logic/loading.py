"""Rule sets from text, files and built-in names, checked for rules that can never hold together."""

import itertools
from collections.abc import Hashable
from dataclasses import replace
from functools import cache
from importlib.resources import files
from os import PathLike
from pathlib import Path

from entails._errors import RuleError
from entails._files import decode, read_bytes
from entails.logic.cnf import to_cnf
from entails.logic.compiler import Vocabulary
from entails.logic.formulas import leaves
from entails.logic.parser import parse
from entails.logic.rules import Exists, RuleSet
from entails.logic.solver import Choice, Requirement, clashing_rules

RulesLike = RuleSet | str | PathLike[str]

_INSTANCES_TRIED = 720


def parse_rules(text: str, *, name: str = "<rules>") -> RuleSet:
    """Parse rule text. ``name`` stands for the file in error messages.

    >>> parse_rules('''
    ... labels Same = duplicate, Different = distinct
    ... rule symmetric(a, b): Same(a, b) -> Same(b, a)
    ... ''').names
    ('symmetric',)
    """
    rule_set = parse(text, name)
    _refuse_contradictions(rule_set)
    return rule_set


def load_rules(rules: RulesLike = "nli") -> RuleSet:
    """Read a rule file, or the built-in NLI rules for ``"nli"``.

    >>> load_rules().names
    ('annotation', 'mirror', 'transitivity')
    """
    if isinstance(rules, RuleSet):
        return rules
    if rules == "nli":
        return _nli_rules()
    if "\n" in str(rules):
        raise RuleError("This looks like the text of rules, not a path. Pass it through entails.parse_rules().")
    if not Path(rules).exists():
        raise RuleError(f"{rules}: no such rule file. Give a path, or 'nli' for the built-in rules.")
    return parse_rules(decode(read_bytes(Path(rules)), str(rules)), name=str(rules))


@cache
def _nli_rules() -> RuleSet:
    return replace(parse(files("entails.logic").joinpath("nli.rules").read_text("utf-8"), "nli"), built_in=True)


def _refuse_contradictions(rule_set: RuleSet) -> None:
    """Look for any labelling of the smallest group that every rule fits. If it has none, no larger group does.

    Clauses with ``exists`` are left out, because a larger group may satisfy them.
    """
    vocabulary = Vocabulary(rule_set.label_sets, {name: s.labels for name, s in rule_set.label_sets.items()})
    hard = [rule for rule in rule_set.rules if not rule.soft]
    members = range(max((len(rule.variables) for rule in hard), default=0))
    choices: dict[Hashable, Choice] = {}
    requirements = []
    for rule in hard:
        plain = [c for c in rule.clauses if not any(isinstance(leaf, Exists) for leaf in leaves(c.formula))]
        compiled = vocabulary.compile(replace(rule, clauses=tuple(plain)))
        cnf = to_cnf(compiled.holds)
        for instance in itertools.islice(itertools.permutations(members, len(rule.variables)), _INSTANCES_TRIED):
            choice_of = {}
            for slot in compiled.slots:
                key: Hashable = (slot.source, tuple(instance[t] if isinstance(t, int) else t for t in slot.terms))
                choices[key] = Choice(dict.fromkeys(range(len(slot.source.classes)), 0), 0)
                choice_of[slot] = key
            requirements.append(Requirement(rule.name, cnf, choice_of))
    if clashing := clashing_rules(choices, requirements):
        named = " and ".join(f"{name!r} (line {rule_set.rule(name).line})" for name in clashing)
        problem = f"rules {named} can never hold together" if len(clashing) > 1 else f"rule {named} can never hold"
        raise RuleError(
            f"{rule_set.source}: {problem}, whatever the labels. Correct a clause, mark a rule 'soft', "
            "or add any class that the 'labels' line leaves out."
        )

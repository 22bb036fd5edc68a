"""A syntax tree to a rule set: every name is resolved or refused here."""

import math
import re
from dataclasses import replace
from typing import Any

from lark import Token, Tree

from entails._errors import RuleError, suggest
from entails.logic.formulas import FALSE, TRUE, And, Formula, Iff, Implies, Not, Or
from entails.logic.labels import canonical, fold
from entails.logic.rules import DEFAULT_SET, Atom, Clause, Exists, LabelSet, Rule, RuleSet, Term
from entails.logic.syntax import RuleText, syntax_tree

MAX_NESTING = 50

_CONNECTIVES = {"negation": Not, "conjunction": And, "disjunction": Or, "implies": Implies, "iff": Iff}


def parse(text: str, name: str) -> RuleSet:
    source = RuleText(name, text)
    statements: list[Any] = syntax_tree(source).children
    resolver = _Resolver(source)
    for statement in statements:
        if statement.data in ("labels", "flags", "facts"):
            resolver.declare(statement)
    sections: list[tuple[Any, list[Any]]] = []
    for statement in statements:
        if statement.data == "heading":
            inline = statement.children[-1]
            sections.append((statement, [inline] if inline else []))
        elif statement.data == "clause":
            if not sections:
                problem = "this clause belongs to no rule. Put a heading such as 'rule name(p, h):' above it."
                raise source.error(statement.meta.line, statement.meta.column, problem)
            sections[-1][1].append(statement)
    if not sections:
        raise RuleError(f"{name} has no rules. Start one with a heading such as 'rule mirror(p, h):'.")
    rules: dict[str, Rule] = {}
    for heading, clauses in sections:
        rule = resolver.rule(heading, clauses)
        if rule.name in rules:
            problem = f"line {rules[rule.name].line} has a rule {rule.name!r} already. Rename one."
            raise source.error_at(heading.children[0], problem)
        rules[rule.name] = rule
    return RuleSet(name, text, resolver.label_sets, tuple(rules.values()))


def _unquote(token: Token) -> str:
    return re.sub(r"\\(.)", r"\1", token[1:-1]) if token.type == "STRING" else str(token)


class _Resolver:
    def __init__(self, source: RuleText) -> None:
        self.source = source
        self.label_sets: dict[str, LabelSet] = {}
        self.predicates: dict[str, Atom] = {}
        self.arities: dict[tuple[bool, str], tuple[int, Token]] = {}

    def declare(self, statement: Any) -> None:
        aliases = [alias.children for alias in statement.children[-1].children]
        is_fact = statement.data == "facts"
        owner = DEFAULT_SET if is_fact else str(statement.children[0] or DEFAULT_SET)
        if not is_fact and owner in self.label_sets:
            problem = f"this label set is declared twice. Give each its own name: '{statement.data} topic: ...'."
            raise self.source.error(statement.meta.line, statement.meta.column, problem)
        labels: list[str] = []
        for symbol, value in aliases:
            written = _unquote(value or symbol)
            if symbol in self.predicates or symbol in self.label_sets or symbol == owner:
                raise self.source.error_at(symbol, f"{symbol.value!r} is declared twice. Rename one.")
            if is_fact:
                self.predicates[symbol.value] = Atom("fact", fold(written), None, ())
                continue
            if canonical(written) in labels:
                raise self.source.error_at(value or symbol, f"the label {written!r} is listed twice. Remove one.")
            labels.append(canonical(written))
            self.predicates[symbol.value] = Atom("label", owner, labels[-1], ())
        if statement.data == "labels" and len(labels) == 1:
            raise self.source.error_at(aliases[0][0], "one class alone always holds. List the others, or use 'flags'.")
        if not is_fact:
            self.label_sets[owner] = LabelSet(owner, tuple(labels), exclusive=statement.data == "labels")

    def rule(self, heading: Any, clauses: list[Any]) -> Rule:
        name, variables, soft, weight, _ = heading.children
        if not clauses:
            raise self.source.error_at(name, f"rule {name.value!r} has no clauses. Write one on the next line.")
        if weight and not math.isfinite(float(weight)):
            raise self.source.error_at(weight, "this weight is too large. Use a number near 1.")
        scope = self._bind([], variables.children)
        parsed = tuple(Clause(self._text(clause), self._formula(clause.children[0], scope, 0)) for clause in clauses)
        rule = Rule(name.value, tuple(scope), parsed, float(weight or 1), bool(soft), name.line)
        used = {term for atom in rule.atoms for term in atom.terms}
        for position, variable in enumerate(variables.children):
            if position not in used:
                raise self.source.error_at(variable, f"no clause uses {variable.value!r}. Remove it from the heading.")
        return rule

    def _text(self, clause: Any) -> str:
        written = self.source.text[clause.meta.start_pos : clause.meta.end_pos]
        return re.sub(r'("(?:\\.|[^"\\])*")|(?:\s|#.*)+', lambda match: match[1] or " ", written)

    def _bind(self, scope: list[str], variables: list[Token]) -> list[str]:
        for variable in variables:
            if variable in scope:
                raise self.source.error_at(variable, f"{variable.value!r} is a variable already. Rename one.")
            scope = [*scope, variable.value]
        return scope

    def _formula(self, node: Tree[Any], scope: list[str], depth: int) -> Formula:
        if depth > MAX_NESTING:
            problem = f"this clause nests more than {MAX_NESTING} levels deep. Split it into several."
            raise self.source.error(node.meta.line, node.meta.column, problem)
        children: list[Any] = node.children
        if node.data in _CONNECTIVES:
            return _CONNECTIVES[node.data](tuple(self._formula(child, scope, depth + 1) for child in children))
        if node.data == "exists":
            inner = self._bind(scope, children[0].children)
            body = self._formula(children[1], inner, depth + len(inner) - len(scope))
            for position in reversed(range(len(scope), len(inner))):
                body = Exists(position, body)
            return body
        if node.data == "atom":
            return self._apply(self._predicate(children[0]), children[0], children[1].children, scope)
        if node.data == "gold":
            return self._apply(self._gold(*children[:2]), children[1] or children[0], children[2].children, scope)
        return TRUE if node.data == "true" else FALSE

    def _predicate(self, symbol: Token) -> Atom:
        if symbol not in self.predicates:
            by_label = [name for name, atom in self.predicates.items() if atom.label == canonical(symbol)]
            hint = suggest(by_label[0] if by_label else symbol, self.predicates)
            hint = hint or "Declare it in a line such as 'labels E = entailment, N = neutral, C = contradiction'."
            raise self.source.error_at(symbol, f"unknown label {symbol.value!r}. {hint}")
        return self.predicates[symbol]

    def _gold(self, keyword: Token, symbol: Token | None) -> Atom:
        if symbol is None:
            if DEFAULT_SET not in self.label_sets and len(self.label_sets) != 1:
                raise self.source.error_at(keyword, "'gold' needs a label set here. Write 'gold NAME(...)'.")
            return Atom("label", min(self.label_sets), None, ())
        if symbol in self.label_sets:
            return Atom("label", symbol.value, None, ())
        atom = self._predicate(symbol)
        if atom.kind == "fact":
            raise self.source.error_at(keyword, f"{symbol.value!r} is a fact, given by the data. Remove 'gold'.")
        return replace(atom, kind="gold")

    def _apply(self, atom: Atom, symbol: Token, arguments: list[Token], scope: list[str]) -> Atom:
        arity, first = self.arities.setdefault((atom.kind == "fact", atom.owner), (len(arguments), symbol))
        if arity != len(arguments):
            problem = (
                f"{symbol.value!r} has {len(arguments)} argument(s) here, but {first.value!r} on line {first.line} "
                f"has {arity}. Make them match, or declare a label set for each judge."
            )
            raise self.source.error_at(symbol, problem)
        terms: list[Term] = []
        for argument in arguments:
            if argument.type == "NAME" and argument not in scope:
                problem = (
                    f"unbound variable {argument.value!r}. Use one of {', '.join(scope)}, add it to the rule's "
                    "heading, or put it in double quotes if it is a constant."
                )
                raise self.source.error_at(argument, problem)
            terms.append(_unquote(argument) if argument.type == "STRING" else scope.index(argument))
        return replace(atom, terms=tuple(terms))

"""Make saved predictions obey the rules."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from entails._errors import DataError, EntailsError
from entails._progress import log
from entails.evaluation.auditing import AuditPlan
from entails.evaluation.binding import saved_judge
from entails.evaluation.board import Board
from entails.evaluation.corpus import Corpus
from entails.evaluation.results import Audit, RuleResult
from entails.inputs.reading import TableLike, read_for
from entails.logic.loading import RulesLike, load_rules
from entails.logic.repair import GroundRule, ImpossibleError, most_probable
from entails.logic.rules import RuleSet
from entails.models.judge import decided
from entails.models.saved import SavedJudge, probability_columns


@dataclass(frozen=True, kw_only=True)
class Change:
    """A label that a repair changed. ``row`` counts from 0; yes/no labels come as lists."""

    row: int
    place: str
    label_set: str
    texts: tuple[str, ...]
    was: str | list[str]
    label: str | list[str]


@dataclass(frozen=True, kw_only=True)
class Repair:
    """The result of :func:`repair`. ``optimal`` is False if time ran out before the labelling was proven best."""

    rows: tuple[Mapping[str, Any], ...]
    changes: tuple[Change, ...]
    optimal: bool
    before: Audit
    after: Audit

    def to_dict(self) -> dict[str, Any]:
        """Everything but the rows."""
        audits = {"before": self.before.to_dict(), "after": self.after.to_dict()}
        return {"optimal": self.optimal, "changes": [asdict(change) for change in self.changes], **audits}


def repair(predictions: TableLike, *, rules: RulesLike = "nli", time_limit: float | None = None) -> Repair:
    """Find the most probable labels that satisfy every instance whose atoms are all among the predictions.

    Gold labels are ignored, and a row with ``pinned`` true keeps its label. A ``soft`` rule may stay broken, at the
    cost of its weight in log-probability for each instance.

    Args:
        predictions: Rows such as :func:`predict` gives; see :func:`read_table`.
        rules: A rule file, a parsed rule set, or ``"nli"``.
        time_limit: Seconds for the solver, after which it gives the best valid answer that it has.

    >>> rows = [
    ...     {"premise": "a", "hypothesis": "b", "entailment": 0.0, "neutral": 0.1, "contradiction": 0.9},
    ...     {"premise": "b", "hypothesis": "a", "entailment": 0.0, "neutral": 0.6, "contradiction": 0.4},
    ... ]
    >>> [(change.row, change.was, change.label) for change in repair(rows).changes]
    [(1, 'neutral', 'contradiction')]
    """
    if time_limit is not None and not time_limit >= 0:
        raise EntailsError(f"The time limit is {time_limit}. Give a number of seconds, 0 or more.")
    rule_set = _without_gold(load_rules(rules))
    corpus = Corpus(read_for(rule_set, predictions), rule_set, predictions=True, gold=False)
    saved = {name: saved_judge(corpus, name) for name in rule_set.arities}
    plan = AuditPlan(corpus, "all", 0, joined=True)
    board = Board(corpus, saved)

    blocks, answers, _ = plan.judge(board.judges(board.current))
    ground = [
        GroundRule(
            judged.compiled,
            {slot: board.cells_of(slot.source, answers)[at] for slot, at in judged.at.items()},
            dict(judged.block.given),
        )
        for judged in blocks
        if judged.at and len(judged.block)
    ]
    try:
        labelling = most_probable(board.cells, ground, time_limit)
    except ImpossibleError as error:
        raise board.explain(error) from None
    repaired = board.judges(labelling.values)
    rows, changes = _rewrite(corpus, saved, repaired)
    before, after = (
        _within_file(plan.run(judges, worst=1), rule_set) for judges in (board.judges(board.current), repaired)
    )
    for name, result in after.rules.items():
        if result.violations and not rule_set.rule(name).soft:  # no label has a say in it
            place = result.worst[0].place or corpus.table.name
            raise DataError(f"{place}: the facts alone break {name!r}. Correct them, or mark the rule 'soft'.")
    return Repair(rows=rows, changes=changes, optimal=not labelling.unproven, before=before, after=after)


def _without_gold(rules: RuleSet) -> RuleSet:
    kept = []
    for rule in rules.rules:
        if rule.uses_gold and not rules.built_in:
            log.info("Repair ignores gold labels, and so the clauses of %s that use them.", rule.name)
        if clauses := tuple(clause for clause in rule.clauses if not clause.uses_gold):
            kept.append(replace(rule, clauses=clauses))
    if not kept:
        raise EntailsError(f"Every clause in {rules.source} uses gold labels, which repair ignores. Add another rule.")
    return replace(rules, rules=tuple(kept))


def _within_file(audit: Audit, rules: RuleSet) -> Audit:
    """A row whose counterpart is not in the file is no instance for a repair, so nothing is amiss."""

    def within(result: RuleResult) -> RuleResult:
        if not result.unchecked:
            return result
        return replace(result, reason=None) if result.checked else replace(result, optional=rules.built_in)

    return replace(audit, rules={name: within(result) for name, result in audit.rules.items()})


def _rewrite(
    corpus: Corpus, saved: dict[str, SavedJudge], repaired: dict[str, SavedJudge]
) -> tuple[tuple[dict[str, Any], ...], tuple[Change, ...]]:
    table = corpus.table
    rows, changes = [dict(row) for row in table.rows], []
    for name, judge in saved.items():
        prefix = f"{name}." if name and len(corpus.rules.label_sets) > 1 else ""
        column = judge.label_column or f"{prefix}label"
        scored = probability_columns(table, corpus.rules, corpus.rules.label_sets[name])
        for index, row in enumerate(rows):
            was, row[column] = (decided(judge, each.verdicts.decisions[index]) for each in (judge, repaired[name]))
            for label, scores in scored.items():  # a CSV file gave them as text
                probability = float(judge.verdicts.probabilities[index, judge.labels.index(label)])
                row[scores] = None if np.isnan(probability) else probability
            if was != row[column]:
                row[f"{prefix}was"] = was
                texts = judge.items[index]
                changes.append(
                    Change(row=index, place=table.place(index), label_set=name, texts=texts, was=was, label=row[column])
                )
    return tuple(rows), tuple(sorted(changes, key=lambda change: change.row))

"""Judged instances to the figures of an audit."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np

from entails._errors import RuleError, excerpt
from entails.evaluation.corpus import Corpus
from entails.evaluation.instances import Instances
from entails.evaluation.intervals import rate_interval
from entails.evaluation.judging import Answers, JudgedBlock
from entails.evaluation.results import ClauseResult, JudgeResult, Rates, RuleResult
from entails.evaluation.violations import worst_violations
from entails.logic.compiler import CompiledRule, Source
from entails.logic.diagram import diagram_of
from entails.logic.formulas import Not
from entails.logic.measure import Integers
from entails.models.judge import Judge

Shares = Mapping[Source, Sequence[float]]


def summarise_rule(
    instances: Instances, blocks: list[JudgedBlock], answers: dict[str, Answers], corpus: Corpus, seed: int, worst: int
) -> RuleResult:
    unchecked, reason = sum(judged.unanswered for judged in blocks), None
    if missing := next((judged.missing for judged in blocks if judged.missing), None):
        example = ", ".join(excerpt(corpus.texts[member]) for member in missing)
        reason = (
            f"{unchecked:,} instance(s) lack a prediction, such as ({example}). "
            "Audit with --model, or save more with 'entails predict --both-orders'."
        )
    blocks = [judged for judged in blocks if len(judged.block)]
    if not blocks:
        return RuleResult(checked=False, reason=reason, unchecked=unchecked, population=instances.population)

    outcomes = [judged.outcomes() for judged in blocks]
    applicable = np.concatenate([outcome.applicable for outcome in outcomes], axis=1)
    violated = np.concatenate([outcome.violated for outcome in outcomes], axis=1)
    clusters = np.concatenate([judged.block.clusters for judged in blocks])
    shares = _shares(blocks)

    def rates(clauses: slice) -> Rates:
        applies, broken = (np.logical_or.reduce(table[clauses]) for table in (applicable, violated))
        chance_rho, chance_tau = _chance(blocks, clauses, shares)
        return Rates(
            instances=len(applies),
            applicable=int(applies.sum()),
            violations=int(broken.sum()),
            rho=float(broken.mean()),
            tau=float(broken.sum() / applies.sum()) if applies.any() else None,
            tau_interval=rate_interval(broken, applies, clusters, seed),
            chance_rho=chance_rho,
            chance_tau=chance_tau,
        )

    return RuleResult(
        **asdict(rates(slice(None))),
        checked=True,
        reason=reason,
        unchecked=unchecked,
        skipped=instances.skipped,
        population=instances.population,
        label_shares=_named_shares(shares),
        clauses=tuple(
            ClauseResult(clause=clause.text, **asdict(rates(slice(row, row + 1))))
            for row, clause in enumerate(instances.rule.clauses)
        ),
        worst=worst_violations(blocks, outcomes, answers, corpus, worst),
    )


def _shares(blocks: list[JudgedBlock]) -> Shares:
    counts: dict[Source, Integers] = {}
    for judged in blocks:
        for slot, values in judged.values.items():
            counts[slot.source] = counts.get(slot.source, 0) + np.bincount(values, minlength=len(slot.source.classes))
    return {source: (count / count.sum()).tolist() for source, count in counts.items()}


def _named_shares(shares: Shares) -> dict[str, float]:
    judged = {source: share for source, share in shares.items() if source.kind == "label"}
    several = len({source.owner for source in judged}) > 1
    return {
        f"{source.owner}.{label}" if several and source.owner else label: value
        for source, share in judged.items()
        for label, value in ([(source.flag, share[1])] if source.flag else zip(source.classes, share, strict=True))
    }


def _chance(blocks: list[JudgedBlock], clauses: slice, shares: Shares) -> tuple[float | None, float | None]:
    violations = applicable = 0.0
    for judged in blocks:
        part = CompiledRule(judged.compiled.rule, judged.compiled.clauses[clauses])
        try:
            violations += len(judged.block) * diagram_of(Not((part.holds,))).probability(shares)
            applicable += len(judged.block) * diagram_of(part.applies).probability(shares)
        except RuleError:
            return None, None
    return violations / sum(len(judged.block) for judged in blocks), violations / applicable if applicable else None


def summarise_judge(judge: Judge, answers: Answers, against_gold: RuleResult | None) -> JudgeResult:
    verdicts = answers.verdicts
    decisions = verdicts.decisions[verdicts.answered]
    shares = dict(zip(answers.labels, decisions.mean(axis=0).tolist(), strict=True)) if len(decisions) else {}
    gold = against_gold if against_gold and against_gold.checked else None
    return JudgeResult(
        model=judge.name,
        judged=len(decisions),
        truncated=int(verdicts.truncated.sum()),
        label_shares=shares,
        accuracy=(gold.instances - gold.violations) / gold.instances if gold else None,
        labelled=gold.instances if gold else 0,
        swap_matrix=_swap_matrix(answers) if judge.exclusive and answers.tuples.shape[1] == 2 else None,
    )


def _swap_matrix(answers: Answers) -> dict[str, dict[str, int]] | None:
    answered = answers.verdicts.answered
    pairs, decided = answers.tuples[answered].tolist(), answers.verdicts.decisions[answered].argmax(axis=1).tolist()
    label_of = {(a, b): answers.labels[label] for (a, b), label in zip(pairs, decided, strict=True)}
    matrix = {label: dict.fromkeys(answers.labels, 0) for label in answers.labels}
    for (a, b), label in label_of.items():
        if a != b and (b, a) in label_of:
            matrix[label][label_of[b, a]] += 1
    return matrix if any(any(row.values()) for row in matrix.values()) else None

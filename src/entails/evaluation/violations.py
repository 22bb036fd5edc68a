"""The violations that a judge is surest of, with their evidence."""

import math
from collections.abc import Sequence

import numpy as np

from entails.evaluation.corpus import Corpus
from entails.evaluation.judging import Answers, JudgedBlock
from entails.evaluation.results import Evidence, Violation
from entails.logic.compiler import CompiledRule, Slot
from entails.logic.measure import Outcomes


def worst_violations(
    blocks: Sequence[JudgedBlock], outcomes: Sequence[Outcomes], answers: dict[str, Answers], corpus: Corpus, limit: int
) -> tuple[Violation, ...]:
    candidates = []
    for judged, outcome in zip(blocks, outcomes, strict=True):
        for clause, violated in enumerate(outcome.violated):
            slots = CompiledRule(judged.compiled.rule, (judged.compiled.clauses[clause],)).slots
            broken = np.flatnonzero(violated)
            confidence = np.ones(len(broken))
            for slot in (slot for slot in slots if slot in judged.at):
                probabilities = answers[slot.source.owner].probabilities(slot.source)
                confidence *= probabilities[judged.at[slot][broken], judged.values[slot][broken]]
            # Spares, since the same verdicts can break a clause in several orders.
            for best in np.argsort(-confidence, kind="stable")[: 6 * limit]:
                candidates.append((float(confidence[best]), judged, clause, slots, int(broken[best])))
    candidates.sort(key=lambda candidate: 0 if math.isnan(candidate[0]) else -candidate[0])

    found: dict[frozenset[object], Violation] = {}
    for sureness, judged, clause, slots, index in candidates:
        if len(found) >= limit:
            break
        rule, rows = judged.compiled.rule, judged.block.rows
        evidence = tuple(_evidence(slot, judged, index, answers, corpus) for slot in slots)
        members = judged.block.members[index]
        violation = Violation(
            clause=rule.clauses[clause].text,
            texts={name: corpus.texts[member] for name, member in zip(rule.variables, members, strict=False)},
            evidence=evidence,
            confidence=None if math.isnan(sureness) else sureness,
            place=None if rows is None else corpus.table.place(rows[index]),
        )
        found.setdefault(frozenset((item.source, item.texts, item.label) for item in evidence), violation)
    return tuple(found.values())


def _evidence(slot: Slot, judged: JudgedBlock, index: int, answers: dict[str, Answers], corpus: Corpus) -> Evidence:
    source, variables = slot.source, judged.compiled.rule.variables
    texts = tuple(t if isinstance(t, str) else corpus.texts[judged.block.members[index, t]] for t in slot.terms)
    probabilities = {}
    if slot in judged.at:
        row = answers[source.owner].probabilities(source)[judged.at[slot][index]].tolist()
        probabilities = {
            label: value for label, value in zip(source.classes, row, strict=True) if not math.isnan(value)
        }
    name = ".".join(filter(None, ["gold" * (source.kind == "gold"), source.owner, source.flag]))
    return Evidence(
        source=name or "label",
        about=tuple(
            variables[term] if isinstance(term, int) and term < len(variables) else f'"{text}"'
            for term, text in zip(slot.terms, texts, strict=True)
        ),
        texts=texts,
        label=source.classes[judged.values[slot][index]],
        probabilities=probabilities,
    )

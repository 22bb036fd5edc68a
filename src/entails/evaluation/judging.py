"""Ask each judge once about every distinct tuple that some instance needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from entails._errors import ModelError
from entails.evaluation.corpus import Corpus
from entails.evaluation.instances import Block
from entails.logic.compiler import CompiledRule, Slot, Source
from entails.logic.labels import canonical
from entails.logic.measure import Flags, Integers, Outcomes, measure
from entails.models.judge import Judge, Verdicts


@dataclass(frozen=True)
class Answers:
    """One judge's verdicts on distinct ``tuples`` of members."""

    labels: tuple[str, ...]
    tuples: Integers
    verdicts: Verdicts

    def classes(self, source: Source) -> Integers:
        if source.flag is None:
            return np.asarray(self.verdicts.decisions.argmax(axis=1))
        return self.verdicts.decisions[:, self.labels.index(source.flag)].astype(np.int64)

    def probabilities(self, source: Source) -> NDArray[np.float64]:
        if source.flag is None:
            return self.verdicts.probabilities
        yes = self.verdicts.probabilities[:, self.labels.index(source.flag)]
        return np.stack([1 - yes, yes], axis=1)


@dataclass(frozen=True)
class JudgedBlock:
    """``at`` holds each label slot's rows in its judge's answers; ``unanswered`` counts the instances left out."""

    compiled: CompiledRule
    block: Block
    at: dict[Slot, Integers]
    values: dict[Slot, Integers]
    unanswered: int
    missing: tuple[int, ...] | None

    def outcomes(self) -> Outcomes:
        return measure(self.compiled, self.values, len(self.block))


def labels_of(judge: Judge) -> tuple[str, ...]:
    return tuple(canonical(label) for label in judge.labels)


def judge_blocks(
    blocks: Sequence[tuple[CompiledRule, Block]], judges: Mapping[str, Judge], corpus: Corpus
) -> tuple[list[JudgedBlock], dict[str, Answers]]:
    answers: dict[str, Answers] = {}
    places: list[dict[Slot, Integers]] = [{} for _ in blocks]
    for name, judge in judges.items():
        wanted = [
            (index, slot, block.tuples(slot, corpus))
            for index, (compiled, block) in enumerate(blocks)
            for slot in compiled.slots
            if slot.source.kind == "label" and slot.source.owner == name
        ]
        if not wanted:
            continue
        tuples, inverse = distinct_rows(np.concatenate([members for _, _, members in wanted]))
        answers[name] = Answers(labels_of(judge), tuples, _ask(judge, tuples, corpus))
        ends = np.cumsum([len(members) for _, _, members in wanted])
        for (index, slot, _), at in zip(wanted, np.split(inverse, ends[:-1]), strict=True):
            places[index][slot] = at
    return [_judged(*pair, at, answers) for pair, at in zip(blocks, places, strict=True)], answers


def distinct_rows(rows: Integers) -> tuple[Integers, Integers]:
    """``np.unique(rows, axis=0)`` with its inverse, but many times faster."""
    inverse = rows[:, 0]
    for column in rows.T[1:] if rows.shape[1] > 1 else rows.T:
        _, first, inverse = np.unique(inverse * (int(rows.max()) + 1) + column, return_index=True, return_inverse=True)
    return rows[first], inverse


def _ask(judge: Judge, tuples: Integers, corpus: Corpus) -> Verdicts:
    verdicts = judge.judge([tuple(corpus.texts[member] for member in members) for members in tuples.tolist()])
    shape = (len(tuples), len(judge.labels))
    if not isinstance(verdicts, Verdicts) or not verdicts.decisions.shape == verdicts.probabilities.shape == shape:
        raise ModelError(
            f"The judge {judge.name} must return Verdicts with one row per tuple and one column per label."
        )
    return verdicts


def _judged(compiled: CompiledRule, block: Block, at: dict[Slot, Integers], answers: dict[str, Answers]) -> JudgedBlock:
    answered: Flags = np.ones(len(block), bool)
    missing = None
    for slot, rows in at.items():
        judged = answers[slot.source.owner]
        known = judged.verdicts.answered[rows]
        if missing is None and not known.all():
            missing = tuple(judged.tuples[rows[known.argmin()]].tolist())
        answered &= known
    if missing is not None:
        block, at = block.take(answered), {slot: rows[answered] for slot, rows in at.items()}
    values = {slot: answers[slot.source.owner].classes(slot.source)[rows] for slot, rows in at.items()}
    return JudgedBlock(compiled, block, at, {**block.given, **values}, len(answered) - len(block), missing)

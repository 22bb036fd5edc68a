"""One optimiser step: the instances drawn, each distinct tuple encoded once, and every rule's loss."""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from entails._errors import ModelError
from entails.evaluation.corpus import Corpus
from entails.evaluation.instances import Block
from entails.evaluation.judging import labels_of
from entails.logic.compiler import Slot, Source
from entails.logic.labels import NEUTRAL
from entails.logic.rules import Rule
from entails.models.judge import Judge, Texts
from entails.training.auxiliary import divergence, meaning, unrelated_pairs
from entails.training.losses import certainly, log_probabilities
from entails.training.pools import Pool
from entails.training.relaxations import LOG_ZERO, Logic, Program
from entails.training.settings import Settings
from entails.training.student import Student

Term = tuple[str, str]
"""One part of the total loss: a pool's name and a rule's."""

_ANCHOR: Term = ("to the start", "anchor")
_TEACHER: Term = ("to the teacher", "distillation")
_UNRELATED: Term = ("labelled", "unrelated")
_MEANING: Term = ("labelled", "meaning")
_TEMPERING: Term = ("of the products", "log temperature")
_TEMPERING_WEIGHT = 0.08  # more costs accuracy, and less may not reach a temperature of 1


@dataclass
class _Draw:
    """What one step needs. ``positions`` number each judge's distinct tuples; ``rows`` are a block's among them."""

    blocks: list[tuple[str, Corpus, Rule, Block]]
    rows: list[dict[Slot, list[int]]]
    positions: dict[str, dict[Texts, int]]


class StepLoss:
    def __init__(
        self,
        student: Student,
        pools: Sequence[Pool],
        weights: Mapping[Term, float],
        settings: Settings,
        teacher: Judge | None = None,
    ) -> None:
        self.student, self.pools, self._settings, self._teacher = student, pools, settings, teacher
        self.weights = {
            **weights,
            _ANCHOR: settings.anchor or 0,
            _TEACHER: settings.teacher_weight,
            _UNRELATED: settings.unrelated,
            _MEANING: settings.meaning,
            _TEMPERING: _TEMPERING_WEIGHT,
        }
        self._labels = {student.label_set: student.labels} | {n: labels_of(j) for n, j in student.judges.items()}
        self._programs: dict[tuple[Corpus, str, int], Program] = {}
        self.encoded = self.truncated = 0
        self._anchor: Any = None

    def anchor_here(self, *, bfloat16: bool) -> None:
        """From now on, hold the model's outputs on labelled inputs near those that it gives now.

        A model can lower any loss on log-probabilities by growing less sure of everything. This closes that way out.
        """
        frozen = copy.deepcopy(self.student.model).eval().requires_grad_(False)
        self._anchor = frozen.bfloat16() if bfloat16 else frozen

    def __call__(self, model: Any, number: int) -> tuple[Tensor, dict[Term, Tensor]]:
        """The weighted total for draw ``number``, and the mean loss of each term."""
        draw = self._draw(number)
        own = draw.positions.pop(self.student.label_set, {})
        taught = list(own)
        unrelated = [own.setdefault(pair, len(own)) for pair in self._unrelated(draw, number)]
        # With nothing drawn the model still runs, since other processes wait for its gradients.
        items = list(own) or [("",)]
        outputs = self.student.outputs(model, items)
        self.encoded, self.truncated = self.encoded + len(items), self.truncated + outputs.truncated
        logits = outputs.logits.float()

        losses = self._rule_losses(draw, logits)
        if self._anchor is not None and (labelled := self._own_slots(draw, gold_only=True)):
            chosen = sorted({row for _, rows in labelled for row in rows})
            with torch.no_grad():
                earlier = self.student.outputs(self._anchor, [items[row] for row in chosen]).logits
            losses[_ANCHOR] = self._divergences(logits[chosen], earlier, labelled)
        if self._teacher and taught:
            columns = [labels_of(self._teacher).index(label) for label in self.student.labels]
            wanted = _frozen_logits(self._teacher, taught)[:, columns].to(logits.device)
            losses[_TEACHER] = self._divergences(logits[: len(taught)], wanted, self._own_slots(draw, gold_only=False))
        if outputs.strain is not None:
            losses[_TEMPERING] = [outputs.strain]
        if unrelated:
            losses[_UNRELATED] = [-logits[unrelated].log_softmax(dim=-1)[:, self.student.labels.index(NEUTRAL)]]
        if self._settings.meaning and outputs.evidence and len(gold := self._gold(draw)) > 1:
            known = dict.fromkeys(unrelated, NEUTRAL) | gold
            losses[_MEANING] = [meaning(score(), label, known, list(gold)) for label, score in outputs.evidence.items()]
        means = {term: joined.mean() for term, parts in losses.items() if len(joined := torch.cat(parts))}
        return sum((self.weights[term] * mean for term, mean in means.items()), logits.sum() * 0), means

    def _draw(self, number: int) -> _Draw:
        blocks = [(pool.name, *found) for pool in self.pools for found in pool.draw(number)]
        positions: dict[str, dict[Texts, int]] = defaultdict(dict)
        rows = [
            {
                slot: _positions(slot, block, corpus, positions[slot.source.owner])
                for slot in self._program(corpus, rule, block).slots
                if slot.source.kind == "label"
            }
            for _, corpus, rule, block in blocks
        ]
        return _Draw(blocks, rows, positions)

    def _rule_losses(self, draw: _Draw, logits: Tensor) -> dict[Term, list[Tensor]]:
        outputs = {self.student.label_set: logits}
        for name, items in draw.positions.items():
            outputs[name] = _frozen_logits(self.student.judges[name], list(items)).to(logits.device)
        losses: dict[Term, list[Tensor]] = defaultdict(list)
        for (pool, corpus, rule, block), at in zip(draw.blocks, draw.rows, strict=True):
            program = self._program(corpus, rule, block)
            tables = [
                log_probabilities(outputs[slot.source.owner][at[slot]], slot.source, self._labels[slot.source.owner])
                if slot in at
                else certainly(torch.as_tensor(block.given[slot], device=logits.device), slot.source)
                for slot in program.slots
            ]
            losses[pool, rule.name].append(program(tables))
        return losses

    def _own_slots(self, draw: _Draw, *, gold_only: bool) -> list[tuple[Source, list[int]]]:
        return [
            (slot.source, rows)
            for (_, _, rule, _), at in zip(draw.blocks, draw.rows, strict=True)
            for slot, rows in at.items()
            if slot.source.owner == self.student.label_set and (rule.uses_gold or not gold_only)
        ]

    def _divergences(self, ours: Tensor, theirs: Tensor, slots: list[tuple[Source, list[int]]]) -> list[Tensor]:
        sources = dict.fromkeys(source for source, _ in slots)
        return [divergence(ours, theirs, source, self.student.labels) for source in sources]

    def _gold(self, draw: _Draw) -> dict[int, str]:
        """The gold label of each of the student's tuples that has one."""
        return {
            row: given.source.classes[value]
            for (_, _, _, block), at in zip(draw.blocks, draw.rows, strict=True)
            for given, values in block.given.items()
            for slot, rows in at.items()
            if given.source.kind == "gold"
            and given.terms == slot.terms
            and given.source.owner == slot.source.owner == self.student.label_set
            for row, value in zip(rows, values.tolist(), strict=True)
        }

    def _unrelated(self, draw: _Draw, number: int) -> list[Texts]:
        if not self._settings.unrelated:
            return []
        rows = [
            (corpus, row)
            for _, corpus, rule, block in draw.blocks
            if rule.uses_gold and block.rows is not None
            for row in block.rows.tolist()
        ]
        return unrelated_pairs(rows, np.random.default_rng([self._settings.seed, number]))

    def compile(self) -> None:
        """Meet any rule that the model cannot learn now, and not in the middle of a run."""
        for source in (source for pool in self.pools for source in pool.sources):
            for rule in source.rules:
                source.corpus.vocabulary(self._labels).compile(rule, len(rule.variables) + rule.quantified)

    def _program(self, corpus: Corpus, rule: Rule, block: Block) -> Program:
        key = (corpus, rule.name, block.width)
        if key not in self._programs:
            compiled = corpus.vocabulary(self._labels).compile(rule, block.width)
            self._programs[key] = Program(compiled, cast(Logic, self._settings.logic))
        return self._programs[key]


def _frozen_logits(judge: Judge, items: list[Texts]) -> Tensor:
    # Under the step's mixed precision, it would cache rounded scores as if they were float32.
    with torch.autocast("cpu", enabled=False), torch.autocast("cuda", enabled=False):
        verdicts = judge.judge(items)
    if not verdicts.answered.all():
        raise ModelError(f"The judge {judge.name} has no answer for some training inputs. Use a model.")
    chances = torch.tensor(np.where(np.isnan(verdicts.probabilities), verdicts.decisions, verdicts.probabilities))
    return (chances.log() if judge.exclusive else chances.logit()).clamp(LOG_ZERO, -LOG_ZERO).float()


def _positions(slot: Slot, block: Block, corpus: Corpus, known: dict[Texts, int]) -> list[int]:
    items = (tuple(corpus.texts[member] for member in members) for members in block.tuples(slot, corpus).tolist())
    return [known.setdefault(item, len(known)) for item in items]

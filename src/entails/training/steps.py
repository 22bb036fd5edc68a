"""One optimiser step: the instances drawn, each distinct tuple encoded once, and every rule's loss."""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from entails._errors import ModelError
from entails.evaluation.corpus import Corpus
from entails.evaluation.instances import Block
from entails.evaluation.judging import labels_of
from entails.logic.compiler import Slot, Source
from entails.logic.rules import Rule
from entails.models.batching import Batcher
from entails.models.judge import Judge, Texts
from entails.models.torch_runtime import tensors
from entails.training.losses import certainly, log_probabilities
from entails.training.pools import Pool
from entails.training.relaxations import LOG_ZERO, Logic, Program

Term = tuple[str, str]
"""One part of the total loss: a pool's name and a rule's."""

_ANCHOR: Term = ("to the start", "anchor")
_TEMPERATURE = 2


@dataclass(frozen=True)
class Student:
    """The model in training. It serves ``label_set``; ``judges`` serve any others, and do not change."""

    model: Any
    batcher: Batcher
    label_set: str
    labels: tuple[str, ...]
    exclusive: bool
    judges: Mapping[str, Judge]

    def logits(self, model: Any, items: Sequence[Texts]) -> tuple[Tensor, int]:
        """The logits, and how many items were truncated. ``model`` is ours, wrapped for several processes."""
        device = self.model.device
        batches, truncated = self.batcher.batches(items, 800 if device.type == "cpu" else 32_768)
        logits = torch.cat([model(**tensors(batch.inputs, device)).logits for batch in batches])
        order = torch.tensor([row for batch in batches for row in batch.rows], device=device)
        return logits[order.argsort()], int(truncated.sum())


class StepLoss:
    def __init__(self, student: Student, pools: Sequence[Pool], weights: Mapping[Term, float], logic: Logic) -> None:
        self.student, self.pools, self.weights, self._logic = student, pools, weights, logic
        self._labels = {student.label_set: student.labels} | {n: labels_of(j) for n, j in student.judges.items()}
        self._programs: dict[tuple[Corpus, str, int], Program] = {}
        self.encoded = self.truncated = 0
        self._anchor: Any = None

    def anchor_here(self, weight: float, *, bfloat16: bool) -> None:
        """From now on, hold the model's outputs on labelled inputs near those that it gives now.

        A model can lower any loss on log-probabilities by growing less sure of everything. This closes that way out.
        """
        frozen = copy.deepcopy(self.student.model).eval().requires_grad_(False)
        self._anchor = frozen.bfloat16() if bfloat16 else frozen
        self.weights = {**self.weights, _ANCHOR: weight}

    def __call__(self, model: Any, number: int) -> tuple[Tensor, dict[Term, Tensor]]:
        """The weighted total for draw ``number``, and the mean loss of each term."""
        drawn = [(pool.name, *found) for pool in self.pools for found in pool.draw(number)]
        positions: dict[str, dict[Texts, int]] = defaultdict(dict)
        rows = [
            {
                slot: _positions(slot, block, corpus, positions[slot.source.owner])
                for slot in self._label_slots(corpus, rule, block)
            }
            for _, corpus, rule, block in drawn
        ]
        # With nothing drawn the model still runs, since other processes wait for its gradients.
        own = list(positions.pop(self.student.label_set, {})) or [("",)]
        logits, truncated = self.student.logits(model, own)
        self.encoded, self.truncated = self.encoded + len(own), self.truncated + truncated
        outputs = {self.student.label_set: logits.float()}
        outputs |= {name: self._frozen_logits(name, list(items)).to(logits.device) for name, items in positions.items()}

        losses: dict[Term, list[Tensor]] = defaultdict(list)
        labelled: list[tuple[Source, list[int]]] = []
        for (pool, corpus, rule, block), at in zip(drawn, rows, strict=True):
            program = self._program(corpus, rule, block)
            tables = [
                log_probabilities(outputs[slot.source.owner][at[slot]], slot.source, self._labels[slot.source.owner])
                if slot in at
                else certainly(torch.as_tensor(block.given[slot], device=logits.device), slot.source)
                for slot in program.slots
            ]
            losses[pool, rule.name].append(program(tables))
            if self._anchor is not None and rule.uses_gold:
                labelled += [(slot.source, at[slot]) for slot in at if slot.source.owner == self.student.label_set]
        if labelled:
            losses[_ANCHOR] = self._drift(own, logits, labelled)
        means = {term: torch.cat(parts).mean() for term, parts in losses.items()}
        return sum((self.weights[term] * mean for term, mean in means.items()), logits.float().sum() * 0), means

    def _drift(self, items: list[Texts], logits: Tensor, labelled: list[tuple[Source, list[int]]]) -> list[Tensor]:
        """Distillation from the anchor: the divergence of softened distributions (Hinton, Vinyals and Dean, 2015)."""
        chosen = sorted({row for _, rows in labelled for row in rows})
        with torch.no_grad():
            earlier, _ = self.student.logits(self._anchor, [items[row] for row in chosen])
        drifts = []
        for source in dict.fromkeys(source for source, _ in labelled):
            now, then = (
                log_probabilities(x.float() / _TEMPERATURE, source, self.student.labels)
                for x in (logits[chosen], earlier)
            )
            drifts.append(_TEMPERATURE**2 * (then.exp() * (then - now)).sum(dim=0))
        return drifts

    def compile(self) -> None:
        """Meet any rule that the model cannot learn now, and not in the middle of a run."""
        for source in (source for pool in self.pools for source in pool.sources):
            for rule in source.rules:
                source.corpus.vocabulary(self._labels).compile(rule, len(rule.variables) + rule.quantified)

    def _label_slots(self, corpus: Corpus, rule: Rule, block: Block) -> list[Slot]:
        return [slot for slot in self._program(corpus, rule, block).slots if slot.source.kind == "label"]

    def _program(self, corpus: Corpus, rule: Rule, block: Block) -> Program:
        key = (corpus, rule.name, block.width)
        if key not in self._programs:
            self._programs[key] = Program(corpus.vocabulary(self._labels).compile(rule, block.width), self._logic)
        return self._programs[key]

    def _frozen_logits(self, label_set: str, items: list[Texts]) -> Tensor:
        judge = self.student.judges[label_set]
        verdicts = judge.judge(items)
        if not verdicts.answered.all():
            raise ModelError(f"The judge {judge.name} has no answer for some training inputs. Use a model.")
        chances = torch.tensor(np.where(np.isnan(verdicts.probabilities), verdicts.decisions, verdicts.probabilities))
        return (chances.log() if judge.exclusive else chances.logit()).clamp(LOG_ZERO, -LOG_ZERO).float()


def _positions(slot: Slot, block: Block, corpus: Corpus, known: dict[Texts, int]) -> list[int]:
    items = (tuple(corpus.texts[member] for member in members) for members in block.tuples(slot, corpus).tolist())
    return [known.setdefault(item, len(known)) for item in items]

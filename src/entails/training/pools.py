"""Training data as pools to draw from: rows, or small parts of groups."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from entails._errors import DataError
from entails.evaluation.corpus import Corpus
from entails.evaluation.instances import Block, UnfitError, instances_of, needs_groups
from entails.inputs.table import Table
from entails.logic.measure import Integers
from entails.logic.rules import Rule

_HELD_OUT_SHARE = 0.05
_FEWEST_TO_SPLIT = 100


class Supply:
    """One table, and the rules that have instances in it. A unit is a row or, for rules over groups, a group."""

    def __init__(self, corpus: Corpus, rules: Sequence[Rule]) -> None:
        self.corpus = corpus
        self.rules: list[Rule] = []
        self.unfit: dict[str, str] = {}
        self._in_rows: dict[str, Block] = {}
        for rule in rules:
            try:
                found = instances_of(rule, corpus, 1000 if needs_groups(rule, corpus) else None, 0)
            except UnfitError as unfit:
                self.unfit[rule.name] = str(unfit)
                continue
            self.rules.append(rule)
            if not needs_groups(rule, corpus):
                self._in_rows[rule.name] = found.blocks[0]
        over_groups = [rule for rule in self.rules if needs_groups(rule, corpus)]
        # A part as large as the widest rule gives the most instances for each tuple encoded; 'exists' needs it all.
        widest = max((len(rule.variables) for rule in over_groups), default=0)
        self._part_size = None if any(rule.quantified for rule in over_groups) else widest
        self._by_group = bool(over_groups)
        self.units = len(corpus.groups) if self._by_group else len(corpus.table)

    @property
    def families(self) -> Integers:
        """For each unit, a number that it shares with the rows that have the same first text."""
        return np.arange(self.units) if self._by_group else self.corpus.row_members[:, 0]

    def blocks(self, units: Integers, generator: np.random.Generator) -> list[tuple[Rule, Block]]:
        rows, parts = units, []
        if self._by_group:
            parts = [
                tuple(generator.permutation(self.corpus.groups[unit])[: self._part_size].tolist()) for unit in units
            ]
        if parts and self._in_rows:
            drawn = np.isin(self.corpus.row_members, np.concatenate(parts)).all(axis=1)
            rows = np.flatnonzero(drawn & np.isin(self.corpus.clusters, units))
        found = []
        for rule in self.rules:
            if rule.name in self._in_rows:
                block = self._in_rows[rule.name]
                assert block.rows is not None
                at = np.minimum(np.searchsorted(block.rows, rows), len(block) - 1)
                found.append((rule, block.take(at[block.rows[at] == rows])))
                continue
            try:
                found += [(rule, block) for block in instances_of(rule, self.corpus, None, 0, groups=parts).blocks]
            except UnfitError:  # these groups happen to be too small
                continue
        return [(rule, block) for rule, block in found if len(block)]


class Pool:
    """The units of several sources, in a new order for each pass. Any draw can be made again from its number."""

    def __init__(self, name: str, sources: Sequence[Supply], batch_size: int, seed: int) -> None:
        self.name, self.sources, self._seed = name, sources, seed
        self._starts = np.cumsum([0, *(source.units for source in sources)])
        self.units = int(self._starts[-1])
        self.batch_size = min(batch_size, self.units)
        self.families_together = False  # a vector model then encodes a premise once for all its hypotheses
        self._order = lru_cache(maxsize=2)(self._shuffle)

    def _shuffle(self, epoch: int) -> Integers:
        generator = np.random.default_rng([self._seed, self.units, epoch])
        if not self.families_together:
            return generator.permutation(self.units)
        ranks = [generator.random(source.families.max() + 1)[source.families] for source in self.sources]
        return np.concatenate(ranks).argsort(kind="stable")

    def draw(self, number: int) -> list[tuple[Corpus, Rule, Block]]:
        positions = range(number * self.batch_size, (number + 1) * self.batch_size)
        units = np.array([self._order(position // self.units)[position % self.units] for position in positions])
        generator = np.random.default_rng([self._seed, number])
        return [
            (source.corpus, rule, block)
            for source, start in zip(self.sources, self._starts, strict=False)
            if len(own := units[(units >= start) & (units < start + source.units)] - start)
            for rule, block in source.blocks(own, generator)
        ]


def hold_out(corpus: Corpus, most: int, seed: int) -> tuple[Table, Table]:
    """The rows to train on and the rows to audit. A group, or the rows with one first text, stays on one side.

    A table too small to spare any is on both sides.
    """
    families = corpus.clusters if corpus.group_column else corpus.members(corpus.text_columns[:1])[:, 0]
    distinct = np.unique(families)
    if len(distinct) < _FEWEST_TO_SPLIT:
        return corpus.table, replace(corpus.table, name=f"{corpus.table.name} (trained on)")
    chosen = np.random.default_rng(seed).permutation(distinct)[: min(most, int(_HELD_OUT_SHARE * len(distinct)))]
    held = np.isin(families, chosen)
    table = corpus.table

    def part(rows: Integers, name: str) -> Table:
        return replace(
            table, name=name, rows=[table.rows[row] for row in rows], lines=[table.lines[row] for row in rows]
        )

    return part(np.flatnonzero(~held), table.name), part(np.flatnonzero(held), f"{table.name} (held out)")


def require_rules(source: Supply) -> Supply:
    if not source.rules:
        reasons = " ".join(f"{name}: {reason}" for name, reason in source.unfit.items()) or "Every weight is 0."
        raise DataError(f"{source.corpus.table.name} gives no rule anything to train on. {reasons}")
    return source

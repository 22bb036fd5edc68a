"""The instances of a rule in a corpus: from its rows, from its groups, or by joining its predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entails._errors import DataError
from entails.evaluation.corpus import UNKNOWN, Corpus
from entails.logic import grounding
from entails.logic.compiler import Slot
from entails.logic.measure import Integers
from entails.logic.rules import Rule

DEFAULT_SAMPLE = 1000


class UnfitError(DataError):
    """The data has no instance of a rule. The message is the reason."""


@dataclass(frozen=True)
class Block:
    """Instances of one shape. With ``exists``, the rest of the group follows the variables in ``members``."""

    members: Integers
    clusters: Integers
    rows: Integers | None = None
    given: Mapping[Slot, Integers] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.members)

    @property
    def width(self) -> int:
        return int(self.members.shape[1])

    def take(self, chosen: NDArray[Any]) -> "Block":
        given = {slot: values[chosen] for slot, values in self.given.items()}
        return Block(
            self.members[chosen], self.clusters[chosen], None if self.rows is None else self.rows[chosen], given
        )

    def tuples(self, slot: Slot, corpus: Corpus) -> Integers:
        """The members that a slot is about, in each instance."""
        return np.stack(
            [self.members[:, t] if isinstance(t, int) else np.full(len(self), corpus.number(t)) for t in slot.terms], 1
        )


@dataclass(frozen=True)
class Instances:
    """``population`` is how many there are before sampling; ``skipped`` lacked a gold label or a fact."""

    rule: Rule
    blocks: list[Block]
    population: int
    sampled: bool
    skipped: int


def instances_of(
    rule: Rule,
    corpus: Corpus,
    sample: int | None,
    seed: int,
    *,
    joined: bool = False,
    groups: Sequence[grounding.Members] | None = None,
) -> Instances:
    """``joined`` says that the corpus holds predictions, which link up into instances beyond its rows.

    ``groups`` takes the place of the corpus's own.
    """
    vocabulary = corpus.vocabulary()
    for slot in vocabulary.compile(rule, len(rule.variables) + 2 * rule.quantified).slots:
        _require_given(slot, corpus)
    columns, population = None, None
    if needs_groups(rule, corpus):
        blocks, population = _from_groups(rule, corpus, groups, sample, seed)
    elif joined and not _is_about_whole_rows(rule, corpus):
        blocks = [_from_join(rule, vocabulary.compile(rule).slots, corpus)]
    elif columns := corpus.columns_for(rule):
        blocks = [Block(corpus.members(columns), corpus.clusters, np.arange(len(corpus.table)))]
    else:
        raise UnfitError(
            f"it takes {len(rule.variables)} texts ({', '.join(rule.variables)}), and a row has "
            f"{len(corpus.text_columns)}. Give a column for each, or rows of group and text."
        )
    candidates = sum(map(len, blocks))
    blocks = [_with_given(block, vocabulary.compile(rule, block.width).slots, corpus, columns) for block in blocks]
    blocks = [block for block in blocks if len(block)]
    skipped = candidates - sum(map(len, blocks))
    if not blocks:
        raise UnfitError("no instance has all the gold labels and facts that it needs.")
    if population is None:
        population = len(blocks[0])
        if sample is not None and sample < population:
            # One order for all rules, so that they share their rows and the judge's work.
            rows = np.arange(population) if blocks[0].rows is None else blocks[0].rows
            ranks = np.random.default_rng(seed).random(int(rows.max()) + 1)[rows]
            blocks = [blocks[0].take(np.sort(ranks.argsort()[:sample]))]
    return Instances(rule, blocks, population, sampled=sample is not None and sample < population, skipped=skipped)


def needs_groups(rule: Rule, corpus: Corpus) -> bool:
    return rule.quantified or (corpus.in_groups and len(rule.variables) > 1)


def _is_about_whole_rows(rule: Rule, corpus: Corpus) -> bool:
    """If so, every instance whose atoms are all in a file of predictions is one of its rows."""
    in_order = tuple(range(len(rule.variables)))
    return corpus.columns_for(rule) == corpus.text_columns and any(atom.terms == in_order for atom in rule.atoms)


def _require_given(slot: Slot, corpus: Corpus) -> None:
    if slot.source.kind == "label":
        return
    values = corpus.given(slot.source)
    wanted = "gold labels" if slot.source.kind == "gold" else f"{slot.source.owner!r} values"
    if values is None or (values == UNKNOWN).all():
        raise UnfitError(f"the data has no {wanted}.")
    if len(slot.terms) > len(corpus.text_columns):
        raise UnfitError(f"it needs {wanted} for {len(slot.terms)} texts, and a row has {len(corpus.text_columns)}.")


def _from_groups(
    rule: Rule, corpus: Corpus, groups: Sequence[grounding.Members] | None, sample: int | None, seed: int
) -> tuple[list[Block], int]:
    if not corpus.group_column:
        raise UnfitError("'exists' ranges over a group, and the data has no group column.")
    arity, groups = len(rule.variables), groups or corpus.groups
    population = grounding.count_in_groups(groups, arity)
    if not population:
        raise UnfitError(f"no group has {arity} distinct texts.")
    count = min(sample or population, population)
    cost = count * (max(map(len, groups)) if rule.quantified else 1)
    if cost > grounding.MAX_INSTANCES:
        raise DataError(
            f"{corpus.table.name} has {population:,} instances of {rule.name!r}, and at most "
            f"{count * grounding.MAX_INSTANCES // cost:,} fit in one run. Draw fewer with --sample N."
        )
    if count == population:
        members, owners = grounding.all_in_groups(groups, arity)
    else:
        members, owners = grounding.sample_in_groups(groups, arity, count, seed)
    if not rule.quantified:
        return [Block(members, owners)], population
    by_size: dict[int, list[list[int]]] = {}
    for chosen, owner in zip(members.tolist(), owners.tolist(), strict=True):
        rest = [member for member in groups[owner] if member not in chosen]
        by_size.setdefault(len(rest), []).append([owner, *chosen, *rest])
    return [Block(table[:, 1:], table[:, 0]) for table in map(np.array, by_size.values())], population


def _from_join(rule: Rule, slots: tuple[Slot, ...], corpus: Corpus) -> Block:
    arity, every = len(rule.variables), corpus.members(corpus.text_columns)
    constants = list(dict.fromkeys(term for slot in slots for term in slot.terms if isinstance(term, str)))
    relations = {size: dict.fromkeys(map(tuple, every[:, :size].tolist())) for size in {len(s.terms) for s in slots}}
    shapes = dict.fromkeys(
        tuple(t if isinstance(t, int) else arity + constants.index(t) for t in s.terms) for s in slots
    )
    patterns = [(shape, relations[len(shape)]) for shape in shapes]
    unused = set(range(arity)).difference(*shapes)
    patterns += [((variable,), dict.fromkeys((member,) for member in every.ravel().tolist())) for variable in unused]
    members = grounding.join(patterns, arity, tuple(map(corpus.number, constants)))
    if not len(members):
        raise UnfitError("none of its instances has all its predictions in the file.")
    cluster_of = np.zeros(len(corpus.texts), np.int64)
    cluster_of[every] = corpus.clusters[:, None]
    return Block(members, cluster_of[members[:, 0]])


def _with_given(block: Block, slots: tuple[Slot, ...], corpus: Corpus, columns: list[str] | None) -> Block:
    """Look up gold labels and facts, and drop the instances that lack one."""
    given, complete = {}, np.ones(len(block), bool)
    for slot in slots:
        if slot.source.kind == "label":
            continue
        _require_given(slot, corpus)
        values, described = corpus.given(slot.source), corpus.text_columns[: len(slot.terms)]
        assert values is not None
        if columns and [columns[t] if isinstance(t, int) else None for t in slot.terms] == described:
            given[slot] = values[block.rows]  # a repeated pair keeps each row's own label
        else:
            rows = zip(map(tuple, corpus.members(described).tolist()), values.tolist(), strict=True)
            known: dict[tuple[int, ...], int] = {}
            for members, value in rows:
                if value != UNKNOWN and known.setdefault(members, value) != value:
                    known[members] = UNKNOWN  # rows that disagree settle nothing
            given[slot] = np.array([known.get(tuple(m), UNKNOWN) for m in block.tuples(slot, corpus).tolist()])
        complete &= given[slot] != UNKNOWN
    return replace(block, given=given).take(complete) if given else block

"""Instances: which members fill a rule's variables. Members are plain integers here."""

import bisect
import itertools
import math
import random
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from entails._errors import DataError
from entails.logic.measure import Integers

MAX_INSTANCES = 5_000_000

Members = tuple[int, ...]


def count_in_groups(groups: Sequence[Members], arity: int) -> int:
    return sum(math.perm(len(group), arity) for group in groups)


def all_in_groups(groups: Sequence[Members], arity: int) -> tuple[Integers, Integers]:
    """Every ordered tuple of distinct members, and the index of the group that each comes from."""
    counts = [math.perm(len(group), arity) for group in groups]
    flat = itertools.chain.from_iterable(
        members for group in groups for members in itertools.permutations(group, arity)
    )
    tuples = np.fromiter(flat, np.int64, sum(counts) * arity).reshape(-1, arity)
    return tuples, np.repeat(np.arange(len(groups)), counts)


def sample_in_groups(groups: Sequence[Members], arity: int, size: int, seed: int) -> tuple[Integers, Integers]:
    """Draw ``size`` of those tuples, uniformly and without replacement, never listing the rest."""
    starts = [0, *itertools.accumulate(math.perm(len(group), arity) for group in groups)]
    generator = random.Random(seed)
    if 2 * size > starts[-1]:
        ranks = set(generator.sample(range(starts[-1]), min(size, starts[-1])))
    else:  # random.sample cannot take a range longer than a machine word
        ranks = set()
        while len(ranks) < size:
            ranks.add(generator.randrange(starts[-1]))
    ordered = sorted(ranks)
    owners = [bisect.bisect_right(starts, rank) - 1 for rank in ordered]
    tuples = [_unrank(groups[owner], arity, rank - starts[owner]) for owner, rank in zip(owners, ordered, strict=True)]
    return np.array(tuples, np.int64).reshape(-1, arity), np.array(owners, np.int64)


def _unrank(group: Members, arity: int, rank: int) -> list[int]:
    positions: list[int] = []
    for taken in range(arity):
        rank, position = divmod(rank, len(group) - taken)
        for earlier in sorted(positions):
            position += position >= earlier
        positions.append(position)
    return [group[position] for position in positions]


def join(patterns: Sequence[tuple[Members, Collection[Members]]], arity: int, constants: Members) -> Integers:
    """Every tuple of distinct members that makes each pattern a row of its relation.

    A pattern lists positions: those below ``arity`` are variables, and the rest index ``constants``.
    """
    bound = set(range(arity, arity + len(constants)))
    steps = []
    remaining = list(patterns)
    while remaining:
        # Patterns that only filter go first, then those most tied to what is bound already.
        chosen = min(range(len(remaining)), key=lambda i: (len(set(remaining[i][0]) - bound), len(remaining[i][1])))
        pattern, relation = remaining.pop(chosen)
        known = [position for position in pattern if position in bound]
        fresh = [position for position in dict.fromkeys(pattern) if position not in bound]
        index = defaultdict(list)
        for row in relation:
            member_at = dict(zip(pattern, row, strict=True))
            if tuple(member_at[position] for position in pattern) == row:
                index[tuple(member_at[position] for position in known)].append([member_at[p] for p in fresh])
        steps.append((known, fresh, index))
        bound.update(fresh)

    members = [-1] * arity + list(constants)
    effort = 0

    def extend(step: int) -> Iterator[int]:
        nonlocal effort
        if step == len(steps):
            if len(set(members[:arity])) == arity:
                yield from members[:arity]
            return
        known, fresh, index = steps[step]
        for found in index.get(tuple(members[position] for position in known), ()):
            effort += bool(fresh)
            if effort > MAX_INSTANCES:
                raise DataError(f"These rows link up into over {MAX_INSTANCES:,} instances of a rule. Split the file.")
            for position, member in zip(fresh, found, strict=True):
                members[position] = member
            yield from extend(step + 1)

    return np.fromiter(extend(0), np.int64).reshape(-1, arity)


def linked(rows: Integers, size: int) -> Integers:
    """Number the connected components of ``size`` nodes, where each row links all the nodes in it."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    firsts = np.repeat(rows[:, 0], rows.shape[1])
    graph = coo_array((np.ones(len(firsts), bool), (firsts, rows.ravel())), shape=(size, size))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)

import itertools
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from entails.logic.grounding import all_in_groups, join, sample_in_groups

GROUPS = [(0, 1, 2, 3), (4,), (5, 6, 7)]


def test_a_full_sample_is_every_instance_once():
    every, _ = all_in_groups(GROUPS, 3)
    drawn, owners = sample_in_groups(GROUPS, 3, 1000, seed=0)
    assert len(every) == 24 + 6
    assert sorted(drawn.tolist()) == sorted(every.tolist())
    assert all(set(members) <= set(GROUPS[owner]) for members, owner in zip(drawn.tolist(), owners, strict=True))


def test_sampling_is_uniform_over_instances():
    counts = Counter(tuple(row) for seed in range(1800) for row in sample_in_groups(GROUPS, 2, 2, seed)[0].tolist())
    assert len(counts) == 18
    assert 150 < min(counts.values()) <= max(counts.values()) < 250


def test_a_sample_from_more_instances_than_a_machine_word_counts():
    drawn, _ = sample_in_groups([tuple(range(100_000))], 5, 20, seed=0)
    assert [len(set(row)) for row in drawn.tolist()] == [5] * 20


@given(
    st.sets(st.tuples(st.integers(0, 4), st.integers(0, 4))),
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), max_size=3),
)
def test_a_join_finds_what_trying_every_tuple_finds(relation, more):
    patterns = [(0, 1), (2, 1), *more]  # position 3 is the constant 4
    expected = [
        list(members)
        for members in itertools.permutations(range(5), 3)
        if all(tuple((*members, 4)[position] for position in pattern) in relation for pattern in patterns)
    ]
    assert sorted(join([(pattern, relation) for pattern in patterns], 3, (4,)).tolist()) == expected

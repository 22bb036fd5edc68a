"""Decision diagrams, which give the exact probability of a formula whose slots are independent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from entails._errors import RuleError
from entails.logic.compiler import Holds, Slot, Source
from entails.logic.formulas import FALSE, TRUE, Formula, Truth, leaves, simplify, substitute

MAX_NODES = 5_000
MAX_SLOTS = 200


@dataclass(frozen=True)
class Node:
    """Reads one slot. Each branch is some of its classes and the index of the node that comes next."""

    slot: Slot
    branches: tuple[tuple[frozenset[int], int], ...]


@dataclass(frozen=True)
class Diagram:
    """Index 0 is false, 1 is true, and ``nodes`` start at 2, each after those that it leads to."""

    nodes: tuple[Node, ...]
    root: int

    def probability(self, shares: Mapping[Source, Sequence[float]]) -> float:
        """The chance of true when every slot is drawn at its source's shares."""
        chances = [0.0, 1.0]
        for node in self.nodes:
            share = shares[node.slot.source]
            chances.append(sum(share[value] * chances[after] for values, after in node.branches for value in values))
        return chances[self.root]


def diagram_of(formula: Formula) -> Diagram:
    nodes: list[Node] = []
    built: dict[Formula, int] = {FALSE: 0, TRUE: 1}

    def build(rest: Formula) -> int:
        if rest not in built:
            tests = [leaf for leaf in leaves(rest) if isinstance(leaf, Holds)]
            if len(nodes) > MAX_NODES or len({test.slot for test in tests}) > MAX_SLOTS:
                raise RuleError("This rule has too many atoms for exact probabilities. Split it into smaller rules.")
            slot = tests[0].slot
            branches: dict[int, set[int]] = {}
            for value in range(len(slot.source.classes)):
                branches.setdefault(build(_given(rest, slot, value)), set()).add(value)
            nodes.append(Node(slot, tuple((frozenset(values), after) for after, values in branches.items())))
            built[rest] = len(nodes) + 1
        return built[rest]

    root = build(simplify(formula))
    return Diagram(tuple(nodes), root)


def _given(formula: Formula, slot: Slot, value: int) -> Formula:
    def decide(leaf: Formula) -> Formula:
        return Truth(value in leaf.values) if isinstance(leaf, Holds) and leaf.slot == slot else leaf

    return simplify(substitute(formula, decide))

"""What a classifier's outputs mean: from its config, from the user, or from pairs with obvious answers."""

import re
from collections.abc import Callable, Sequence
from itertools import permutations

from entails._errors import ModelError
from entails._progress import log
from entails.logic.labels import CONTRADICTION, ENTAILMENT, NEUTRAL, NLI_LABELS, NOT_ENTAILMENT, agreeing, canonical
from entails.models.judge import Texts

PROBES: dict[Texts, str] = {
    ("A woman is slicing a tomato in a kitchen.", "A woman is cutting food."): ENTAILMENT,
    ("Two boys are kicking a ball in a park.", "Children are playing."): ENTAILMENT,
    ("The museum opened a new wing in March.", "The museum has a new wing."): ENTAILMENT,
    ("My sister bought a small red car.", "My sister bought a car."): ENTAILMENT,
    ("A man is reading a book on a train.", "The man is on his way to visit his mother."): NEUTRAL,
    ("A girl is painting a picture.", "The girl is painting a picture for a school contest."): NEUTRAL,
    ("The company hired a new manager.", "The new manager has twenty years of experience."): NEUTRAL,
    ("A dog is running across a field.", "The dog is chasing a rabbit."): NEUTRAL,
    ("A man is sleeping on a sofa.", "The man is running a marathon."): CONTRADICTION,
    ("The shop is open every day.", "The shop is never open."): CONTRADICTION,
    ("A crowd is cheering in a stadium.", "Nobody is in the stadium."): CONTRADICTION,
    ("She passed the exam easily.", "She failed the exam."): CONTRADICTION,
}
_CONVINCING = 10

_NLI_SETS = {2: (ENTAILMENT, NOT_ENTAILMENT), 3: NLI_LABELS}


def stated_labels(model: str, names: Sequence[str], outputs: int) -> tuple[str, ...]:
    labels = tuple(canonical(name) for name in names)
    if len(labels) != outputs or len(set(labels)) != outputs:
        raise ModelError(
            f"{model} has {outputs} outputs, but the labels are {', '.join(names)}. Name each output once."
        )
    return labels


def probed_labels(
    model: str, labels: tuple[str, ...], from_user: bool, decide: Callable[[list[Texts]], list[int]]
) -> tuple[str, ...]:
    """Check NLI labels, and work out unnamed ones. ``decide`` gives the index of the top output for each pair."""
    unnamed = not from_user and all(re.fullmatch(r"(label_?)?\d+", label) for label in labels)
    nli = _NLI_SETS.get(len(labels), ())
    if not unnamed and set(labels) != set(nli):
        return labels
    decisions = decide(list(PROBES)) if nli else []

    def right(order: Sequence[str]) -> int:
        return sum(chosen in agreeing(gold, order) for chosen, gold in zip(decisions, PROBES.values(), strict=False))

    best = max(permutations(nli), key=right)
    convincing = right(best) >= _CONVINCING + (len(labels) == 2)  # one constant answer gets 8 of a two-way model's 12
    evidence = f"{', '.join(best)} ({right(best)} of {len(PROBES)} probe pairs agree)"
    if not unnamed:
        if convincing and best != labels:
            log.warning(
                "%s: its labels are given as %s, but it behaves like %s. If so, pass --labels %s.",
                *(model, ", ".join(labels), evidence, ",".join(best)),
            )
        elif right(labels) <= len(PROBES) // 2:
            log.warning("%s gets only %d of %d obvious pairs right.", model, right(labels), len(PROBES))
        return labels
    if not convincing:
        raise ModelError(
            f"{model} calls its labels {', '.join(labels).upper()}, and probe pairs do not show what they mean. "
            "Name them in order, as in --labels entailment,neutral,contradiction."
        )
    log.warning("%s does not name its labels. Inferred the order %s; --labels overrides it.", model, evidence)
    return best

"""Label names: one spelling for each, and which labels agree with which."""

import re
from collections.abc import Sequence

ENTAILMENT, NEUTRAL, CONTRADICTION = NLI_LABELS = ("entailment", "neutral", "contradiction")
NOT_ENTAILMENT = "not_entailment"

_SYNONYMS = {
    "entail": ENTAILMENT,
    "entails": ENTAILMENT,
    "entailed": ENTAILMENT,
    "contradict": CONTRADICTION,
    "contradicts": CONTRADICTION,
    "contradictory": CONTRADICTION,
    "non_entailment": NOT_ENTAILMENT,
    "no_entailment": NOT_ENTAILMENT,
    "not_entailed": NOT_ENTAILMENT,
    "not_entails": NOT_ENTAILMENT,
    "nonentailment": NOT_ENTAILMENT,
}


def fold(name: str) -> str:
    """Drop the differences that people do not mean: letter case, and spaces against ``_`` and ``-``."""
    return re.sub(r"(?<=.)[\s_-]+(?=.)", "_", name.strip().casefold())


def canonical(label: str) -> str:
    """
    >>> canonical(" Non-Entailment"), canonical("ENTAILS")
    ('not_entailment', 'entailment')
    """
    folded = fold(label)
    return _SYNONYMS.get(folded, folded)


def agreeing(gold: str, classes: Sequence[str]) -> frozenset[int]:
    """The classes that count as right for a gold label. ``not_x`` stands for every class but ``x``.

    >>> sorted(agreeing("not_entailment", NLI_LABELS)), sorted(agreeing("neutral", ["entailment", "not_entailment"]))
    ([1, 2], [1])
    """
    if gold in classes:
        return frozenset({classes.index(gold)})
    if gold.startswith("not_") and gold[4:] in classes:
        return frozenset(range(len(classes))) - {classes.index(gold[4:])}
    return frozenset(index for index, name in enumerate(classes) if name.startswith("not_") and name[4:] in classes)


def with_nli(labels: Sequence[str]) -> list[str]:
    """The labels that may stand in a file beside these. A two-way NLI model is still scored on three-way gold."""
    return list(dict.fromkeys([*labels, *(NLI_LABELS if ENTAILMENT in labels else ())]))

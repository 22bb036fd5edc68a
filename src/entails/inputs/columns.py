"""The names that columns usually go by."""

from collections.abc import Iterable

from entails.logic.labels import fold

TEXT_ROLES = ("premise", "hypothesis", "third")

# In order of preference. A later name counts only when the earlier ones are absent.
USUAL_NAMES = {
    "premise": ("premise", "sentence1", "sentence_a", "text1", "text_a", "question1", "context", "evidence", "s1", "a"),
    "hypothesis": ("hypothesis", "sentence2", "sentence_b", "text2", "text_b", "question2", "claim", "s2", "b"),
    "third": ("third", "sentence3", "sentence_c", "text3", "text_c", "s3"),
    "text": ("text", "sentence", "caption", "statement"),
    "group": ("group", "group_id", "image_id"),
    "label": ("label",),
    "gold": ("gold", "gold_label", "entailment_label", "entailment_judgment", "labels"),
    "topic": ("topic",),
    "id": ("id",),
    "scope": ("scope",),
    "date": ("date",),
    "pinned": ("pinned",),
}


def key(name: str) -> str:
    """What is left of a column's name without case and word breaks.

    >>> key(" Sentence 1") == key("sentence_1") == key("sentence1")
    True
    """
    return fold(name).replace("_", "")


def known_keys(extra: Iterable[str] = ()) -> frozenset[str]:
    return frozenset(key(name) for names in (*USUAL_NAMES.values(), extra) for name in names)

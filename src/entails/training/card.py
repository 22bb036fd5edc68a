"""The model card of a trained model."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from entails.evaluation.results import Audit
from entails.logic.rules import RuleSet
from entails.training.student import Origin

_CLASSIFIER = (
    "transformers",
    "text-classification",
    "A classifier trained to obey logic rules",
    "It loads with `AutoModelForSequenceClassification`, with `CrossEncoder`, and as `--model` of `entails`.",
)
_VECTORS = (
    "sentence-transformers",
    "feature-extraction",
    "Entailment vectors (Karimi Mahabadi, Mai and Henderson, 2019)",
    "It loads as `--model` of `entails`. Unless it pools by attention, `SentenceTransformer` loads its encoder.",
)


def model_card(
    base: Origin,
    vectors: bool,
    labels: Sequence[str],
    rules: RuleSet,
    settings: Mapping[str, Any],
    audits: Sequence[tuple[Audit, Audit]],
    warnings: Sequence[str],
) -> str:
    """Files appear by name alone, since a card gets published."""
    library, task, title, loading = _VECTORS if vectors else _CLASSIFIER
    hub = base.checkpoint if base.checkpoint and base.checkpoint.revision else None
    origin = f"`{hub.location}` at revision `{hub.revision}`" if hub else f"`{Path(base.name).name}`"
    settings = {**settings, "word_vectors": Path(settings["word_vectors"] or "").name or None}
    lines = [
        "---",
        f"library_name: {library}",
        f"pipeline_tag: {task}",
        *([f"base_model: {json.dumps(hub.location)}"] if hub else []),
        "tags: [entails, consistency]",
        "---",
        "",
        f"# {title}",
        "",
        f"Trained from {origin} by `entails train`, with rules as losses (Li, Gupta, Mehta and Srikumar, 2019).",
        f"Its outputs are, in order: {', '.join(labels)}.",
        loading,
        "",
        "The rules were encouraged, not enforced: the model can still break them, most of all on text unlike its",
        "training data. The licences of the base model and of that data apply.",
        "",
        "## Rules",
        "",
        *(f"    {line}".rstrip() for line in rules.text.strip().splitlines()),
        "",
        "## Settings",
        "",
        *(f"    {name} = {json.dumps(value)}" for name, value in settings.items() if value not in (None, [], {})),
    ]
    if audits:
        lines += ["", "## Before and after the rules", "", "| data | measure | before | after |", "|---|---|---|---|"]
    for before, after in audits:
        data = Path(after.data).name.replace("|", r"\|").replace("<", "&lt;")
        figures = {"accuracy": (before.accuracy, after.accuracy)}
        for name, new in after.rules.items():
            old = before.rules[name]
            if new.checked and not rules.rule(name).uses_gold:
                figures[f"{name} τ"] = (old.tau, new.tau)
                figures[f"{name} applicable"] = (old.applicable / old.instances, new.applicable / new.instances)
        for measure, pair in figures.items():
            if pair != (None, None):
                lines.append(f"| {data} | {measure} | {' | '.join('n/a' if v is None else f'{v:.1%}' for v in pair)} |")
    if warnings:
        lines += ["", "Training warned of a collapse or a loss of accuracy; `training.json` has the details."]
    return "\n".join(lines) + "\n"

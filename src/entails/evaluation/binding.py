"""Which judge serves which label set."""

from collections.abc import Mapping
from typing import Any

from entails._errors import EntailsError, ModelError, suggest
from entails.evaluation.corpus import Corpus
from entails.inputs.reading import TableLike, read_for
from entails.logic.rules import DEFAULT_SET, RuleSet
from entails.models.judge import Judge
from entails.models.loading import DEFAULT_MODEL, JudgeLike, ModelSpec, is_unchosen, judge_for
from entails.models.saved import SavedJudge

Models = JudgeLike | Mapping[str, JudgeLike]


def by_label_set(model: Any, rules: RuleSet) -> dict[str, Any]:
    """A lone model serves the unnamed label set, or the only one."""
    used = list(rules.arities)
    given = dict(model) if isinstance(model, Mapping) else {} if is_unchosen(model) else {DEFAULT_SET: model}
    if DEFAULT_SET in given and DEFAULT_SET not in used and len(used) == 1:
        given[used[0]] = given.pop(DEFAULT_SET)
    for name in given.keys() - set(used):
        if not name:
            raise ModelError(f"Say which label set each model serves, as in --model {used[0]}=MODEL.")
        raise ModelError(f"{rules.source} uses no label set {name!r}. {suggest(name, filter(None, used))}")
    return given


def saved_judge(corpus: Corpus, label_set: str) -> SavedJudge:
    arity = corpus.rules.arities[label_set]
    if arity > len(corpus.text_columns):
        raise corpus.table.missing(f"{arity} texts in each row, such as premise and hypothesis")
    return SavedJudge.from_table(
        corpus.table, corpus.rules, corpus.rules.label_sets[label_set], corpus.text_columns[:arity]
    )


def bind_judges(corpus: Corpus, model: Models | None, predictions: TableLike | None) -> dict[str, Judge]:
    """The judge of each label set: its model, or else the saved predictions, or else the default model."""
    rules = corpus.rules
    models = by_label_set(model, rules)
    unbound = [name for name in rules.arities if name not in models]
    if predictions is not None and not unbound:
        raise EntailsError("Both a model and saved predictions were given. Choose --model or --predictions.")
    saved = corpus if corpus.predictions and not models else None
    if predictions is not None:
        saved = Corpus(read_for(rules, predictions), rules, predictions=True)
    for name in () if saved else unbound:
        if "entailment" not in rules.label_sets[name].labels:
            option = f"--model {name}=MODEL" if name else "--model"
            raise ModelError(
                f"{rules.source} has labels that the default NLI model lacks. Pass {option} or --predictions."
            )
        models[name] = model if isinstance(model, ModelSpec) and is_unchosen(model) else DEFAULT_MODEL
    judges: dict[str, Judge] = {name: saved_judge(saved, name) for name in unbound} if saved else {}
    judges |= {name: judge_for(given, rules.label_sets[name]) for name, given in models.items()}
    return {name: judges[name] for name in rules.arities}

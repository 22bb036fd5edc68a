"""Measure how often a judge breaks the rules."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal

from entails._errors import EntailsError
from entails._progress import log
from entails.evaluation.binding import Models, bind_judges
from entails.evaluation.corpus import Corpus
from entails.evaluation.instances import DEFAULT_SAMPLE, Instances, UnfitError, instances_of, needs_groups
from entails.evaluation.judging import Answers, JudgedBlock, judge_blocks, labels_of
from entails.evaluation.results import Audit, Comparison, RuleResult
from entails.evaluation.summary import summarise_judge, summarise_rule
from entails.inputs.reading import TableLike, read_for
from entails.logic.compiler import MissingLabelError
from entails.logic.loading import RulesLike, load_rules
from entails.logic.rules import Rule
from entails.models.judge import Judge
from entails.models.loading import is_unchosen

Sample = int | Literal["all"] | None

_ACCURACY = "accuracy of "  # with a space, so that no rule can have such a name


def audit(
    data: TableLike,
    model: Models | None = None,
    *,
    predictions: TableLike | None = None,
    rules: RulesLike = "nli",
    sample: Sample = None,
    seed: int = 0,
    worst: int = 50,
) -> Audit:
    """Count the violations of each rule.

    Args:
        data: Rows with a column for each variable, or rows of ``group`` and ``text``; see :func:`read_table`.
        model: Anything that :func:`load_judge` takes, or a mapping from label set to that. By default: the
            predictions in ``data`` if it has any, and otherwise the default NLI model.
        predictions: Saved predictions, in place of a model.
        rules: A rule file, a parsed rule set, or ``"nli"``.
        sample: Instances to draw for each rule, or ``"all"``. By default: every row, or 1,000 from groups.
        seed: Fixes the sample and the intervals.
        worst: How many violations of each rule to keep as evidence.

    >>> def denial(pairs):
    ...     return ["contradiction" if " not " in hypothesis else "neutral" for _, hypothesis in pairs]
    >>> audit([("It is raining.", "It is not raining.")], denial).rules["mirror"].tau
    1.0
    """
    same_file = _same_file(data, predictions)
    rule_set = load_rules(rules)
    corpus = Corpus(read_for(rule_set, data), rule_set, predictions=same_file)
    predictions = None if same_file and is_unchosen(model) else predictions
    own_predictions = corpus.predictions and is_unchosen(model) and predictions is None
    plan = AuditPlan(corpus, sample, seed, joined=own_predictions)
    return plan.run(bind_judges(corpus, model, predictions), worst)


def compare(
    data: TableLike,
    models: Sequence[Models] | Mapping[str, Models],
    *,
    rules: RulesLike = "nli",
    sample: Sample = None,
    seed: int = 0,
    worst: int = 50,
) -> Comparison:
    """Audit several models on the same instances. A mapping gives them names; the rest is as in :func:`audit`."""
    if isinstance(models, str) or not models:
        raise EntailsError("compare() takes a list of models. For one model, call audit().")
    rule_set = load_rules(rules)
    plan = AuditPlan(Corpus(read_for(rule_set, data), rule_set), sample, seed)
    audits: dict[str, Audit] = {}
    for name, model in models.items() if isinstance(models, Mapping) else (("", model) for model in models):
        result = plan.run(bind_judges(plan.corpus, model, None), worst)
        name = name or result.model
        audits[f"{name} ({len(audits) + 1})" if name in audits else name] = result
    return Comparison(models=audits)


def _same_file(data: TableLike, predictions: TableLike | None) -> bool:
    if isinstance(data, str | PathLike) and isinstance(predictions, str | PathLike):
        return Path(data).resolve() == Path(predictions).resolve()
    return data is predictions


class AuditPlan:
    """The instances to check. They are settled before any model loads, so that bad data fails at once.

    ``joined`` says that the corpus holds the predictions to audit.
    """

    def __init__(self, corpus: Corpus, sample: Sample, seed: int, *, joined: bool = False) -> None:
        if not (sample in (None, "all") or (isinstance(sample, int) and sample > 0)) or seed < 0:
            raise EntailsError("The sample must be a positive number or 'all', and the seed must not be negative.")
        self.corpus, self.seed = corpus, seed
        self.sample = sample if isinstance(sample, int) else None
        self.found: dict[str, Instances | RuleResult] = {}
        for rule in (*corpus.rules.rules, *self._accuracy_rules()):
            size = DEFAULT_SAMPLE if sample is None and needs_groups(rule, corpus) and not joined else self.sample
            try:
                self.found[rule.name] = instances_of(rule, corpus, size, seed, joined=joined)
            except UnfitError as unfit:
                self.found[rule.name] = RuleResult(checked=False, reason=str(unfit), optional=corpus.rules.built_in)
        if (
            all(isinstance(self.found[name], RuleResult) for name in corpus.rules.names)
            and corpus.rules.built_in
            and not joined
        ):
            raise corpus.table.missing("premise and hypothesis, or groups of two or more distinct texts")
        sampled = [found for found in self.found.values() if isinstance(found, Instances) and found.sampled]
        self.sample = (self.sample or DEFAULT_SAMPLE) if sampled else None

    def _accuracy_rules(self) -> list[Rule]:
        rules = self.corpus.rules
        return [rules.agreement(_ACCURACY + name, name) for name in rules.arities if self.corpus.gold_column(name)]

    def judge(self, judges: Mapping[str, Judge]) -> tuple[list[JudgedBlock], dict[str, Answers], dict[str, RuleResult]]:
        """The judged instances, the judges' answers, and the rules that cannot be checked."""
        corpus = self.corpus
        vocabulary = corpus.vocabulary({name: labels_of(judge) for name, judge in judges.items()})
        results, blocks = {}, []
        for name, found in self.found.items():
            if isinstance(found, RuleResult):
                results[name] = found
                continue
            try:
                _require_exclusive(found.rule, corpus, judges)
                blocks += [(vocabulary.compile(found.rule, block.width), block) for block in found.blocks]
            except MissingLabelError as error:
                results[name] = RuleResult(checked=False, reason=str(error), population=found.population)
        return *judge_blocks(blocks, judges, corpus), results

    def run(self, judges: Mapping[str, Judge], worst: int) -> Audit:
        corpus = self.corpus
        judged, answers, results = self.judge(judges)
        for name, found in self.found.items():
            if name not in results and isinstance(found, Instances):
                own = [block for block in judged if block.compiled.rule is found.rule]
                results[name] = summarise_rule(found, own, answers, corpus, self.seed, worst)
        summaries = {
            name: summarise_judge(judges[name], answers[name], results.get(_ACCURACY + name)) for name in answers
        }
        for summary in summaries.values():
            if summary.truncated:
                log.warning(
                    "%s read only part of %d input(s) that were too long for it.", summary.model, summary.truncated
                )
        return Audit(
            data=corpus.table.name,
            model=" + ".join(dict.fromkeys(judge.name for judge in judges.values())),
            sample=self.sample,
            seed=self.seed,
            rules={name: results[name] for name in corpus.rules.names},
            judges=summaries,
        )


def _require_exclusive(rule: Rule, corpus: Corpus, judges: Mapping[str, Judge]) -> None:
    for name in {atom.owner for atom in rule.atoms if atom.kind == "label"}:
        if corpus.rules.label_sets[name].exclusive and not judges[name].exclusive:
            raise MissingLabelError("the model's labels are independent. Declare them with 'flags', not 'labels'.")

"""Everything about a run that can be settled, or refused, before a model loads."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from entails._errors import DataError, EntailsError, ModelError, suggest
from entails._progress import log
from entails.evaluation.auditing import AuditPlan
from entails.evaluation.corpus import Corpus
from entails.inputs.reading import ReadOptions, read_for
from entails.inputs.table import Table
from entails.logic.loading import load_rules
from entails.logic.rules import DEFAULT_SET, Rule, RuleSet
from entails.training.pools import Pool, Source, hold_out, require_rules
from entails.training.settings import Settings
from entails.training.steps import Term

LABELLED, UNLABELLED = "labelled", "unlabelled"

_PASSES = 3
_MOST_DEFAULT_STEPS = 1200


@dataclass(frozen=True)
class Plan:
    """``label_pools`` feed the first stage, with only the rules that use gold labels, and ``pools`` the second."""

    rules: RuleSet
    label_set: str
    weights: dict[Term, float]
    label_pools: list[Pool]
    pools: list[Pool]
    audits: list[AuditPlan]
    data_digest: str

    def steps(self, settings: Settings, *, plain: bool, processes: int) -> tuple[int, int]:
        """The steps of each stage. By default a stage makes three passes over its data, the second within a limit."""

        def passes(pools: list[Pool]) -> int:
            return max(math.ceil(_PASSES * pool.units / (pool.batch_size * processes)) for pool in pools)

        first = settings.label_steps
        if (plain or first) and not self.label_pools:
            raise DataError(
                "Training on labels needs gold labels in --data, and a rule that uses them, "
                "such as 'rule annotation(p, h): true -> gold(p, h)'."
            )
        if first is None:
            first = 0 if not plain else passes(self.label_pools) if settings.steps is None else settings.steps // 2
        return first, min(passes(self.pools), _MOST_DEFAULT_STEPS) if settings.steps is None else settings.steps - first


def make_plan(data: Any, unlabelled: Any, eval_data: Any, settings: Settings) -> Plan:
    rules = load_rules(settings.rules)
    label_set = _label_set(rules, settings)
    for name in (*settings.weights, *settings.unlabelled_weights):
        rules.rule(name)
    own = [rule for rule in rules.rules if any(a.kind == "label" and a.owner == label_set for a in rule.atoms)]
    weights = {(LABELLED, rule.name): settings.weights.get(rule.name, rule.weight) for rule in own}
    weights |= {(UNLABELLED, r.name): settings.unlabelled_weights.get(r.name, weights[LABELLED, r.name]) for r in own}

    options = ReadOptions(settings.columns, settings.data_labels or None, settings.encoding, settings.sheet)
    audited = [Corpus(read_for(rules, source, options), rules) for source in _several(eval_data)]
    holding_out = settings.audit_sample > 0 and not audited
    digest = hashlib.sha256()
    corpora: dict[str, list[Corpus]] = {LABELLED: [], UNLABELLED: []}
    for kind, sources in ((LABELLED, data), (UNLABELLED, unlabelled)):
        for source in _several(sources):
            corpus = Corpus(read_for(rules, source, options), rules, gold=kind == LABELLED)
            if holding_out:
                kept, held = hold_out(corpus, settings.audit_sample, settings.seed)
                corpus = Corpus(kept, rules, gold=kind == LABELLED)
                audited.append(Corpus(held, rules, gold=kind == LABELLED))
            corpora[kind].append(corpus)
            digest.update(repr((kind, corpus.table.rows)).encode())

    def pool(kind: str, chosen: list[Rule]) -> list[Pool]:
        weighted = [rule for rule in chosen if weights[kind, rule.name] > 0]
        sources = [Source(corpus, weighted) for corpus in corpora[kind]]
        sources = [require_rules(source) for source in sources] if chosen is own else [s for s in sources if s.rules]
        size = settings.batch_size if kind == LABELLED else settings.unlabelled_batch_size
        return [Pool(kind, sources, size, settings.seed + (chosen is own))] if sources else []

    pools = [*pool(LABELLED, own), *pool(UNLABELLED, own)]
    label_pools = pool(LABELLED, [rule for rule in own if rule.uses_gold])
    _note_unused(own, pools, required=not rules.built_in)
    sample = settings.audit_sample
    audits = [AuditPlan(corpus, sample, settings.seed) for corpus in audited if sample]
    return Plan(rules, label_set, weights, label_pools, pools, audits, digest.hexdigest())


def _several(sources: Any) -> Sequence[Any]:
    """A list of paths or tables is several sources. Any other list is the rows of one."""
    if sources is None or (
        isinstance(sources, list | tuple) and all(isinstance(s, str | PathLike | Table) for s in sources)
    ):
        return sources or []
    return [sources]


def _label_set(rules: RuleSet, settings: Settings) -> str:
    used = list(rules.arities)
    rest = [name for name in used if name not in settings.judges]
    name = settings.label_set if settings.label_set is not None else rest[0] if len(rest) == 1 else DEFAULT_SET
    for unknown in [other for other in (name, *settings.judges) if other not in used]:
        if not unknown:
            raise EntailsError(
                f"{rules.source} has several label sets. Say which to train, as in --label-set {used[0]}."
            )
        raise EntailsError(f"{rules.source} uses no label set {unknown!r}. {suggest(unknown, filter(None, used))}")
    if name in settings.judges:
        raise ModelError(f"The label set {name!r} is the one in training. Remove its --judge.")
    if unbound := [other for other in rest if other != name]:
        raise ModelError(f"The label set {unbound[0]!r} needs a fixed model. Pass --judge {unbound[0]}=MODEL.")
    return name


def _note_unused(rules: list[Rule], pools: list[Pool], *, required: bool) -> None:
    sources = [source for pool in pools for source in pool.sources]
    for rule in rules:
        reason = next((source.unfit[rule.name] for source in sources if rule.name in source.unfit), None)
        if reason and not any(rule in source.rules for source in sources):
            say = log.warning if required or rule.uses_gold else log.info
            say("The rule %s is not trained: %s", rule.name, reason)

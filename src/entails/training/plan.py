"""Everything about a run that can be settled, or refused, before a model loads."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from entails._errors import EntailsError, ModelError, RuleError, suggest
from entails._progress import log
from entails.evaluation.auditing import AuditPlan
from entails.evaluation.corpus import Corpus
from entails.inputs.reading import ReadOptions, read_together
from entails.inputs.table import Table
from entails.logic.loading import load_rules
from entails.logic.rules import DEFAULT_SET, Rule, RuleSet
from entails.training.pools import Pool, Supply, hold_out, require_rules
from entails.training.settings import Settings
from entails.training.steps import Term

LABELLED, UNLABELLED = "labelled", "unlabelled"

_ANNOTATION = "annotation"
_PASSES = 3
_MOST_DEFAULT_STEPS = 300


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

        first, total = settings.label_steps, settings.steps
        if first is None and not plain:
            first = 0
        if first != 0 and not self.label_pools:
            raise EntailsError(
                "The labels stage has no rule to train. Give annotation a weight, or set label_steps to 0."
            )
        if first is None:
            first = passes(self.label_pools) if total is None else total // 2
        if total is None:
            return first, min(passes(self.pools), _MOST_DEFAULT_STEPS)
        return first, total - first


def make_plan(data: Any, unlabelled: Any, eval_data: Any, settings: Settings) -> Plan:
    rules = load_rules(settings.rules)
    label_set = _label_set(rules, settings)
    trained = _rules_to_train(rules, label_set)
    weights = _weights(trained, settings)

    sources = [_several(given) for given in (data, unlabelled, eval_data)]
    options = ReadOptions(settings.columns, settings.data_labels or None, settings.encoding, settings.sheet)
    tables = iter(read_together(rules, [source for kind in sources for source in kind], options))
    corpora = {
        kind: [Corpus(next(tables), rules, gold=kind == LABELLED) for _ in given]
        for kind, given in zip((LABELLED, UNLABELLED), sources, strict=False)
    }
    audited = [Corpus(table, rules) for table in tables]
    digest = hashlib.sha256(repr([[corpus.table.rows for corpus in kind] for kind in corpora.values()]).encode())
    if settings.audit_sample and not audited:
        for kind in corpora:
            parts = [hold_out(corpus, settings.audit_sample, settings.seed) for corpus in corpora[kind]]
            corpora[kind] = [Corpus(kept, rules, gold=kind == LABELLED) for kept, _ in parts]
            audited += [Corpus(held, rules, gold=kind == LABELLED) for _, held in parts]
    else:
        digest.update(b"nothing held out")

    def pool(kind: str, chosen: list[Rule], seed: int) -> list[Pool]:
        weighted = [rule for rule in chosen if weights[kind, rule.name] > 0]
        sources = [require_rules(Supply(corpus, weighted)) for corpus in corpora[kind]]
        size = settings.batch_size if kind == LABELLED else settings.unlabelled_batch_size
        return [Pool(kind, sources, size, seed)] if sources else []

    supervised = [rule for rule in trained if rule.uses_gold and weights[LABELLED, rule.name] > 0]
    label_pools = pool(LABELLED, supervised, settings.seed) if supervised else []
    pools = [*pool(LABELLED, trained, settings.seed + 1), *pool(UNLABELLED, trained, settings.seed + 1)]
    _note_unused(trained, pools, required=not rules.built_in)
    audits = [AuditPlan(corpus, settings.audit_sample, settings.seed) for corpus in audited if settings.audit_sample]
    return Plan(rules, label_set, weights, label_pools, pools, audits, digest.hexdigest())


def _rules_to_train(rules: RuleSet, label_set: str) -> list[Rule]:
    """The rules about the model in training. It learns from gold labels even if no rule says so."""
    atoms = {rule.name: [a for a in rule.atoms if a.kind == "label" and a.owner == label_set] for rule in rules.rules}
    trained = [rule for rule in rules.rules if atoms[rule.name]]
    stated = atoms.get(_ANNOTATION) or any(atom.label is None for found in atoms.values() for atom in found)
    return trained if stated else [rules.agreement(_ANNOTATION, label_set), *trained]


def _weights(rules: list[Rule], settings: Settings) -> dict[Term, float]:
    labelled = {rule.name: rule.weight for rule in rules}
    for name in (*settings.weights, *settings.unlabelled_weights):
        if name not in labelled:
            raise RuleError(f"No rule {name!r} is about the model in training. {suggest(name, labelled)}")
    labelled |= settings.weights
    by_pool = {LABELLED: labelled, UNLABELLED: {**labelled, **settings.unlabelled_weights}}
    return {(kind, name): weight for kind, weights in by_pool.items() for name, weight in weights.items()}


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
            say = log.warning if required else log.info
            say("The rule %s is not trained: %s", rule.name, reason)

"""Fine-tune a classifier with rules as losses."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

import torch
from transformers import set_seed

from entails._errors import EntailsError, ModelError
from entails._files import write_text
from entails._progress import log
from entails.evaluation.results import Audit
from entails.logic.compiler import MissingLabelError
from entails.models.checkpoint import Checkpoint
from entails.models.loading import judge_for
from entails.training.card import model_card
from entails.training.collapse import collapse_warnings
from entails.training.folder import OutputFolder
from entails.training.plan import Plan, make_plan
from entails.training.relaxations import Logic
from entails.training.results import Training
from entails.training.settings import Settings, read_config, settings_from
from entails.training.steps import StepLoss, Student
from entails.training.student import is_classifier, judges_of, load_student, save_student
from entails.training.trainer import Stage, arguments_for, run_stage

_NOT_IN_RECIPE = ("rules", "judges", "overwrite", "save_every", "log_every", "device")


def train(
    model: str | PathLike[str] | None = None,
    data: Any = None,
    output: str | PathLike[str] | None = None,
    *,
    unlabelled: Any = None,
    eval_data: Any = None,
    config: str | PathLike[str] | None = None,
    **options: Any,
) -> Training:
    """Train a model on labels and rules, and save it. The same call resumes a run that was killed.

    Args:
        model: A classifier or a plain encoder, by hub name or folder.
        data: Labelled data: anything that :func:`read_table` takes, or a list of files or tables.
        output: The folder to make, which then works as a model.
        unlabelled: Pairs, triples or groups that only the rules use.
        eval_data: What to audit before and after. By default, a part that is held out of each file.
        config: A TOML file with any of these arguments. Those given here win.
        options: Such as ``rules``, ``steps`` and ``weights``; the manual's training page lists them all.
    """
    given = {
        "model": model,
        "data": data,
        "output": output,
        "unlabelled": unlabelled,
        "eval_data": eval_data,
        **options,
    }
    merged = read_config(config) if config else {}
    for name, value in given.items():
        if isinstance(value, Mapping) and isinstance(merged.get(name), Mapping):
            merged[name] = {**merged[name], **value}
        elif value is not None:
            merged[name] = value
    model, data, output = (_required(merged, name) for name in ("model", "data", "output"))
    unlabelled, eval_data = merged.pop("unlabelled", None), merged.pop("eval_data", None)
    settings = settings_from(merged)
    folder = OutputFolder(Path(str(output)), settings.overwrite)
    plan = make_plan(data, unlabelled, eval_data, settings)
    return _Run(Checkpoint.find(str(model)), plan, settings, folder).complete()


def _required(options: dict[str, Any], name: str) -> Any:
    value = options.pop(name, None)
    if value is None or (isinstance(value, str | list) and not value):
        raise EntailsError(f"Training needs --{name}. Pass it, or set {name} in the --config file.")
    return value


class _Run:
    def __init__(self, base: Checkpoint, plan: Plan, settings: Settings, folder: OutputFolder) -> None:
        self.base, self.plan, self.folder = base, plan, folder
        plain, processes = not is_classifier(base.config()), int(os.environ.get("WORLD_SIZE", 1))
        first, second = plan.steps(settings, plain=plain, processes=processes)
        anchor = float(not plain) if settings.anchor is None else settings.anchor
        self.settings = settings = replace(settings, steps=first + second, label_steps=first, anchor=anchor)
        # Dropout makes the two orders of a pair differ by chance, and a rule would spend its gradient on that.
        self.label_stage = Stage("labels", first, settings.label_learning_rate, settings.dropout is not False)
        self.rule_stage = Stage("rules", second, settings.learning_rate, settings.dropout is True)
        self.options = {f.name: getattr(settings, f.name) for f in fields(settings) if f.name not in _NOT_IN_RECIPE}
        self.recipe = {
            "model": base.fingerprint,
            "data": plan.data_digest,
            "rules": plan.rules.text,
            "judges": {name: str(j) if isinstance(j, str | PathLike) else "" for name, j in settings.judges.items()},
            "number of processes": processes,
            **self.options,
        }
        folder.differs_from(self.recipe)
        self.arguments = arguments_for(self.rule_stage, settings, folder.work)
        self.leads = self.arguments.should_save

    def complete(self) -> Training:
        plan, settings = self.plan, self.settings
        judges = {name: judge_for(judge, plan.rules.label_sets[name]) for name, judge in settings.judges.items()}
        set_seed(settings.seed)
        student = load_student(self.base, plan.rules.label_sets[plan.label_set], judges, settings)
        student.model.to(self.arguments.device)
        logic = cast(Logic, settings.logic)
        label_loss, rule_loss = (
            StepLoss(student, pools, plan.weights, logic) for pools in (plan.label_pools, plan.pools)
        )
        try:
            rule_loss.compile()
        except MissingLabelError as error:
            raise ModelError(
                f"{self.base.name} cannot learn these rules: {error} Give such a rule --weight RULE=0."
            ) from None
        with self.arguments.main_process_first(local=False):
            if self.leads:
                self.folder.begin(self.recipe)

        history = []
        if self.label_stage.steps:
            history += run_stage(
                self.label_stage, label_loss, arguments_for(self.label_stage, settings, self.folder.work)
            )
        before = self._audit(student, "before the rules")
        if self.rule_stage.steps:
            if settings.anchor:
                rule_loss.anchor_here(settings.anchor, bfloat16=self.arguments.bf16)
            history += run_stage(self.rule_stage, rule_loss, self.arguments)
        after = self._audit(student, "after the rules") if self.rule_stage.steps else before
        if truncated := label_loss.truncated + rule_loss.truncated:
            encoded = label_loss.encoded + rule_loss.encoded
            log.info("%d of %d training inputs were cut to %d tokens.", truncated, encoded, student.batcher.max_length)
        warnings = tuple(warning for pair in zip(before, after, strict=True) for warning in collapse_warnings(*pair))
        for warning in warnings:
            log.warning("%s", warning)
        result = Training(
            output=self.folder.path,
            steps=self.label_stage.steps + self.rule_stage.steps,
            history=tuple(history),
            before=before,
            after=after,
            warnings=warnings,
        )
        with self.arguments.main_process_first(local=False):
            if self.leads:
                self._save(student, result)
        return result

    def _audit(self, student: Student, name: str) -> tuple[Audit, ...]:
        judges = judges_of(student, name)
        with torch.autocast(self.arguments.device.type, torch.bfloat16, enabled=self.arguments.bf16):
            return tuple(audit.run(judges, worst=0) for audit in self.plan.audits if self.leads)

    def _save(self, student: Student, result: Training) -> None:
        staging, rules = self.folder.staging, self.plan.rules
        save_student(student, staging)
        audits = list(zip(result.before, result.after, strict=True))
        card = model_card(self.base, student.labels, rules, self.options, audits, result.warnings)
        write_text(staging / "README.md", card)
        base = {"name": self.base.name, "revision": self.base.revision}
        self.folder.finish({"base_model": base, "rules": rules.text, "settings": self.options, **result.to_dict()})

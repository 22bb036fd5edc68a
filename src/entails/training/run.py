"""Train a classifier or a vector model, with rules as losses."""

import os
from collections.abc import Mapping
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from transformers import set_seed

from entails._errors import EntailsError, ModelError
from entails._files import write_text
from entails._progress import log
from entails.evaluation.judging import labels_of
from entails.evaluation.results import Audit
from entails.logic.compiler import MissingLabelError
from entails.logic.labels import NEUTRAL
from entails.models.checkpoint import Checkpoint
from entails.models.judge import Judge
from entails.models.loading import judge_for, load_judge
from entails.models.vector.architecture import BILSTM
from entails.training.card import model_card
from entails.training.classifier_student import classifier_origin, load_classifier_student
from entails.training.collapse import collapse_warnings
from entails.training.folder import OutputFolder
from entails.training.plan import Plan, make_plan
from entails.training.results import Training
from entails.training.settings import VECTOR_OPTIONS, Settings, read_config, settings_from
from entails.training.steps import StepLoss
from entails.training.student import Origin, Student
from entails.training.trainer import Stage, arguments_for, run_stage
from entails.training.vector_student import bilstm_origin, load_vector_student

_NOT_IN_RECIPE = ("rules", "judges", "teacher", "overwrite", "save_every", "log_every", "device")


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
        model: A classifier, a vector model or a plain encoder, by hub name or folder; or ``"bilstm"``.
        data: Labelled data: anything that :func:`read_table` takes, or a list of files or tables.
        output: The folder to make, which then works as a model.
        unlabelled: Pairs, triples or groups that only the rules use.
        eval_data: What to audit before and after. By default, a part that is held out of each file.
        config: A TOML file with any of these arguments. Those given here win.
        options: Such as ``rules``, ``steps`` and ``head``; the manual's training page lists them all.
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
    if isinstance(merged.get("word_vectors"), PathLike):
        merged["word_vectors"] = str(merged["word_vectors"])
    settings = settings_from(merged)
    folder = OutputFolder(Path(str(output)), settings.overwrite)
    plan = make_plan(data, unlabelled, eval_data, settings)
    return _Run(*_starting_point(model, settings), plan, settings, folder).complete()


def _starting_point(model: Any, settings: Settings) -> tuple[Origin, bool]:
    """Where the student starts, and whether it is a vector model."""
    if model == BILSTM:
        return bilstm_origin(settings), True
    if settings.word_vectors:
        raise EntailsError(f"word_vectors are for the BiLSTM. Pass --model {BILSTM}, or drop that option.")
    checkpoint = Checkpoint.find(model)
    saved = checkpoint.vector_config is not None
    if saved or any(getattr(settings, name) for name in VECTOR_OPTIONS):
        return Origin(checkpoint.name, checkpoint.fingerprint, checkpoint, plain=not saved), True
    return classifier_origin(checkpoint), False


def _required(options: dict[str, Any], name: str) -> Any:
    value = options.pop(name, None)
    if value is None or (isinstance(value, str | list) and not value):
        raise EntailsError(f"Training needs --{name}. Pass it, or set {name} in the --config file.")
    return value


def _recorded(judge: Any) -> str | None:
    return str(judge) if isinstance(judge, str | PathLike) else None if judge is None else ""


class _Run:
    def __init__(self, base: Origin, vectors: bool, plan: Plan, settings: Settings, folder: OutputFolder) -> None:
        self.base, self.vectors, self.plan, self.folder = base, vectors, plan, folder
        for pool in (*plan.label_pools, *plan.pools):
            pool.families_together = vectors
        plain, processes = base.plain, int(os.environ.get("WORLD_SIZE", 1))
        first, second = plan.steps(settings, plain=plain, processes=processes)
        anchor = float(not plain) if settings.anchor is None else settings.anchor
        self.settings = settings = replace(settings, steps=first + second, label_steps=first, anchor=anchor)
        factor = settings.new_layer_factor
        # Dropout makes the two orders of a pair differ by chance, and a rule would spend its gradient on that.
        self.label_stage = Stage("labels", first, settings.label_learning_rate, settings.dropout is not False, factor)
        self.rule_stage = Stage("rules", second, settings.learning_rate, settings.dropout is True, factor)
        self.options = {f.name: getattr(settings, f.name) for f in fields(settings) if f.name not in _NOT_IN_RECIPE}
        self.recipe = {
            "model": base.fingerprint,
            "data": plan.data_digest,
            "rules": plan.rules.text,
            "judges": {name: _recorded(judge) for name, judge in settings.judges.items()},
            "teacher": _recorded(settings.teacher),
            "number of processes": processes,
            **self.options,
        }
        folder.differs_from(self.recipe)
        self.arguments = arguments_for(self.rule_stage, settings, folder.work)
        self.leads = self.arguments.should_save

    def complete(self) -> Training:
        plan, settings = self.plan, self.settings
        judges = {name: self._fixed(judge, name) for name, judge in settings.judges.items()}
        set_seed(settings.seed)
        load_student = load_vector_student if self.vectors else load_classifier_student
        student = load_student(self.base, plan.rules.label_sets[plan.label_set], judges, settings)
        student.model.to(self.arguments.device)
        teacher = self._teacher(student)
        if settings.meaning and not student.scored:
            raise ModelError("meaning needs a head with the entailment or contradiction score. Set it to 0.")
        if settings.unrelated and NEUTRAL not in student.labels:
            raise ModelError(
                f"Unrelated pairs are taught as neutral, which {self.base.name} lacks. Set unrelated to 0."
            )
        label_loss, rule_loss = (
            StepLoss(student, pools, plan.weights, settings, teacher) for pools in (plan.label_pools, plan.pools)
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
            if self.label_stage.steps or not self.base.plain:
                student.settle()
            if settings.anchor:
                rule_loss.anchor_here(bfloat16=self.arguments.bf16)
            history += run_stage(self.rule_stage, rule_loss, self.arguments)
        after = self._audit(student, "after the rules") if self.rule_stage.steps else before
        if truncated := label_loss.truncated + rule_loss.truncated:
            encoded = label_loss.encoded + rule_loss.encoded
            log.info("%d of %d training inputs were cut to %d tokens.", truncated, encoded, student.batcher.max_length)
        warnings = tuple(warning for pair in zip(before, after, strict=True) for warning in collapse_warnings(*pair))
        warnings += student.warnings()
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

    def _fixed(self, model: Any, label_set: str) -> Judge:
        if isinstance(model, str | PathLike):
            return load_judge(model, device=self.settings.device)
        return judge_for(model, self.plan.rules.label_sets[label_set])

    def _teacher(self, student: Student) -> Judge | None:
        if self.settings.teacher is None:
            return None
        teacher = self._fixed(self.settings.teacher, student.label_set)
        if {*labels_of(teacher)} != {*student.labels}:
            raise ModelError(
                f"The teacher {teacher.name} has the labels {', '.join(teacher.labels)}. "
                f"Choose one with the student's: {', '.join(student.labels)}."
            )
        return teacher

    def _audit(self, student: Student, name: str) -> tuple[Audit, ...]:
        judges = {**student.judges, student.label_set: student.as_judge(name)}
        rounded = self.arguments.bf16 and not student.judges  # a fixed judge would cache what it scored
        with torch.autocast(self.arguments.device.type, torch.bfloat16, enabled=rounded):
            return tuple(audit.run(judges, worst=0) for audit in self.plan.audits if self.leads)

    def _save(self, student: Student, result: Training) -> None:
        staging, rules = self.folder.staging, self.plan.rules
        student.save(staging)
        audits = list(zip(result.before, result.after, strict=True))
        card = model_card(self.base, self.vectors, student.labels, rules, self.options, audits, result.warnings)
        write_text(staging / "README.md", card)
        base = {"name": self.base.name, "revision": self.base.checkpoint and self.base.checkpoint.revision}
        self.folder.finish({"base_model": base, "rules": rules.text, "settings": self.options, **result.to_dict()})

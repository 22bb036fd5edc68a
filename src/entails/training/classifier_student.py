"""A classifier to train: as it is, or a plain encoder with a new head."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from entails._errors import ModelError
from entails.logic.rules import LabelSet
from entails.models.batching import Batcher, longest_input
from entails.models.checkpoint import Checkpoint, quiet_transformers
from entails.models.classifier import Classifier, ClassifierJudge, first_token_only, named_judge
from entails.models.judge import Judge, Texts
from entails.models.runner import Runner
from entails.models.torch_runtime import TorchRuntime, tensors
from entails.training.settings import Settings
from entails.training.student import Origin, Outputs, Student, in_given_order, prepare, shortened


class ClassifierStudent(Student):
    def outputs(self, model: Any, items: Sequence[Texts]) -> Outputs:
        device = self.model.device
        batches, truncated = self.batcher.batches(items, 800 if device.type == "cpu" else 32_768)
        with first_token_only(self.model):
            logits = torch.cat([model(**tensors(batch.inputs, device)).logits for batch in batches])
        return Outputs(logits[in_given_order(batches, device)], int(truncated.sum()), {})

    def as_judge(self, name: str) -> Judge:
        return ClassifierJudge(_runner(name, self.model, self.whole_inputs), self.labels, exclusive=self.exclusive)

    def save(self, folder: Path) -> None:
        with quiet_transformers():
            self.model.save_pretrained(folder)
            self.batcher.tokenizer.save_pretrained(folder)


def _runner(name: str, model: Any, batcher: Batcher) -> Runner:
    return Runner(name, TorchRuntime(Classifier(model.eval())), batcher, model.config.num_labels)


def classifier_origin(checkpoint: Checkpoint) -> Origin:
    trained = any(name.endswith("ForSequenceClassification") for name in checkpoint.config().architectures or ())
    return Origin(checkpoint.name, checkpoint.fingerprint, checkpoint, plain=not trained)


def load_classifier_student(
    origin: Origin, label_set: LabelSet, judges: Mapping[str, Judge], settings: Settings
) -> Student:
    assert origin.checkpoint
    config, tokenizer = shortened(origin.checkpoint, settings), origin.checkpoint.tokenizer()
    if origin.plain:
        config.id2label = dict(enumerate(settings.labels or label_set.labels))
        config.problem_type = "single_label_classification" if label_set.exclusive else "multi_label_classification"
    tokenizer.model_max_length = limit = longest_input(tokenizer, config)
    model = origin.checkpoint.classifier(config, new_head=origin.plain)
    prepare(model, settings, freeze_by_default=not origin.plain)
    batcher = Batcher(tokenizer, min(settings.max_length, limit))

    judge = named_judge(_runner(origin.name, model, batcher), config, settings.labels or None, probe=not origin.plain)
    if judge.exclusive != label_set.exclusive:
        keyword = "labels" if judge.exclusive else "flags"
        raise ModelError(f"{origin.name} does not suit the rules' label set. Declare its labels with '{keyword}'.")
    model.config.id2label = dict(enumerate(judge.labels))
    model.config.label2id = {label: index for index, label in enumerate(judge.labels)}
    return ClassifierStudent(model, batcher, label_set.name, judge.labels, judge.exclusive, judges)

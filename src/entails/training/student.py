"""The model to train: a classifier as it is, or a plain encoder with a new head."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from entails._errors import ModelError
from entails.logic.rules import LabelSet
from entails.models.batching import Batcher, longest_input
from entails.models.checkpoint import Checkpoint, quiet_transformers
from entails.models.classifier import ClassifierJudge, named_judge
from entails.models.judge import Judge
from entails.models.torch_runtime import TorchRuntime, choose_device
from entails.training.settings import Settings
from entails.training.steps import Student


def is_classifier(config: Any) -> bool:
    return any(name.endswith("ForSequenceClassification") for name in config.architectures or ())


def load_student(
    checkpoint: Checkpoint, label_set: LabelSet, judges: Mapping[str, Judge], settings: Settings
) -> Student:
    config, tokenizer = checkpoint.config(), checkpoint.tokenizer()
    plain = not is_classifier(config)
    if plain:
        config.id2label = dict(enumerate(settings.labels or label_set.labels))
        config.problem_type = "single_label_classification" if label_set.exclusive else "multi_label_classification"
    if settings.layers:
        if settings.layers > config.num_hidden_layers:
            raise ModelError(f"{checkpoint.name} has {config.num_hidden_layers} layers. Set 'layers' no higher.")
        config.num_hidden_layers = settings.layers
    tokenizer.model_max_length = limit = longest_input(tokenizer, config)
    model = checkpoint.classifier(config, new_head=plain)
    if choose_device(settings.device).type == "cpu":
        with quiet_transformers():
            model.set_attn_implementation("eager")  # the fused kernel's backward pass is slower on a CPU
    batcher = Batcher(tokenizer, min(settings.max_length, limit))

    judge = named_judge(checkpoint.name, TorchRuntime(model), batcher, config, settings.labels or None, probe=not plain)
    if judge.exclusive != label_set.exclusive:
        keyword = "labels" if judge.exclusive else "flags"
        raise ModelError(f"{checkpoint.name} does not suit the rules' label set. Declare its labels with '{keyword}'.")
    model.config.id2label = dict(enumerate(judge.labels))
    model.config.label2id = {label: index for index, label in enumerate(judge.labels)}
    if not plain if settings.freeze_embeddings is None else settings.freeze_embeddings:
        model.get_input_embeddings().requires_grad_(False)
    return Student(model, batcher, label_set.name, judge.labels, judge.exclusive, judges)


def judges_of(student: Student, name: str) -> dict[str, Judge]:
    """The student as it stands, reading whole inputs as it will once saved, beside the fixed judges."""
    batcher = Batcher(student.batcher.tokenizer, student.batcher.tokenizer.model_max_length)
    judge = ClassifierJudge(
        name, TorchRuntime(student.model.eval()), batcher, student.labels, exclusive=student.exclusive
    )
    return {**student.judges, student.label_set: judge}


def save_student(student: Student, folder: Path) -> None:
    with quiet_transformers():
        student.model.save_pretrained(folder)
        student.batcher.tokenizer.save_pretrained(folder)

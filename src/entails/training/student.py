"""What the trainer needs of the model in training, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from entails._devices import choose_device
from entails._errors import ModelError
from entails.models.batching import Batch, Batcher
from entails.models.checkpoint import Checkpoint, quiet_transformers
from entails.models.judge import Judge, Texts
from entails.training.settings import Settings


@dataclass(frozen=True)
class Origin:
    """Where a student starts from. A ``plain`` one has a new head, and so needs a stage on labels alone."""

    name: str
    fingerprint: str
    checkpoint: Checkpoint | None
    plain: bool


@dataclass(frozen=True)
class Student(ABC):
    """It serves ``label_set``; ``judges`` serve any others, and do not change."""

    model: Any
    batcher: Batcher
    label_set: str
    labels: tuple[str, ...]
    exclusive: bool
    judges: Mapping[str, Judge]

    @abstractmethod
    def outputs(self, model: Any, items: Sequence[Texts]) -> "Outputs":
        """``model`` is ours, wrapped for several processes, or a frozen copy."""

    @abstractmethod
    def as_judge(self, name: str) -> Judge:
        """The student as it stands, reading whole inputs as it will once saved."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    def settle(self) -> None:  # noqa: B027
        """Its head has learnt, and the rules stage will bring another mix of inputs."""

    def warnings(self) -> tuple[str, ...]:
        return ()

    def rate_factors(self, new_layers: float) -> dict[str, float]:
        """How many times the stage's learning rate each parameter gets, by its name, where that is not 1."""
        return {}

    @property
    def scored(self) -> tuple[str, ...]:
        """The labels that have a score of their own."""
        return ()

    @property
    def whole_inputs(self) -> Batcher:
        return replace(self.batcher, max_length=self.batcher.tokenizer.model_max_length)


@dataclass(frozen=True)
class Outputs:
    """``evidence`` is for each label that a score of its own should tell apart: that score, higher for the label."""

    logits: Tensor
    truncated: int
    evidence: Mapping[str, Callable[[], Tensor]]
    strain: Tensor | None = None


def in_given_order(batches: Sequence[Batch], device: torch.device) -> Tensor:
    """The index that puts the batches' joined outputs back in the order of the items."""
    return torch.tensor([row for batch in batches for row in batch.rows], device=device).argsort()


def shortened(checkpoint: Checkpoint, settings: Settings) -> Any:
    """The checkpoint's config, with only as many layers as are wanted."""
    config = checkpoint.config()
    if settings.layers:
        if settings.layers > config.num_hidden_layers:
            raise ModelError(f"{checkpoint.name} has {config.num_hidden_layers} layers. Set 'layers' no higher.")
        config.num_hidden_layers = settings.layers
    return config


def prepare(transformer: Any, settings: Settings, *, freeze_by_default: bool) -> None:
    if choose_device(settings.device).type == "cpu":
        with quiet_transformers():
            transformer.set_attn_implementation("eager")  # the fused kernel's backward pass is slower on a CPU
    if freeze_by_default if settings.freeze_embeddings is None else settings.freeze_embeddings:
        transformer.get_input_embeddings().requires_grad_(False)
    if settings.freeze_layers:
        _freeze_below(transformer, settings.freeze_layers)


def _freeze_below(transformer: Any, count: int) -> None:
    """Fix the lowest layers and all that comes before them, so that the backward pass stops there."""
    depth = transformer.config.num_hidden_layers
    stacks = [part for part in transformer.modules() if isinstance(part, torch.nn.ModuleList) and len(part) == depth]
    if not stacks or count >= depth:
        raise ModelError(
            f"freeze_layers is {count}, and this model allows at most {(depth - 1) * bool(stacks)}. Lower it."
        )
    first_trained = next(stacks[0][count].parameters())
    for parameter in takewhile(lambda parameter: parameter is not first_trained, transformer.parameters()):
        parameter.requires_grad_(False)

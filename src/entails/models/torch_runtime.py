"""Running a classifier with PyTorch, on any device."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from entails._errors import ModelError, first_line
from entails.models.batching import Inputs

_READS_FIRST_TOKEN_ONLY = {"bert", "camembert", "deberta", "deberta-v2", "electra", "roberta", "xlm-roberta"}


def choose_device(device: str | None) -> torch.device:
    if device is None:
        return torch.device(
            "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        )
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelError(f"The device {device!r} is not available here. Try cpu. ({first_line(error)})") from error


@contextmanager
def first_token_only(model: Any) -> Iterator[None]:
    """Skip the last layer's work on tokens that the head never reads. Logits and gradients stay the same."""
    if model.config.model_type not in _READS_FIRST_TOKEN_ONLY:
        yield
        return
    after_attention = model.base_model.encoder.layer[-1].attention.output
    with after_attention.register_forward_pre_hook(lambda _, states: tuple(state[:, :1] for state in states)):
        yield


class TorchRuntime:
    def __init__(self, model: Any) -> None:
        self._model = model
        self.name = f"torch-{model.device.type}"
        self.token_budget = 1024 if model.device.type == "cpu" else 16_384

    def logits(self, batches: Sequence[Inputs]) -> list[NDArray[np.float32]]:
        with torch.inference_mode(), first_token_only(self._model):
            found = [self._model(**tensors(inputs, self._model.device)).logits for inputs in batches]
        return [logits.float().cpu().numpy() for logits in found]


def tensors(inputs: Inputs, device: torch.device) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array).to(device) for name, array in inputs.items()}

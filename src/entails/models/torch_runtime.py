"""Running a network with PyTorch, on any device."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from entails.models.batching import Inputs


class TorchRuntime:
    workers = 1

    def __init__(self, network: Any) -> None:
        self._network = network
        self.device = device_of(network)
        self.name = f"torch-{self.device.type}"
        self.token_budget = 1024 if self.device.type == "cpu" else 16_384

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy for another machine takes that machine's own GPU, or its CPU."""
        return _placed, (copy.deepcopy(self._network).cpu(), "cuda" if self.device.type == "cuda" else "cpu")

    def outputs(self, batches: Sequence[Inputs]) -> list[NDArray[np.float32]]:
        with torch.inference_mode():
            found = [self._network(**tensors(inputs, self.device)) for inputs in batches]
        return [output.float().cpu().numpy() for output in found]


def _placed(network: Any, device: str) -> TorchRuntime:
    return TorchRuntime(network.to(device))


def device_of(network: torch.nn.Module) -> torch.device:
    return next(network.parameters()).device


def tensors(inputs: Inputs, device: torch.device) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(array).to(device) for name, array in inputs.items()}

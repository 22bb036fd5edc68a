"""A network to an ONNX file, checked against the original before it is kept."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from entails._errors import ModelError
from entails._files import replacing
from entails.models.batching import Batcher
from entails.models.checkpoint import quiet_transformers
from entails.models.onnx_runtime import OnnxRuntime
from entails.models.quantize import quantize
from entails.models.torch_runtime import TorchRuntime, tensors

_LARGEST_FILE = 2_000_000_000  # protobuf's limit

_TRACED = [("A dog runs along the beach.", "An animal is outside."), ("It rains.", "It is wet.")]
# Other shapes than were traced, since a trace can freeze one without notice.
_CHECKED = [("The shop opens at nine. " * 30, "It is shut all day."), ("Yes.", "No."), ("Two men talk.", "Men talk.")]


class _PositionalInputs(torch.nn.Module):
    def __init__(self, network: Any, names: list[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.network(**dict(zip(self.names, inputs, strict=True)))


def export(network: Any, batcher: Batcher, arity: int, path: Path, *, int8: bool) -> None:
    if sum(parameter.nbytes for parameter in network.parameters()) > _LARGEST_FILE:
        raise ModelError("it is larger than an ONNX file can be")
    traced, checked = ([item[:arity] for item in items] for items in (_TRACED, _CHECKED))
    example = tensors(batcher.batches(traced, 10_000)[0][0].inputs, torch.device("cpu"))
    checks = [batch.inputs for budget in (40, 10_000) for batch in batcher.batches(checked, budget)[0]]
    expected = np.concatenate(TorchRuntime(network).outputs(checks))
    with replacing(path) as scratch:
        with warnings.catch_warnings(action="ignore"), quiet_transformers():
            network.transformer.set_attn_implementation("eager")
            torch.onnx.export(
                _PositionalInputs(network, list(example)).eval(),
                tuple(example.values()),
                scratch,
                input_names=list(example),
                dynamic_axes={name: {0: "batch", 1: "tokens"} for name in example},
                opset_version=20,
                dynamo=False,
            )
        if not np.allclose(np.concatenate(OnnxRuntime(scratch, "").outputs(checks)), expected, atol=2e-3):
            raise ModelError("the exported model gives other scores")
        if int8:
            quantize(scratch)

"""Running an exported network with ONNX Runtime on the CPU."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from entails.models.batching import Inputs


class OnnxRuntime:
    """Each thread runs whole batches, which beats sharing out the small operators of one batch."""

    token_budget = 384
    workers = 1

    def __init__(self, source: Path | bytes, name: str) -> None:
        # It reports to its makers unless this is set before it loads. The call below is for its Windows builds.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.x64quantprecision", "1")  # int8 sums saturate on CPUs without VNNI
        self._session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
        self._input_names = [node.name for node in self._session.get_inputs()]
        self._source, self.name = source, name

    def __reduce__(self) -> tuple[type, tuple[bytes, str]]:
        """A copy for another machine carries the model with it."""
        return OnnxRuntime, (self._source if isinstance(self._source, bytes) else self._source.read_bytes(), self.name)

    def outputs(self, batches: Sequence[Inputs]) -> list[NDArray[np.float32]]:
        pool = ThreadPoolExecutor(torch.get_num_threads())
        try:
            return list(pool.map(self._run, batches))
        finally:
            pool.shutdown(cancel_futures=True)

    def _run(self, inputs: Inputs) -> NDArray[np.float32]:
        return np.asarray(self._session.run(None, {name: inputs[name] for name in self._input_names})[0])

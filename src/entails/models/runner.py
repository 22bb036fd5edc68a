"""A network with its tokenizer, runtime and cache: tuples of texts in, one row of numbers for each out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from entails._devices import choose_device
from entails._errors import ModelError, first_line
from entails._progress import log, progress
from entails.models.batching import Batcher, Inputs
from entails.models.cache import ScoreCache, Scored, export_path
from entails.models.judge import Texts
from entails.models.running import Running
from entails.models.torch_runtime import TorchRuntime

INT8 = "onnx-int8"

_CHUNK = 512  # tuples that each worker scores between two writes to the cache


class Runtime(Protocol):
    name: str
    token_budget: int
    workers: int

    def outputs(self, batches: Sequence[Inputs]) -> list[NDArray[np.float32]]: ...


@dataclass(frozen=True)
class Loadable:
    """A network that is built only if no export of it is cached. It takes token tensors by name, and gives one tensor.

    ``arity`` is how many texts make an input, or 0 if it cannot be exported.
    """

    name: str
    fingerprint: str
    build: Callable[[], Any]
    batcher: Batcher
    width: int
    arity: int


@dataclass(frozen=True)
class Runner:
    name: str
    runtime: Runtime
    batcher: Batcher
    width: int
    cache: ScoreCache | None = None

    def run(self, items: Sequence[Texts]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """The outputs, and which items were truncated. Each distinct item is computed once."""
        distinct = list(dict.fromkeys(items))
        scored = self.cache.get(distinct) if self.cache else {}
        # Chunks of similar length need little padding. They run in a mixed order so that the time left is right.
        missing = sorted((item for item in distinct if item not in scored), key=lambda item: sum(map(len, item)))
        size = _CHUNK * self.runtime.workers
        with progress(self.name, len(distinct), "inputs", done=len(scored)) as bar:
            for start in np.random.default_rng(0).permutation(range(0, len(missing), size)):
                fresh = self._score(missing[start : start + size])
                if self.cache:
                    self.cache.put(fresh)
                scored.update(fresh)
                bar.update(len(fresh))
        outputs = np.array([scored[item][0] for item in items], np.float32).reshape(len(items), self.width)
        return outputs, np.array([scored[item][1] for item in items], bool)

    def _score(self, items: Sequence[Texts]) -> dict[Texts, Scored]:
        batches, truncated = self.batcher.batches(items, self.runtime.token_budget)
        outputs = self.runtime.outputs([batch.inputs for batch in batches])
        if not all(np.isfinite(output).all() for output in outputs):
            raise ModelError(f"{self.name} gives scores that are not numbers. Its weights are damaged; replace them.")
        return {
            items[row]: (values, bool(truncated[row]))
            for batch, output in zip(batches, outputs, strict=True)
            for row, values in zip(batch.rows, output, strict=True)
        }


def start(model: Loadable, running: Running) -> Runner:
    place = choose_device(running.device)
    runtime: Runtime | None = None
    if place.type == "cpu" and running.backend != "torch" and model.arity:
        runtime = _exported(model, INT8 if running.fast else "onnx")
    elif running.fast and place.type != "cpu":
        log.warning("--fast is for CPUs. %s runs in float32 on %s; --device cpu changes that.", model.name, place)
    elif running.fast:
        log.warning("--fast is for transformers. %s runs in float32.", model.name)
    runtime = runtime or TorchRuntime(model.build().to(place))
    if running.ray:
        from entails.models.ray_runtime import RayRuntime

        runtime = RayRuntime(runtime, running.ray)
    limit = model.batcher.max_length
    batcher = replace(model.batcher, max_length=min(running.max_length or limit, limit))
    cache = ScoreCache(f"{model.fingerprint}-{runtime.name}-{batcher.max_length}") if running.cache else None
    return Runner(model.name, runtime, batcher, model.width, cache)


def _exported(model: Loadable, runtime: str) -> Runtime | None:
    from entails.models.onnx_export import export
    from entails.models.onnx_runtime import OnnxRuntime

    path = export_path(model.fingerprint, runtime)
    network = None if path.exists() else model.build()
    try:
        if network is not None:
            log.info("Exporting %s for ONNX Runtime. This happens once.", model.name)
            export(network, model.batcher, model.arity, path, int8=runtime == INT8)
        return OnnxRuntime(path, runtime)
    except Exception as error:  # whatever stops the export, PyTorch can still run the model
        log.warning("%s does not export to ONNX (%s), so it runs on PyTorch.", model.name, first_line(error))
        if network is None:
            path.unlink(missing_ok=True)  # a damaged export is made again next time
        return None

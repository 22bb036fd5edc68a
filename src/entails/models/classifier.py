"""A Hugging Face sequence classifier as a judge."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from entails._errors import ModelError, first_line
from entails._progress import log, progress
from entails.models.batching import Batcher, Inputs, longest_input
from entails.models.cache import ScoreCache, Scored, export_path
from entails.models.checkpoint import Checkpoint
from entails.models.judge import Texts, Verdicts
from entails.models.label_order import probed_labels, stated_labels
from entails.models.torch_runtime import TorchRuntime, choose_device

_CHUNK = 512  # tuples scored between two writes to the cache


class Runtime(Protocol):
    name: str
    token_budget: int

    def logits(self, batches: Sequence[Inputs]) -> list[NDArray[np.float32]]: ...


class ClassifierJudge:
    def __init__(
        self,
        name: str,
        runtime: Runtime,
        batcher: Batcher,
        labels: tuple[str, ...],
        *,
        exclusive: bool = True,
        cache: ScoreCache | None = None,
    ) -> None:
        self.name, self.labels, self.exclusive = name, labels, exclusive
        self._runtime, self._batcher, self._cache = runtime, batcher, cache

    def judge(self, items: Sequence[Texts]) -> Verdicts:
        distinct = list(dict.fromkeys(items))
        scored = self._cache.get(distinct) if self._cache else {}
        # Chunks of similar length need little padding. They run in a mixed order so that the time left is right.
        missing = sorted((item for item in distinct if item not in scored), key=lambda item: sum(map(len, item)))
        starts = np.random.default_rng(0).permutation(range(0, len(missing), _CHUNK))
        with progress(self.name, len(distinct), "inputs", done=len(scored)) as bar:
            for start in starts:
                fresh = self._score(missing[start : start + _CHUNK])
                if self._cache:
                    self._cache.put(fresh)
                scored.update(fresh)
                bar.update(len(fresh))
        logits = np.array([scored[item][0] for item in items], np.float64).reshape(len(items), len(self.labels))
        probabilities = softmax(logits, axis=1) if self.exclusive else expit(logits)
        truncated = [scored[item][1] for item in items]
        return Verdicts.from_probabilities(probabilities, exclusive=self.exclusive, truncated=truncated)

    def _score(self, items: Sequence[Texts]) -> dict[Texts, Scored]:
        batches, truncated = self._batcher.batches(items, self._runtime.token_budget)
        outputs = self._runtime.logits([batch.inputs for batch in batches])
        if not all(np.isfinite(logits).all() for logits in outputs):
            raise ModelError(f"{self.name} gives scores that are not numbers. Its weights are damaged; replace them.")
        return {
            items[row]: (logits, bool(truncated[row]))
            for batch, output in zip(batches, outputs, strict=True)
            for row, logits in zip(batch.rows, output, strict=True)
        }


def load_classifier(
    name: str, labels: Sequence[str] | None, runtime: str, device: str | None, cache: bool, max_length: int | None
) -> ClassifierJudge:
    place = choose_device(device)
    checkpoint = Checkpoint.find(name)
    config, tokenizer = checkpoint.config(), checkpoint.tokenizer()
    limit = longest_input(tokenizer, config)
    batcher = Batcher(tokenizer, min(max_length or limit, limit))

    engine: Runtime | None = None
    if place.type == "cpu" and runtime != "torch":
        engine = _exported(checkpoint, Batcher(tokenizer, limit), runtime)
    elif runtime == "onnx-int8":
        log.warning("--fast is for CPUs. %s runs in float32 on %s; --device cpu changes that.", name, place)
    engine = engine or TorchRuntime(checkpoint.classifier(config).to(place))

    store = ScoreCache(f"{checkpoint.fingerprint}-{engine.name}-{batcher.max_length}") if cache else None
    return named_judge(name, engine, batcher, config, labels, cache=store)


def named_judge(
    name: str,
    runtime: Runtime,
    batcher: Batcher,
    config: Any,
    labels: Sequence[str] | None,
    *,
    cache: ScoreCache | None = None,
    probe: bool = True,
) -> ClassifierJudge:
    """A judge whose labels are known by name. A head that is not trained yet has nothing to ``probe``."""
    configured = tuple(str(config.id2label[index]) for index in range(config.num_labels))
    exclusive = config.problem_type != "multi_label_classification" and len(configured) > 1
    stated = stated_labels(name, labels or configured, len(configured))
    judge = ClassifierJudge(name, runtime, batcher, stated, exclusive=exclusive, cache=cache)
    if probe:
        judge.labels = probed_labels(
            name, stated, bool(labels), lambda pairs: judge.judge(pairs).probabilities.argmax(axis=1).tolist()
        )
    return judge


def _exported(checkpoint: Checkpoint, batcher: Batcher, runtime: str) -> Runtime | None:
    from entails.models.onnx_export import export
    from entails.models.onnx_runtime import OnnxRuntime

    path = export_path(checkpoint.fingerprint, runtime)
    model = None if path.exists() else checkpoint.classifier(checkpoint.config())
    try:
        if model is not None:
            log.info("Exporting %s for ONNX Runtime. This happens once.", checkpoint.name)
            export(model, batcher, path, int8=runtime == "onnx-int8")
        return OnnxRuntime(path, runtime)
    except Exception as error:  # whatever stops the export, PyTorch can still run the model
        log.warning("%s does not export to ONNX (%s), so it runs on PyTorch.", checkpoint.name, first_line(error))
        if model is None:
            path.unlink(missing_ok=True)  # a damaged export is made again next time
        return None

"""One way from whatever a user calls a model to a judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal

from entails._errors import ModelError, excerpt
from entails.logic.labels import NLI_LABELS, canonical
from entails.logic.rules import LabelSet
from entails.models.function import FunctionJudge, JudgeFunction
from entails.models.judge import Judge

DEFAULT_MODEL = "cross-encoder/nli-deberta-v3-xsmall"

_SHORTEST_INPUT = 8


@dataclass(frozen=True)
class ModelSpec:
    """Arguments for :func:`load_judge`, kept until the data is checked. No name means the default, if one is needed."""

    name: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)


JudgeLike = Judge | JudgeFunction | ModelSpec | str | PathLike[str]


def load_judge(
    model: JudgeLike = DEFAULT_MODEL,
    *,
    labels: Sequence[str] | None = None,
    fast: bool = False,
    backend: Literal["auto", "torch"] = "auto",
    device: str | None = None,
    cache: bool = True,
    max_length: int | None = None,
    exclusive: bool = True,
) -> Judge:
    """Load a judge. Every function that takes a model calls this; call it yourself to pass options or to reuse one.

    Args:
        model: A hub name, optionally with ``@revision``; a folder; or a function from a list of tuples of texts to
            a label, a mapping from label to probability, or a row of probabilities for each.
        labels: The names of the model's outputs, in order. By default they come from its config.
        fast: Use 8-bit arithmetic on the CPU.
        backend: ``"auto"`` exports the model for ONNX Runtime on a CPU. ``"torch"`` never does.
        device: Such as ``"cpu"``, ``"cuda:1"`` or ``"mps"``. By default, the best one present.
        cache: Keep scores on disk, so that nothing is scored twice.
        max_length: Truncate inputs to this many tokens, if that is below the model's own limit.
        exclusive: For a function: False if its labels are independent of each other.
    """
    if isinstance(model, ModelSpec):
        return load_judge(model.name or DEFAULT_MODEL, **model.options)
    if not isinstance(model, str | PathLike):
        return _from_object(model, labels, LabelSet("", NLI_LABELS, exclusive))
    if backend not in ("auto", "torch"):
        raise ModelError(f"Unknown backend {backend!r}. Choose auto or torch.")
    if fast and backend == "torch":
        raise ModelError("--fast runs on ONNX Runtime, so it cannot go with --backend torch. Drop one of them.")
    if max_length is not None and max_length < _SHORTEST_INPUT:
        raise ModelError(f"--max-length {max_length} leaves no room for text. Give at least {_SHORTEST_INPUT}.")
    from entails.models.classifier import load_classifier

    runtime = "torch" if backend == "torch" else "onnx-int8" if fast else "onnx"
    return load_classifier(str(model), labels, runtime, device, cache, max_length)


def judge_for(model: JudgeLike, label_set: LabelSet) -> Judge:
    """A bare function takes its labels from the label set that it serves."""
    return load_judge(model) if isinstance(model, str | PathLike | ModelSpec) else _from_object(model, None, label_set)


def _from_object(model: object, labels: Sequence[str] | None, expected: LabelSet) -> Judge:
    if isinstance(model, Judge):
        return model
    if not callable(model):
        raise ModelError(f"{excerpt(model)} is not a model. Pass a hub name, a folder, a function or a judge.")
    name = getattr(model, "__name__", type(model).__name__)
    names = tuple(canonical(label) for label in labels) if labels else expected.labels
    return FunctionJudge(model, name, names, expected.exclusive, order_stated=bool(labels))


def is_unchosen(model: object) -> bool:
    return model is None or (isinstance(model, ModelSpec) and model.name is None)

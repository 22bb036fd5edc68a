"""One way from whatever a user calls a model to a judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Union

from entails._errors import ModelError, excerpt, suggest
from entails.logic.labels import NLI_LABELS, canonical
from entails.logic.rules import LabelSet
from entails.models.checkpoint import BUNDLED, Checkpoint
from entails.models.function import FunctionJudge, JudgeFunction
from entails.models.judge import Judge
from entails.models.running import Running

if TYPE_CHECKING:
    from entails.models.vector.model import VectorModel

DEFAULT_MODEL = "cross-encoder/nli-deberta-v3-xsmall"


@dataclass(frozen=True)
class ModelSpec:
    """Arguments for :func:`load_judge`, kept until the data is checked. No name means the default, if one is needed."""

    name: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)


JudgeLike = Judge | JudgeFunction | ModelSpec | str | PathLike[str]
VectorsLike = Union["VectorModel", ModelSpec, str, PathLike[str]]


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
    ray: str | bool = False,
) -> Judge:
    """Load a judge. Every function that takes a model calls this; call it yourself to pass options or to reuse one.

    Args:
        model: A hub name, optionally with ``@revision``; a folder; ``"vectors"``; or a function from a list of tuples
            of texts to a label, a mapping from label to probability, or a row of probabilities for each.
        labels: The names of the model's outputs, in order. By default they come from its config.
        fast: Use 8-bit arithmetic on the CPU.
        backend: ``"auto"`` exports the model for ONNX Runtime on a CPU. ``"torch"`` never does.
        device: Such as ``"cpu"``, ``"cuda:1"`` or ``"mps"``. By default, the best one present.
        cache: Keep scores on disk, so that nothing is scored twice.
        max_length: Truncate inputs to this many tokens, if that is below the model's own limit.
        exclusive: For a function: False if its labels are independent of each other.
        ray: Run on a Ray cluster: its address, or True for the one in ``RAY_ADDRESS`` or else a new local one.
    """
    if isinstance(model, ModelSpec):
        return load_judge(model.name or DEFAULT_MODEL, **model.options)
    if not isinstance(model, str | PathLike):
        return _from_object(model, labels, LabelSet("", NLI_LABELS, exclusive))
    running = Running(fast, backend, device, cache, max_length, ray)
    checkpoint = Checkpoint.find(model)
    if checkpoint.vector_config is None:
        from entails.models.classifier import load_classifier

        return load_classifier(checkpoint, labels, running)
    from entails.models.vector.model import load_vector_model

    judge = load_vector_model(checkpoint, running)
    if labels and tuple(map(canonical, labels)) != judge.labels:
        raise ModelError(f"{judge.name} knows its own labels: {', '.join(judge.labels)}. Drop --labels.")
    return judge


def load_vectors(model: VectorsLike = BUNDLED, **options: Any) -> "VectorModel":
    """Load a vector model: the bundled one, a folder or a hub name. ``options`` are those of :func:`load_judge`.

    The bundled model downloads its base, 90 MB, on first use.
    """
    from entails.models.vector.model import VectorModel, load_vector_model

    if isinstance(model, ModelSpec):
        return load_vectors(model.name or BUNDLED, **model.options)
    if isinstance(model, VectorModel):
        return model
    if not isinstance(model, str | PathLike):
        raise ModelError(f"{excerpt(model)} is not a vector model. Pass 'vectors', a folder or a hub name.")
    known = [option.name for option in fields(Running)]
    if unknown := [name for name in options if name not in known]:
        raise ModelError(f"A vector model takes no option {unknown[0]!r}. {suggest(unknown[0], known)}")
    running = Running(**options)
    return load_vector_model(Checkpoint.find(model), running)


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

"""The options of a training run, from arguments or a TOML file."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import Any

from entails._errors import EntailsError, suggest
from entails._files import decode, read_bytes
from entails.models.vector.architecture import FORMS, HEADS, POOLINGS, SCORES

FORMAT_VERSION = 1

_PATHS = ("data", "unlabelled", "eval_data", "output", "model", "rules", "teacher", "word_vectors")

VECTOR_OPTIONS = ("head", "pooling", "dimensions", "scores", "form", "word_vectors")


def _option(
    default: Any, kind: type, *, least: float = 0, choices: tuple[str, ...] = (), many: type | None = None
) -> Any:
    rule = {"kind": kind, "least": least, "choices": choices, "many": many}
    return field(default_factory=many, metadata=rule) if many else field(default=default, metadata=rule)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """None stands for a value that follows from the model and the data. The manual explains each option."""

    rules: Any = _option("nli", object)
    logic: str = _option("product", str, choices=("product", "godel", "lukasiewicz", "semantic"))
    weights: Mapping[str, float] = _option(None, float, many=dict)
    unlabelled_weights: Mapping[str, float] = _option(None, float, many=dict)
    anchor: float | None = _option(None, float)
    teacher: Any = _option(None, object)
    teacher_weight: float = _option(1.0, float)
    unrelated: float = _option(0.0, float)
    meaning: float = _option(0.0, float)
    head: str | None = _option(None, str, choices=HEADS)
    pooling: str | None = _option(None, str, choices=POOLINGS)
    dimensions: int | None = _option(None, int, least=2)
    scores: list[str] = _option(None, str, choices=SCORES, many=list)
    form: str | None = _option(None, str, choices=FORMS)
    word_vectors: str | None = _option(None, str)
    word_dimensions: int = _option(300, int, least=1)
    new_layer_factor: float = _option(20.0, float, least=1e-12)
    steps: int | None = _option(None, int, least=1)
    label_steps: int | None = _option(None, int)
    learning_rate: float = _option(3e-5, float, least=1e-12)
    label_learning_rate: float = _option(5e-5, float, least=1e-12)
    batch_size: int = _option(16, int, least=1)
    unlabelled_batch_size: int = _option(6, int, least=1)
    max_length: int = _option(128, int, least=8)
    dropout: bool | None = _option(None, bool)
    freeze_embeddings: bool | None = _option(None, bool)
    freeze_layers: int = _option(0, int)
    layers: int | None = _option(None, int, least=1)
    labels: list[str] = _option(None, str, many=list)
    label_set: str | None = _option(None, str)
    judges: Mapping[str, Any] = _option(None, object, many=dict)
    audit_sample: int = _option(500, int)
    precision: str = _option("auto", str, choices=("auto", "fp32", "bf16", "fp16"))
    device: str | None = _option(None, str, choices=("cpu", "cuda", "mps"))
    seed: int = _option(0, int)
    save_every: int = _option(100, int, least=1)
    log_every: int = _option(50, int, least=1)
    overwrite: bool = _option(False, bool)
    columns: Mapping[str, str] = _option(None, str, many=dict)
    data_labels: list[str] = _option(None, str, many=list)
    encoding: str | None = _option(None, str)
    sheet: str | None = _option(None, str)


def settings_from(options: Mapping[str, Any], where: str = "") -> Settings:
    known = {option.name: option.metadata for option in fields(Settings)}
    for name, value in options.items():
        if name not in known:
            raise EntailsError(f"{where}unknown option {name!r}. {suggest(name, [*known, *_PATHS])}")
        if wanted := _unmet(value, **known[name]):
            raise EntailsError(f"{where}{name} is {value!r}. Give {wanted}.")
    settings = Settings(**options)
    if settings.steps is not None and (settings.label_steps or 0) > settings.steps:
        raise EntailsError(f"{where}label_steps is more than steps, which counts both stages. Raise steps.")
    return settings


def _unmet(value: Any, kind: type, least: float, choices: tuple[str, ...], many: type | None) -> str | None:
    """What the value should have been, if it is not that."""
    if many:
        if not isinstance(value, Mapping if many is dict else list | tuple):
            return "a table of names and values" if many is dict else "a list"
        items = value.values() if isinstance(value, Mapping) else value
        return next(filter(None, (_unmet(item, kind, least, choices, None) for item in items)), None)
    if choices:
        return None if value in choices else f"one of {', '.join(choices)}"
    if kind in (int, float):
        numeric = isinstance(value, int | kind) and not isinstance(value, bool)
        fits = numeric and math.isfinite(value) and least <= value < 2**32
        bound = "above 0" if 0 < least < 1 else f"of at least {least}"
        return None if fits else f"a {'whole ' * (kind is int)}number {bound}"
    return None if isinstance(value, kind) else {bool: "true or false", str: "a text"}[kind]


def read_config(source: str | PathLike[str]) -> dict[str, Any]:
    """The options in a TOML file. A relative path in it starts from the file's folder if it exists there."""
    path = Path(source)
    try:
        written = tomllib.loads(decode(read_bytes(path), str(path)))
    except tomllib.TOMLDecodeError as error:
        raise EntailsError(f"{path}: not valid TOML: {error}. Correct that line.") from error
    options = {name.strip().lower().replace("-", "_"): value for name, value in written.items()}
    if (version := options.pop("version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise EntailsError(f"{path} is of version {version}, and this release reads {FORMAT_VERSION}. Upgrade entails.")

    def located(name: str, value: Any) -> Any:
        if isinstance(value, list) and name in _PATHS[:3]:
            return [located(name, item) for item in value]
        if not isinstance(value, str):
            raise EntailsError(f"{path}: {name} is {value!r}. Give a path in quotes.")
        return str(path.parent / value) if name == "output" or (path.parent / value).exists() else value

    settings_from({name: value for name, value in options.items() if name not in _PATHS}, f"{path}: ")
    return {name: located(name, value) if name in _PATHS else value for name, value in options.items()}

"""A vector model's folder. It is laid out as sentence-transformers' own modules, with the head in a file beside them.

A compact folder names a base model in place of holding one, and keeps only the tensors that differ from it.
"""

import json
import operator
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from entails._errors import ModelError, first_line
from entails._files import write_text
from entails.models.batching import Batcher, longest_input
from entails.models.checkpoint import VECTORS_KEY, Checkpoint, quiet_transformers
from entails.models.vector.architecture import BILSTM, FORMS, HEADS, POOLINGS, SCORES, Architecture
from entails.models.vector.encoders import BiLstmEncoder, Encoder, TransformerEncoder
from entails.models.vector.heads import Head, head_for

FORMAT_VERSION = 1

_WEIGHTS, _HEAD, _ATTENTION, _CHANGES = (f"{name}.safetensors" for name in ("model", "head", "attention", "changes"))
_LSTM, _DENSE, _POOLING = "1_LSTM", "2_Dense", "3_Pooling"


class Stored:
    """A saved vector model. Its parts are read when they are asked for."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        recorded = checkpoint.vector_config
        if recorded is None:
            raise ModelError(f"{checkpoint.name} is not a vector model. Use --model vectors, or train one with --head.")
        try:
            fields: dict[str, Any] = {
                name: tuple(value) if isinstance(value, list) else value for name, value in recorded.items()
            }
            if (version := fields.pop("version")) > FORMAT_VERSION:
                raise ModelError(
                    f"{checkpoint.name} is of version {version}, and this release reads {FORMAT_VERSION}. "
                    "Upgrade entails."
                )
            self._base_name = fields.pop("base", None)
            self.architecture = shape = Architecture(**fields)
            if not (shape.head in HEADS and shape.pooling in POOLINGS and shape.form in FORMS):
                raise ValueError("unknown head, pooling or form")
            if not ({*shape.scores} <= {*SCORES} and operator.index(shape.dimensions) > 0 and shape.gain > 0):
                raise ValueError("unknown score, or a size that is not above 0")
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise self._damaged("config.json", error) from error

    @cached_property
    def base(self) -> Checkpoint:
        return Checkpoint.find(self._base_name) if self._base_name else self.checkpoint

    def batcher(self) -> Batcher:
        tokenizer = self.base.tokenizer()
        config = None if self.architecture.encoder == BILSTM else self.base.config()
        return Batcher(tokenizer, longest_input(tokenizer, config))

    def head(self) -> Head:
        head = head_for(self.architecture)
        self._fill(head, _HEAD)
        return head.eval()

    def encoder(self) -> Encoder:
        shape = self.architecture
        encoder: Any
        if shape.encoder == BILSTM:
            encoder = BiLstmEncoder(shape, next(iter(self._tensors(_WEIGHTS).values())))
            both = self._tensors(name := f"{_LSTM}/{_WEIGHTS}")
            for lstm, suffix in ((encoder.forwards, ""), (encoder.backwards, "_reverse")):
                self._fill(lstm, name, {key: both.get(f"encoder.{key}{suffix}") for key in lstm.state_dict()})
        else:
            encoder = TransformerEncoder(shape, self.base.encoder(self.base.config()))
            if self._base_name:
                self._fill(encoder.transformer, _CHANGES, encoder.transformer.state_dict() | self._tensors(_CHANGES))
            dense = self._tensors(name := f"{_DENSE}/{_WEIGHTS}")
            self._fill(encoder.projection, name, {key.removeprefix("linear."): value for key, value in dense.items()})
            with torch.no_grad():
                encoder.projection.weight.div_(shape.gain)
                encoder.projection.bias.sub_(shape.shift).div_(shape.gain)
        if encoder.attention is not None:
            self._fill(encoder.attention, _ATTENTION)
        return cast(Encoder, encoder.eval())

    def _tensors(self, name: str) -> dict[str, Tensor]:
        try:
            return load_file(self.checkpoint.file(name))
        except (OSError, SafetensorError) as error:
            raise self._damaged(name, error) from error

    def _fill(self, module: nn.Module, name: str, tensors: dict[str, Any] | None = None) -> None:
        try:
            module.load_state_dict(self._tensors(name) if tensors is None else tensors)
        except RuntimeError as error:
            raise self._damaged(name, error) from error

    def _damaged(self, name: str, error: Exception) -> ModelError:
        return ModelError(
            f"{self.checkpoint.name}: {name} cannot be used ({first_line(error)}). Copy or download the model again."
        )


def save(encoder: Encoder, head: Head, tokenizer: Any, folder: Path, *, base: Checkpoint | None = None) -> None:
    """With ``base``, a hub model, the folder is compact and its transformer's tensors are in half precision."""
    shape = encoder.architecture
    record = {"version": FORMAT_VERSION, **asdict(shape)}
    _write(head.state_dict(), folder / _HEAD)
    if encoder.attention is not None:
        _write(encoder.attention.state_dict(), folder / _ATTENTION)
    if isinstance(encoder, BiLstmEncoder):
        weight, bias = torch.eye(shape.dimensions), torch.zeros(shape.dimensions)
    else:
        weight, bias = encoder.projection.state_dict().values()  # type: ignore[union-attr]
    _write(
        {"linear.weight": weight * shape.gain, "linear.bias": bias * shape.gain + shape.shift},
        folder / _DENSE / _WEIGHTS,
    )
    if base:
        assert isinstance(encoder, TransformerEncoder)
        before, now = base.encoder(base.config()).state_dict(), encoder.transformer.state_dict()
        _write({key: value.half() for key, value in now.items() if not value.equal(before[key])}, folder / _CHANGES)
        _json({VECTORS_KEY: {**record, "base": f"{base.location}@{base.revision}"}}, folder / "config.json")
        return
    with quiet_transformers():
        tokenizer.save_pretrained(folder)
        if isinstance(encoder, BiLstmEncoder):
            _json({VECTORS_KEY: record}, folder / "config.json")
            modules = _save_bilstm(encoder, tokenizer.model_max_length, folder)
        else:
            assert isinstance(encoder, TransformerEncoder)
            setattr(encoder.transformer.config, VECTORS_KEY, record)
            encoder.transformer.save_pretrained(folder)
            modules = {"": "Transformer"}
    if encoder.attention is None:  # sentence-transformers has no stock module for that pooling
        _describe_modules(modules, weight.shape[1], shape, folder)


def _save_bilstm(encoder: BiLstmEncoder, max_length: int, folder: Path) -> dict[str, str]:
    _write({"emb_layer.weight": encoder.words.weight.detach()}, folder / _WEIGHTS)
    wrapper = "sentence_transformers.sentence_transformer.modules.tokenizer.word.TransformersTokenizerWrapper"
    _json({"tokenizer_class": wrapper, "max_seq_length": max_length}, folder / "wordembedding_config.json")
    directions = ((encoder.forwards, ""), (encoder.backwards, "_reverse"))
    both = {f"encoder.{key}{end}": value for lstm, end in directions for key, value in lstm.state_dict().items()}
    _write(both, folder / _LSTM / _WEIGHTS)
    sizes = {"embedding_dimension": encoder.forwards.input_size, "hidden_dim": encoder.forwards.hidden_size}
    _json(sizes, folder / _LSTM / "lstm_config.json")
    return {"": "WordEmbeddings", _LSTM: "LSTM"}


def _describe_modules(modules: dict[str, str], width: int, shape: Architecture, folder: Path) -> None:
    dense = {
        "in_features": width,
        "out_features": shape.dimensions,
        "activation_function": "torch.nn.modules.linear.Identity",
        "module_input_name": "token_embeddings",
    }
    _json(dense, folder / _DENSE / "config.json")
    _json({"embedding_dimension": shape.dimensions, "pooling_mode": shape.pooling}, folder / _POOLING / "config.json")
    listed = [
        {"idx": number, "name": str(number), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for number, (path, kind) in enumerate({**modules, _DENSE: "Dense", _POOLING: "Pooling"}.items())
    ]
    _json(listed, folder / "modules.json")


def _write(tensors: dict[str, Tensor], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file({key: value.cpu().contiguous().clone() for key, value in tensors.items()}, path)


def _json(value: Any, path: Path) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")

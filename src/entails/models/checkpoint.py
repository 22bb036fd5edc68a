"""A Hugging Face model's files: find them, identify them, load them. No code from them is ever run."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from entails._errors import ModelError, first_line

_MODEL_FILES = (".json", ".safetensors", ".bin", ".model", ".txt")
# Without its files a tokenizer still loads, with a few placeholders, and reads every word as unknown.
_SMALLEST_VOCABULARY = 16


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Its load reports and bars say nothing that is not checked and reported here."""
    from transformers.utils import logging

    level = logging.get_verbosity()
    logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    hook = logging.set_tqdm_hook(lambda factory, args, kwargs: factory(*args, **{**kwargs, "disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(level)
        logging.set_tqdm_hook(hook)


@dataclass(frozen=True)
class Checkpoint:
    """``revision`` is the hub commit, or None for a folder."""

    name: str
    location: str
    revision: str | None

    @classmethod
    def find(cls, name: str) -> "Checkpoint":
        """``name`` is a folder, or a hub name with an optional ``@revision``."""
        if Path(name).exists() or name.startswith((".", "/", "~")) or name.count("/") > 1:
            if not (Path(name).expanduser() / "config.json").is_file():
                raise ModelError(f"{name} is not a model folder: it has no config.json. Give a folder or a hub name.")
            return cls(name, str(Path(name).expanduser()), None)
        from huggingface_hub import hf_hub_download

        location, _, revision = name.partition("@")
        try:
            config = hf_hub_download(location, "config.json", revision=revision or None)
        except Exception as error:  # the hub and its HTTP client share no base class
            raise ModelError(
                f"{name} is not a folder, and cannot be fetched from the Hugging Face hub. Check the name and your "
                f"connection; a private model needs HF_TOKEN. ({first_line(error)})"
            ) from error
        return cls(name, location, Path(config).parent.name)

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the weights or the tokenizer do."""
        digest = hashlib.sha256(f"{self.location}@{self.revision}".encode() if self.revision else b"")
        for path in () if self.revision else sorted(Path(self.location).iterdir()):
            if path.suffix in _MODEL_FILES and path.is_file():
                with path.open("rb") as stream:
                    digest.update(os.fsencode(path.name) + hashlib.file_digest(stream, "sha256").digest())
        return digest.hexdigest()[:32]

    def config(self) -> Any:
        return self._load("AutoConfig")

    def tokenizer(self) -> Any:
        tokenizer = self._load("AutoTokenizer")
        if len(tokenizer) < len(tokenizer.all_special_tokens) + _SMALLEST_VOCABULARY:
            raise ModelError(
                f"{self.name} has no tokenizer files. Run once with a connection to fetch them or, for a folder, "
                "add them with tokenizer.save_pretrained()."
            )
        return tokenizer

    def classifier(self, config: Any, *, new_head: bool = False) -> Any:
        import torch

        model, report = self._load(
            "AutoModelForSequenceClassification", config=config, dtype=torch.float32, output_loading_info=True
        )
        if report["missing_keys"] and not new_head:
            raise ModelError(
                f"{self.name} is not a trained classifier: it has no weights for {min(report['missing_keys'])}. "
                "Choose a fine-tuned model, or make one with 'entails train'."
            )
        return model.eval()

    def _load(self, loader: str, **options: Any) -> Any:
        import transformers

        try:
            with quiet_transformers():
                load = getattr(transformers, loader).from_pretrained
                return load(self.location, revision=self.revision, trust_remote_code=False, **options)
        except Exception as error:  # each file format fails in its own way
            raise ModelError(f"{self.name} cannot be loaded: {first_line(error)}") from error

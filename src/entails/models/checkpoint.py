"""A Hugging Face model's files: find them, identify them, load them. No code from them is ever run."""

import hashlib
import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from entails._errors import ModelError, first_line

BUNDLED = "vectors"
VECTORS_KEY = "entails_vectors"

# Results and notes that are kept beside a model are no part of it.
_MODEL_FILES = re.compile(
    r".*\.(safetensors|model)|pytorch_model.*\.bin|merges\.txt|vocab\.(txt|json)|"
    r"(config|tokenizer|tokenizer_config|special_tokens_map|added_tokens)\.json"
)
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
    def find(cls, model: str | os.PathLike[str]) -> "Checkpoint":
        """``model`` is a folder, a hub name with an optional ``@revision``, or the name of the bundled model."""
        name = str(model)
        if model == BUNDLED:
            return cls(name, str(Path(__file__).parent / "vector" / "bundled"), None)
        if Path(name).exists() or name.startswith((".", "/", "~")) or name.count("/") > 1:
            if not (Path(name).expanduser() / "config.json").is_file():
                raise ModelError(f"{name} is not a model folder: it has no config.json. Give a folder or a hub name.")
            return cls(name, str(Path(name).expanduser()), None)
        location, _, revision = name.partition("@")
        return cls(name, location, _download(name, location, revision or None, "config.json").parent.name)

    def file(self, name: str) -> Path:
        return _download(self.name, self.location, self.revision, name) if self.revision else Path(self.location, name)

    @cached_property
    def vector_config(self) -> Any:
        """What config.json says of a vector model, or None if this is not one."""
        try:
            return json.loads(self.file("config.json").read_bytes()).get(VECTORS_KEY)
        except (ValueError, AttributeError) as error:
            raise ModelError(f"{self.name} cannot be loaded: its config.json is damaged. Copy it again.") from error

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the weights or the tokenizer do."""
        digest = hashlib.sha256(f"{self.location}@{self.revision}".encode() if self.revision else b"")
        folder = Path(self.location)
        for path in () if self.revision else sorted([*folder.iterdir(), *folder.glob("[0-9]_*/*")]):
            if _MODEL_FILES.fullmatch(path.name) and path.is_file():
                with path.open("rb") as stream:
                    # Git may check a text file out with either line ending.
                    content = stream if path.suffix != ".json" else io.BytesIO(stream.read().replace(b"\r\n", b"\n"))
                    digest.update(os.fsencode(path.name) + hashlib.file_digest(content, "sha256").digest())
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

    def encoder(self, config: Any) -> Any:
        """The transformer without any head."""
        import torch

        model, report = self._load("AutoModel", config=config, dtype=torch.float32, output_loading_info=True)
        if missing := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
            raise ModelError(f"{self.name} has no weights for {min(missing)}. Choose a pretrained encoder.")
        if config.is_encoder_decoder:
            raise ModelError(f"{self.name} has a decoder too. Choose an encoder, such as one of the BERT family.")
        if getattr(model, "pooler", None) is not None:
            model.pooler.requires_grad_(False)  # never read, so it would get no gradient
        return model.eval()

    def _load(self, loader: str, **options: Any) -> Any:
        import transformers

        try:
            with quiet_transformers():
                load = getattr(transformers, loader).from_pretrained
                return load(self.location, revision=self.revision, trust_remote_code=False, **options)
        except Exception as error:  # each file format fails in its own way
            raise ModelError(f"{self.name} cannot be loaded: {first_line(error)}") from error


def _download(name: str, location: str, revision: str | None, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(location, file, revision=revision))
    except Exception as error:  # the hub and its HTTP client share no base class
        raise ModelError(
            f"{name} is not a folder, and cannot be fetched from the Hugging Face hub. Check the name and your "
            f"connection; a private model needs HF_TOKEN. ({first_line(error)})"
        ) from error

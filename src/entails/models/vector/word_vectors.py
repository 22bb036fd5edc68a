"""Fixed word vectors for the BiLSTM, with their tokenizer: from a GloVe-format file, or a model's token embeddings."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from entails._errors import DataError, excerpt, first_line
from entails._files import decode
from entails.models.checkpoint import Checkpoint

DEFAULT_WORD_VECTORS = "google-bert/bert-base-uncased"

_SPECIAL = {"pad_token": "[PAD]", "unk_token": "[UNK]", "cls_token": "[CLS]", "sep_token": "[SEP]"}
_SPREAD = 0.4  # that of GloVe's components, so that one learning rate suits any source
_LONGEST_TEXT = 512


def from_model(checkpoint: Checkpoint, dimensions: int) -> tuple[Any, Tensor]:
    """Wider embeddings are reduced to their first principal components."""
    vectors = checkpoint.encoder(checkpoint.config()).get_input_embeddings().weight.detach()
    vectors = vectors - vectors.mean(dim=0)
    if vectors.shape[1] > dimensions:
        vectors = vectors @ torch.linalg.eigh((vectors.T @ vectors).double()).eigenvectors[:, -dimensions:].float()
    return checkpoint.tokenizer(), vectors * (_SPREAD / vectors.std())


def from_file(path: Path, encoding: str | None = None) -> tuple[Any, Tensor]:
    """Each line is a word and its numbers. A word that the file lacks is read as zeros."""
    found: dict[str, Any] = {}
    width = 0
    for number, line in _lines(path, encoding):
        parts = line.replace("\t", " ").rstrip(" ").split(" ")
        if not line.strip() or (not found and len(parts) == 2 and all(map(str.isdigit, parts))):
            continue  # word2vec and fastText start with a count and a width
        width = width or len(parts) - 1
        word = " ".join(parts[:-width])  # a few of GloVe's words hold spaces
        try:
            vector = np.array(parts[-width:], np.float32)
        except ValueError:
            vector = np.array([np.nan])
        if not word or not np.isfinite(vector).all() or (" " in word and _is_number(parts[-width - 1])):
            raise DataError(
                f"{path}, line {number}: {excerpt(line)} is not a word and {width or 'its'} numbers. "
                "Give word vectors in GloVe's text format."
            )
        found.setdefault(word, vector)
    if not found:
        raise DataError(f"{path} holds no word vectors. Check that it is the right file.")
    blanks = np.zeros((len(_SPECIAL), width), np.float32)
    blanks[2:] = np.random.default_rng(0).normal(0, _SPREAD, (2, width))
    vectors = dict(zip(_SPECIAL.values(), blanks, strict=True)) | found
    return _word_tokenizer(list(vectors)), torch.from_numpy(np.stack(list(vectors.values())))


def _is_number(text: str) -> bool:
    try:
        return "." in text and bool(np.isfinite(float(text)))
    except ValueError:
        return False


def _lines(path: Path, encoding: str | None) -> Iterator[tuple[int, str]]:
    """A line at a time, since the largest of these files is over 5 GB."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            for number, line in enumerate(stream, 1):
                yield number, decode(line, str(path), encoding, first_line=number).rstrip("\n")
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{path}: cannot be read ({first_line(error)}). Check the file.") from error


def _word_tokenizer(words: list[str]) -> Any:
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    numbers = {word: number for number, word in enumerate(words)}
    tokenizer = Tokenizer(models.WordLevel(numbers, unk_token=_SPECIAL["unk_token"]))
    if all(word == word.lower() for word in words[len(_SPECIAL) :]):
        tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    ends = [(token, numbers[token]) for token in (_SPECIAL["cls_token"], _SPECIAL["sep_token"])]
    tokenizer.post_processor = processors.TemplateProcessing(f"{ends[0][0]} $A {ends[1][0]}", special_tokens=ends)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, model_max_length=_LONGEST_TEXT, **_SPECIAL)  # type: ignore[no-untyped-call]

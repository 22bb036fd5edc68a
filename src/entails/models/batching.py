"""Texts to padded batches of token ids, with as little padding as possible."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entails._errors import ModelError
from entails.models.judge import Texts

Inputs = dict[str, NDArray[np.int64]]

_UNSTATED_LENGTH = 100_000  # a tokenizer with no limit reports a huge one


@dataclass(frozen=True)
class Batch:
    rows: list[int]
    inputs: Inputs


def longest_input(tokenizer: Any, config: Any) -> int:
    positions = getattr(config, "max_position_embeddings", None) or 0
    if tokenizer.model_max_length < _UNSTATED_LENGTH:
        return int(min(tokenizer.model_max_length, positions if positions > 0 else _UNSTATED_LENGTH))
    return positions - 2 if positions > 0 else 512  # RoBERTa and its kin reserve two positions


@dataclass(frozen=True)
class Batcher:
    tokenizer: Any
    max_length: int

    def batches(self, items: Sequence[Texts], token_budget: int) -> tuple[list[Batch], NDArray[np.bool_]]:
        """Batches of similar lengths, each within the budget, and which items were truncated."""
        encoded = self._encode(items)
        truncated = np.array([len(ids) > self.max_length for ids in encoded["input_ids"]], bool)
        if overlong := np.flatnonzero(truncated).tolist():
            cut = self._encode([items[row] for row in overlong], truncation=True, max_length=self.max_length)
            for name, column in cut.items():
                for row, values in zip(overlong, column, strict=True):
                    encoded[name][row] = values
        lengths = [len(ids) for ids in encoded["input_ids"]]
        order = sorted(range(len(items)), key=lambda row: -lengths[row])
        pad = self.tokenizer.pad_token_id
        batches, start = [], 0
        while start < len(order):
            width = lengths[order[start]]
            rows = order[start : start + (1 if pad is None else max(1, token_budget // width))]
            inputs = {
                name: np.full((len(rows), width), (name == "input_ids") * (pad or 0), np.int64) for name in encoded
            }
            for name, array in inputs.items():
                for position, row in enumerate(rows):
                    array[position, : lengths[row]] = encoded[name][row]
            batches.append(Batch(rows, inputs))
            start += len(rows)
        return batches, truncated

    def _encode(self, items: Sequence[Texts], **options: Any) -> dict[str, list[list[int]]]:
        columns = [list(column) for column in zip(*items, strict=True)]
        if len(columns) > 2:
            raise ModelError(f"A classifier reads one text or two, not {len(columns)}. Use a Python callable as judge.")
        # A "[SEP]" in a user's text is text.
        options = {"truncation": False, "padding": False, "split_special_tokens": True, "verbose": False, **options}
        return dict(self.tokenizer(*columns, **options))

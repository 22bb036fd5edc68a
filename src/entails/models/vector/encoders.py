"""Token tensors to one vector for each text."""

from typing import Any

import torch
from torch import Tensor, nn

from entails.models.vector.architecture import Architecture
from entails.models.vector.packing import PACKS, packed_states

_ABSENT = -1e4  # below any real feature, and finite in half precision


class Encoder(nn.Module):
    """Each token gets a value for every feature, and the values are pooled.

    Under max pooling a feature is known if any token says so. That suits the entailment score: more words know more.
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        size = architecture.dimensions
        self.attention = (
            nn.Sequential(nn.Linear(size, size // 2), nn.Tanh(), nn.Linear(size // 2, size))
            if architecture.pooling == "attention"
            else None
        )

    def token_features(self, inputs: dict[str, Tensor]) -> Tensor:
        raise NotImplementedError

    def forward(self, **inputs: Tensor) -> Tensor:
        features, padding = self.token_features(inputs), (inputs["attention_mask"] == 0)[:, :, None]
        if self.attention is not None:  # each feature weighs the tokens in its own way
            weights = self.attention(features).masked_fill(padding, _ABSENT).softmax(dim=1)
            pooled: Tensor = (weights * features).sum(dim=1)
        elif self.architecture.pooling == "max":
            pooled = features.masked_fill(padding, _ABSENT).max(dim=1).values
        elif self.architecture.pooling == "mean":
            pooled = features.masked_fill(padding, 0).sum(dim=1) / (~padding).sum(dim=1).clamp(min=1)
        else:
            pooled = features[:, 0]
        return pooled.float() * self.architecture.gain + self.architecture.shift


class TransformerEncoder(Encoder):
    """With no ``projection``, the features are the transformer's own states."""

    def __init__(self, architecture: Architecture, transformer: Any, *, projection: bool = True) -> None:
        super().__init__(architecture)
        self.transformer = transformer
        size = transformer.config.hidden_size
        self.projection = nn.Linear(size, architecture.dimensions) if projection else nn.Identity()

    def token_features(self, inputs: dict[str, Tensor]) -> Tensor:
        if not (torch.is_grad_enabled() and self.packs):
            features: Tensor = self.projection(self.transformer(**inputs).last_hidden_state)
            return features
        mask = inputs["attention_mask"].bool()
        features = self.projection(packed_states(self.transformer, inputs["input_ids"], mask))
        return torch.index_put(features.new_zeros(*mask.shape, features.shape[-1]), (mask,), features)

    @property
    def packs(self) -> bool:
        return self.transformer.config.model_type in PACKS and not torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]


class BiLstmEncoder(Encoder):
    """Two one-way LSTMs on padded rows, which is several times faster on a CPU than one on packed sequences."""

    def __init__(self, architecture: Architecture, word_vectors: Tensor) -> None:
        super().__init__(architecture)
        self.words = nn.Embedding.from_pretrained(word_vectors)  # type: ignore[no-untyped-call]
        self.forwards, self.backwards = (
            nn.LSTM(word_vectors.shape[1], architecture.dimensions // 2, batch_first=True) for _ in range(2)
        )

    def token_features(self, inputs: dict[str, Tensor]) -> Tensor:
        ids, lengths = inputs["input_ids"], inputs["attention_mask"].sum(dim=1, keepdim=True)
        mirrored = (lengths - 1 - torch.arange(ids.shape[1], device=ids.device)) % ids.shape[1]
        for lstm in (self.forwards, self.backwards):
            lstm.train(torch.is_grad_enabled())  # cuDNN has no backward pass otherwise, and there is no dropout
        onward, _ = self.forwards(self.words(ids))
        backward, _ = self.backwards(self.words(ids.gather(1, mirrored)))
        return torch.cat([onward, backward.gather(1, mirrored[:, :, None].expand_as(backward))], dim=-1)

"""Several short texts to a row, so that training spends nothing on padding."""

from typing import Any

import torch
from torch import Tensor

PACKS = {"bert"}  # these take position ids from 0, and a full attention mask

_ROW = 64


def packed_states(transformer: Any, input_ids: Tensor, mask: Tensor) -> Tensor:
    """The last hidden state of each token that ``mask`` marks, in order. No text attends to another."""
    lengths = mask.sum(dim=1).tolist()
    width = max(_ROW, *lengths)
    starts, used = [0] * len(lengths), [0]
    for text in sorted(range(len(lengths)), key=lambda text: -lengths[text]):
        row = next((row for row, taken in enumerate(used) if taken + lengths[text] <= width), len(used))
        used += [0] * (row == len(used))
        starts[text] = row * width + used[row]
        used[row] += lengths[text]
    texts, positions = mask.nonzero(as_tuple=True)
    places = torch.tensor(starts, device=mask.device)[texts] + positions

    def laid_out(values: Tensor) -> Tensor:
        return values.new_zeros(len(used) * width).index_put((places,), values).view(-1, width)

    owners = laid_out(texts + 1)
    blocked = owners[:, None, :, None] != owners[:, None, None, :]
    states: Tensor = transformer(
        input_ids=laid_out(input_ids[mask]),
        position_ids=laid_out(positions),
        token_type_ids=torch.zeros_like(owners),
        attention_mask=blocked.to(transformer.dtype) * -1e4,
    ).last_hidden_state
    return states.flatten(end_dim=1)[places]

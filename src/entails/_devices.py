"""Where PyTorch runs."""

import torch

from entails._errors import ModelError, first_line


def choose_device(device: str | None) -> torch.device:
    if device is None:
        return torch.device(
            "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        )
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelError(f"The device {device!r} is not available here. Try cpu. ({first_line(error)})") from error

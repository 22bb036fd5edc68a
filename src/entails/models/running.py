"""How a model is to be run, whatever its kind."""

from dataclasses import dataclass

from entails._errors import ModelError

_SHORTEST_INPUT = 8


@dataclass(frozen=True)
class Running:
    """See :func:`load_judge`."""

    fast: bool = False
    backend: str = "auto"
    device: str | None = None
    cache: bool = True
    max_length: int | None = None
    ray: str | bool = False

    def __post_init__(self) -> None:
        if self.backend not in ("auto", "torch"):
            raise ModelError(f"Unknown backend {self.backend!r}. Choose auto or torch.")
        if self.fast and self.backend == "torch":
            raise ModelError("--fast runs on ONNX Runtime, so it cannot go with --backend torch. Drop one of them.")
        if self.max_length is not None and self.max_length < _SHORTEST_INPUT:
            raise ModelError(
                f"--max-length {self.max_length} leaves no room for text. Give at least {_SHORTEST_INPUT}."
            )

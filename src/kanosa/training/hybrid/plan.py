"""The shape of a hybrid's network."""

from typing import NamedTuple


class Plan(NamedTuple):
    width: int
    steps: tuple[int, ...]
    bottleneck: int
    dropout: float
    masks_bands: bool
    """Whether neighbouring values of a frame are neighbouring frequencies."""

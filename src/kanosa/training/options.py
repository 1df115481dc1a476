"""What a user may choose about training. Light to import: the command line's help reads it."""

from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

from kanosa.errors import require

Method = Literal["gmm", "vq"]
Units = Literal["words"]
Init = Literal["segmental", "flat"]

CHOICES = {"method": get_args(Method), "units": get_args(Units), "init": get_args(Init)}
LIMITS = {"states": (1, 100), "gaussians": (1, 256), "codewords": (2, 1024)}


@dataclass(frozen=True)
class TrainingOptions:
    """A size left at None is chosen to suit the data."""

    method: Method = "gmm"
    units: Units = "words"
    init: Init = "segmental"
    states: int | None = None
    gaussians: int | None = None
    codewords: int | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            require(getattr(self, name) in choices, f"{name} must be {' or '.join(choices)}")
        for name, (least, most) in LIMITS.items():
            size = getattr(self, name)
            fits = size is None or (isinstance(size, Integral) and least <= int(size) <= most)
            require(fits, f"{name} must be a whole number from {least} to {most}")
        require(self.method == "gmm" or not self.gaussians, "gaussians go with the method gmm")
        require(self.method == "vq" or not self.codewords, "codewords go with the method vq")

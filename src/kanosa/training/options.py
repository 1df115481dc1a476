"""What a user may choose about training. Light to import: the command line's help reads it."""

from dataclasses import dataclass
from typing import Literal

from kanosa.errors import require

LIMITS = {"states": (1, 100), "gaussians": (1, 256), "codewords": (2, 1024)}


@dataclass(frozen=True)
class TrainingOptions:
    """A size left at None is chosen to suit the data."""

    method: Literal["gmm", "vq"] = "gmm"
    units: Literal["words"] = "words"
    init: Literal["segmental", "flat"] = "segmental"
    states: int | None = None
    gaussians: int | None = None
    codewords: int | None = None

    def __post_init__(self) -> None:
        require(self.method in ("gmm", "vq"), f"the method must be gmm or vq, not {self.method}")
        require(self.units == "words", f"the units must be words, not {self.units}")
        require(
            self.init in ("segmental", "flat"), f"init must be segmental or flat, not {self.init}"
        )
        for name, (least, most) in LIMITS.items():
            size = getattr(self, name)
            require(
                size is None or size in range(least, most + 1), f"{name} must be {least} to {most}"
            )
        require(self.method == "gmm" or not self.gaussians, "gaussians go with the method gmm")
        require(self.method == "vq" or not self.codewords, "codewords go with the method vq")

"""How well confidence tells right answers from wrong ones, and from what was never taught."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats

_BINS = 10


class Outcomes(NamedTuple):
    """At one strictness. The first three count taught recordings, and the last the others."""

    strictness: float
    right_and_accepted: int
    wrong_and_accepted: int
    refused: int
    false_accepts: int


class Bin(NamedTuple):
    confidence: float
    right: float
    """The means of its `size` guesses."""
    size: int


@dataclass(frozen=True, eq=False)
class Refusals:
    strictness: float
    confidences: Floats
    """For each recording; NaN where there was no guess."""
    is_right: Array
    is_taught: Array

    @classmethod
    def of(cls, strictness: float, rows: Sequence[tuple[float, bool, bool]]) -> "Refusals":
        return cls(strictness, *map(np.array, zip(*rows, strict=True)))

    @property
    def taught(self) -> int:
        return int(self.is_taught.sum())

    @property
    def others(self) -> int:
        return len(self.is_taught) - self.taught

    def at(self, strictness: float) -> Outcomes:
        accepted, taught = self.confidences >= strictness, self.is_taught
        kinds = accepted & self.is_right, accepted & taught & ~self.is_right, taught & ~accepted
        return Outcomes(strictness, *(int(kind.sum()) for kind in (*kinds, accepted & ~taught)))

    @property
    def outcomes(self) -> Outcomes:
        return self.at(self.strictness)

    @property
    def trade_off(self) -> list[Outcomes]:
        return [self.at(hundredths / 100) for hundredths in range(101)]

    @property
    def calibration(self) -> list[Bin]:
        """The guesses in ten equal ranges of confidence, less those that are empty."""
        bins = np.minimum(self.confidences * _BINS // 1, _BINS - 1)
        members = (bins == number for number in range(_BINS))
        return [
            Bin(
                float(self.confidences[own].mean()),
                float(self.is_right[own].mean()),
                int(own.sum()),
            )
            for own in members
            if own.any()
        ]

    @property
    def calibration_error(self) -> float:
        """The expected one: how far confidence lies from the share right, over all guesses."""
        bins = self.calibration
        gaps = sum(each.size * abs(each.confidence - each.right) for each in bins)
        return gaps / max(sum(each.size for each in bins), 1)

    def as_json(self) -> dict[str, Any]:
        return {"taught": self.taught, "others": self.others, **self.outcomes._asdict()} | {
            "calibration_error": self.calibration_error,
            "calibration": [each._asdict() for each in self.calibration],
            "trade_off": [each._asdict() for each in self.trade_off[::5]],
        }

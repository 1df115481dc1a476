"""How well confidence tells right answers from wrong ones, and from what was never taught."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats

_BINS = 10


class DecisionCounts(NamedTuple):
    """What was accepted and refused at one strictness.

    The first three counts are of taught recordings, and `false_accepts` is of the others.
    """

    strictness: float
    right_and_accepted: int
    wrong_and_accepted: int
    refused: int
    false_accepts: int


class CalibrationBin(NamedTuple):
    """A point of a reliability diagram: the mean confidence and accuracy of `size` guesses."""

    confidence: float
    right: float
    size: int


@dataclass(frozen=True, eq=False)
class RefusalStatistics:
    """Each test recording's confidence, and whether it was taught and its guess was right."""

    strictness: float
    confidences: Floats
    """It is NaN where there was no guess."""
    is_right: Array
    is_taught: Array

    @classmethod
    def of(cls, strictness: float, rows: Sequence[tuple[float, bool, bool]]) -> RefusalStatistics:
        """Collect rows of (confidence, is right, is taught)."""
        return cls(strictness, *map(np.array, zip(*rows, strict=True)))

    @property
    def taught(self) -> int:
        """The number of recordings that should be accepted."""
        return int(self.is_taught.sum())

    @property
    def others(self) -> int:
        """The number of recordings that should be refused."""
        return len(self.is_taught) - self.taught

    def at(self, strictness: float) -> DecisionCounts:
        """Count the outcomes if a confidence of `strictness` or more is accepted."""
        accepted, taught = self.confidences >= strictness, self.is_taught
        kinds = accepted & self.is_right, accepted & taught & ~self.is_right, taught & ~accepted
        return DecisionCounts(
            strictness, *(int(kind.sum()) for kind in (*kinds, accepted & ~taught))
        )

    @property
    def outcomes(self) -> DecisionCounts:
        """The counts at the recogniser's own strictness."""
        return self.at(self.strictness)

    @property
    def trade_off(self) -> list[DecisionCounts]:
        """The counts at each strictness from 0 to 1 by 0.01, which trace a DET or ROC curve."""
        return [self.at(hundredths / 100) for hundredths in range(101)]

    @property
    def calibration(self) -> list[CalibrationBin]:
        """The guesses in ten equal ranges of confidence, less those that are empty."""
        bins = np.minimum(self.confidences * _BINS // 1, _BINS - 1)
        members = (bins == number for number in range(_BINS))
        return [
            CalibrationBin(
                float(self.confidences[own].mean()),
                float(self.is_right[own].mean()),
                int(own.sum()),
            )
            for own in members
            if own.any()
        ]

    @property
    def calibration_error(self) -> float:
        """The expected calibration error (ECE): the mean of |confidence - accuracy| by bin.

        Each bin is weighted by its number of guesses.
        """
        bins = self.calibration
        gaps = sum(each.size * abs(each.confidence - each.right) for each in bins)
        return gaps / max(sum(each.size for each in bins), 1)

    def as_json(self) -> dict[str, Any]:
        """Return the counts, the calibration, and every fifth point of the trade-off."""
        return {"taught": self.taught, "others": self.others, **self.outcomes._asdict()} | {
            "calibration_error": self.calibration_error,
            "calibration": [each._asdict() for each in self.calibration],
            "trade_off": [each._asdict() for each in self.trade_off[::5]],
        }

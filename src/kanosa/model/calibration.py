"""What a model needs to say how sure it is. `kanosa.confidence` uses it, and has the defaults."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np

from kanosa.arrays import Array, Floats
from kanosa.emissions import TypicalFrames
from kanosa.errors import require

Task = Literal["utterance", "lone word", "word", "hit", "choice"]
"""What a probability is of: a whole result, a result of one short word, a word within a result, a
keyword that was spotted in a stream, or a keyword within an answer. Each has its own prior, and its
own ways of being wrong. A model with no calibrator for lone words takes them for any utterance."""


class Calibrator(NamedTuple):
    """Turns confidence features x into the log odds that a hypothesis is right.

    A hypothesis is right only if it is wrong in none of several ways, such as a poor fit all
    through, one stretch that does not fit, or speech left over. So the probability is a product of
    logistic regressions: P = product over k of sigmoid(x . weights[:, k] + biases[k]).
    """

    weights: Floats
    """(features, factors)"""
    biases: Floats
    """(factors,)"""
    bounds: Floats
    """(2, features): the range that it was fitted on. Features are clipped to it, since a line says
    nothing of what lies far beyond its data, such as the silence between synthetic words."""

    def log_odds(self, features: Floats) -> Floats:
        """Return log(P / (1 - P)) for each row of the (hypotheses, features) matrix."""
        scores = features.clip(*self.bounds) @ self.weights + self.biases
        log_p = -np.logaddexp(0, -scores).sum(axis=1)
        log_odds: Floats = log_p - np.log(1e-12 - np.expm1(log_p))
        return log_odds


class GarbageSettings(NamedTuple):
    """How the garbage model competes with words, in the log units of the model's scores."""

    leftover_penalty: float
    """What each frame costs the garbage model where only the expected words should be heard."""
    keyword_penalty: float
    """The same in free speech, where the garbage model is meant to take most frames."""
    least_gain: float
    """A keyword that beats the garbage model by less is not worth verifying."""


class FalseAlarmLaw(NamedTuple):
    """The log of a keyword's false alarms an hour is `intercept + slope * threshold`."""

    intercept: float
    slope: float

    def threshold(self, false_alarms: float) -> float:
        """Return the least log odds of a hit that keep to so many false alarms an hour."""
        return (math.log(false_alarms) - self.intercept) / self.slope


@dataclass(frozen=True, eq=False)
class Calibration:
    """A model file holds all of this, so that an upgrade of Kanosa changes none of its results."""

    typical: TypicalFrames
    """The front end's frames for speech and noise in general, which the garbage model takes in."""
    garbage: GarbageSettings
    false_alarms: FalseAlarmLaw
    calibrators: Mapping[Task, Calibrator]

    def __post_init__(self) -> None:
        """Check all that a file could get wrong."""
        arrays = [*self.typical, *(array for own in self.calibrators.values() for array in own)]
        arrays.append(np.array([*self.garbage, *self.false_alarms]))
        shapes = {(*own.weights.shape, *own.biases.shape) for own in self.calibrators.values()}
        require(
            all(len(shape) == 3 and shape[1] == shape[2] > 0 for shape in shapes)
            and all(own.bounds.shape == (2, len(own.weights)) for own in self.calibrators.values())
            and all(np.isfinite(each).all() for each in arrays)
            and all(centres.ndim == 2 for centres in self.typical)
            and self.false_alarms.slope < 0,
            "its calibration is wrong",
        )

    def stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """Return the settings, which are fit for JSON, and the arrays for a model file."""
        settings = {"garbage": self.garbage._asdict(), "false_alarms": self.false_alarms._asdict()}
        # Typical frames were rounded to float16 when they were made, so nothing is lost.
        arrays = {name: own.astype(np.float16) for name, own in self.typical._asdict().items()}
        for task, own in self.calibrators.items():
            arrays |= {f"{task}.{name}": array for name, array in own._asdict().items()}
        return settings, arrays

    @classmethod
    def from_stored(cls, settings: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """Make a calibration from what `stored` gave."""
        return cls(
            TypicalFrames(*(arrays[name].astype(np.float32) for name in TypicalFrames._fields)),
            GarbageSettings(**settings["garbage"]),
            FalseAlarmLaw(**settings["false_alarms"]),
            {
                task: Calibrator(*(arrays[f"{task}.{name}"] for name in Calibrator._fields))
                for task in get_args(Task)
                if task != "lone word" or f"{task}.weights" in arrays
            },
        )

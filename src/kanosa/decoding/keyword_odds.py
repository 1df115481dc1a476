"""From the clues for a keyword to its odds, and from a rate of false alarms to a threshold."""

import json
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kanosa.decoding.clues import Clues
from kanosa.model.model import Model

CALIBRATION_FILE = Path(__file__).with_suffix(".json")

LONGEST = math.log(9)
"""A keyword of more phones gets no lower threshold, lest its half be taken for it."""
SAID_AN_HOUR = 10
"""The odds are those of a keyword that is said this often in running speech."""


class Odds(NamedTuple):
    """For one kind of model, from `recipes/keyword_odds.py`."""

    bonus: float
    """For the background, on each frame."""
    least_gain: float
    """A candidate with less is not worth a second look."""
    bias: float
    weights: list[float]
    alarms: list[float]
    """The log of false alarms an hour, by 1, the threshold, and the log of the number of phones."""
    choosing: float = 0.0
    """What it adds to the log odds that an answer is expected: two times in three."""

    def log_odds(self, clues: Clues) -> float:
        return self.bias + float(np.dot(self.weights, clues))

    def threshold(self, clues: Clues, false_alarms: float) -> float:
        base, by_threshold, by_length = self.alarms
        return (
            math.log(false_alarms) - base - by_length * min(clues.log_phones, LONGEST)
        ) / by_threshold


def kind_of(model: Model) -> str:
    if model.refusal:
        return f"{model.kind.method} words"
    return model.kind.method if model.kind.method in ("hybrid", "encoder") else "gmm"


@cache
def odds_for(kind: str) -> Odds:
    return Odds(**json.loads(CALIBRATION_FILE.read_text("utf-8"))[kind])


def probability(log_odds: float) -> float:
    return round(0.5 + 0.5 * math.tanh(log_odds / 2), 6)

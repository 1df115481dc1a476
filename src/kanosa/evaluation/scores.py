"""What a set of trials says about a recogniser."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from kanosa.corpus import Recording

NO_WORD = "(no word)"
"""Stands in the confusions for a recording in which nothing was heard."""

_Z_95 = statistics.NormalDist().inv_cdf(0.975)


class Trial(NamedTuple):
    recording: Recording
    said: str
    """The recording's text, as the model spells it."""
    heard: str | None
    confidence: float


class Accuracy(NamedTuple):
    right: int
    total: int

    @property
    def share(self) -> float:
        return self.right / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which stays sound at 0% and 100%."""
        square = _Z_95**2
        centre = self.right + square / 2
        margin = _Z_95 * math.sqrt(self.right * (1 - self.share) + square / 4)
        low, high = ((centre + sign * margin) / (self.total + square) for sign in (-1, 1))
        return max(low, 0.0), min(high, 1.0)

    def as_json(self) -> dict[str, Any]:
        return {"accuracy": self.share, "interval": list(self.interval)} | self._asdict()


class Spread(NamedTuple):
    """Of the speakers' accuracies."""

    lowest: float
    highest: float
    deviation: float


class Confusion(NamedTuple):
    said: str
    heard: str
    times: int


@dataclass(frozen=True)
class Evaluation:
    trials: Sequence[Trial]
    seconds: float
    """Spent on reading and recognising."""
    untaught: Sequence[str]
    """Words in the corpus that the model does not have. Their recordings count as wrong."""
    unreadable: Sequence[str]
    """Why each recording that is not among the trials could not be tried."""

    @cached_property
    def overall(self) -> Accuracy:
        return _accuracy(self.trials)

    @property
    def accuracy(self) -> float:
        return self.overall.share

    @property
    def milliseconds(self) -> float:
        """For one utterance."""
        return 1000 * self.seconds / len(self.trials)

    @cached_property
    def speakers(self) -> dict[str, Accuracy]:
        if not any(trial.recording.speaker for trial in self.trials):
            return {}
        return _grouped((trial.recording.speaker or "(unknown)", trial) for trial in self.trials)

    @cached_property
    def words(self) -> dict[str, Accuracy]:
        return _grouped((trial.said, trial) for trial in self.trials)

    @property
    def spread(self) -> Spread | None:
        shares = [accuracy.share for accuracy in self.speakers.values()]
        return (
            Spread(min(shares), max(shares), statistics.stdev(shares)) if len(shares) > 1 else None
        )

    @cached_property
    def matrix(self) -> Counter[tuple[str, str]]:
        """How often each (said, heard) pair occurred."""
        return Counter((trial.said, trial.heard or NO_WORD) for trial in self.trials)

    @cached_property
    def confusions(self) -> list[Confusion]:
        """The commonest first."""
        wrong = (Confusion(*pair, n) for pair, n in self.matrix.items() if pair[0] != pair[1])
        return sorted(wrong, key=lambda confusion: (-confusion.times, confusion))

    def as_json(self) -> dict[str, Any]:
        return self.overall.as_json() | {
            "milliseconds_per_utterance": self.milliseconds,
            "speakers": {name: accuracy.as_json() for name, accuracy in self.speakers.items()},
            "speaker_spread": self.spread._asdict() if self.spread else None,
            "confusions": [confusion._asdict() for confusion in self.confusions],
            "untaught": list(self.untaught),
            "unreadable": list(self.unreadable),
        }


def pooled(evaluations: Sequence[Evaluation]) -> Evaluation:
    return Evaluation(
        trials=[trial for each in evaluations for trial in each.trials],
        seconds=sum(each.seconds for each in evaluations),
        untaught=sorted({word for each in evaluations for word in each.untaught}),
        unreadable=[message for each in evaluations for message in each.unreadable],
    )


def _accuracy(trials: Sequence[Trial]) -> Accuracy:
    return Accuracy(sum(trial.said == trial.heard for trial in trials), len(trials))


def _grouped(keyed: Iterable[tuple[str, Trial]]) -> dict[str, Accuracy]:
    groups = defaultdict(list)
    for key, trial in keyed:
        groups[key].append(trial)
    return {key: _accuracy(groups[key]) for key in sorted(groups)}

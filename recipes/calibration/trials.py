"""Hypotheses whose truth is known, and how often each kind of them is taken to occur."""

from collections.abc import Iterable
from typing import NamedTuple

from kanosa.arrays import Floats
from kanosa.model.calibration import Task

PRIORS: dict[Task, dict[str, float]] = {
    # What was said, as a share of all that a recogniser hears.
    "utterance": {
        "expected": 0.62,
        "one word changed": 0.05,
        "more said": 0.05,
        "less said": 0.01,
        "broken off": 0.01,
        "something else": 0.23,
        "no speech": 0.03,
    },
    "word": {"expected": 0.78, "one word changed": 0.14, "something else": 0.08},
    # Times an hour, for each keyword. Running speech counts by its length instead.
    "hit": {
        "expected": 10.0,
        "one word changed": 1.5,
        "less said": 1.0,
        "broken off": 2.0,
        "tail of a word": 1.0,
    },
    # For each option of an answer.
    "choice": {"expected": 0.17, "something else": 0.82, "tail of a word": 0.01},
}

RUNNING_SPEECH = "running speech"


class Trial(NamedTuple):
    """One hypothesis of a decoder's."""

    task: Task
    source: str
    """The corpus. Each has a fixed share of the weight, however many trials it gave."""
    kind: str
    """How what was said stands to what was expected: a key of PRIORS, or RUNNING_SPEECH."""
    is_right: bool
    features: Floats | None
    """None if the search found nothing worth verifying."""
    hours: float = 0.0
    """In running speech, for how long the keyword was looked for."""
    condition: str = ""
    """What else could be heard, for the report."""
    gain: float = 0.0
    """A keyword's score above the filler's."""
    text: str = ""
    """An utterance's best guess."""


def of_task(trials: Iterable[Trial], task: Task) -> list[Trial]:
    """Return the trials of one task."""
    return [trial for trial in trials if trial.task == task]

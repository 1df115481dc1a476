"""The confidence features: the evidence for and against a hypothesis, whatever the task."""

from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers


class FrameEvidence(NamedTuple):
    """All that verification knows of each frame of some utterances, which lie end to end."""

    scores: Floats
    """The log score of the frame's state on the hypothesis's best path."""
    garbage: Floats
    """The (frames, 2) scores of the garbage model."""
    levels: Floats
    """The loudness in decibels."""
    is_word: Array
    """Whether the frame belongs to a word of the hypothesis, and not to a pause or the filler."""
    units: Integers
    """A number that changes with each unit on the path: each phone, or each whole word."""
    positions: Integers
    """The place of the frame's state within its unit."""


class Circumstances(NamedTuple):
    """The features that come from the search and the model, and not from the frames."""

    margin: float = np.inf
    choices: float = 1
    takes: float = 0
    is_foreign: bool = False
    is_filtered: bool = False


class Hypothesis(NamedTuple):
    frames: FrameEvidence
    start: int
    stop: int
    circumstances: Circumstances


def confidence_features(frames, spans, circumstances, frame_seconds):
    return np.zeros((len(spans), 1))


def leftover_speech(frames):
    return ~frames.is_word & (frames.garbage[:, 0] > frames.garbage[:, 1])

"""Aligning words with frames and describing their fit, for sentences and for forced alignment."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.confidence.features import Circumstances, FrameEvidence
from kanosa.confidence.verification import Verifier
from kanosa.hmm.alignment import StateAlignment


class SentenceFeatures(NamedTuple):
    """The confidence features of a sentence as a whole, and of each of its words."""

    sentence: Floats
    """(1, features)"""
    words: Floats
    """(words, features)"""
    spans: Integers
    """(words, 2): the first frame of each, and the one after its last."""


def word_spans(alignment: StateAlignment, is_word: Integers) -> Integers:
    """Return each word's first frame and the one after its last. `is_word` flags the labels."""
    said = np.flatnonzero(is_word)
    return np.column_stack((np.append(0, alignment.ends)[said], alignment.ends[said]))


def sentence_features(
    verifier: Verifier,
    frames: FrameEvidence,
    spans: Integers,
    sentence: Circumstances,
    words: Sequence[Circumstances],
) -> SentenceFeatures:
    """Describe the words at `spans`. What lies round a word is not held against it."""
    whole = [[0, spans[0, 0], spans[-1, 1], len(frames.scores)]]
    features = verifier.features(
        frames, np.vstack((whole, spans.repeat(2, axis=1))), [sentence, *words]
    )
    return SentenceFeatures(features[:1], features[1:], spans)

"""Utterance verification: from a hypothesis's best path to the probability that it is right."""

import copy
from collections.abc import Sequence

import numpy as np

from kanosa.arrays import Array, Floats, Integers
from kanosa.confidence.defaults import default_calibration
from kanosa.confidence.features import (
    FEATURE_NAMES,
    Circumstances,
    FrameEvidence,
    are_lone_words,
    confidence_features,
)
from kanosa.confidence.garbage import GarbageModel, with_filler_scores
from kanosa.errors import require
from kanosa.hmm.alignment import StateAlignment
from kanosa.model.calibration import Task
from kanosa.model.compiling import Layout
from kanosa.model.model import Model

_DEFICIT = FEATURE_NAMES.index("deficit")


class Verifier:
    """A model's garbage model and calibration, which every decoder judges its hypotheses by."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.calibration = model.calibration or default_calibration(model)
        weighed = {len(own.weights) for own in self.calibration.calibrators.values()}
        require(weighed == {len(FEATURE_NAMES)}, "is damaged: its calibration is wrong")
        self.garbage = GarbageModel(model, self.calibration.typical)
        self._is_pause = np.zeros(model.acoustic.emissions.state_count + 1, bool)
        self._is_pause[[*model.inventory.pause_states, -1]] = True

    def for_model(self, model: Model) -> Verifier:
        """Return the verifier of a changed model. Another front end alone needs no new one."""
        if model.acoustic.emissions is not self._model.acoustic.emissions:
            return Verifier(model)
        other = copy.copy(self)
        other._model = model
        return other

    def amid_pauses(self, frames: Array, garbage: Floats) -> Floats:
        """Return frames for a FillerScorer, where only the expected words should be heard."""
        return with_filler_scores(frames, garbage, self.calibration.garbage.leftover_penalty)

    def amid_speech(self, frames: Array, garbage: Floats) -> Floats:
        """Return frames for a FillerScorer, where any speech may surround the expected words."""
        return with_filler_scores(frames, garbage, self.calibration.garbage.keyword_penalty)

    def frame_evidence(
        self, alignment: StateAlignment, layout: Layout, garbage: Floats, levels: Floats
    ) -> FrameEvidence:
        """Set the best path beside the garbage model's scores and the loudness of its frames."""
        return FrameEvidence(
            scores=alignment.frame_scores,
            garbage=garbage,
            levels=levels,
            is_word=~self._is_pause[alignment.states],
            units=layout.model[alignment.origins],
            positions=layout.position[alignment.origins],
        )

    def features(
        self, frames: FrameEvidence, spans: Integers, circumstances: Sequence[Circumstances]
    ) -> Floats:
        """Return the confidence features of the hypotheses that lie at `spans` of the frames."""
        period = self._model.acoustic.front_end.frame_seconds
        return confidence_features(frames, spans, circumstances, period)

    def log_odds(self, task: Task, features: Floats) -> Floats:
        """Return the log odds that each hypothesis is right."""
        return self.calibration.calibrators[task].log_odds(features)

    def probabilities(self, task: Task, features: Floats) -> Floats:
        """Return the probability that each hypothesis is right."""
        return probability(self.log_odds(task, features))

    def utterance_probabilities(self, texts: Sequence[str], features: Floats) -> Floats:
        """Return the probability that each whole result is right.

        A phrase is usually wrong in one stretch, and a lone word all through, so each may have a
        calibrator of its own.
        """
        probabilities = self.probabilities("utterance", features)
        if "lone word" in self.calibration.calibrators:
            is_lone = are_lone_words(texts, features)
            probabilities[is_lone] = self.probabilities("lone word", features[is_lone])
        # No right result loses to a word that is not expected, so calibration cannot weigh that.
        odds_against_rival: Floats = np.exp(-np.expm1(features[:, _DEFICIT]))
        return probabilities * odds_against_rival


def probability(log_odds: Floats) -> Floats:
    """Return the logistic function of the log odds, in a form that cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))

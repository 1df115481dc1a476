"""The `gmm` method: Gaussian mixtures, grown by splitting."""

import numpy as np

from kanosa.arrays import Floats, Integers
from kanosa.emissions import Gaussians
from kanosa.hmm.em import Parameters
from kanosa.training.options import TrainingOptions
from kanosa.training.whole_words import Lesson

_PASSES_A_SIZE = 4
_FRAMES_A_GAUSSIAN = 50
_MOST_A_STATE = 16
_NOISY_PAUSE_GAUSSIANS = 32
_MOST_IN_A_SMALL_MODEL, _WORDS_IN_A_SMALL_MODEL = 5_600, 50  # Such a model stays under 2 MB.
POOLED_VARIANCE_SHARE = 0.55


def train_mixtures(
    lesson: Lesson, options: TrainingOptions
) -> tuple[Parameters[Gaussians], Floats]:
    """The parameters, and the number of frames behind each Gaussian."""
    parameters = lesson.start(
        options.init, _NOISY_PAUSE_GAUSSIANS if options.augment or options.noise else 1
    )
    parameters, statistics = lesson.train(parameters, _PASSES_A_SIZE, "Training 1 Gaussian a state")
    if options.gaussians:
        sizes: Integers = np.full(lesson.state_count, options.gaussians)
    else:
        frames = parameters.emissions.occupancy(statistics.sums)
        sizes = _sizes_for(np.add.reduceat(frames, parameters.emissions.offsets[:-1]), lesson)

    while (parameters.emissions.sizes < sizes).any():
        grown = Parameters(parameters.transitions, parameters.emissions.split(sizes))
        stage = f"Training {grown.emissions.sizes.max()} Gaussians a state"
        parameters, statistics = lesson.train(grown, _PASSES_A_SIZE, stage)

    occupancy = parameters.emissions.occupancy(statistics.sums)
    emissions = pooled(parameters.emissions, occupancy, POOLED_VARIANCE_SHARE)
    return Parameters(parameters.transitions, emissions), occupancy


def _sizes_for(frames_a_state: Floats, lesson: Lesson) -> Integers:
    unit_sizes = lesson.transitions.sizes
    most_a_word = _MOST_IN_A_SMALL_MODEL // min(len(unit_sizes), _WORDS_IN_A_SMALL_MODEL)
    most = np.clip(most_a_word // np.repeat(unit_sizes, unit_sizes), 1, _MOST_A_STATE)
    sizes: Integers = np.clip(frames_a_state // _FRAMES_A_GAUSSIAN, 1, most).astype(np.int64)
    return sizes


def pooled(emissions: Gaussians, occupancy: Floats, share: float) -> Gaussians:
    """Draw variances towards their average: else the broadest state wins any unfamiliar sound."""
    own, average = emissions.covariances, average_variance(emissions, occupancy)
    return emissions.replace(covariances=own + share * (average - own))


def average_variance(emissions: Gaussians, occupancy: Floats) -> Floats:
    average: Floats = np.average(emissions.covariances, axis=0, weights=occupancy)
    return average

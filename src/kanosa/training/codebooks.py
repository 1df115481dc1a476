"""The `vq` method: one codebook, and a discrete HMM a word."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from kanosa.arrays import Floats
from kanosa.emissions import Codebook, Discrete, Gaussians
from kanosa.emissions.codebook import kmeans, nearest
from kanosa.hmm.em import Parameters
from kanosa.training.discriminant import discriminant_transform
from kanosa.training.options import TrainingOptions
from kanosa.training.refinement import refined
from kanosa.training.whole_words import SILENCE_STATE, Lesson

_CODEWORDS = 64
_PASSES = 6
_SILENCE_KEPT = 0.2  # Pauses need few codewords, however many frames they fill.
_PROBABILITY_FLOOR = 1e-4
_SMOOTHING_FRAMES = 3.0

_TRANSFORM_FRAMES = 200_000
_SAMPLE_CELLS = 4_000_000  # Frames times codewords, in the making of the codebook.


class Quantiser(NamedTuple):
    transform: Floats
    parameters: Parameters[Codebook]
    occupancy: Floats


def train_codebook(
    lesson: Lesson, options: TrainingOptions, random: np.random.Generator
) -> Quantiser:
    # Gaussians find which frames belong to which state; the codebook is built to tell those apart.
    guide = lesson.start(options.init)
    frames, owners = np.concatenate(lesson.frames), np.concatenate(lesson.align(guide))
    kept = (owners != SILENCE_STATE) | (random.random(len(owners)) < _SILENCE_KEPT)
    count = options.codewords or _CODEWORDS
    sample = random.permutation(np.flatnonzero(kept))[:_TRANSFORM_FRAMES]
    transform = discriminant_transform(frames[sample], owners[sample])
    sample = sample[: _SAMPLE_CELLS // count]
    points = frames[sample] @ transform
    codewords = refined(kmeans(points, count, random), points, owners[sample], lesson.workers)
    return Quantiser(transform, *train_tables(lesson, guide, transform, codewords))


def train_tables(
    lesson: Lesson, guide: Parameters[Gaussians], transform: Floats, codewords: Floats
) -> tuple[Parameters[Codebook], Floats]:
    """The parameters for a given codebook, and the number of frames behind each state."""
    alignment, count = lesson.align(guide), len(codewords)
    lesson = lesson.converted(lambda frames: nearest(frames @ transform, codewords))
    even = Discrete(np.full((lesson.state_count, count), 1 / count, np.float32), _PROBABILITY_FLOOR)
    start = Parameters(guide.transitions, lesson.fit(even, alignment))
    parameters, statistics = lesson.train(start, _PASSES, "Training the words")
    occupancy = statistics.emissions.sum(axis=1)
    emissions = Codebook(codewords, _smoothed(parameters.emissions, occupancy, codewords))
    return Parameters(parameters.transitions, emissions), occupancy


def _smoothed(table: Discrete, occupancy: Floats, codewords: Floats) -> Discrete:
    """Lend probability to neighbouring codewords; the more, the fewer frames a state has seen."""
    distances = cdist(codewords, codewords, "sqeuclidean")
    np.fill_diagonal(distances, np.inf)
    to_nearest = distances.min(axis=1, keepdims=True)
    neighbours = np.exp(2 * (to_nearest - distances) / (to_nearest.mean() + 1e-9))
    neighbours /= neighbours.sum(axis=1, keepdims=True)
    own, lent = table.probabilities, _SMOOTHING_FRAMES / (_SMOOTHING_FRAMES + occupancy[:, None])
    return Discrete(((1 - lent) * own + lent * (own @ neighbours)).astype(np.float32), table.floor)

"""The `vq` method: one codebook, and a discrete HMM a word."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from kanosa.arrays import Floats, Integers
from kanosa.emissions import Codebook, Discrete, Gaussians
from kanosa.emissions.clustering import kmeans, nearest
from kanosa.hmm.em import Parameters
from kanosa.hmm.initial import Assigned
from kanosa.training.discriminant import discriminant_transform
from kanosa.training.options import TrainingOptions
from kanosa.training.refinement import refined
from kanosa.training.takes import Handful, Takes
from kanosa.training.whole_words import SILENCE_STATE, Drill, Lesson, Owners, aligned_by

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
    total = sum(word.frames for word in lesson.teaching.words.values())
    parts = lesson.each(partial(_sample, aligned_by(guide), _TRANSFORM_FRAMES / total))
    frames, owners = map(np.concatenate, zip(*(own for part in parts for own in part), strict=True))
    count, sample = options.codewords or _CODEWORDS, random.permutation(len(owners))
    transform = discriminant_transform(frames, owners)
    sample = sample[: _SAMPLE_CELLS // count]
    points = frames[sample] @ transform
    first = kmeans(points, count, random)
    codewords = refined(first, points, owners[sample], lesson.teaching.workers)
    return Quantiser(transform, *train_tables(lesson, guide, transform, codewords))


def _sample(owners_of: Owners, share: float, drills: list[Drill]) -> list[Assigned]:
    def sample(drill: Drill) -> Assigned:
        owners = owners_of(drill)
        chances = min(share, 1) * np.where(owners == SILENCE_STATE, _SILENCE_KEPT, 1)
        kept = drill.handful.random(0).random(len(owners)) < chances
        return Assigned(drill.batch.sequences.values[kept], owners[kept])

    return list(map(sample, drills))


def train_tables(
    lesson: Lesson, guide: Parameters[Gaussians], transform: Floats, codewords: Floats
) -> tuple[Parameters[Codebook], Floats]:
    """The parameters for a given codebook, and the number of frames behind each state."""

    def symbols(frames: Floats) -> Integers:
        return nearest(frames @ transform, codewords)

    def quantised(_: Handful, takes: Takes) -> Takes:
        return takes._replace(frames=takes.frames.with_values(symbols(takes.frames.values)))

    count = len(codewords)
    even = Discrete(np.full((lesson.state_count, count), 1 / count, np.float32), _PROBABILITY_FLOOR)
    table = even.updated(lesson.statistics(even, aligned_by(guide), symbols))
    start = Parameters(guide.transitions, table)
    parameters, statistics = lesson.changed(quantised).train(start, _PASSES, "Training the words")
    occupancy = statistics.sums.sum(axis=1)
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

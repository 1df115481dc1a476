"""The `encoder` method: each state is a direction among the encoder's frames."""

import numpy as np

from kanosa.arrays import Floats
from kanosa.emissions import VonMisesFisher
from kanosa.features.encoder import bundled_basis
from kanosa.hmm import em
from kanosa.training.whole_words import Lesson

_CONCENTRATION = 25.0
_PASSES = 3


def train_directions(lesson: Lesson) -> tuple[em.Parameters[VonMisesFisher], Floats]:
    """The parameters, and the number of frames behind each direction."""
    pauses, words = bundled_basis().pauses, lesson.state_count - 1
    sizes = np.array([len(pauses), *[1] * words])
    blank = VonMisesFisher(np.pad(pauses, ((0, words), (0, 0))), sizes, _CONCENTRATION)
    parameters = em.Parameters(lesson.transitions, lesson.guessed(blank))
    parameters, statistics = lesson.train(parameters, _PASSES, "Training the words", em.VITERBI)

    # The pauses have moved to this room's. Other rooms need the bundled ones again.
    trained, occupancy = parameters.emissions, statistics.sums[:, 0]
    sizes = np.append(2 * len(pauses), trained.sizes[1:])
    emissions = VonMisesFisher(np.concatenate((pauses, trained.means)), sizes, _CONCENTRATION)
    return em.Parameters(parameters.transitions, emissions), np.pad(occupancy, (len(pauses), 0))


def any_sound(emissions: VonMisesFisher) -> VonMisesFisher:
    """One state, with the model's pauses and the bundled speech of many languages."""
    means = np.concatenate((emissions.means[: emissions.sizes[0]], bundled_basis().speech))
    return VonMisesFisher(means, np.array([len(means)]), emissions.concentration)

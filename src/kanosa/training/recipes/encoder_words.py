"""The `encoder` recipe for isolated words: each state is a direction among the encoder's frames."""

from dataclasses import dataclass

import numpy as np

from kanosa.arrays import Floats
from kanosa.emissions import VonMisesFisher
from kanosa.features.encoder import Encoder, bundled_basis
from kanosa.model.model import Model, SearchSettings
from kanosa.training.dataset import Dataset
from kanosa.training.recipes.words import WordRecipe
from kanosa.training.stages import Stage
from kanosa.training.trainer import Trainer


@dataclass(frozen=True, kw_only=True)
class EncoderWordRecipe(WordRecipe):
    """Von Mises-Fisher states, estimated by Viterbi training."""

    method = "encoder"
    search = SearchSettings(
        lm_weight=8, word_penalty=20, beam=200, confidence_scale=0.15, strictness=0.68
    )

    concentration: float = 25.0
    """A state scores this times the cosine. It is fixed, since one take cannot estimate it."""
    seconds_a_state: float = 0.055
    """The encoder's frames last 20 ms, so this too is about three frames."""
    skips: int = 1
    """Another voice may say the word twice as fast as it was taught."""
    transition_floor: float = 0.05
    """It is high, so that a word learns no firm durations from one voice."""
    copies: tuple[int, int] = (2, 1)
    """Copies in other rooms and noises stand in for the takes that a user will not record."""
    takes_a_shard: int = 8
    """The encoder is slow enough that even a few takes are worth sharing among the cores."""

    def stages(self, dataset: Dataset) -> list[Stage]:
        """Return the one stage, which is quick beside the encoder's own work."""
        return [Stage("Training the words", self.train_words)]

    def untrained_emissions(self, trainer: Trainer, states: int) -> VonMisesFisher:
        """Start the silence from the bundled directions of pauses, and the words from nothing."""
        pauses, word_states = _typical_pauses(trainer), states - 1
        means = np.pad(pauses, ((0, word_states), (0, 0)))
        sizes = np.array([len(pauses), *[1] * word_states])
        return VonMisesFisher(means, sizes, self.concentration)

    def train_words(self, trainer: Trainer, model: Model) -> Model:
        """Train all the directions, and then give the silence the bundled ones again as well.

        Training moves the silence to the pauses of this room, and the model must work in others.
        """
        model, pauses = self.find_states(trainer, model), _typical_pauses(trainer)
        trained = model.acoustic.emissions
        assert isinstance(trained, VonMisesFisher)
        means = np.concatenate((pauses, trained.means))
        sizes = np.append(len(pauses) + trained.sizes[0], trained.sizes[1:])
        return model.with_acoustic(
            emissions=VonMisesFisher(means, sizes, self.concentration),
            occupancy=np.pad(model.acoustic.occupancy, (len(pauses), 0)),
        )


def _typical_pauses(trainer: Trainer) -> Floats:
    encoder = trainer.dataset.front_end
    assert isinstance(encoder, Encoder)
    return bundled_basis(encoder.size).pauses

"""The garbage model, also called a filler or background model: any speech, or any other sound.

It has two uses. In a search it takes the frames that the expected words should not be stretched
over, such as a clink, or talk beside a keyword. And each frame of a hypothesis is scored against
it, which makes likelihoods comparable between voices and rooms.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.emissions import Emissions, TypicalFrames
from kanosa.errors import require
from kanosa.features.splicing import projected
from kanosa.hmm.transitions import Transitions, left_to_right
from kanosa.language.lexicon import Pronunciation
from kanosa.model.inventory import Inventory, Unit
from kanosa.model.model import Model

GARBAGE = "<garbage>"
"""The name of the word, and of its one-state unit, that `with_garbage_word` adds."""

SPEECH, NOISE = 0, 1
"""The columns of the garbage model's scores."""

_BLOCK_FRAMES = 1024


class GarbageModel:
    """A model's own states, merged, together with the typical frames of its calibration."""

    def __init__(self, model: Model, typical: TypicalFrames) -> None:
        acoustic, dimension = model.acoustic, model.acoustic.emissions.dimension

        def as_read(centres: Floats) -> Floats:
            if not len(centres):
                return np.empty((0, dimension), np.float32)
            is_whole = centres.shape[1] == acoustic.front_end.dimension
            require(is_whole, "is damaged: its garbage model does not suit its features")
            if acoustic.transform is None:
                return centres
            each_alone = Ragged(centres, np.arange(len(centres) + 1))
            return projected(each_alone, acoustic.transform).values

        self._scorer = acoustic.emissions.garbage_model(
            acoustic.occupancy, model.inventory.pause_states, TypicalFrames(*map(as_read, typical))
        )

    def scores(self, frames: Array) -> Floats:
        """Return the (frames, 2) log scores of any SPEECH and of any NOISE, pauses included."""
        starts, states = range(0, max(len(frames), 1), _BLOCK_FRAMES), np.array([SPEECH, NOISE])
        blocks = [self._scorer.log_scores(frames[at : at + _BLOCK_FRAMES], states) for at in starts]
        return np.concatenate(blocks)


def with_filler_scores(frames: Array, garbage: Floats, penalty: float | Floats) -> Floats:
    """Append to each frame the score of a filler: noise, or speech less the penalty."""
    filler = np.maximum(garbage[:, NOISE], garbage[:, SPEECH] - penalty)
    return np.column_stack((frames, filler.astype(frames.dtype)))


class FillerScorer(NamedTuple):
    """Scores the frames of `with_filler_scores`, letting some states stand for the filler."""

    emissions: Emissions
    is_filler: Array
    """For each state, and last for that of the GARBAGE word, whether the filler may replace it."""

    @classmethod
    def in_pauses(cls, model: Model) -> FillerScorer:
        """Let the filler take the place of any pause, where it fits better."""
        is_filler = np.zeros(model.acoustic.emissions.state_count + 1, bool)
        is_filler[[*model.inventory.pause_states, -1]] = True
        return cls(model.acoustic.emissions, is_filler)

    @classmethod
    def in_garbage_word(cls, model: Model) -> FillerScorer:
        """Leave pauses as they are, so that only the GARBAGE word takes unexpected sound."""
        count = model.acoustic.emissions.state_count
        return cls(model.acoustic.emissions, np.arange(count + 1) == count)

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        """Return the emissions' scores, with those of filler states raised to the filler's."""
        count, filler = self.emissions.state_count, frames[:, -1]
        scores = self.emissions.log_scores(frames[:, :-1], np.minimum(states, count - 1))
        for column in np.flatnonzero(self.is_filler[states]).tolist():
            is_pause = states[column] < count
            scores[:, column] = np.maximum(scores[:, column], filler) if is_pause else filler
        return scores


def with_garbage_word(model: Model, inventory: Inventory) -> tuple[Inventory, Transitions]:
    """Add the word GARBAGE to an inventory of the model's units. Its state follows the model's."""
    old, state = model.acoustic.transitions, model.acoustic.emissions.state_count
    transitions = Transitions.of([*map(old.matrix, range(len(old.sizes))), left_to_right(1)])
    inventory = inventory.with_units({GARBAGE: Unit((state,), len(old.sizes))})
    lexicon = {**inventory.lexicon, GARBAGE: (Pronunciation((GARBAGE,)),)}
    return replace(inventory, lexicon=lexicon), transitions

"""A hybrid's phones and its taught whole words, as the states of one acoustic model.

Both read the same encoder, each through its own projection, so a frame holds both side by side.
Their scores are on different scales, but each can be set against its own garbage model. A state
of a whole word is therefore scored as

    hybrid's garbage + weight * (its own score - whole words' garbage - handicap).

No file holds such a model: it is made for a search, from `Model.whole_words`.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, NoReturn

import numpy as np

from kanosa.arrays import Array, Floats, Integers, Ragged
from kanosa.confidence.garbage import GarbageModel
from kanosa.emissions import Emissions, Scorer, TypicalFrames
from kanosa.emissions.accumulator import Posteriors
from kanosa.features import Encoder
from kanosa.hmm.transitions import Transitions
from kanosa.language.lexicon import Pronunciation
from kanosa.model.acoustic import AcousticModel
from kanosa.model.inventory import Unit
from kanosa.model.model import Model

WEIGHT = 2.0
"""It brings the differences among whole words' scores to the size of those among phones'."""
HANDICAP = 4.0
"""A right whole word beats its garbage model, but a phone can at best equal the hybrid's. With
too small a handicap, whole words would take typed words' speech."""


def mixed_model(model: Model, whole_words: Model) -> Model:
    """Return the hybrid with each of the other model's words as a single unit of its own."""
    phones, words = model.acoustic, whole_words.acoustic
    first_state, first_matrix = phones.emissions.state_count, len(phones.transitions.sizes)
    units, lexicon = {}, dict(model.inventory.lexicon)
    for word in whole_words.inventory.words:
        states, matrix = whole_words.inventory.units[word]
        name = f"<word {word}>"  # The word alone could be the name of a phone.
        units[name] = Unit(tuple(first_state + state for state in states), first_matrix + matrix)
        lexicon[word] = (Pronunciation((name,)),)
    matrices = [
        own.matrix(number)
        for own in (phones.transitions, words.transitions)
        for number in range(len(own.sizes))
    ]
    assert isinstance(phones.front_end, Encoder) and isinstance(words.front_end, Encoder)
    acoustic = _MixedAcousticModel(
        _PairedEncoder(**vars(phones.front_end), second=words.front_end),
        Transitions.of(matrices),
        _MixedEmissions(phones.emissions, words.emissions),
        phones.occupancy,
        phones.layers,
        parts=(_Part.of(model), _Part.of(whole_words)),
    )
    inventory = replace(model.inventory.with_units(units), lexicon=lexicon)
    return replace(model, acoustic=acoustic, inventory=inventory, whole_words=None)


def whole_word_frames(frames: Floats, whole_words: Model) -> Floats:
    """Return the columns of a mixed model's frames that its whole words read."""
    return np.ascontiguousarray(frames[:, -1 - whole_words.acoustic.emissions.dimension : -1])


@dataclass(frozen=True, eq=False)
class _PairedEncoder(Encoder):
    """It runs the network once, and gives its own projection followed by the second's."""

    second: Encoder = field(kw_only=True)

    @property
    def dimension(self) -> int:
        return super().dimension + self.second.dimension

    def projected(self, layers: Floats) -> Floats:
        return np.hstack((super().projected(layers), self.second.projected(layers)))


class _Part(NamedTuple):
    acoustic: AcousticModel
    garbage: GarbageModel

    @classmethod
    def of(cls, model: Model) -> _Part:
        assert model.calibration
        return cls(model.acoustic, GarbageModel(model, model.calibration.typical))

    def analysed(self, frames: Ragged) -> tuple[Floats, Floats]:
        """Return the frames that its emissions read, and their best garbage scores."""
        read = self.acoustic.transformed(frames).values
        return read, self.garbage.scores(read).max(axis=1)


@dataclass(frozen=True, eq=False)
class _MixedAcousticModel(AcousticModel):
    """Its frames are the hybrid's, then the whole words', and then the offset of their scores."""

    parts: tuple[_Part, _Part] = field(kw_only=True)

    def __post_init__(self) -> None:
        """Check nothing, since each part has been checked."""

    def transformed(self, frames: Ragged) -> Ragged:
        halves = np.hsplit(frames.values, [self.parts[0].acoustic.front_end.dimension])
        (hidden, of_phones), (directions, of_words) = (
            part.analysed(frames.with_values(np.ascontiguousarray(half)))
            for part, half in zip(self.parts, halves, strict=True)
        )
        offset = of_phones - WEIGHT * (of_words + HANDICAP)
        return frames.with_values(np.column_stack((hidden, directions, offset)))


class _MixedEmissions(Emissions):
    """The hybrid's states, followed by those of the whole words."""

    def __init__(self, phones: Emissions, words: Emissions) -> None:
        self._phones, self._words = phones, words
        self.state_count = phones.state_count + words.state_count
        self.dimension = phones.dimension + words.dimension + 1
        self.statistics_shape = phones.statistics_shape

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        count, width = self._phones.state_count, self._phones.dimension
        scores, is_word = np.empty((len(frames), len(states)), np.float32), states >= count
        scores[:, ~is_word] = self._phones.log_scores(frames[:, :width], states[~is_word])
        if is_word.any():
            own = self._words.log_scores(frames[:, width:-1], states[is_word] - count)
            scores[:, is_word] = WEIGHT * own + frames[:, -1:]
        return scores

    def garbage_model(
        self, occupancy: Floats, pause_states: Integers, typical: TypicalFrames
    ) -> Scorer:
        own = self._phones.garbage_model(occupancy, pause_states, typical)
        return _FirstColumns(own, self._phones.dimension)

    def accumulate(self, frames: Array, posteriors: Posteriors) -> NoReturn:
        raise NotImplementedError("each part is trained on its own")

    def updated(self, statistics: Floats) -> NoReturn:
        raise NotImplementedError("each part is trained on its own")


class _FirstColumns(NamedTuple):
    scorer: Scorer
    width: int

    def log_scores(self, frames: Array, states: Integers) -> Floats:
        return self.scorer.log_scores(frames[:, : self.width], states)

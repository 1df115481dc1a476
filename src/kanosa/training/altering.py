"""How many altered copies of each take to train on, and what noise to put in them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from kanosa.arrays import Floats
from kanosa.audio.augmentation import Augmentation
from kanosa.corpus import Recording
from kanosa.corpus.reading import read_all_inputs
from kanosa.errors import KanosaError, require
from kanosa.training.options import TrainingOptions

_FEW_TAKES = 10
_VOICES = 24
_MOST_NOISE_SECONDS = 3600


def copies_for(takes: int, options: TrainingOptions) -> int:
    if options.augment is not None:
        return options.augment
    if options.method != "encoder" and not options.noise:
        return 0
    return 2 if takes < _FEW_TAKES else 1


class Noises(NamedTuple):
    """The recordings that an augmentation is made from. Unlike it, they are small to send."""

    voices: Sequence[Recording]
    others: Sequence[Recording]

    @classmethod
    def of(cls, recordings: Sequence[Recording], options: TrainingOptions) -> Self:
        return cls(recordings[:: 1 + len(recordings) // _VOICES], read_all_inputs(options.noise))

    def augmentation(self, rate: int) -> Augmentation:
        """Babble is made of the takes themselves, backwards, so that it holds none of the words."""
        voices = []
        for recording in self.voices:
            with suppress(KanosaError):  # Reported when all are read.
                voices.append(recording.clip(recording.read(), rate).samples[::-1])
        return Augmentation(rate, voices, _noises(self.others, rate))


def _noises(recordings: Sequence[Recording], rate: int) -> list[Floats]:
    noises: list[Floats] = []
    for recording in recordings:
        noises.append(samples := recording.read().resampled(rate).samples)
        require(samples.any(), f"{recording.name}: is silent, so it is no use as noise; remove it")
        require(
            sum(map(len, noises)) <= _MOST_NOISE_SECONDS * rate,
            "the noise passes the limit of an hour; a few minutes are plenty",
        )
    return noises

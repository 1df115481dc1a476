"""Data augmentation: the noise, and the random draws, that altered copies are made with."""

import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kanosa.arrays import Floats
from kanosa.corpus import Recording
from kanosa.corpus.reading import Inputs, read_all_inputs
from kanosa.errors import KanosaError, require
from kanosa.training.cache import digest, files_digest

if TYPE_CHECKING:
    from kanosa.audio.augmentation import Augmentation

_BABBLE_VOICES = 24  # Twice as many as are ever mixed at once.
_MOST_NOISE_SECONDS = 3600  # All of it is held in memory.


@dataclass(frozen=True, eq=False)
class AugmentationSource:
    """What an `Augmentation` is made from. It names files, so it is small to send to workers."""

    rate: int
    voices: Sequence[Recording]
    """Babble is made of these, played backwards so that it holds none of their words."""
    noises: Sequence[Recording]
    settings: Mapping[str, Any]
    """The fields of `Augmentation` that are not to have their defaults."""

    @classmethod
    def of(
        cls,
        recordings: Sequence[Recording],
        rate: int,
        noise: Inputs = (),
        settings: Mapping[str, Any] | None = None,
    ) -> Self:
        """Take the voices from all over a corpus, and check the user's noise."""
        voices = recordings[:: 1 + len(recordings) // _BABBLE_VOICES]
        source = cls(rate, voices, read_all_inputs(noise), settings or {})
        if source.noises:  # It is read now, so that a fault in it is not blamed on a recording.
            _ = source.augmentation
        return source

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), (self.rate, self.voices, self.noises, self.settings)

    @property
    def key(self) -> str:
        """A cache key that changes with anything that would change a copy."""
        return digest(self.rate, self.settings, *map(files_digest, (self.voices, self.noises)))

    @cached_property
    def augmentation(self) -> Augmentation:
        """The augmentation itself, which holds the samples."""
        from kanosa.audio.augmentation import Augmentation  # Its FFT is slow to import.

        voices = []
        for recording in self.voices:
            with suppress(KanosaError):  # It is reported when the corpus is read.
                voices.append(recording.clip(recording.read(), self.rate).samples[::-1])
        return Augmentation(self.rate, voices, self._noise_samples(), **self.settings)

    def _noise_samples(self) -> list[Floats]:
        noises: list[Floats] = []
        for recording in self.noises:
            samples = recording.read().resampled(self.rate).samples
            require(
                samples.any(), f"{recording.name}: is silent, so it is no use as noise; remove it"
            )
            noises.append(samples)
            require(
                sum(map(len, noises)) <= _MOST_NOISE_SECONDS * self.rate,
                "the noise passes the limit of an hour; a few minutes are plenty",
            )
        return noises


def generator_for_copy(samples: Floats, copy: int) -> np.random.Generator:
    """Seed a copy's random draws by the samples, so that every worker makes the same copy."""
    return np.random.default_rng([zlib.crc32(samples.data), copy])

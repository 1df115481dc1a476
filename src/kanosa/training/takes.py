"""The frames of a word's takes, and of altered copies of them, a *handful* at a time."""

import zlib
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.audio.augmentation import Augmentation
from kanosa.corpus import Recording
from kanosa.corpus.recording import turn_to_read
from kanosa.errors import KanosaError
from kanosa.features import FeatureExtractor
from kanosa.model.container import Contents
from kanosa.training.altering import Noises
from kanosa.training.cache import Holder, UnreadableError, key_of, settings_of, stored


class Takes(NamedTuple):
    frames: Ragged
    speech: Floats
    """(takes, 2): where the speech starts and ends, as shares of each take's length."""

    def repeated(self, times: int) -> "Takes":
        if times == 1:
            return self
        return Takes(Ragged.joined([self.frames] * times), np.tile(self.speech, (times, 1)))

    @property
    def spoken_lengths(self) -> Floats:
        return np.asarray(np.diff(self.speech)[:, 0] * self.frames.lengths)


class Handful(NamedTuple):
    """Takes from all over one word's. It holds no frames, so it is small enough to send."""

    word: str
    number: int
    """Among the word's handfuls."""
    recordings: Sequence[Recording]
    copies: int

    def random(self, seed: int) -> np.random.Generator:
        return np.random.default_rng([seed + self.number, *self.word.encode(errors="replace")])


class Frames:
    """Makes the frames of handfuls wherever it is asked to, and keeps them there."""

    def __init__(self, front_end: FeatureExtractor, noises: Noises) -> None:
        self.front_end, self._noises, self.holder = front_end, noises, Holder()
        self._key = key_of((settings_of(front_end), len(noises.voices)), chain(*noises))
        self._augmentation()  # So that a fault in the noise is not blamed on the takes.

    def _augmentation(self) -> Augmentation:
        return self.holder.kept(self._key, lambda: self._noises.augmentation(self.front_end.rate))

    def with_copies(self, handful: Handful) -> Takes:
        arrays = self._contents(handful).arrays
        return Takes(Ragged(arrays["frames"], arrays["offsets"]), arrays["speech"])

    def originals(self, handful: Handful) -> Takes:
        (frames, speech), count = self.with_copies(handful), len(handful.recordings)
        return Takes(frames.part(0, count), speech[:count])

    def lowest_rate(self, handful: Handful) -> int:
        return int(self._contents(handful).description["rate"])

    def _contents(self, handful: Handful) -> Contents:
        make = partial(self._analysed, handful)

        def from_disk() -> Contents:
            return stored(key_of((self._key, handful.copies), handful.recordings), make)

        return self.holder.kept((handful.word, handful.number), make, from_disk)

    def _analysed(self, handful: Handful) -> Contents:
        clips, rates, problems = [], [], []
        with turn_to_read(handful.recordings):
            for recording in handful.recordings:
                try:
                    sound = recording.read()
                    rates.append(sound.rate)
                    clips.append(recording.clip(sound, self.front_end.rate))
                except KanosaError as error:
                    problems.append(str(error))
        if problems:
            raise UnreadableError(problems)

        augment = self._augmentation()
        clips += [
            augment(clip, np.random.default_rng([zlib.crc32(clip.samples.data), copy]))
            for copy in range(handful.copies)
            for clip in clips
        ]
        samples = Ragged.of([clip.samples for clip in clips])
        frames, seconds = self.front_end(samples), samples.lengths[:, None] / self.front_end.rate
        speech = np.array([clip.speech for clip in clips]) / seconds
        arrays = {"frames": frames.values, "offsets": frames.offsets, "speech": speech}
        return Contents({"rate": min(rates)}, arrays)

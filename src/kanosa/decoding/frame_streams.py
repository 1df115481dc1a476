"""An endless stream of samples as steps of frames, which depend on the samples alone.

The small encoder takes a stream as it comes. Every other front end normalises a stretch of sound
as a whole, and so is given overlapping windows.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
import soxr

from kanosa.arrays import Floats, Ragged
from kanosa.audio.pieces import block_powers
from kanosa.audio.windows import Pace, Windower
from kanosa.features.encoder import Encoder
from kanosa.features.encoder.small import STEP, SmallEncoderStream
from kanosa.features.encoder.spectrogram import RATE
from kanosa.features.speech import Speech, analyse
from kanosa.model.acoustic import AcousticModel
from kanosa.model.model import Model

_ENCODER_PACE, _PACE = Pace(0.7, 0.64, 0.2), Pace(1.5, 0.6, 0.1)
_WORD_PACE = Pace(0.3, 0.2, 0.3)  # Such a model expects frames that are normalised over one word.
_BLOCK_FRAMES = 8  # The small encoder's frames in one step. Fewer would cost more, for their time.
_FRAME = STEP // 2


class Step(NamedTuple):
    """The next frames of a stream, or None if it was silent, and the time that they reach."""

    speech: Speech | None
    end: float


class FrameStream(Protocol):
    """It takes samples in chunks of any size."""

    def feed(self, samples: Floats, last: bool = False) -> Iterator[Step]:
        """Take more samples, and yield the steps that are now complete: if `last`, all."""


def frame_stream(
    model: Model, rate: int, warped: Callable[[Floats], Model] | None = None
) -> FrameStream:
    """Start a stream of the model's frames. `warped` gives the model that suits some samples."""
    front_end = model.acoustic.front_end
    if not isinstance(front_end, Encoder):
        pace = _WORD_PACE if model.kind.is_isolated_words else _PACE
    elif front_end.size == "large" or front_end.denoise:
        pace = _ENCODER_PACE
    else:
        return _EncodedBlocks(model.acoustic, front_end, rate)
    return _Windows(Windower(rate, front_end.rate, pace), warped or (lambda _: model))


class _Windows(NamedTuple):
    """Analyses each window that holds sound, and keeps the frames of the step in its midst."""

    windower: Windower
    warped: Callable[[Floats], Model]

    def feed(self, samples: Floats, last: bool = False) -> Iterator[Step]:
        for piece, start, end in self.windower.feed(samples, last):
            if not piece:
                yield Step(None, end)
                continue
            acoustic = self.warped(piece.samples).acoustic
            (speech,) = analyse([piece], acoustic.front_end, acoustic.frames)
            own = slice(*speech.times.searchsorted((start - 1e-4, end - 1e-4)))
            yield Step(Speech(*(field[own] for field in speech)), end)


class _EncodedBlocks:
    """Runs the small encoder once over each sample, and gives its frames in blocks of one size."""

    def __init__(self, acoustic: AcousticModel, encoder: Encoder, rate: int) -> None:
        self._acoustic, self._encoder, self._stream = acoustic, encoder, SmallEncoderStream()
        rates = pairwise((rate, encoder.rate, RATE))
        self._resamplers = [soxr.ResampleStream(old, new, 1) for old, new in rates if old != new]
        self._samples: Floats = np.empty(0, np.float32)
        self._levels: Floats = np.empty(0, np.float32)
        # A hybrid's layers see frames to each side. So some wait, and some stay after their turn.
        self._frames: Floats = np.empty((0, encoder.dimension), np.float32)
        self._stayed = self._given = 0

    def feed(self, samples: Floats, last: bool = False) -> Iterator[Step]:
        for resampler in self._resamplers:
            samples = resampler.resample_chunk(samples, last)
        held = np.concatenate((self._samples, samples))
        usable = len(held) if last else len(held) - len(held) % (_BLOCK_FRAMES * _FRAME)
        self._samples = held[usable:].copy()
        if not (usable or last):
            return
        self._levels = np.append(self._levels, 10 * np.log10(block_powers(held[:usable], _FRAME)))
        layers = self._stream.feed(held[:usable], last)
        for first in range(0, len(layers), _BLOCK_FRAMES):
            block = self._encoder.projected(layers[first : first + _BLOCK_FRAMES])
            yield self._step(block, is_last=last and first + _BLOCK_FRAMES >= len(layers))

    def _step(self, block: Floats, is_last: bool) -> Step:
        frames, reach = np.concatenate((self._frames, block)), self._acoustic.reach
        stop = max(len(frames) - (0 if is_last else reach), self._stayed)
        ready = self._acoustic.transformed(Ragged.of([frames])).values[self._stayed : stop]
        self._stayed = min(stop, reach)
        self._frames = frames[stop - self._stayed :]
        levels, self._levels = self._levels[: len(ready)], self._levels[len(ready) :]
        times = (self._given + np.arange(len(ready))) * Encoder.frame_seconds
        self._given += len(ready)
        return Step(Speech(ready, times, levels), self._given * Encoder.frame_seconds)

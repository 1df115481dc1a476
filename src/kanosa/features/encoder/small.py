"""The small encoder, which comes with Kanosa and takes a stream.

It is a stack of convolutions in time, so its state is a fixed number of past values. Each step of
40 ms gives two frames, which describe the sound of a few steps before. `recipes/small_encoder`
distils one.
"""

import hashlib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kanosa.arrays import Floats
from kanosa.errors import KanosaError
from kanosa.features.encoder.spectrogram import SHIFT, WINDOW, mel_powers

if TYPE_CHECKING:
    from kanosa.features.encoder.runtime import Session

NETWORK_FILE = Path(__file__).with_suffix(".onnx")
SIZE = 384
"""The number of values in a frame, before any projection."""
STEP = 4 * SHIFT
"""The samples in one step, at 16 kHz."""
DELAY_STEPS = 4
"""How far it looks ahead, and so how late its frames come."""

_OVERLAP = WINDOW - SHIFT
_STEPS_A_RUN = 64  # More would not fit the processor's cache.


@cache
def digest() -> str:
    """Return the SHA-256 of the network, by which a model names the one that it was taught with."""
    try:
        with NETWORK_FILE.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise KanosaError(f"{NETWORK_FILE}: {error.strerror}; install Kanosa again") from error


class _Network(NamedTuple):
    session: Session
    first_state: Floats


@cache
def network() -> _Network:
    """Return the network, which is loaded once, with its state at the start of a stream."""
    from kanosa.features.encoder.runtime import session_for

    session = session_for(NETWORK_FILE)
    return _Network(session, np.zeros(session.get_inputs()[1].shape, np.float32))


class SmallEncoderStream:
    """Turns 16 kHz samples into frames, which do not depend on how the samples were cut up."""

    def __init__(self) -> None:
        self._session, self._state = network()
        self._held: Floats = np.zeros(_OVERLAP, np.float32)
        self._samples_taken, self._next_frame = 0, -2 * DELAY_STEPS

    def feed(self, samples: Floats, last: bool = False) -> Floats:
        """Return the (frames, SIZE) frames that are now known: if `last`, one for each 20 ms."""
        self._samples_taken += len(samples)
        silence = np.zeros((DELAY_STEPS * STEP + -self._samples_taken % STEP) * last, np.float32)
        held = np.concatenate((self._held, samples, silence), dtype=np.float32)
        usable = (len(held) - _OVERLAP) // STEP * STEP
        self._held, parts = held[usable:].copy(), [np.empty((0, SIZE), np.float32)]
        for start in range(0, usable, _STEPS_A_RUN * STEP):
            powers = mel_powers(held[start : min(start + _STEPS_A_RUN * STEP, usable) + _OVERLAP])
            frames, self._state = self._session.run(None, {"powers": powers, "state": self._state})
            parts.append(frames)
        frames, first = np.concatenate(parts), self._next_frame
        self._next_frame += len(frames)
        return frames[max(-first, 0) : 2 * self._samples_taken // STEP - first]

"""What the report draws of an utterance: its spectrogram, and what was said and heard."""

import base64
import io
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import Image

from kanosa.arrays import Ragged
from kanosa.audio.sound import Sound
from kanosa.decoding.results import Alignment
from kanosa.errors import KanosaError
from kanosa.evaluation.scores import Trial
from kanosa.features import FrontEnd
from kanosa.features.mel import mel

MOST_SECONDS = 120

_CHANNELS = 80
_RANGE_DECIBELS = 55


class Picture(NamedTuple):
    """A recording's spectrogram, with the alignments of what was said and what was heard."""

    seconds: float
    spectrogram: str
    """The image, as a data URL."""
    marks: dict[str, float]
    """The labels of the frequency axis, each with its share of the way down."""
    readings: dict[str, Alignment]


def picture_of(trial: Trial) -> Picture | None:
    """Return a trial's picture, or None if its recording is unreadable or too long to draw."""
    recognizer, blocks = trial.recognizer, []
    try:
        for block in trial.recording.blocks():
            blocks.append(block.samples)
            if sum(map(len, blocks)) > MOST_SECONDS * block.rate:
                return None
    except KanosaError:
        return None
    sound, readings = Sound(np.concatenate(blocks), block.rate), {}
    aligner = type(recognizer)(recognizer.decoder.model)  # It has the new words of a grammar too.
    for name, text in {"Heard": trial.heard, "Said": trial.errors and trial.said}.items():
        with suppress(KanosaError):
            readings[name] = aligner.align(sound, text or "")
    top = recognizer.rate / 2
    marks = {f"{k} kHz": 1 - float(mel(1000.0 * k) / mel(top)) for k in (1, 2, 4) if 1100 * k < top}
    return Picture(sound.seconds, _spectrogram(sound.resampled(recognizer.rate)), marks, readings)


def _spectrogram(sound: Sound) -> str:
    front_end = FrontEnd(
        sound.rate,
        "fbank",
        0.016,
        0.005,
        double_fft=True,
        channels=_CHANNELS,
        energy=False,
        delta_windows=(),
    )
    padded = np.pad(sound.samples, front_end.window_samples // 2)
    decibels = front_end(Ragged.of([padded])).values.T[::-1] * (20 / np.log(10))
    lightness = np.clip((decibels.max() - decibels) / _RANGE_DECIBELS, 0, 1)
    file = io.BytesIO()
    Image.fromarray((255 * lightness).astype(np.uint8)).save(file, "JPEG", quality=60)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"

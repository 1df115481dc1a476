"""A second hearing of a word, for when chatter or noise has left the first in doubt."""

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.audio.clips import Clip
from kanosa.audio.foreground import foreground
from kanosa.audio.pieces import block_powers
from kanosa.decoding.results import Result
from kanosa.features.speech import Speech
from kanosa.model.acoustic import AcousticModel

_LEAST_SECONDS = 0.6  # In less, the filter cannot tell what is background.
_NOISY_WITHIN = 28.0  # Decibels below the word's peak. A fainter background is not the trouble.
_VOICED = 0.25  # As a share of the peak's amplitude.
_MARGIN_SECONDS = 0.3
_FILTERED_ALLOWANCE = 3


def is_noisy(levels: Floats, span: Floats, frame_seconds: float) -> bool:
    """Tell whether the frames round a word are loud enough for the filter to be of use."""
    start, stop = int(span[0]), int(np.ceil(span[1]))
    around = np.append(levels[:start], levels[stop:])
    if len(levels) * frame_seconds < _LEAST_SECONDS:
        return False
    # A word that fills its clip may have been stretched over the noise.
    around = around if len(around) else np.sort(levels)[: len(levels) // 4]
    return bool(10 * np.log10(np.mean(10 ** (around / 10))) > levels.max() - _NOISY_WITHIN)


def filtered_frames(acoustic: AcousticModel, clip: Clip) -> Speech:
    """Return the frames round the nearest voice, with its background damped.

    Their levels are those of the sound as it came, so that loud speech beside the word still shows.
    """
    front_end, shift = acoustic.front_end, acoustic.front_end.shift_samples
    voice = foreground(clip.samples, front_end.rate)
    voiced = np.flatnonzero(_amplitudes(voice, shift) > _VOICED)
    margin = round(_MARGIN_SECONDS / front_end.frame_seconds)
    first, stop = max(voiced[0] - margin, 0), voiced[-1] + 1 + margin
    # Damping takes faint consonants too, so the sound as it came keeps half the say.
    both = Ragged.of([own[first * shift : stop * shift] for own in (clip.samples, voice)])
    frames = np.mean(list(acoustic.frames(both)), axis=0)
    times = clip.start + (first + np.arange(len(frames))) * front_end.frame_seconds
    return Speech(frames, times, 10 * np.log10(block_powers(both[0], shift)[: len(frames)]))


def better_hearing(first: Result, filtered: Result) -> Result:
    """Return the surer result. Where both are unlikely, the filtered one is more often right."""
    allowance = _FILTERED_ALLOWANCE if first.confidence < 0.5 else 1
    return first if first.confidence >= allowance * filtered.confidence else filtered


def _amplitudes(samples: Floats, shift: int) -> Floats:
    """Return each frame's amplitude, as a share of the greatest."""
    powers = np.convolve(block_powers(samples, shift), np.ones(3))[1:-1]
    return np.asarray(np.sqrt(powers / powers.max()), np.float32)

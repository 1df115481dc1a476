"""A second hearing of a word, for when chatter or noise has left the first in doubt."""

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.audio.clips import Clip
from kanosa.audio.foreground import foreground
from kanosa.audio.pieces import block_powers
from kanosa.decoding.isolated import WordSearch
from kanosa.decoding.results import Result

_LEAST_SECONDS = 0.6  # In less, the filter cannot tell what is background.
# Shares of the peak's amplitude.
_GAP, _HISS = 0.02, 0.035  # Noise leaves no gaps, and a faint hiss is not the trouble.
_VOICED = 0.25
_MARGIN_SECONDS = 0.3


def through_noise(search: WordSearch, clip: Clip) -> Result | None:
    """With the background damped, and each frame counting by the voice's loudness."""
    front_end = search.model.acoustic.front_end
    if len(clip.samples) < _LEAST_SECONDS * front_end.rate:
        return None
    ranked = np.sort(_loudness(clip.samples, shift := front_end.shift_samples))
    if ranked[len(ranked) // 20] < _GAP or ranked[len(ranked) // 4] < _HISS:
        return None
    loudness = _loudness(voice := foreground(clip.samples, front_end.rate), shift)
    voiced = np.flatnonzero(loudness > _VOICED)
    margin = round(_MARGIN_SECONDS / front_end.frame_seconds)
    first, stop = max(voiced[0] - margin, 0), voiced[-1] + 1 + margin
    # Damping takes faint consonants too, so the sound as it came keeps half the say.
    both = Ragged.of([own[first * shift : stop * shift] for own in (clip.samples, voice)])
    frames = np.mean(list(search.model.acoustic.frames(both)), axis=0)
    start = clip.start + first * front_end.frame_seconds
    return search(Ragged.of([frames]), [start], loudness[first : first + len(frames)])[0]


def _loudness(samples: Floats, shift: int) -> Floats:
    """Each frame's amplitude, as a share of the greatest."""
    powers = np.convolve(block_powers(samples, shift), np.ones(3))[1:-1]
    return np.asarray(np.sqrt(powers / powers.max()), np.float32)

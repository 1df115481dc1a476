"""A second hearing of a word, for when chatter or noise has left the first in doubt."""

import numpy as np

from kanosa.arrays import Floats, Ragged
from kanosa.audio.clips import Clip
from kanosa.audio.foreground import foreground
from kanosa.audio.pieces import block_powers
from kanosa.search.isolated import WordSearch
from kanosa.search.results import Result

_LEAST_SECONDS = 0.6  # In less, the filter cannot tell what is background.
_QUIET = 0.02  # Noise fills every gap, so a clip of which a twentieth is fainter has none.
_VOICED = 0.25  # Both are shares of the peak's amplitude.
_MARGIN_SECONDS = 0.3


def through_noise(search: WordSearch, clip: Clip) -> Result | None:
    """With the background damped, and each frame counting by the voice's loudness."""
    front_end = search.model.front_end
    shift, is_short = front_end.shift_samples, len(clip.samples) < _LEAST_SECONDS * front_end.rate
    if is_short or np.quantile(_loudness(clip.samples, shift), 0.05) < _QUIET:
        return None
    loudness = _loudness(voice := foreground(clip.samples, front_end.rate), shift)
    voiced = np.flatnonzero(loudness > _VOICED)
    margin = round(_MARGIN_SECONDS / front_end.frame_seconds)
    first, stop = max(voiced[0] - margin, 0), voiced[-1] + 1 + margin
    # Damping takes faint consonants too, so the sound as it came keeps half the say.
    both = Ragged.of([own[first * shift : stop * shift] for own in (clip.samples, voice)])
    frames = np.mean(list(search.model.frames(both)), axis=0)
    start = clip.start + first * front_end.frame_seconds
    return search(Ragged.of([frames]), [start], loudness[first : first + len(frames)])[0]


def _loudness(samples: Floats, shift: int) -> Floats:
    """Each frame's amplitude, as a share of the greatest."""
    powers = np.convolve(block_powers(samples, shift), np.ones(3))[1:-1]
    return np.asarray(np.sqrt(powers / powers.max()), np.float32)

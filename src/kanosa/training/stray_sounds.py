"""Cutting a clink, a thump or a breath off a take, so that it is not learnt as part of the word."""

import numpy as np

from kanosa.arrays import Array, Floats, Ragged
from kanosa.audio.clips import Clip, clip_word
from kanosa.audio.pieces import block_powers
from kanosa.audio.sound import Sound
from kanosa.confidence.defaults import typical_frames_for
from kanosa.emissions.clustering import nearest
from kanosa.features import FeatureExtractor

_LEAST_GAP_SECONDS = 0.22  # No stop consonant is silent for so long.
_LOUD_WITHIN, _ABOVE_NOISE = 25.0, 8.0  # Decibels from the peak, and from the background.
_LEAST_SPEECH_SHARE = 0.5


def without_stray_sounds(clip: Clip, front_end: FeatureExtractor) -> Clip:
    """Cut off the sounds that stand apart from the speech at either end of a take.

    A burst of sound is speech if enough of its loud frames lie nearer to the garbage model's
    typical frames of speech than to those of noise. The most speech-like burst is always kept.
    """
    shift, rate = front_end.shift_samples, front_end.rate
    levels = 10 * np.log10(block_powers(clip.samples, shift))
    least = max(levels.max() - _LOUD_WITHIN, np.sort(levels)[len(levels) // 10] + _ABOVE_NOISE)
    loud = np.flatnonzero(levels > least)
    gaps = np.flatnonzero(np.diff(loud) * front_end.frame_seconds > _LEAST_GAP_SECONDS)
    if not len(gaps):
        return clip

    bursts, is_speech = np.split(loud, gaps + 1), _is_speech(clip.samples, front_end)
    shares = np.array([is_speech.take(burst, mode="clip").mean() for burst in bursts])
    first, last = np.flatnonzero(shares >= min(_LEAST_SPEECH_SHARE, shares.max()))[[0, -1]]
    # Each cut is made in the middle of a gap.
    cuts = [0, *((loud[gaps] + loud[gaps + 1]) // 2 * shift), len(clip.samples)]
    start, stop = cuts[first], cuts[last + 1]
    if stop - start == len(clip.samples):
        return clip
    kept = clip_word(Sound(clip.samples[start:stop], rate), rate)
    return kept._replace(start=clip.start + start / rate + kept.start)


def _is_speech(samples: Floats, front_end: FeatureExtractor) -> Array:
    """Tell for each frame whether the nearest typical frame is one of speech."""
    speech, noise = typical_frames_for(front_end)
    centres = np.vstack((speech, noise))
    spread = centres.std(axis=0)
    return nearest(front_end(Ragged.of([samples]))[0] / spread, centres / spread) < len(speech)

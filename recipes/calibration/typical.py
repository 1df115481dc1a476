"""The typical frames of speech and of noise, which garbage models are made from."""

from functools import cache
from typing import get_args

import numpy as np

from kanosa.arrays import Floats, Ragged, unit_rows
from kanosa.audio.noises import excerpt, steady_noise
from kanosa.confidence.defaults import CEPSTRAL_RATES, front_end_name
from kanosa.emissions import TypicalFrames
from kanosa.emissions.clustering import kmeans
from kanosa.encoder_sizes import EncoderSize
from kanosa.features import FeatureExtractor
from kanosa.features.encoder import bundled_basis, size_of
from kanosa.training.front_ends import front_end_for
from kanosa.training.options import TrainingOptions
from kanosa.workers import Workers, chunks
from recipes.calibration.rooms import knock, noises, peak_level
from recipes.english import split

_CLIPS = 900
_SPEECH_CENTRES, _NOISE_CENTRES = 128, 48
_CLEARANCE_SECONDS = 0.08  # Frames nearer to the speech than this still show it.


def _front_ends() -> dict[str, FeatureExtractor]:
    cepstra = TrainingOptions("gmm", "words", "isolated")
    front_ends = [front_end_for(cepstra, rate) for rate in CEPSTRAL_RATES]
    for size in get_args(EncoderSize):
        front_ends.append(front_end_for(TrainingOptions("encoder", encoder=size), 16_000))
    return {front_end_name(front_end): front_end for front_end in front_ends}


def typical_frame_names() -> list[str]:
    """Return the name of each front end that has typical frames."""
    return list(_front_ends())


@cache
def typical_frames_named(name: str) -> TypicalFrames:
    """Return the typical frames of the front end that `front_end_name` calls so."""
    front_end = _front_ends()[name]
    front_end.prepare()
    return typical_frames(front_end)


def typical_frames(front_end: FeatureExtractor) -> TypicalFrames:
    """Cluster the frames of clips that hold half a second of speech and then some other sound.

    A front end normalises a clip as a whole, so noise must be heard beside speech.
    """
    rate, random = front_end.rate, np.random.default_rng(0)
    recordings, clips = split()[0], []
    for index in random.permutation(len(recordings))[:_CLIPS]:
        samples = recordings[index].read().resampled(rate).samples
        start = max(int(np.abs(samples).argmax()) - int(rate * random.uniform(0.1, 0.4)), 0)
        speech = np.resize(samples[start : start + rate // 2], rate // 2)
        level = peak_level(speech, rate) * 10 ** (random.uniform(-18, 0) / 20)
        other = np.pad(knock(rate, random), (rate // 6, rate // 20)) * level
        clip = np.concatenate((speech, other))
        steady = (
            excerpt(noises(rate)[index % 3], len(clip), random)
            if index % 2
            else steady_noise(len(clip), random)
        )
        clips.append(
            (clip + steady * speech.std() * 10 ** (-random.uniform(10, 50) / 20)).astype(np.float32)
        )

    groups = Workers().map(lambda some: list(front_end(Ragged.of(some))), chunks(clips, 16))
    frames = [own for group in groups for own in group]
    end, clear = (round(seconds / front_end.frame_seconds) for seconds in (0.5, _CLEARANCE_SECONDS))
    noise = kmeans(np.concatenate([own[end + clear :] for own in frames]), _NOISE_CENTRES, random)
    if size := size_of(front_end):
        return TypicalFrames(bundled_basis(size).speech, _halved(unit_rows(noise)))
    speech = kmeans(np.concatenate([own[: end - clear] for own in frames]), _SPEECH_CENTRES, random)
    return TypicalFrames(_halved(speech), _halved(noise))


def _halved(values: Floats) -> Floats:
    """Round the values as their file will."""
    return values.astype(np.float16).astype(np.float32)

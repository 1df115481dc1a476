"""The typical frames of speech and of noise, which garbage models are made from."""

from functools import cache

import numpy as np

from kanosa.arrays import Floats, Ragged, unit_rows
from kanosa.audio.noises import excerpt, steady_noise
from kanosa.emissions import TypicalFrames
from kanosa.emissions.clustering import kmeans
from kanosa.features import FeatureExtractor
from kanosa.features.encoder import bundled_basis
from kanosa.training.front_ends import front_end_for
from kanosa.training.options import TrainingOptions
from kanosa.workers import Workers, chunks
from recipes.calibration.rooms import knock, noises, peak_level
from recipes.english import split

_CLIPS = 900
_SPEECH_CENTRES, _NOISE_CENTRES = 128, 48
_CLEARANCE_SECONDS = 0.08  # Frames nearer to the speech than this still show it.


@cache
def typical_frames_named(name: str) -> TypicalFrames:
    """Return the typical frames of the front end that `front_end_name` calls so."""
    is_encoder = name == "encoder"
    options = TrainingOptions(
        method="encoder" if is_encoder else "gmm", speech="isolated", units="words"
    )
    front_end = front_end_for(options, 16_000 if is_encoder else int(name.split()[1]))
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
    if front_end.kind == "encoder":
        return TypicalFrames(bundled_basis().speech, _halved(unit_rows(noise)))
    speech = kmeans(np.concatenate([own[: end - clear] for own in frames]), _SPEECH_CENTRES, random)
    return TypicalFrames(_halved(speech), _halved(noise))


def _halved(values: Floats) -> Floats:
    """Round the values as their file will."""
    return values.astype(np.float16).astype(np.float32)

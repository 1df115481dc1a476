"""python -m recipes.encoder_basis: about five minutes on two cores. It needs espeak-ng."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import scipy.linalg
from scipy.cluster.vq import kmeans2

from kanosa.arrays import Floats, Integers, unit_rows
from kanosa.audio.augmentation import Augmentation
from kanosa.audio.clips import Clip
from kanosa.audio.endpoints import Span
from kanosa.audio.noises import steady_noise, unit_power
from kanosa.emissions import Gaussians
from kanosa.encoder_sizes import EncoderSize
from kanosa.features.encoder import Basis, Encoder, basis_file, encoded
from kanosa.hmm import HMM
from kanosa.workers import Workers, chunks
from recipes.encoder_basis.phrases import RATE, Phrase, Take, spoken_phrases, synthetic_phrases

_SPOKEN, _SYNTHETIC = 3600, 1400
_DIRECTIONS, _SHRINKAGE = 256, 0.3
TYPICAL_SPEECH, TYPICAL_PAUSES = 512, 16
_FADE_SAMPLES, _EDGE_FRAMES = 160, 3


class Heard(NamedTuple):
    speech: Floats
    pauses: Floats


def main() -> None:
    random = np.random.default_rng(0)
    spoken, recordings = spoken_phrases()
    phrases = [spoken[index] for index in random.choice(len(spoken), _SPOKEN, replace=False)]
    basis = learn_basis(phrases + synthetic_phrases(_SYNTHETIC, random), recordings, random)
    save_basis(basis, "large")


def save_basis(basis: Basis, size: EncoderSize) -> None:
    """Replace an encoder's basis in the package."""
    arrays = {name: array.astype(np.float16, order="C") for name, array in basis._asdict().items()}
    safetensors.numpy.save_file(arrays, basis_file(size))


def learn_basis(
    phrases: Sequence[Phrase], voices: Sequence[Floats], random: np.random.Generator
) -> Basis:
    """Linear discriminants, where a class is a moment of a phrase, as two voices say it."""
    hear = partial(_heard_twice, Augmentation(RATE, voices, noise=0.6, decibels=(-3, 25)))
    pairs = list(Workers().map(hear, list(zip(phrases, random.spawn(len(phrases)), strict=True))))
    speech = np.concatenate([heard.speech[::3] for heard, _ in pairs], dtype=np.float32)
    pauses = np.concatenate([heard.pauses[::3] for heard, _ in pairs], dtype=np.float32)
    centre, spread = speech.mean(axis=0), speech.std(axis=0)

    def scatters(some: Sequence[tuple[Heard, Heard]]) -> Floats:
        def matched() -> Iterator[tuple[Floats, Floats]]:
            for pair in some:
                one, other = ((heard.speech - centre) / spread for heard in pair)
                yield one[_matching(one, other)], other

        one, other = map(np.concatenate, zip(*matched(), strict=True))
        return np.array([each.T @ each / len(one) for each in (one - other, one + other)])

    within, between = np.mean(list(Workers().map(scatters, chunks(pairs, 200))), axis=0)
    within = within / 2 + _SHRINKAGE * np.eye(len(centre))
    directions = scipy.linalg.eigh(between, within)[1][:, ::-1][:, :_DIRECTIONS]
    projection = (directions / spread[:, None]).astype(np.float32)

    def typical(frames: Floats, count: int) -> Floats:
        points = unit_rows((frames - centre) @ projection)
        return unit_rows(kmeans2(points, count, minit="points", rng=random)[0])

    return Basis(
        centre, projection, typical(speech, TYPICAL_SPEECH), typical(pauses, TYPICAL_PAUSES)
    )


def _heard_twice(
    augment: Augmentation, task: tuple[Phrase, np.random.Generator]
) -> tuple[Heard, Heard]:
    phrase, random = task
    first = phrase[random.integers(len(phrase))]
    others = [take for take in phrase if take.voice != first.voice]
    second = others[random.integers(len(others))]
    one, other = (_heard(augment(_amid_pauses(t, random), random)) for t in (first, second))
    return one, other


def _amid_pauses(take: Take, random: np.random.Generator) -> Clip:
    count = len(take.samples)
    fades = np.interp(
        np.arange(count), (0, _FADE_SAMPLES, count - _FADE_SAMPLES, count), (0, 1, 1, 0)
    )
    before, after = random.integers(0, RATE // 4, 2) * (random.random(2) > 0.15)
    samples = np.pad(unit_power(take.samples * fades), (before, after))
    samples += steady_noise(len(samples), random) * 10 ** (-random.uniform(25, 60) / 20)
    return Clip(samples, 0.0, Span(before / RATE, (before + count) / RATE))


def _heard(clip: Clip) -> Heard:
    frames = encoded(clip.samples, "large").astype(np.float16)
    start, stop = (round(seconds / Encoder.frame_seconds) for seconds in clip.speech)
    pauses = np.delete(frames, np.s_[max(start - _EDGE_FRAMES, 0) : stop + _EDGE_FRAMES], axis=0)
    return Heard(frames[start:stop], pauses)


def _matching(one: Floats, other: Floats) -> Integers:
    """For each frame of `other`, the frame of `one` that it stands for, in order."""
    size = len(one)
    moves = np.tri(size, k=3) - np.tri(size, k=-1)
    start = 0.3 ** np.arange(size)
    states = Gaussians(unit_rows(one), np.full(one.shape, 0.02))
    chain = HMM(start / start.sum(), moves / moves.sum(axis=1, keepdims=True), states)
    return chain.decode(unit_rows(other)).states


if __name__ == "__main__":
    main()

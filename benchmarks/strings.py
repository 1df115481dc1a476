"""Strings of FSDD digits whose word edges are known."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.data import FSDD
from kanosa.arrays import Floats
from kanosa.corpus import Recording, read_corpus

DIGIT_LOOP = "( < zero | one | two | three | four | five | six | seven | eight | nine > )"
RATE = 8_000

_BLOCK = RATE // 100
_SPEECH_DECIBELS = 35


class String(NamedTuple):
    samples: Floats
    text: str
    edges: list[tuple[float, float]]
    """Of the speech in each take: its first and last 10 ms within 35 dB of its loudest."""


def _speech_in(take: Floats, offset: int) -> tuple[float, float]:
    powers = take[: len(take) // _BLOCK * _BLOCK].reshape(-1, _BLOCK).var(axis=1)
    loud = np.flatnonzero(powers >= powers.max() * 10 ** (-_SPEECH_DECIBELS / 10))
    return (offset + loud[0] * _BLOCK) / RATE, (offset + (loud[-1] + 1) * _BLOCK) / RATE


def given_strings() -> Iterator[String]:
    """They hold exact copies of the test takes, which can therefore be found in them."""
    takes = [
        (recording.text, recording.read().samples) for recording in read_corpus(FSDD / "test.csv")
    ]
    for recording in read_corpus(FSDD / "strings.csv"):
        samples, edges, reached = recording.read().samples, [], 0
        content = samples.tobytes()
        for word in recording.text.split():
            places = [
                (content.find(own.tobytes(), reached), own) for text, own in takes if text == word
            ]
            at, take = min((place for place in places if place[0] >= 0), key=lambda place: place[0])
            edges.append(_speech_in(take, at // take.itemsize))
            reached = at + take.nbytes
        yield String(samples, recording.text, edges)


def joined_strings(
    takes: Sequence[Recording],
    count: int,
    lengths: tuple[int, int] = (1, 7),
    longest_pause: float = 0.5,
) -> Iterator[String]:
    """One speaker's takes, with faint noise between them, or in a quarter of cases nothing."""
    random, sounds = np.random.default_rng(0), {take: take.read().samples for take in takes}
    speakers = sorted({take.speaker for take in takes})
    for index in range(count):
        own = [take for take in takes if take.speaker == speakers[index % len(speakers)]]
        chosen = [
            own[i] for i in random.integers(len(own), size=random.integers(*lengths, endpoint=True))
        ]
        level = np.abs(sounds[chosen[0]]).max() * 10 ** (-random.uniform(45, 65) / 20)
        parts, edges, reached = [], [], 0
        for take in [*chosen, None]:
            pause = random.uniform(0, longest_pause) * (random.random() > 0.25)
            parts.append(random.normal(0, level, round(pause * RATE)).astype(np.float32))
            if take:
                edges.append(_speech_in(sounds[take], reached := reached + len(parts[-1])))
                parts.append(sounds[take])
                reached += len(parts[-1])
        yield String(np.concatenate(parts), " ".join(take.text for take in chosen), edges)

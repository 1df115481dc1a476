"""People and synthetic voices who say phrases on request, for lessons and for tests of them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Protocol

import numpy as np

from benchmarks.data import ARABIC, COMMANDS, DATA, FSDD, take_number
from kanosa.arrays import Floats
from kanosa.audio.espeak import read_aloud
from kanosa.audio.sound import Sound
from kanosa.corpus import Recording, read_corpus
from recipes.english import split
from recipes.synthetic_speech import FEMALE_VOICES, MALE_VOICES

Phrase = tuple[str, ...]

SYNTHETIC_VOICES = (*FEMALE_VOICES[:9], *MALE_VOICES[:9])
"""The benchmarks keep the other voices for themselves."""


class Speakers(Protocol):
    """Several speakers of one language, with the words that they can say."""

    name: str
    rate: int
    words: Sequence[str]
    voices: Sequence[str]
    teachers: Sequence[str]
    """Those of the voices who have takes enough to teach by."""

    def say(
        self, phrase: Phrase, voice: str, random: np.random.Generator, take: int | None = None
    ) -> Floats | None:
        """Return the samples, or None if the voice lacks a word. Lessons name their `take`."""

    def changed(self, word: str, random: np.random.Generator) -> str:
        """Return another word to say in place of this one."""


class RecordedSpeakers:
    """Joins real recordings of single words. A voice's first three takes are kept for lessons."""

    words: Sequence[str]
    voices: Sequence[str]
    teachers: Sequence[str]

    def __init__(self, name: str, rate: int, recordings: Sequence[Recording]) -> None:
        self.name, self.rate = name, rate
        self._takes = defaultdict[tuple[str, str], list[tuple[Floats, Floats]]](list)
        for recording in recordings:
            clip = recording.clip(recording.read(), rate)
            start, end = (
                round(rate * t) for t in (clip.speech.start - 0.02, clip.speech.end + 0.03)
            )
            whole, word = clip.samples, clip.samples[max(start, 0) : end]
            self._takes[recording.speaker, recording.text].append((whole, word))
        self.words = sorted({recording.text for recording in recordings})
        self.voices = sorted({recording.speaker for recording in recordings})
        self.teachers = [
            v for v in self.voices if all(len(self._takes[v, w]) >= 3 for w in self.words)
        ]

    def say(
        self, phrase: Phrase, voice: str, random: np.random.Generator, take: int | None = None
    ) -> Floats | None:
        """Return a single word as it was recorded, or several with short gaps between them."""
        parts = []
        for word in phrase:
            takes = self._takes[voice, word]
            takes = (
                takes[take : take + 1]
                if take is not None
                else takes[3 * (voice in self.teachers) :]
            )
            if not takes:
                return None
            whole, spoken = takes[random.integers(len(takes))]
            if len(phrase) == 1:
                return whole
            parts += [spoken, np.zeros(random.integers(self.rate // 12))]
        joined = np.pad(np.concatenate(parts), self.rate // 10)
        return (joined + random.normal(0, joined.std() / 300, len(joined))).astype(np.float32)

    def changed(self, word: str, random: np.random.Generator) -> str:
        """Return any other word."""
        return str(random.choice([other for other in self.words if other != word]))


class SyntheticSpeakers:
    """Has espeak-ng say phrases whole. Unlike joined words, these can differ in a single sound."""

    rate = 16_000
    voices: Sequence[str] = SYNTHETIC_VOICES
    teachers: Sequence[str] = SYNTHETIC_VOICES

    def __init__(self, language: str, words: Sequence[str]) -> None:
        self.name, self.language, self.words = f"synthetic {language}", language, words

    def say(
        self, phrase: Phrase, voice: str, random: np.random.Generator, take: int | None = None
    ) -> Floats | None:
        """Return the phrase at a random speed, with faint noise."""
        sound = read_aloud(" ".join(phrase), self.language, voice, int(random.integers(130, 190)))
        assert sound, "the calibration needs espeak-ng"
        samples = np.pad(np.trim_zeros(Sound(*sound).resampled(self.rate).samples), self.rate // 8)
        noise = samples.std() * 10 ** (-random.uniform(25, 50) / 20)
        return (samples + random.normal(0, noise, len(samples))).astype(np.float32)

    def changed(self, word: str, random: np.random.Generator) -> str:
        """Return a word that is spelt much like this one, or else any other."""
        near = similar_words(word, tuple(self.words))
        return str(random.choice(near if near and random.random() < 0.6 else self.words))


@cache
def similar_words(word: str, words: tuple[str, ...]) -> list[str]:
    """Return the words that start as this one does, and differ from it in two letters at most."""
    return [
        other
        for other in words
        if other[0] == word[0]
        and abs(len(other) - len(word)) < 2
        and len(set(other) ^ set(word)) in (2, 3, 4)
        and len(set(other) & set(word)) * 2 >= len(set(word))
    ]


@cache
def common_english() -> list[str]:
    """Return the words that the bundled models' training text holds at least ten times."""
    words, counts = np.unique([w for r in split()[0] for w in r.text.split()], return_counts=True)
    return [str(word) for word in words[counts >= 10] if len(word) > 1 and word.isalpha()]


@cache
def all_speakers() -> list[Speakers]:
    """Return every group. None holds a recording that a benchmark tests on, apart from FSDD's."""
    arabic, digits = read_corpus(ARABIC / "all.csv"), read_corpus(FSDD / "train.csv")
    entries = (DATA / "lexicons/marathi-wikipron.tsv").read_text("utf-8").splitlines()
    marathi = sorted({word for entry in entries if 1 < len(word := entry.split("\t")[0]) < 6})
    return [
        RecordedSpeakers(
            "arabic",
            16_000,
            [r for r in arabic if "s05" <= r.speaker <= "s12" and take_number(r) != 4],
        ),
        RecordedSpeakers("digits", 8_000, [r for r in digits if take_number(r) < 20]),
        RecordedSpeakers("commands", 16_000, read_corpus(COMMANDS / "train.csv")),
        SyntheticSpeakers("en-us", common_english()),
        SyntheticSpeakers("mr", marathi),
    ]

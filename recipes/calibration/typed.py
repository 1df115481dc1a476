"""Trials of models that hear typed words: the texts are altered, and the recordings are not."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache
from typing import NamedTuple

import numpy as np

import kanosa
from benchmarks.keywords import ARABIC_WORDS
from kanosa.arrays import Floats
from kanosa.audio.sound import Sound
from kanosa.corpus import Recording
from kanosa.decoding.vocabulary import Vocabulary
from kanosa.language.network import WordArc, WordNetwork
from kanosa.model.model import Model
from recipes.calibration.decoders import Listener, Sought
from recipes.calibration.rooms import in_condition, no_speech
from recipes.calibration.speakers import Speakers
from recipes.calibration.trials import Trial

RATE = 16_000
_ALTERNATIVES = (0, 0, 1, 3, 10)  # Other words that a grammar offers in one place.
_LISTS = (0, 1, 3, 10, 40, 200)  # Other entries of a list of single words.
_ABSENT, _PRESENT = 60, 4  # Keywords that are looked for in one recording.
_LEAST_PHONES = 3


class Sample(NamedTuple):
    """A recording, with the words that it holds."""

    samples: Floats
    words: Sequence[str]
    halfway: int = 0
    """The number of the sample in the middle of the last word, if that is known."""


class Corpus(NamedTuple):
    """Recordings that a model has not heard, and words with which to alter their texts."""

    name: str
    samples: Sequence[Sample]
    words: Sequence[str]
    language: str | None = None
    is_talk: bool = False
    """Whether it is running speech, in which false alarms are counted."""


def whole(recordings: Sequence[Recording]) -> list[Sample]:
    """Return the recordings as samples."""
    return [Sample(r.read().resampled(RATE).samples, r.text.split()) for r in recordings]


def phrases_cut_from(model: Model, sentences: Sequence[Sample]) -> list[Sample]:
    """Cut long sentences at the edges of their words, into phrases of 1 to 14 words."""
    random, recognizer, phrases = np.random.default_rng(0), kanosa.Recognizer(model), []
    for samples, words, _ in sentences:
        aligned = recognizer.align((samples, RATE), " ".join(words)).words
        start = 0
        while len(aligned) == len(words) and start < len(words):
            own = aligned[start : (start := start + int(random.choice([1, 2, 3, 4, 6, 9, 14])))]
            if own[-1].end - own[0].start > 0.35:
                cut = samples[int(own[0].start * RATE) : int(own[-1].end * RATE)]
                halfway = (own[-1].start + own[-1].end) / 2 - own[0].start + 1 / 8
                labels = [word.label for word in own]
                phrases.append(Sample(np.pad(cut, RATE // 8), labels, int(halfway * RATE)))
    return phrases


def said_by(speakers: Speakers, count: int, longest: int) -> list[Sample]:
    """Return phrases of up to so many words, in any of the voices."""
    random, samples = np.random.default_rng(1), list[Sample]()
    while len(samples) < count:
        phrase = tuple(map(str, random.choice(speakers.words, random.integers(1, longest + 1))))
        if (said := speakers.say(phrase, str(random.choice(speakers.voices)), random)) is not None:
            words = [ARABIC_WORDS[w] for w in phrase] if speakers.name == "arabic" else list(phrase)
            samples.append(Sample(Sound(said, speakers.rate).resampled(RATE).samples, words))
    return samples


class Examiner:
    """Makes up grammars and keywords that are right for a recording, nearly right, or wrong."""

    def __init__(self, model: Model, corpus: Corpus) -> None:
        self._corpus, self._listener = corpus, Listener(model, corpus.name, corpus.language)
        self._has_ngram = bool(model.ngram) and not corpus.language
        every = {*corpus.words, *(word for sample in corpus.samples for word in sample.words)}
        extended, spellings = Vocabulary(model, corpus.language).extended(sorted(every))
        lexicon = extended.inventory.lexicon
        self._sounds = {
            word: [units for units, _ in lexicon[own]] for word, own in spellings.items()
        }
        self._words = [word for word in corpus.words if word in spellings]
        self._least_units = _LEAST_PHONES if model.kind.has_phones else 1
        self._nearest = cache(self._nearest_to)

    def trials(self, number: int) -> list[Trial]:
        """Return the trials of one recording, under one condition."""
        random, sample = np.random.default_rng(number), self._corpus.samples[number]
        samples, words, _ = sample
        if not set(words) <= self._sounds.keys():
            return []
        samples, condition = in_condition(samples, RATE, random)
        trials = list(self._keywords(Sound(samples, RATE), words, condition, random))
        trials += self._broken_off(sample, random)
        if len(words) > 14:
            return trials
        speech = self._listener.speech(Sound(samples, RATE))
        kinds = ["expected", "expected", "one word changed", "something else", "less said"]
        for kind in kinds + ["one word changed", "more said"] * (len(words) > 1):
            network = self._network(self._altered(words, kind, random), words, random)
            trials += self._listener.sentence(speech, network, words, kind, condition)
        if self._has_ngram and number % 8 == 0:
            trials += self._listener.sentence(speech, None, words, "expected", "n-gram")
        if number % 10 == 0:
            noise = self._listener.speech(Sound(no_speech(RATE, random), RATE))
            trials += self._listener.sentence(
                noise, self._network(words[:2], (), random), (), "no speech", ""
            )
        return trials

    def _broken_off(self, sample: Sample, random: np.random.Generator) -> Iterator[Trial]:
        """Cut the recording in the middle of a long last word, and expect that word whole."""
        samples, words, halfway = sample
        if halfway and len(self._sounds[words[-1]][0]) > _LEAST_PHONES:
            cut, condition = in_condition(np.pad(samples[:halfway], (0, RATE // 8)), RATE, random)
            sound, kind = Sound(cut, RATE), "broken off"
            sought = dict.fromkeys(Sought(" ".join(words[-count:]), kind) for count in (1, 2, 3))
            yield from self._listener.keywords(sound, list(sought), condition)
            speech, network = self._listener.speech(sound), self._network(words, words, random)
            yield from self._listener.sentence(speech, network, words, kind, condition)

    def _any(self, count: int, avoided: Sequence[str], random: np.random.Generator) -> list[str]:
        """Return words that sound like none of those to be avoided."""
        sounds = {units for word in avoided for units in self._sounds[word]}
        drawn = (
            self._words[index] for index in random.integers(len(self._words), size=2 * count + 20)
        )
        return [word for word in drawn if sounds.isdisjoint(self._sounds[word])][:count]

    def _nearest_to(self, word: str) -> list[str]:
        own = self._sounds[word]
        others = [
            w
            for w in self._words
            if set(own).isdisjoint(self._sounds[w])
            and abs(len(self._sounds[w][0]) - len(own[0])) < 3
        ]
        return sorted(
            others, key=lambda w: -SequenceMatcher(None, own[0], self._sounds[w][0]).ratio()
        )[:12]

    def _changed(self, words: Sequence[str], random: np.random.Generator) -> list[str]:
        """Change one word for one that sounds much like it, or for any."""
        place = int(random.integers(len(words)))
        near = self._nearest(words[place]) * (len(words) == 1 or random.random() < 0.5)
        other = str(random.choice(near)) if near else self._any(1, words, random)[0]
        return [*words[:place], other, *words[place + 1 :]]

    def _altered(self, words: Sequence[str], kind: str, random: np.random.Generator) -> list[str]:
        """Return the text to which the recording stands as `kind` says."""
        if kind == "one word changed":
            return self._changed(words, random)
        if kind == "something else":
            return self._any(int(random.integers(1, len(words) + 2)), words, random)
        if kind == "less said":
            extra = self._any(1, words, random)
            return [*words, *extra] if random.random() < 0.6 else [*extra, *words]
        if kind == "more said":
            # The longer of two words is dropped, since "a" or "the" may hardly have been said.
            places = [
                int(random.choice([0, len(words) - 1, int(random.integers(len(words)))]))
                for _ in range(2)
            ]
            place = max(places, key=lambda own: len(self._sounds[words[own]][0]))
            return [*words[:place], *words[place + 1 :]]
        return list(words)

    def _network(
        self, text: Sequence[str], said: Sequence[str], random: np.random.Generator
    ) -> WordNetwork:
        arcs = []
        for place, word in enumerate(text):
            count = int(random.choice(_LISTS if len(text) == 1 else _ALTERNATIVES))
            offered = dict.fromkeys([word, *self._any(count, [*said, word], random)])
            arcs += [WordArc(place, place + 1, each) for each in offered]
        return WordNetwork(arcs, {len(text): 0.0})

    def _keywords(
        self, sound: Sound, words: Sequence[str], condition: str, random: np.random.Generator
    ) -> Iterator[Trial]:
        said = self._spelt(words)
        starts = random.integers(len(words), size=_PRESENT).tolist()
        present = {
            tuple(words[start : start + int(random.choice([1, 1, 1, 2, 2, 3]))]) for start in starts
        }
        phrases: dict[tuple[str, ...], str] = dict.fromkeys(sorted(present), "expected")
        for phrase in sorted(present):
            if len(phrase) > 1:
                phrases[tuple(self._changed(phrase, random))] = "one word changed"
            phrases[(*phrase, *self._any(1, words, random))] = "less said"
            tails = [
                w
                for w in self._words
                if self._spelt(phrase[:1]).endswith(self._spelt([w])) and w not in words
            ]
            tails = [
                w for w in tails if len(self._sounds[w][0]) < min(map(len, self._sounds[phrase[0]]))
            ]
            if tails:
                phrases[(str(random.choice(tails)), *phrase[1:])] = "tail of a word"
        for _ in range(_ABSENT if self._corpus.is_talk else _ABSENT // 4):
            phrase = tuple(self._any(int(random.choice([1, 1, 2])), words, random))
            if self._spelt(phrase) not in said:  # One within a longer word is neither.
                phrases.setdefault(phrase, "something else")
        sought = [
            Sought(" ".join(phrase), kind)
            for phrase, kind in phrases.items()
            if self._spelt(phrase).count("(") >= self._least_units
        ]
        return (
            self._listener.keywords(sound, sought, condition, self._corpus.is_talk)
            if sought
            else iter(())
        )

    def _spelt(self, words: Sequence[str]) -> str:
        return "".join(f"({unit})" for word in words for unit in self._sounds[word][0])

"""Trials of models that were taught whole words and phrases."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

import kanosa
from kanosa.arrays import Floats, Ragged
from kanosa.audio.clips import Clip, NotAWordError, clip_word
from kanosa.audio.sound import Sound
from kanosa.corpus import Recording
from kanosa.decoding.isolated import IsolatedWordDecoder
from kanosa.decoding.second_hearing import filtered_frames, is_noisy
from kanosa.encoder_sizes import EncoderSize
from kanosa.language.network import WordArc, WordNetwork
from kanosa.model.model import Model
from kanosa.training.incremental import without_words
from kanosa.training.options import Method
from recipes.calibration.decoders import Draft, Listener, Sought
from recipes.calibration.rooms import in_condition, no_speech, read_sentences, talkers
from recipes.calibration.speakers import Phrase, Speakers, SyntheticSpeakers
from recipes.calibration.trials import Trial

LESSONS = 5
"""For each group of speakers. Most are by one voice, one by three voices, and one by many."""

_SINGLES, _FAMILIES, _FAMILY_SIZE = 10, 6, 3
_VOCABULARIES = (1, 2, 3, 5, 8, 12, 18, 24)
_TESTS, _SPOTTED, _TALK_SENTENCES = 220, 60, 40
_ALTERATIONS = {"": 0.6, "more said": 0.14, "less said": 0.2, "no speech": 0.03, "talk": 0.03}


class Utterance(NamedTuple):
    """Something that a speaker says to the model."""

    samples: Floats
    phrase: Phrase
    alteration: str
    """How it departs from the phrase, if it does."""
    condition: str


class Lesson:
    """One model, taught single words and families of phrases that differ in one word."""

    def __init__(
        self,
        speakers: Speakers,
        number: int,
        method: Method,
        encoder: EncoderSize | None,
        draft: Draft,
    ) -> None:
        self._speakers, self._random = (
            speakers,
            np.random.default_rng([number, len(speakers.words)]),
        )
        random, words = self._random, speakers.words
        singles = random.choice(
            words, min(_SINGLES + 10 * (len(words) > 10), len(words)), replace=False
        )
        self._singles = [(str(word),) for word in singles]
        self._families: dict[Phrase, int] = {}
        for family in range(_FAMILIES):
            first = tuple(map(str, random.choice(words, 2 + family % (2 + (len(words) > 100)))))
            self._families |= dict.fromkeys(
                [first, *(self._changed(first) for _ in range(_FAMILY_SIZE - 1))], family
            )
        self._phrases = [*self._singles, *self._families]
        self._teachers = list(
            np.roll(speakers.teachers, -number)[: {LESSONS - 2: 3, LESSONS - 1: 5}.get(number, 1)]
        )
        self.model = draft(self._trained(method, encoder))

    def trials(self) -> Iterator[Trial]:
        """Yield trials of every task."""
        utterances = [self._utterance() for _ in range(_TESTS)]
        prefixed = list(self._prefixed())
        yield from self._isolated(utterances + prefixed)
        yield from self._connected([each for each in utterances[::2] if len(each.phrase) > 1])
        rare = [each for each in utterances[_SPOTTED:] if each.alteration == "broken off"]
        yield from self._spotted(utterances[:_SPOTTED] + rare, prefixed)

    def _changed(self, phrase: Phrase) -> Phrase:
        place = int(self._random.integers(len(phrase)))
        return (
            *phrase[:place],
            self._speakers.changed(phrase[place], self._random),
            *phrase[place + 1 :],
        )

    def _trained(self, method: Method, encoder: EncoderSize | None) -> Model:
        takes = [
            (self._teachers[n % len(self._teachers)], n % 3)
            for n in range(15 if len(self._teachers) > 3 else 3)
        ]
        with tempfile.TemporaryDirectory() as scratch:
            recordings = list[Recording]()
            for phrase in self._phrases:
                for voice, take in takes:
                    path = Path(scratch, f"{len(recordings):04}.wav")
                    samples = self._speakers.say(phrase, voice, self._random, take)
                    soundfile.write(path, samples, self._speakers.rate, "FLOAT")
                    recordings.append(Recording(path, " ".join(phrase)))
            return kanosa.train(
                recordings, method=method, encoder=encoder, speech="isolated", units="words"
            ).model

    def _utterance(self) -> Utterance:
        """Have a teacher or another voice say a phrase, perhaps with more or less."""
        random, speakers, rate = self._random, self._speakers, self._speakers.rate
        while True:
            phrase = self._phrases[random.integers(len(self._phrases))]
            # The classic methods are mostly used by those who taught them.
            is_teacher = random.random() < (0.2 if self.model.kind.method == "encoder" else 0.6)
            voice = str(random.choice(self._teachers if is_teacher else speakers.voices))
            alteration = str(random.choice(list(_ALTERATIONS), p=list(_ALTERATIONS.values())))
            said, extra = phrase, (str(random.choice(speakers.words)),)
            if alteration == "more said":
                said = (*phrase, *extra) if random.random() < 0.5 else (*extra, *phrase)
            elif alteration == "less said" and len(phrase) == 1:
                continue
            elif alteration == "less said" and random.random() < 0.5:
                said = phrase[:-1] if random.random() < 0.6 else phrase[1:]
            samples = speakers.say(said, voice, random)
            if samples is not None and (said == phrase or said not in self._phrases):
                break
        if alteration == "less said" and said == phrase:
            share = 1 - random.uniform(0.45, 0.7) / len(phrase)
            samples = samples[: rate // 10 + int((len(samples) - rate // 5) * share)]
            alteration = "broken off"
        elif alteration == "no speech":
            return Utterance(no_speech(rate, random), (), alteration, "")
        elif alteration == "talk":
            talk = talkers(rate)[random.integers(len(talkers(rate)))]
            samples, phrase, alteration = talk[: int(rate * random.uniform(1, 4))], (), ""
        samples, condition = in_condition(samples, rate, random)
        return Utterance(samples, phrase, alteration, condition)

    def _kind(self, utterance: Utterance, taught: Sequence[Phrase]) -> str:
        if utterance.phrase in taught or utterance.alteration == "no speech":
            return utterance.alteration or "expected"
        family = self._families.get(utterance.phrase)
        is_near = family is not None and family in map(self._families.get, taught)
        return "one word changed" if is_near and not utterance.alteration else "something else"

    def _isolated(self, utterances: Sequence[Utterance]) -> Iterator[Trial]:
        """Try each utterance, as it came and through the filter, on vocabularies of every size."""
        decoder = IsolatedWordDecoder(self.model, self.model.inventory.words)
        hearings: dict[bool, list[tuple[Utterance, Floats, Floats]]] = {False: [], True: []}
        for utterance in utterances:
            if clip := _clip(utterance.samples, self._speakers.rate):
                frames, levels = decoder.analyse([clip.samples])
                hearings[False].append((utterance, frames.values, levels))
                (span,) = decoder.hypotheses(frames, levels).spans
                if is_noisy(levels, span, self.model.acoustic.front_end.frame_seconds):
                    speech = filtered_frames(self.model.acoustic, clip)
                    hearings[True].append((utterance, speech.frames, speech.levels))
        for size in _VOCABULARIES:
            taught = [self._phrases[i] for i in self._random.permutation(len(self._phrases))[:size]]
            decoder = IsolatedWordDecoder(model := self._with_only(taught), model.inventory.words)
            for is_filtered, rows in hearings.items():
                # Most utterances are of some other phrase, and a few of those are enough.
                rows = [
                    r
                    for r in rows
                    if self._kind(r[0], taught) != "something else" or self._random.random() < 0.15
                ]
                if not rows:
                    continue
                heard, all_frames, all_levels = zip(*rows, strict=True)
                found = decoder.hypotheses(
                    Ragged.of(all_frames), np.concatenate(all_levels), is_filtered
                )
                for utterance, words, features in zip(
                    heard, found.n_best.words, found.features, strict=True
                ):
                    kind = self._kind(utterance, taught)
                    is_right = kind == "expected" and words[0] == " ".join(utterance.phrase)
                    condition = utterance.condition + ", filtered" * is_filtered
                    yield Trial(
                        "utterance",
                        self._speakers.name,
                        kind,
                        is_right,
                        features,
                        0,
                        condition,
                        text=words[0],
                    )

    def _connected(self, utterances: Sequence[Utterance]) -> Iterator[Trial]:
        """Hear phrases as sentences of the single words, by a loop that lacks some of them."""
        listener, words = (
            Listener(self._with_only(self._singles), self._speakers.name),
            [w for (w,) in self._singles],
        )
        for utterance in utterances:
            if utterance.alteration or not set(utterance.phrase) <= set(words):
                continue
            speech = listener.speech(Sound(utterance.samples, self._speakers.rate))
            for lacking in (
                (),
                utterance.phrase[self._random.integers(len(utterance.phrase)) :][:1],
            ):
                loop = [WordArc(node, 1, w) for node in (0, 1) for w in words if w not in lacking]
                kind = "one word changed" if lacking else "expected"
                yield from listener.sentence(
                    speech, WordNetwork(loop, {1: 0.0}), utterance.phrase, kind, utterance.condition
                )

    def _spotted(
        self, utterances: Sequence[Utterance], prefixed: Sequence[Utterance]
    ) -> Iterator[Trial]:
        """Look for phrases in talk that holds them, their near misses, or neither."""
        listener, random, rate = (
            Listener(self.model, self._speakers.name),
            self._random,
            self._speakers.rate,
        )
        everything = [Sought(" ".join(phrase), "something else") for phrase in self._phrases]
        for utterance in (
            each for each in utterances if each.phrase and each.alteration != "more said"
        ):
            sought = [Sought(" ".join(utterance.phrase), utterance.alteration or "expected")]
            for phrase in self._phrases:
                kind = self._kind(utterance, [phrase])
                if kind == "one word changed" or (
                    kind == "something else" and not set(phrase) & set(utterance.phrase)
                ):
                    sought.append(Sought(" ".join(phrase), kind))
            samples = _amid_talk(utterance, rate, random)
            yield from listener.keywords(Sound(samples, rate), sought, utterance.condition)
        for samples, phrase, _, condition in prefixed:
            sought = [Sought(" ".join(phrase), "tail of a word")]
            yield from listener.keywords(Sound(samples, rate), sought, condition)
        for index in random.permutation(len(talkers(rate)))[:_TALK_SENTENCES]:
            words = set(read_sentences()[index].text.split())
            absent = [each for each in everything if not set(each.text.split()) <= words]
            yield from listener.keywords(
                Sound(talkers(rate)[index], rate), absent, "", is_talk=True
            )

    def _prefixed(self) -> Iterator[Utterance]:
        """Say each phrase with a syllable joined to its front, as "unlock" has one to "lock"."""
        speakers, random = self._speakers, self._random
        short = [word for word in speakers.words if len(word) == 2]
        for phrase in self._phrases if isinstance(speakers, SyntheticSpeakers) else ():
            said = (str(random.choice(short)) + phrase[0], *phrase[1:])
            samples = speakers.say(said, str(random.choice(speakers.voices)), random)
            assert samples is not None
            samples, condition = in_condition(samples, speakers.rate, random)
            yield Utterance(samples, phrase, "more said", condition)

    def _with_only(self, phrases: Sequence[Phrase]) -> Model:
        dropped = {" ".join(phrase) for phrase in self._phrases if phrase not in phrases}
        return without_words(self.model, sorted(dropped))


def _clip(samples: Floats, rate: int) -> Clip | None:
    try:
        return clip_word(Sound(samples, rate), rate)
    except NotAWordError:
        return None


def _amid_talk(utterance: Utterance, rate: int, random: np.random.Generator) -> Floats:
    """Return the utterance alone, or with talk as loud before it, after it, or both."""
    samples = utterance.samples
    if (
        utterance.condition != "quiet"
        or random.random() < 0.3
        or not (clip := _clip(samples, rate))
    ):
        return np.pad(samples, rate // 4, "symmetric" if utterance.condition == "" else "constant")
    if random.random() < 0.6:  # With no pause round it.
        samples = clip.samples[int(clip.speech.start * rate) : int(clip.speech.end * rate)]
    talk = talkers(rate)[random.integers(len(talkers(rate)))]
    before, after = np.array_split(talk[: 3 * rate] * samples.std() / talk.std(), 2)
    return np.concatenate(
        [before] * (random.random() < 0.6) + [samples] + [after] * (random.random() < 0.6)
    )

"""What people say that must be refused: near misses, opposites, halves of phrases, two answers."""

import csv
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

import kanosa
from benchmarks import encoders
from benchmarks.data import FSDD, LIBRISPEECH, SPEECHOCEAN, take_number
from benchmarks.keywords import WAKE, WORDS500, choice_rates
from benchmarks.measure import Figure, percent
from benchmarks.peers import Installed
from kanosa.arrays import Floats
from kanosa.audio.espeak import read_aloud
from kanosa.audio.sound import Sound
from kanosa.corpus import Recording, read_corpus
from kanosa.workers import Workers

COMMANDS = {
    # Each command, with its opposite and its negation. Neither of those is ever taught.
    "en-us": (
        ("turn on the light", "turn off the light", "don't turn on the light"),
        ("lock the door", "unlock the door", "don't lock the door"),
        ("start the oven", "stop the oven", "don't start the oven"),
        ("open the window", "close the window", "do not open the window"),
        ("volume up", "volume down", "not volume up"),
        ("raise the blinds", "lower the blinds", "don't raise the blinds"),
        ("arm the alarm", "disarm the alarm", "never arm the alarm"),
        ("switch the fan on", "switch the fan off", "don't switch the fan on"),
        ("make it warmer", "make it cooler", "don't make it warmer"),
        ("play the music", "pause the music", "do not play the music"),
    ),
    "mr": (
        ("दिवा चालू करा", "दिवा बंद करा", "दिवा चालू करू नको"),
        ("पंखा बंद", "पंखा चालू", "पंखा बंद करू नको"),
        ("दार उघडा", "दार लावा", "दार उघडू नका"),
        ("आवाज वाढवा", "आवाज कमी करा", "आवाज वाढवू नका"),
        ("गाणे लावा", "गाणे थांबवा", "गाणे लावू नको"),
        ("पुढे जा", "मागे जा", "पुढे जाऊ नको"),
        ("पडदा वर करा", "पडदा खाली करा", "पडदा वर करू नका"),
        ("पाणी गरम करा", "पाणी थंड करा", "पाणी गरम करू नको"),
        ("डावीकडे वळा", "उजवीकडे वळा", "डावीकडे वळू नका"),
        ("मोटर सुरू", "मोटर बंद", "मोटर सुरू नको"),
    ),
}
TEACHER, OTHER_VOICES = "Denis", ("aunty", "linda", "Hugo", "Michael")
"""The calibration was fitted on none of these voices."""


def spoken(text: str, language: str = "en-us", voice: str = TEACHER, speed: int = 160) -> Sound:
    """Return synthetic speech between short pauses, with a faint hiss."""
    sound = read_aloud(text, language, voice, speed)
    assert sound, "this needs espeak-ng"
    samples = np.pad(np.trim_zeros(sound.resampled(16_000).samples), 4_000)
    hiss = np.random.default_rng(speed).normal(0, samples.std() / 100, len(samples))
    return Sound((samples + hiss).astype(np.float32), 16_000)


def taught_from(takes: Mapping[str, Iterable[Sound]]) -> kanosa.Recognizer:
    """Train a model of whole phrases on sounds that are in memory."""
    with tempfile.TemporaryDirectory() as scratch:
        recordings = list[Recording]()
        for text, sounds in takes.items():
            for sound in sounds:
                soundfile.write(path := Path(scratch, f"{len(recordings):03}.wav"), *sound, "FLOAT")
                recordings.append(Recording(path, text))
        return encoders.train(recordings, speech="isolated", units="words")


def taught_synthetically(texts: Iterable[str], language: str = "en-us") -> kanosa.Recognizer:
    """Teach each phrase from three synthetic takes in one voice."""
    speeds = (145, 160, 175)
    return taught_from({text: [spoken(text, language, speed=s) for s in speeds] for text in texts})


def texts_heard(model: kanosa.Recognizer, sounds: Iterable[Sound | Recording]) -> list[str | None]:
    """Return what is accepted for each sound, if anything."""
    return [getattr(result, "text", None) for result in model.recognize_all(sounds)]


def one_digit_changed(_: Installed) -> Iterator[Figure]:
    """three FSDD digits, joined: each speaker teaches three phrases, and the others say them"""
    test, random = read_corpus(FSDD / "test.csv"), np.random.default_rng(1)
    takes = {(r.speaker, r.text, take_number(r)): r.read().samples for r in test}
    speakers, digits = sorted({r.speaker for r in test}), sorted({r.text for r in test})

    def joined(phrase: str, speaker: str, take: int) -> Sound:
        parts = [takes[speaker, digit, take] for digit in phrase.split()]
        return Sound(np.pad(np.concatenate(parts), 1_600), 8_000)

    def changed(phrase: str, taught: Sequence[str]) -> str:
        words = phrase.split()
        while " ".join(words) in taught:
            words = phrase.split()
            words[random.integers(3)] = str(random.choice(digits))
        return " ".join(words)

    accepted, refused = list[bool](), list[bool]()
    for teacher in speakers:
        phrases = [" ".join(own) for own in random.permutation(digits)[:9].reshape(3, 3)]
        model = taught_from({p: [joined(p, teacher, take) for take in range(3)] for p in phrases})
        trials = [(p, s, n) for p in phrases for s in speakers if s != teacher for n in range(5)]
        heard = texts_heard(model, [joined(*trial) for trial in trials])
        accepted += [text == trial[0] for text, trial in zip(heard, trials, strict=True)]
        heard = texts_heard(model, [joined(changed(p, phrases), s, n) for p, s, n in trials])
        refused += [text is None for text in heard]
    yield Figure("accepted", percent(accepted), "%", at_least=93)
    yield Figure("refused, with one digit changed", percent(refused), "%", at_least=92)


def opposites(_: Installed) -> Iterator[Figure]:
    """twenty synthetic commands in four other voices, and their opposites and negations"""
    for way in ("taught", "typed"):
        accepted, refused = list[bool](), list[bool]()
        for language, rows in COMMANDS.items():
            commands = [row[0] for row in rows]
            if way == "taught":
                model = taught_synthetically(commands, language)
            else:
                foreign = None if language == "en-us" else language
                model = encoders.load("en").expecting(words=commands, language=foreign)
            said = [text for row in rows for text in row for _ in OTHER_VOICES]
            sounds = [spoken(t, language, v) for row in rows for t in row for v in OTHER_VOICES]
            pairs = list(zip(said, texts_heard(model, sounds), strict=True))
            accepted += (own := [heard == text for text, heard in pairs if text in commands])
            refused += (others := [not heard for text, heard in pairs if text not in commands])
            yield Figure(f"{way}, {language}: accepted", percent(own), "%")
            yield Figure(f"{way}, {language}: others refused", percent(others), "%")
        yield Figure(f"{way}: commands accepted", percent(accepted), "%", at_least=93)
        yield Figure(f"{way}: opposites and negations refused", percent(refused), "%", at_least=95)


@cache
def wake_lesson() -> tuple[kanosa.Recognizer, list[Recording]]:
    """Return a model of the first three takes of each wake phrase, and the other takes."""
    takes = read_corpus(WAKE)
    lesson = [take for take in takes if int(take.audio.stem) < 3]
    model = encoders.train(lesson, speech="isolated", units="words")
    return model, [take for take in takes if take not in lesson]


def cut_short(take: Recording, english: kanosa.Recognizer) -> list[Sound]:
    """Return a take of two words whole, cut after the first, and cut halfway through the second."""
    (samples, rate), (first, second) = take.read(), english.align(take, take.text).words
    # The room's own sound goes on after the cut.
    room = np.resize(samples[: max(int((first.start - 0.1) * rate), 160)], rate // 2)
    ends = (first.end, (second.start + second.end) / 2)
    return [
        take.read(),
        *(Sound(np.append(samples[: int(end * rate)], room), rate) for end in ends),
    ]


def halves_of_a_phrase(_: Installed) -> Iterator[Figure]:
    """spotting "smart mirror", whole and cut short"""
    (taught, takes), english, phrase = wake_lesson(), encoders.load("en"), "smart mirror"
    versions = Workers().map(
        lambda t: cut_short(t, english), [t for t in takes if t.text == phrase]
    )
    whole, first_word, halfway = zip(*versions, strict=True)
    for way, model in (("taught", taught), ("typed", english)):
        rates = [
            percent([bool(hits) for hits in model.spot_all(sounds, [phrase])])
            for sounds in (whole, first_word, halfway)
        ]
        yield Figure(f"{way}: heard whole", rates[0], "%", at_least=97)
        yield Figure(f"{way}: cut after the first word", rates[1], "%", at_most=3)
        yield Figure(f"{way}: cut halfway through the second", rates[2], "%", at_most=20)


def taught_wake_words(_: Installed) -> Iterator[Figure]:
    """three wake phrases, taught from three takes each, at the default rate of false alarms"""
    (model, takes), talk = wake_lesson(), read_corpus(LIBRISPEECH / "test.csv")
    heard = [
        [hit.keyword for hit in hits] if isinstance(hits, list) else []
        for hits in model.spot_all([*takes, *talk], model.words)
    ]
    missed = [take.text not in own for take, own in zip(takes, heard, strict=False)]
    yield Figure("missed", percent(missed), "%", at_most=3)
    yield Figure("false alarms in 45 minutes", sum(map(len, heard[len(takes) :])), "", at_most=2)


def two_answers(_: Installed) -> Iterator[Figure]:
    """children's choices; and two answers by one child, joined, with both offered"""
    with (SPEECHOCEAN / "choices.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if int(row["age"]) <= 10]
    model = encoders.load("en")
    accepted, false = choice_rates(model, rows)[1:]
    yield Figure("right and accepted", accepted, "%", at_least=90)
    yield Figure("false branches, with no answer", false, "%", at_most=4)

    def is_taken(pair: tuple[dict[str, str], dict[str, str]]) -> bool:
        parts: list[Floats] = [Recording(SPEECHOCEAN / row["audio"]).read().samples for row in pair]
        offered = dict.fromkeys([*(row["answer"] for row in pair), *pair[0]["choices"].split("|")])
        return model.choose((np.concatenate(parts), 16_000), list(offered)[:4]).text is not None

    answered = sorted((row for row in rows if row["answer"]), key=lambda row: row["speaker"])
    pairs = [
        (one, other)
        for one, other in zip(answered[::2], answered[1::2], strict=False)
        if one["speaker"] == other["speaker"] and one["answer"] != other["answer"]
    ]
    taken = percent(list(Workers().map(is_taken, pairs)))
    yield Figure(f"{len(pairs)} pairs of answers: a branch taken", taken, "%", at_most=5)


def no_number(_: Installed) -> Iterator[Figure]:
    """the numbers 0 to 200, typed as a list, and English words that are none of them"""
    model = encoders.load("en").expecting(words=list(map(str, range(201))))
    # These are numbers, or sound exactly like one.
    numbers = {"one", "won", "two", "too", "to", "four", "for", "eight", "ate", "three", "five"}
    numbers |= {"six", "seven", "nine", "ten", "eleven", "twelve", "twenty", "thirty", "forty"}
    takes = [take for take in read_corpus(WORDS500 / "test.csv") if take.text not in numbers]
    accepted = [text is not None for text in texts_heard(model, takes)]
    yield Figure("accepted", percent(accepted), "%", at_most=3)

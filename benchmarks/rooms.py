"""What must be accepted in a real room, and how well the confidence is calibrated."""

import csv
import json
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

import kanosa
from benchmarks import encoders
from benchmarks.data import AN4, COMMANDS, DATA, LIBRISPEECH
from benchmarks.measure import Figure, percent
from benchmarks.mistakes import texts_heard
from benchmarks.peers import Installed
from benchmarks.sentences import an4_bigram
from benchmarks.teaching import commands_model
from benchmarks.voices import an4_phones
from kanosa.arrays import Floats
from kanosa.audio.noises import excerpt
from kanosa.audio.sound import Sound
from kanosa.corpus import Recording, read_corpus
from kanosa.evaluation.refusals import RefusalStatistics
from kanosa.language.word_errors import paired

COFFEE = DATA / "corpora/coffee"
STRAY_SOUNDS = ("clink", "thump", "breath")


def stray_sound(kind: str, rate: int, random: np.random.Generator) -> Floats:
    """Return a synthetic clink, thump or breath. The calibration's knocks are made otherwise."""
    seconds = np.arange(int(0.35 * rate)) / rate
    noise = random.normal(size=len(seconds))
    if kind == "clink":
        partials = random.uniform(0.12, 0.45, (3, 1)) * rate
        sound = np.sin(2 * np.pi * partials * seconds).sum(axis=0) * np.exp(-seconds / 0.05)
    elif kind == "thump":
        sound = np.convolve(noise, np.hanning(rate // 150), "same") * np.exp(-seconds / 0.04)
    else:
        sound = np.convolve(noise, np.hanning(rate // 3_000 + 2), "same") * np.hanning(len(noise))
    return np.asarray(sound, np.float32)


def with_stray_sound(take: Recording, kind: str, random: np.random.Generator) -> Sound:
    """Add the sound 0.3 to 1 s before or after the word, peaking 6 dB below it."""
    samples, rate = sound = take.read()
    clip, other = take.clip(sound, rate), stray_sound(kind, rate, random)
    other *= 0.5 * _peak_level(samples, rate // 20) / _peak_level(other, rate // 20)
    gap, padded = random.uniform(0.3, 1), np.pad(samples, 2 * rate)
    start, end = (2 + clip.start + edge for edge in clip.speech)
    at = (
        int((end + gap) * rate) if random.random() < 0.5 else int((start - gap) * rate) - len(other)
    )
    padded[at : at + len(other)] += other
    return Sound(padded, rate)


def stray_sounds(_: Installed) -> Iterator[Figure]:
    """A11's test words with a sound 0.3 to 1 s before or after, 6 dB down; acceptance lost"""
    model, test = commands_model("encoder"), read_corpus(COMMANDS / "test.csv")

    def accepted(sounds: Sequence[Sound | Recording]) -> float:
        pairs = zip(texts_heard(model, sounds), test, strict=True)
        return percent([text == take.text for text, take in pairs])

    plain, random = accepted(test), np.random.default_rng(5)
    for kind in STRAY_SOUNDS:
        lost = plain - accepted([with_stray_sound(take, kind, random) for take in test])
        yield Figure(kind, lost, "points", at_most=2)


@cache
def _coffee_orders(decibels: int) -> list[tuple[kanosa.Result, bool]]:
    """Return each order's result, and whether its best guess has every labelled slot right."""
    with (COFFEE / "all.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    kitchen, random = (
        Recording(DATA / "corpora/noise/kitchen.opus").read(),
        np.random.default_rng(7),
    )
    sounds = []
    for row in rows:
        samples, rate = Recording(COFFEE / row["audio"]).read()
        noise = excerpt(kitchen.samples, len(samples), random)
        ratio = _peak_level(samples, 2_048) / _peak_level(noise, 2_048)
        sounds.append((samples + noise * ratio * 10 ** (-decibels / 20), rate))
    orders = []
    for row, result in zip(rows, _barista().lenient().recognize_all(sounds), strict=True):
        assert isinstance(result, kanosa.Result)
        slots = dict(tag.split("=") for tag in result.tags or ())
        labels = json.loads(row["slots"]).items()
        orders.append((result, all(slots.get(name) == value.strip() for name, value in labels)))
    return orders


@cache
def _barista() -> kanosa.Recognizer:
    return encoders.load("en").expecting(grammar=COFFEE / "commands.jsgf")


def coffee(_: Installed) -> Iterator[Figure]:
    """orders for coffee by their grammar, in kitchen noise, with every labelled slot right"""
    for decibels, target in ((24, 98), (6, 97)):
        orders, least = _coffee_orders(decibels), _barista().strictness
        accepted = [is_right and result.confidence >= least for result, is_right in orders]
        yield Figure(f"{decibels} dB: best guess", percent([own for _, own in orders]), "%")
        yield Figure(f"{decibels} dB: accepted", percent(accepted), "%", at_least=target)
    heard = texts_heard(_barista(), read_corpus(LIBRISPEECH / "test.csv"))
    yield Figure("LibriSpeech refused", percent([not text for text in heard]), "%", at_least=99)


def calibration(_: Installed) -> Iterator[Figure]:
    """expected calibration error of sentences, their words and hits, by unheard speakers"""
    orders = [(r.confidence, own) for level in (24, 6) for r, own in _coffee_orders(level)]
    yield _calibration_error("sentences: coffee with en", orders)

    test = read_corpus(AN4 / "test.csv")
    sentences, words = list[tuple[float, bool]](), list[tuple[float, bool]]()
    model = an4_phones().expecting(lm=an4_bigram())
    for recording, result in zip(test, model.recognize_all(test), strict=True):
        assert isinstance(result, kanosa.Result)
        said, heard = recording.text.split(), [word.word for word in result.words]
        rights = [truth == word for truth, word in paired(said, heard) if word]
        sentences.append((result.confidence, said == heard))
        words += zip((word.confidence for word in result.words), rights, strict=True)
    yield _calibration_error("sentences: AN4 with its own gmm", sentences)
    yield _calibration_error("words in those", words)

    talk = read_corpus(LIBRISPEECH / "test.csv")[::2]
    texts, counts = np.unique([w for r in talk for w in r.text.lower().split()], return_counts=True)
    keywords = [str(text) for text in texts[counts >= 3] if len(text) >= 6][:40]
    hits = [
        (hit.confidence, hit.keyword in recording.text.lower())
        for recording, own in zip(talk, encoders.load("en").spot_all(talk, keywords), strict=True)
        if isinstance(own, list)
        for hit in own
    ]
    yield _calibration_error(f"hits: {len(keywords)} words in LibriSpeech with en", hits)


def _calibration_error(name: str, guesses: Sequence[tuple[float, bool]]) -> Figure:
    statistics = RefusalStatistics.of(0.5, [(*guess, True) for guess in guesses])
    return Figure(name, statistics.calibration_error, "", at_most=0.05)


def _peak_level(samples: Floats, block: int) -> float:
    """Return the root mean square of the loudest block."""
    blocks = samples[: len(samples) // block * block].reshape(-1, block)
    return float(np.sqrt(np.square(blocks).mean(axis=1).max()))

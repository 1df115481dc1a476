"""Teaching words with the default method: other voices, refusal and noise."""

from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec

import numpy as np

import kanosa
from benchmarks import encoders
from benchmarks.accuracy import official_split, percent_right
from benchmarks.data import ARABIC, COMMANDS, DATA, take_number
from benchmarks.measure import Figure, percent
from benchmarks.peers import Installed
from benchmarks.peers.wake_words import LocalWake
from kanosa.audio.noises import excerpt
from kanosa.corpus import Recording, read_corpus
from kanosa.corpus.splits import Fold, folds
from kanosa.evaluation.scores import Evaluation, pooled
from kanosa.training.options import Method

_TEACHERS = ("s01", "s02", "s03", "s04")


def lesson_by(teacher: str) -> list[Recording]:
    return [r for r in _arabic() if r.speaker == teacher and take_number(r) <= 3]


@cache
def _arabic() -> list[Recording]:
    return read_corpus(ARABIC / "all.csv")


@cache
def _taught_by(teacher: str, word_count: int) -> kanosa.Recognizer:
    words = sorted({r.text for r in _arabic()})[:word_count]
    return encoders.train([r for r in lesson_by(teacher) if r.text in words])


def _other_voices(teacher: str) -> list[Recording]:
    return [r for r in _arabic() if r.speaker != teacher and take_number(r) == 4]


def _on_other_voices(word_count: int) -> Evaluation:
    return pooled([kanosa.evaluate(_taught_by(t, word_count), _other_voices(t)) for t in _TEACHERS])


def _refusals(
    found: Evaluation, accepted: float | None = None, refused: float | None = None, name: str = ""
) -> Iterator[Figure]:
    refusals = found.refusals
    assert refusals
    share = refusals.outcomes.right_and_accepted / refusals.taught
    yield Figure(f"{name}right and accepted", 100 * share, "%", at_least=accepted)
    if refusals.others:
        share = 1 - refusals.outcomes.false_accepts / refusals.others
        yield Figure(f"{name}others refused", 100 * share, "%", at_least=refused)
    yield Figure(f"{name}expected calibration error", refusals.calibration_error, "", at_most=0.05)


def one_voice_teaches_all(_: Installed) -> Iterator[Figure]:
    """Arabic: three takes by one of four speakers; take 4 of all the others"""
    found = _on_other_voices(40)
    yield Figure("right", 100 * found.accuracy, "%", at_least=97.5)
    yield from _refusals(found)
    if find_spec("lwake"):
        pairs = [(LocalWake(lesson_by(each)), _other_voices(each)) for each in _TEACHERS]
        right = [peer.recognise(take) == take.text for peer, test in pairs for take in test]
        yield Figure("local-wake: right", percent(right), "%")


def own_voice(_: Installed) -> Iterator[Figure]:
    """the same models on their teachers' takes 4 and 5"""
    tests = ([r for r in _arabic() if r.speaker == t and take_number(r) > 3] for t in _TEACHERS)
    models = (_taught_by(teacher, 40) for teacher in _TEACHERS)
    found = pooled(list(map(kanosa.evaluate, models, tests, strict=True)))
    yield Figure("right", 100 * found.accuracy, "%", at_least=98.5)


def twelve_teachers(_: Installed) -> Iterator[Figure]:
    """Arabic: s01 to s12 teach, and s13 to s16 are tested"""
    fold = Fold(*([r for r in _arabic() if (r.speaker > "s12") == side] for side in (False, True)))
    yield Figure("right", percent_right([fold]), "%", at_least=99.2)


def unheard_speakers(_: Installed) -> Iterator[Figure]:
    """all of FSDD, each speaker left out in turn"""
    train, test = official_split()
    yield Figure("right", percent_right(folds(train + test, "each-speaker")), "%", at_least=98)


@cache
def commands_model(method: Method) -> kanosa.Recognizer:
    """Return a model of the ten English commands."""
    return encoders.train(COMMANDS / "train.csv", method=method)


@cache
def _commands(method: Method) -> Evaluation:
    return kanosa.evaluate(
        commands_model(method), COMMANDS / "test.csv", others=COMMANDS / "reject.csv"
    )


def commands(_: Installed) -> Iterator[Figure]:
    """ten English commands on home microphones, by other speakers"""
    yield Figure("right", 100 * _commands("encoder").accuracy, "%", at_least=97.5)


def refusing_commands(_: Installed) -> Iterator[Figure]:
    """the same, with other words and noises to refuse"""
    yield from _refusals(_commands("encoder"), 94, 99)
    for method in ("gmm", "vq"):
        yield Figure(f"{method}: right", 100 * _commands(method).accuracy, "%")
        yield from _refusals(_commands(method), name=f"{method}: ")


def refusing_half(_: Installed) -> Iterator[Figure]:
    """as A7, but teaching only the first 20 words"""
    yield from _refusals(_on_other_voices(20), 85, 90)


def in_babble(_: Installed) -> Iterator[Figure]:
    """FSDD's official split, with 0.3 s added to each side of a test word, in babble"""
    (train, test), random = official_split(), np.random.default_rng(14)
    model = encoders.train(train).lenient()
    babble = Recording(DATA / "corpora/noise/babble.opus").read().resampled(8_000).samples
    for decibels, target in ((10, 98), (0, 80)):
        sounds = []
        for word, rate in map(Recording.read, test):
            padded, level = np.pad(word, int(0.3 * rate)), np.sqrt(np.mean(word**2))
            noise = excerpt(babble, len(padded), random) * level * 10 ** (-decibels / 20)
            sounds.append((padded + noise, rate))
        texts = (getattr(result, "text", None) for result in model.recognize_all(sounds))
        right = sum(text == r.text for text, r in zip(texts, test, strict=True))
        yield Figure(f"right at {decibels} dB", 100 * right / len(test), "%", at_least=target)


def more_takes(_: Installed) -> Iterator[Figure]:
    """FSDD: each speaker teaches from 3 takes and from 20; tested on everyone's test takes"""
    train, test = official_split()

    def right(teacher: str, takes: int) -> float:
        lesson = [r for r in train if r.speaker == teacher and take_number(r) < 5 + takes]
        return percent_right([Fold(lesson, test)])

    for teacher in sorted({r.speaker for r in train}):
        yield Figure(f"{teacher}, 3 takes", few := round(right(teacher, 3), 2), "%")
        yield Figure(f"{teacher}, 20 takes", round(right(teacher, 20), 2), "%", at_least=few)

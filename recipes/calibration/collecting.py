"""Which models and corpora give the trials of each family of models."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import get_args

import numpy as np

import kanosa
from benchmarks.data import AN4, DATA
from benchmarks.keywords import ARABIC_WORDS
from benchmarks.languages import without_malayalam
from kanosa.confidence.defaults import (
    NO_TYPICAL_FRAMES,
    family_of,
    front_end_name,
    needs_typical_frames,
)
from kanosa.confidence.features import FEATURE_NAMES
from kanosa.corpus import read_corpus
from kanosa.encoder_sizes import EncoderSize
from kanosa.model.calibration import Calibration, Calibrator, FalseAlarmLaw, GarbageSettings, Task
from kanosa.model.model import Model
from kanosa.training.options import Method
from recipes.calibration.rooms import read_sentences
from recipes.calibration.speakers import all_speakers, common_english
from recipes.calibration.taught import LESSONS, Lesson
from recipes.calibration.trials import Trial
from recipes.calibration.typed import Corpus, Examiner, phrases_cut_from, said_by, whole
from recipes.calibration.typical import typical_frames_named
from recipes.english import split

PENALTIES = {
    # Of leftover speech, and of the speech round a keyword. Each family's scores have their own
    # scale. The first is high enough that garbage does not take the words' own frames, and the
    # second makes a keyword that was said gain about as much as one that was not loses.
    "encoder words": (12.0, -0.76),
    "gmm words": (6.0, -0.6),
    "vq words": (2.0, -0.5),
    "hybrid": (30.0, 19.0),
    "gmm": (6.0, -1.0),
    "encoder": (5.0, -12.0),
    "small encoder words": (18.0, 7.5),
    "small hybrid": (30.0, 19.0),
    "small encoder": (5.0, -12.0),
    "universal hybrid": (30.0, 19.0),
    "small universal hybrid": (30.0, 19.0),
}

Job = Callable[[], list[Trial]]
"""A share of a family's trials, which one thread can collect."""

_SAMPLES_A_JOB = 50


def jobs_for(family: str) -> list[Job]:
    """Return the jobs that give all the trials of a family of models."""
    (method,) = (each for each in get_args(Method) if each in family.split())
    encoder: EncoderSize | None = None
    if method in ("encoder", "hybrid"):
        encoder = "small" if family.startswith("small ") else "large"
    if family.endswith(" words"):
        return [
            partial(_lesson_trials, method, encoder, group, number)
            for group in range(len(all_speakers()))
            for number in range(LESSONS)
        ]
    return [
        partial(_examination, examiner, range(first, min(first + _SAMPLES_A_JOB, count)))
        for examiner, count in _examiners(method, encoder, "universal" in family)
        for first in range(0, count, _SAMPLES_A_JOB)
    ]


def drafted(model: Model) -> Model:
    """Give a model its garbage model, and calibrators that know nothing yet."""
    typical = NO_TYPICAL_FRAMES
    if needs_typical_frames(model.kind):
        typical = typical_frames_named(front_end_name(model.acoustic.front_end))
    garbage = GarbageSettings(*PENALTIES[family_of(model)], least_gain=0)
    count = len(FEATURE_NAMES)
    blank = Calibrator(np.zeros((count, 1)), np.zeros(1), np.zeros((2, count)))
    calibrators = dict.fromkeys(get_args(Task), blank)
    calibration = Calibration(typical, garbage, FalseAlarmLaw(0, -1), calibrators)
    return replace(model, calibration=calibration)


def _lesson_trials(
    method: Method, encoder: EncoderSize | None, group: int, number: int
) -> list[Trial]:
    return list(Lesson(all_speakers()[group], number, method, encoder, drafted).trials())


def _examination(examiner: Examiner, numbers: range) -> list[Trial]:
    return [trial for number in numbers for trial in examiner.trials(number)]


def _examiners(
    method: Method, encoder: EncoderSize | None, is_universal: bool
) -> Iterator[tuple[Examiner, int]]:
    """Yield an examiner for each model and corpus, with its number of recordings."""
    if is_universal and encoder:
        # Most users' languages are new to `any`, as Malayalam is to this model. It has heard far
        # more English than any other language, so a little of that is enough.
        model = drafted(kanosa.load(without_malayalam(encoder)).model)
        for corpus in _corpora(encoder):
            samples = corpus.samples if corpus.language else corpus.samples[::3]
            own = corpus._replace(samples=samples, language=corpus.language or "en-us")
            yield Examiner(model, own), len(samples)
    elif method != "encoder":
        bundled = drafted(kanosa.load("en" if encoder else "en-gmm", encoder=encoder).model)
        for corpus in _corpora(encoder):
            yield Examiner(bundled, corpus), len(corpus.samples)
    if method != "hybrid":
        # Users' own models are small, and know only the words of their training.
        recordings = read_corpus(AN4 / "train.csv")
        unheard = sorted({recording.speaker for recording in recordings})[::4]
        training = [each for each in recordings if each.speaker not in unheard]
        samples = whole([each for each in recordings if each.speaker in unheard])
        small = kanosa.train(
            training, method=method, encoder=encoder, units="words", speech="connected"
        ).model
        corpus = Corpus("an4", samples, small.inventory.words, is_talk=True)
        yield Examiner(drafted(small), corpus), len(samples)


@cache
def _corpora(encoder: EncoderSize | None) -> list[Corpus]:
    """Return recordings by speakers whom the bundled models have not heard."""
    arabic, digits, commands, english, marathi = all_speakers()
    words, sentences = common_english(), whole(read_sentences())
    phrases = phrases_cut_from(drafted(kanosa.load("en", encoder=encoder).model), sentences)
    learners = whole([each for each in split()[1] if "speechocean" in each.audio.parts])
    malayalam = whole(read_corpus(DATA / "corpora/malayalam/train.csv")[::2])
    malayalam_words = sorted({word for sample in malayalam for word in sample.words})
    return [
        Corpus("read sentences", sentences[::2], words, is_talk=True),
        Corpus("read phrases", phrases[::2], words),
        Corpus("learners", learners, words, is_talk=True),
        Corpus("digits", said_by(digits, 100, 5), words),
        Corpus("commands", said_by(commands, 150, 1), words),
        Corpus("synthetic English", said_by(english, 200, 5), words),
        Corpus("synthetic Marathi", said_by(marathi, 200, 3), marathi.words[::10], "mr"),
        Corpus("arabic", said_by(arabic, 150, 2), list(ARABIC_WORDS.values()), "ar"),
        Corpus("malayalam", malayalam, malayalam_words, "ml", is_talk=True),
    ]

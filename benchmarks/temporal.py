"""Temporal decomposition against the other ways to start a word's model."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

import kanosa
from benchmarks.accuracy import official_split
from benchmarks.data import ARABIC, take_number
from benchmarks.measure import Figure
from benchmarks.peers import Installed
from kanosa.corpus import Recording, read_corpus
from kanosa.corpus.splits import Fold
from kanosa.hmm import em
from kanosa.training.front_ends import front_end_for
from kanosa.training.options import CHOICES, TrainingOptions
from kanosa.training.teaching import read_takes
from kanosa.training.whole_words import STARTING_PASSES
from kanosa.training.words import lesson_for, train_on_takes
from kanosa.workers import Workers

_TOLERANCE = 0.01


def _own_voices(recordings: Sequence[Recording], speakers: int, first: int) -> Iterator[Fold]:
    for speaker in sorted({r.speaker for r in recordings})[:speakers]:
        own = [r for r in recordings if r.speaker == speaker]
        few = [r for r in own if first <= take_number(r) < first + 3]
        yield Fold(few, [r for r in own if r not in few])


def starts(_: Installed) -> Iterator[Figure]:
    """gmm from three takes by one speaker, tested on that speaker's others"""
    digits = [recording for part in official_split() for recording in part]
    arabic, workers = read_corpus(ARABIC / "all.csv"), Workers()
    corpora = {"FSDD": list(_own_voices(digits, 6, 5)), "Arabic": list(_own_voices(arabic, 4, 1))}
    for name, parts in corpora.items():
        for init in CHOICES["init"]:
            options, rows = TrainingOptions("gmm", "words", "isolated", init), []
            for train, test in parts:
                teaching = read_takes(train, partial(front_end_for, options), options, workers)
                model = kanosa.Recognizer(train_on_takes(teaching, options))
                lesson = lesson_for(teaching, options)
                steps = em.reestimate(lesson.start(init), lesson.one_pass(), 50, _TOLERANCE)
                passes = STARTING_PASSES.get(init, 0) + len(list(steps))
                states = np.mean(lesson.transitions.sizes[1:])
                rows.append((100 * kanosa.evaluate(model, test).accuracy, states, passes))
            for value, unit in zip(
                np.array(rows).mean(axis=0), ("%", "states", "passes"), strict=True
            ):
                yield Figure(f"{name}, {init}", value, unit)

"""Temporal decomposition against the other ways to start a word's model."""

from collections.abc import Iterator, Sequence

import numpy as np

import kanosa
from benchmarks.accuracy import official_split
from benchmarks.data import ARABIC, take_number
from benchmarks.measure import Figure
from benchmarks.peers import Installed
from kanosa.corpus import Recording, read_corpus
from kanosa.corpus.splits import Fold
from kanosa.hmm import em
from kanosa.training.isolated_words import read_words, train_words, word_recipe
from kanosa.training.options import CHOICES, TrainingOptions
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
            recipe = word_recipe(options)
            starting_passes = {"segmental": recipe.segmental_passes, "flat": recipe.flat_passes}
            for train, test in parts:
                dataset = read_words(train, options, workers)
                model = kanosa.Recognizer(train_words(dataset, options))
                trainer, initial = recipe.prepare(dataset)
                start = recipe.find_states(trainer, initial).acoustic.parameters
                steps = em.reestimate(start, trainer.e_step(initial), 50, _TOLERANCE)
                passes = starting_passes.get(init, 0) + len(list(steps))
                states = np.mean(start.transitions.sizes[1:])
                rows.append((100 * kanosa.evaluate(model, test).accuracy, states, passes))
            for value, unit in zip(
                np.array(rows).mean(axis=0), ("%", "states", "passes"), strict=True
            ):
                yield Figure(f"{name}, {init}", value, unit)
